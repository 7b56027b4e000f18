"""Runs gst-keen's elements from Python: on NumPy arrays, or in any launch line.

    with keen.Chain("keenmedian size=5") as median:
        smooth = median.filter(array)

    with keen.Chain("keeninspect recipe=part.recipe") as inspector:
        verdict = inspector.analyse(array, part_id="A1")["inspection"]["verdict"]

It needs Debian's python3-gi, gir1.2-gstreamer-1.0 and python3-numpy.
"""

import ctypes
import functools
import json
import re
import signal
import sys
import tempfile
import threading
import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NoReturn, TypeVar

import gi  # type: ignore[import]
import numpy as np
from numpy.typing import NDArray

gi.require_version("Gst", "1.0")
from gi.repository import GLib, GObject, Gst  # type: ignore[import]  # noqa: E402

Gst.init(None)

Line = dict[str, Any]  # as keenreport writes it in JSON
Fields = Mapping[str, object]
Box = tuple[int, int, int, int]  # x, y, width, height
Boxes = Mapping[str, Iterable[Box]]  # by label
Array = NDArray[Any]
Self = TypeVar("Self", bound="Pipeline")

# By the type of a sample and the channels. The first of each is the default.
LAYOUTS = {
    ("uint8", 1): ["GRAY8"],
    ("uint16", 1): ["GRAY16_LE"],
    ("uint8", 3): ["RGB", "BGR"],
    ("uint8", 4): ["RGBA", "BGRA", "ARGB", "ABGR", "RGBx", "BGRx", "xRGB", "xBGR"],
    ("uint16", 4): ["RGBA64_LE"],
}

# PyGObject would copy a frame once more, and gives only a copy of a meta's structure. An object's hash is
# its address.
_gst = ctypes.CDLL("libgstreamer-1.0.so.0")
_gst.gst_buffer_fill.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_void_p, ctypes.c_size_t]
_gst.gst_custom_meta_get_structure.restype = ctypes.c_void_p
_parsing = threading.Lock()


class Error(Exception):
    """A setting or a frame was refused, or the pipeline has failed."""


def element(name: str, settings: Iterable[str]) -> str:
    """An element for a launch line. Each setting is PROPERTY=VALUE, and its value may be any text."""
    words = [name]
    for setting in settings:
        if not (parts := re.fullmatch(r"([\w-]+)=(.*)", setting, re.DOTALL)):
            raise Error(f"a setting is written PROPERTY=VALUE, unlike {setting!r}")
        quoted = parts[2].replace("\\", "\\\\").replace('"', '\\"')
        words.append(f'{parts[1]}="{quoted}"')
    return " ".join(words)


def _parse(line: str) -> Gst.Pipeline:
    """Of a value that is out of range GLib only warns, and goes on with the default."""
    complaints: list[str] = []
    levels = GLib.LogLevelFlags.LEVEL_WARNING | GLib.LogLevelFlags.LEVEL_CRITICAL
    with _parsing:
        handler = GLib.log_set_handler("GLib-GObject", levels, lambda _, __, text: complaints.append(text))
        try:
            pipeline = Gst.parse_launch_full(line, None, Gst.ParseFlags.FATAL_ERRORS)
        except GLib.Error as error:
            raise Error(error.message) from None
        finally:
            GLib.log_remove_handler("GLib-GObject", handler)
    for complaint in complaints:
        name = re.search(r"out of range for property '(.*?)'", complaint)
        for child in pipeline.children if name else []:
            if name and hasattr(spec := child.find_property(name[1]), "minimum"):
                raise Error(f"{spec.name} must be from {spec.minimum} to {spec.maximum}")
        raise Error(complaint)
    return pipeline


