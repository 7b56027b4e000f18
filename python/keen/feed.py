"""Sends a program's own frames into a launch line."""

import contextlib
import ctypes
import functools
import re
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from ._native import Error
from .filters import Array
from .frames import Mapped, library
from .pipeline import GObject, Gst, Pipeline

Fields = Mapping[str, object]
Box = tuple[int, int, int, int]  # x, y, width, height
Boxes = Mapping[str, Iterable[Box]]  # by label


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
    results = ctypes.c_void_p(library.gst_custom_meta_get_structure(ctypes.c_void_p(hash(meta))))
    kind = ctypes.c_size_t(hash(Gst.Structure.__gtype__))
    for record in records:
        library.gst_structure_set(
            results, record.get_name().encode(), kind, ctypes.c_void_p(hash(record)), None
        )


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
        if self.error:
            raise Error(f"the line has stopped at an earlier error, so make a new one: {self.error}")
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
        """Copies the rows, once. `header` has fields of a Gst.Buffer, such as `pts`, or its `flags`."""
        size = stride * len(rows)
        buffer = self._pool.acquire_buffer(None)[1] if self._pool else Gst.Buffer.new_allocate(None, size)
        if not buffer:
            self._fail("there is no memory for another frame")
        with contextlib.closing(Mapped(buffer, Gst.MapFlags.WRITE)) as mapped:
            target = np.asarray(mapped)[:size].reshape(-1, stride)[:, : rows[0].nbytes]
            target.view(rows.dtype.newbyteorder("<")).reshape(rows.shape)[...] = rows
        buffer.set_flags(header.pop("flags", 0))
        for name, value in header.items():
            setattr(buffer, name, value)
        self._push(buffer, [_record(name, fields) for name, fields in records.items()], boxes)

    def forward(self, sample: Gst.Sample, boxes: Boxes, results_of: Gst.Buffer | None = None) -> None:
        """Sends another pipeline's frame, uncopied, with boxes for keenblur or keenfollow.

        If it was made from another buffer, `results_of` gives it that one's results.
        """
        self.set_caps(sample.get_caps().to_string())
        buffer, flags = sample.get_buffer(), Gst.BufferCopyFlags
        copy = buffer.copy_region(
            flags.FLAGS | flags.TIMESTAMPS | flags.META | flags.MEMORY, 0, buffer.get_size()
        )
        if results_of and not copy.get_custom_meta("KeenResults"):
            copy.copy_into(results_of, flags.META, 0, results_of.get_size())
        self._push(copy, [], boxes)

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
