"""Any elements, on arrays."""

import functools
import json
import re
import tempfile
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from ._native import Error
from .feed import Boxes, Feed, Fields
from .filters import Array
from .frames import LAYOUTS, array_of
from .pipeline import Gst, Line, element

TRACK = np.dtype(
    [("id", "u8"), ("x", "f4"), ("y", "f4"), ("dx", "f4"), ("dy", "f4"), ("age", "u4"), ("residual", "f4")]
)
# From the best to the worst.
VERDICTS = ["pass", "pending", "teaching", "no-pattern", "fail", "incomplete"]


@dataclass(frozen=True)
class Result:
    frame: Array
    line: Line  # of a JSON report

    @functools.cached_property
    def tracks(self) -> Array:
        """Those of keentrack, with a field for each figure: `tracks["x"]`."""
        names = TRACK.names or ()
        return np.array([tuple(map(track.get, names)) for track in self.line.get("tracks", [])], TRACK)


class Chain(Feed):
    """Elements that work on arrays of height x width, or of height x width x channels.

    Threads may share one, and take turns. A call gives what belongs to its own frame, or raises.
    """

    def __init__(self, line: str, layout: str = "") -> None:
        """`layout` names another order of channels, such as BGR, or a Bayer one, such as bggr12le."""
        self._layout, self._count = layout, 0
        self._turn = threading.RLock()
        self._report = tempfile.NamedTemporaryFile(buffering=0)
        self._unread = b""
        writer = element("keenreport", [f"location={self._report.name}", "append=true"])
        sink = "appsink name=keen-out sync=false async=false wait-on-eos=false enable-last-sample=false"
        super().__init__(f"{line} ! {writer} ! {sink}")
        self._sink = self["keen-out"]
        # The sink would hold that query until its frames were taken, by the thread that is asking.
        self._sink.get_static_pad("sink").add_probe(Gst.PadProbeType.QUERY_DOWNSTREAM, _drop_drain)

    def __exit__(self, *failure: object) -> None:
        with self._turn:
            super().__exit__(*failure)

    def filter(self, frame: Array, boxes: Boxes = {}) -> Array:
        """The frame as the chain leaves it. `boxes` are your own detector's, by label."""
        with self._turn:
            made = self._own(self._run(frame, {}, boxes))
            self._unread = b""
        return array_of(made)

    def analyse(self, frame: Array, boxes: Boxes = {}, **tags: object) -> Line:
        """The frame's line of a JSON report. Tags, such as a part's id, come back in its `records`."""
        with self._turn:
            self._own(self._run(frame, tags, boxes))
            return self._own_line()

    def process(self, frame: Array, boxes: Boxes = {}, **tags: object) -> Result:
        """What `filter` and `analyse` give, from one call."""
        with self._turn:
            made = array_of(self._own(self._run(frame, tags, boxes)))
            return Result(made, self._own_line())

    def filter_all(self, frames: Iterable[Array]) -> Iterator[Array]:
        """For chains that look ahead, such as keendiffuse. It ends the stream."""
        for frame in frames:
            with self._turn:
                made, self._unread = self._run(frame, {}, {}), b""
            yield from map(array_of, made)
        with self._turn:
            self.end()
            made = self._take()
        yield from map(array_of, made)

    def finish(self) -> list[Line]:
        """Ends the stream, and gives the lines that are left, such as that for the end of a web."""
        with self._turn:
            self.end()
            self._take()
            return self._lines()

    def _run(self, frame: Array, tags: Fields, boxes: Boxes) -> list[Gst.Sample]:
        if "layout" in tags:
            raise Error("give layout to Chain, and not with a frame")
        frame = np.asarray(frame)
        channels = frame.shape[2] if frame.ndim == 3 else 1
        layouts = LAYOUTS.get((frame.dtype.name, channels))
        if frame.ndim not in (2, 3) or not frame.size or not layouts:
            raise Error(
                "a frame is uint8 with 1, 3 or 4 channels, or uint16 with 1 or 4, "
                f"and this is {frame.dtype.name} of shape {frame.shape}"
            )
        layout, (height, width) = self._layout or layouts[0], frame.shape[:2]
        bayer = channels == 1 and re.fullmatch("[rgb]{4}" + r"1\dle" * (frame.itemsize - 1), layout)
        if not bayer and layout not in layouts:
            raise Error(f"{frame.dtype.name} of shape {frame.shape} cannot be {layout}")
        media = "video/x-bayer" if bayer else "video/x-raw"
        self.set_caps(f"{media},format={layout},width={width},height={height},framerate=0/1")
        word = 4 * frame.itemsize if bayer else 4
        stride = -(-frame[0].nbytes // word) * word
        self.send(frame, stride, {"tags": tags} if tags else {}, boxes, offset=self._count)
        self._count += 1
        self.wait()
        made = self._take()
        list(self.messages(wait=False))
        return made

    def _take(self) -> list[Gst.Sample]:
        self._report.seek(0)
        self._unread += self._report.read()
        self._report.truncate(0)
        return list(iter(functools.partial(self._sink.emit, "try-pull-sample", 0), None))

    def _own(self, made: list[Gst.Sample]) -> Gst.Sample:
        """Frames come out in order, so the latest is the last. Others are of calls that have raised."""
        if not made or made[-1].get_buffer().offset != self._count - 1:
            self._unread = b""
            raise Error("the chain drops this frame, or needs later ones before it gives it; use filter_all")
        return made[-1]

    def _lines(self) -> list[Line]:
        unread, self._unread = self._unread, b""
        return [json.loads(text) for text in unread.splitlines()]

    def _own_line(self) -> Line:
        lines = self._lines()
        own = next(line for line in reversed(lines) if line["frame"] is not None)
        of_web = (line for line in lines if line is not own and "first-line" in line.get("inspection", {}))
        for earlier in reversed(list(of_web)):
            _take_in(own, earlier)
        return own


def _take_in(line: Line, earlier: Line) -> None:
    """Lines of a web that were judged between two calls, as at a change of recipe, count in the next."""
    line["earlier"] = [earlier, *line.get("earlier", [])]
    line["defects"] = earlier["defects"] + line["defects"]
    verdict = earlier["inspection"]["verdict"]
    if verdict not in ("pending", "teaching"):
        line["inspection"]["verdict"] = max(verdict, line["inspection"]["verdict"], key=VERDICTS.index)


def _drop_drain(_: Gst.Pad, info: Gst.PadProbeInfo) -> Gst.PadProbeReturn:
    return Gst.PadProbeReturn.DROP if info.get_query().type == Gst.QueryType.DRAIN else Gst.PadProbeReturn.OK