class Pipeline:
    """A launch line. It plays inside a `with` block."""

    def __init__(self, line: str) -> None:
        self.gst = _parse(line)
        # Freed while it plays, a pipeline takes its elements from under their threads.
        weakref.finalize(self, self.gst.set_state, Gst.State.NULL)

    def __getitem__(self, name: str) -> Gst.Element:
        return self.gst.get_by_name(name)

    def __enter__(self: Self) -> Self:
        if self.gst.set_state(Gst.State.PLAYING) == Gst.StateChangeReturn.FAILURE:
            self._fail("the pipeline did not start")
        return self

    def __exit__(self, *_: object) -> None:
        self.gst.set_state(Gst.State.NULL)

    def messages(self, wait: bool = True) -> Iterator[Gst.Structure]:
        """The elements' messages, to the end of the stream, or only those so far. Raises its error."""
        bus = self.gst.get_bus()
        # Python handles signals only between calls.
        while (message := bus.timed_pop(Gst.SECOND // 10 * wait)) or wait:
            kind = message.type if message else None
            if kind == Gst.MessageType.EOS:
                return
            if kind == Gst.MessageType.ERROR:
                raise Error(message.parse_error()[0].message)
            if kind == Gst.MessageType.WARNING:
                warnings.warn(message.parse_warning()[0].message)
            if kind == Gst.MessageType.ELEMENT:
                yield message.get_structure().copy()

    def _fail(self, otherwise: str) -> NoReturn:
        try:
            list(self.messages(wait=False))
        finally:
            self.gst.set_state(Gst.State.NULL)
        raise Error(otherwise)


def report(line: str) -> list[Line]:
    """Plays a source and its analysers to the end."""
    with tempfile.NamedTemporaryFile() as file:
        writer = element("keenreport", [f"location={file.name}"])
        with Pipeline(f"{line} ! {writer} ! fakesink") as pipeline:
            for _ in pipeline.messages():
                pass
        return [json.loads(text) for text in file]


def samples(line: str) -> Iterator[Gst.Sample]:
    """Plays a line that has no sink, and gives its frames."""
    with Pipeline(f"{line} ! appsink name=keen-out sync=false max-buffers=2") as pipeline:
        sink = pipeline["keen-out"]
        # An error leaves the sink waiting.
        while (sample := sink.emit("try-pull-sample", Gst.SECOND // 10)) or not sink.get_property("eos"):
            if sample:
                yield sample
            list(pipeline.messages(wait=False))
        list(pipeline.messages(wait=False))


def _record(name: str, fields: Fields) -> Gst.Structure:
    record = Gst.Structure.new_empty(name)
    for key, given in fields.items():
        value = given.item() if isinstance(given, np.generic) else given
        if type(value) is int:
            value = GObject.Value(GObject.TYPE_INT64 if value < 0 else GObject.TYPE_UINT64, value)
        elif not isinstance(value, (str, float, bool)):
            raise Error(f"{key} must be text or a number, and not {type(value).__name__}")
        record.set_value(key.replace("_", "-"), value)
    return record


def _box_records(boxes: Boxes, caps: str) -> Iterator[Gst.Structure]:
    size = ",".join(re.findall(r"\b(?:width|height)=[^,]+", caps))
    for number, (label, listed) in enumerate(boxes.items()):
        whole = [tuple(map(int, box)) for box in listed]
        if any(len(box) != 4 or min(box[2:]) < 1 or max(max(box), -min(box)) >= 2**31 for box in whole):
            raise Error("a box is x, y, width and height, in pixels")
        items = ",".join("[object,x=%d,y=%d,width=%d,height=%d]" % box for box in whole)
        record = Gst.Structure.new_from_string(f"boxes-{number},{size},objects=<{items}>")
        record.set_value("label", label)
        yield record


def _attach(buffer: Gst.Buffer, records: Iterable[Gst.Structure]) -> None:
    meta = buffer.get_custom_meta("KeenResults") or buffer.add_custom_meta("KeenResults")
    results = ctypes.c_void_p(_gst.gst_custom_meta_get_structure(ctypes.c_void_p(hash(meta))))
    kind = ctypes.c_size_t(hash(Gst.Structure.__gtype__))
    for record in records:
        _gst.gst_structure_set(results, record.get_name().encode(), kind, ctypes.c_void_p(hash(record)), None)


def _answer(live: bool, pad: Gst.Pad, parent: Gst.Object, query: Gst.Query) -> bool:
    if query.type != Gst.QueryType.LATENCY:
        return bool(pad.query_default(parent, query))
    query.set_latency(live, 0, Gst.CLOCK_TIME_NONE)
    return True


class Feed(Pipeline):
    """A line with no source, whose frames the caller sends. The line works on the caller's thread."""

    def __init__(self, line: str, live: bool = False) -> None:
        super().__init__(line)
        self._caps, self._ended = "", False
        self._pool: Gst.BufferPool | None = None
        self._pad = Gst.Pad.new("src", Gst.PadDirection.SRC)
        # A method would tie the feed to its pad, in a cycle that Python cannot see or free.
        self._pad.set_query_function_full(functools.partial(_answer, live))
        first = self.gst.find_unlinked_pad(Gst.PadDirection.SINK)
        if not first:
            raise Error("the line must start with an element that takes frames")
        self._pad.link_full(first, Gst.PadLinkCheck.NOTHING)
        self._pad.set_active(True)

    def __exit__(self, failure: object = None, *_: object) -> None:
        """Ends the stream first, which finishes teaching and judges the last lines of a web."""
        try:
            if not failure:
                self.end()
        finally:
            super().__exit__()
            self._drop_pool()

    def _drop_pool(self) -> None:
        if self._pool:
            self._pool.set_active(False)
        self._pool = None

    def set_caps(self, text: str) -> None:
        if self._ended or self.gst.target_state != Gst.State.PLAYING:
            raise Error("frames can be sent only inside a `with` block, and until the stream has been ended")
        if text == self._caps:
            return
        caps, segment = Gst.Caps.from_string(text), Gst.Segment()
        segment.init(Gst.Format.TIME)
        if not self._caps:
            self._pad.push_event(Gst.Event.new_stream_start("keen"))
        if not self._pad.peer_query_accept_caps(caps):
            raise Error(f"the line does not take {text}")
        for event in (Gst.Event.new_caps(caps), Gst.Event.new_segment(segment)):
            self._pad.push_event(event)
        self._caps = text
        self._drop_pool()
        query = Gst.Query.new_allocation(caps, True)
        if self._pad.peer_query(query) and query.get_n_allocation_pools():
            pool = query.parse_nth_allocation_pool(0)[0]
            # It is pinned for the GPU. Other pools may lay frames out in their own way.
            if pool and pool.__gtype__.name == "KeenBufferPool" and pool.set_active(True):
                self._pool = pool

    def send(
        self, rows: Array, stride: int, records: Mapping[str, Fields], boxes: Boxes = {}, **header: int
    ) -> None:
        """Copies rows of bytes, once. `header` has fields of a Gst.Buffer, such as `pts`, or its `flags`."""
        size = stride * len(rows)
        buffer = self._pool.acquire_buffer(None)[1] if self._pool else Gst.Buffer.new_allocate(None, size)
        if not buffer:
            self._fail("there is no memory for another frame")
        whole = rows.flags.c_contiguous and rows.shape[1] == stride
        for number, row in enumerate([rows] if whole else list(rows)):
            _gst.gst_buffer_fill(hash(buffer), number * stride, row.ctypes.data, row.nbytes)
        buffer.set_flags(header.pop("flags", 0))
        for name, value in header.items():
            setattr(buffer, name, value)
        self._push(buffer, [_record(name, fields) for name, fields in records.items()], boxes)

    def forward(self, sample: Gst.Sample, boxes: Boxes) -> None:
        """Sends another pipeline's frame, uncopied, with boxes for keenblur or keenfollow."""
        self.set_caps(sample.get_caps().to_string())
        buffer, flags = sample.get_buffer(), Gst.BufferCopyFlags
        self._push(
            buffer.copy_region(
                flags.FLAGS | flags.TIMESTAMPS | flags.META | flags.MEMORY, 0, buffer.get_size()
            ),
            [],
            boxes,
        )

    def _push(self, buffer: Gst.Buffer, records: list[Gst.Structure], boxes: Boxes) -> None:
        if records or boxes:
            _attach(buffer, [*records, *_box_records(boxes, self._caps)])
        if (flow := self._pad.push(buffer)) != Gst.FlowReturn.OK:
            self._fail(f"the line did not take the frame: {flow.value_nick}")

    def announce(self, name: str, fields: Fields) -> None:
        """Sends a record that belongs to no frame."""
        results = Gst.Structure.new_empty("KeenResults")
        results.set_value(name, _record(name, fields))
        self._pad.push_event(Gst.Event.new_custom(Gst.EventType.CUSTOM_DOWNSTREAM, results))

    def wait(self) -> None:
        """Until the frames in flight have come through."""
        self._pad.peer_query(Gst.Query.new_drain())

    def end(self) -> list[Gst.Structure]:
        """Ends the stream, and gives the messages that have not been taken."""
        if not self._caps or self.gst.current_state == Gst.State.NULL:
            return []
        self._caps, self._ended = "", True
        self._pad.push_event(Gst.Event.new_eos())
        return list(self.messages())


class Chain(Feed):
    """Elements that work on arrays of height x width, or of height x width x channels."""

    def __init__(self, line: str, layout: str = "") -> None:
        """`layout` names another order of channels, such as BGR, or a Bayer one, such as bggr12le."""
        self._layout, self._count = layout, 0
        self._report = tempfile.NamedTemporaryFile(buffering=0)
        writer = element("keenreport", [f"location={self._report.name}", "append=true"])
        super().__init__(
            f"{line} ! {writer} ! appsink name=keen-out sync=false async=false wait-on-eos=false"
        )
        # The sink would hold that query until its frames were taken, by the thread that is asking.
        self["keen-out"].get_static_pad("sink").add_probe(Gst.PadProbeType.QUERY_DOWNSTREAM, _drop_drain)

    def filter(self, frame: Array, boxes: Boxes = {}) -> Array:
        """The frame as the chain leaves it. `boxes` are your own detector's, by label."""
        made = self._run(frame, {}, boxes)[0]
        if not made:
            raise Error("the chain needs later frames before it gives this one; use filter_all")
        return array_of(made[0])

    def filter_all(self, frames: Iterable[Array]) -> Iterator[Array]:
        """For chains that look ahead, such as keendiffuse. It ends the stream."""
        for frame in frames:
            yield from map(array_of, self._run(frame, {}, {})[0])
        self.end()
        yield from map(array_of, self._take()[0])

    def analyse(self, frame: Array, boxes: Boxes = {}, **tags: object) -> Line:
        """The frame's line of a JSON report. Tags, such as a part's id, come back in its `records`."""
        lines = [line for line in self._run(frame, tags, boxes)[1] if line["frame"] is not None]
        if not lines:
            raise Error("the chain needs later frames before it gives this one")
        return lines[0]

    def finish(self) -> list[Line]:
        """Ends the stream, and gives the lines that are left, such as that for the end of a web."""
        self.end()
        return self._take()[1]

    def _run(self, frame: Array, tags: Fields, boxes: Boxes) -> tuple[list[Gst.Sample], list[Line]]:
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
        rows = np.ascontiguousarray(frame, frame.dtype.newbyteorder("<")).reshape(height, -1).view(np.uint8)
        word = 4 * frame.itemsize if bayer else 4
        stride = -(-rows.shape[1] // word) * word
        self.send(rows, stride, {"tags": tags} if tags else {}, boxes, offset=self._count)
        self._count += 1
        self.wait()
        list(self.messages(wait=False))
        return self._take()

    def _take(self) -> tuple[list[Gst.Sample], list[Line]]:
        self._report.seek(0)
        lines = [json.loads(text) for text in self._report.read().splitlines()]
        self._report.truncate(0)
        made = []
        while sample := self["keen-out"].emit("try-pull-sample", 0):
            made.append(sample)
        return made, lines


def _drop_drain(_: Gst.Pad, info: Gst.PadProbeInfo) -> Gst.PadProbeReturn:
    return Gst.PadProbeReturn.DROP if info.get_query().type == Gst.QueryType.DRAIN else Gst.PadProbeReturn.OK


def array_of(sample: Gst.Sample) -> Array:
    caps, buffer = sample.get_caps(), sample.get_buffer()
    fields = caps.get_structure(0)
    layout, width, height = (fields.get_value(name) for name in ("format", "width", "height"))
    for (kind, channels), layouts in LAYOUTS.items():
        if layout in layouts:
            rows = np.frombuffer(buffer.extract_dup(0, buffer.get_size()), kind).reshape(height, -1)
            shape = (height, width, channels) if channels > 1 else (height, width)
            return np.array(rows[:, :width * channels]).reshape(shape)
    raise Error(f"the chain gives {layout}, which is no plain array; end it with videoconvert and a format")


def _unwind(number: int, _: object) -> NoReturn:
    sys.exit(128 + number)


def run_script(main: Callable[[], None]) -> None:
    """Ends a command with a plain message in place of a traceback, and with its temporary files removed."""
    for stop in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(stop) == signal.SIG_DFL:  # nohup must still work
            signal.signal(stop, _unwind)
    warnings.showwarning = lambda message, *_, **__: print(f"warning: {message}", file=sys.stderr)
    try:
        main()
    except (Error, OSError) as refusal:
        sys.exit(str(refusal))
    except GLib.Error as refusal:
        sys.exit(refusal.message)
    except KeyboardInterrupt:
        sys.exit(130)
