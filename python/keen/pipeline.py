"""Plays launch lines."""

import json
import re
import tempfile
import threading
import warnings
import weakref
from collections.abc import Generator, Iterable, Iterator
from typing import Any, NoReturn, TypeVar

from . import _PLUGINS
from ._native import Error

try:
    import gi  # type: ignore[import]

    gi.require_version("Gst", "1.0")
except (ImportError, ValueError) as lack:
    raise Error(f"this needs GStreamer and PyGObject (python3-gi, gir1.2-gstreamer-1.0): {lack}") from None
# Other modules take these from here, so that the version has been chosen.
from gi.repository import GLib  # type: ignore[import]
from gi.repository import GObject as GObject  # noqa: F401
from gi.repository import Gst as Gst

Gst.init(None)
for _name in ("keen", "keenav", "keenline"):
    if (_file := _PLUGINS / f"libgst{_name}.so").is_file() and not Gst.Registry.get().find_plugin(_name):
        try:
            Gst.Plugin.load_file(str(_file))
        except GLib.Error as lack:
            raise Error(f"{_file} cannot be loaded: {lack.message}") from None

Line = dict[str, Any]  # as keenreport writes it in JSON
Self = TypeVar("Self", bound="Pipeline")

_OPTIONAL_ELEMENTS = {"keensrc": "FFmpeg", "keencamerasrc": "Aravis", "keengate": "libmodbus"}
_parsing = threading.Lock()


def copy_of(structure: Any) -> Gst.Structure:
    """With python3-gst-1.0 1.26, a structure that belongs to something else comes in a context manager."""
    if isinstance(structure, Gst.Structure):
        return structure.copy()
    with structure as inner:
        return inner.copy()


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
            hint = "; a value with spaces needs quotes" * ("-element named" in error.message)
            for element, library in _OPTIONAL_ELEMENTS.items():
                if f'no element "{element}"' in error.message:
                    hint += f"; gst-keen must be built with {library} for that"
            raise Error(error.message + hint) from None
        except UnicodeError:
            raise Error(f"GStreamer takes only names in UTF-8, unlike those in {line!a}") from None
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
        self.gst, self._has_ended = _parse(line), False
        self.error = ""  # that has ended the stream
        # Freed while it plays, a pipeline takes its elements from under their threads.
        weakref.finalize(self, self.gst.set_state, Gst.State.NULL)

    def __getitem__(self, name: str) -> Gst.Element:
        if not (found := self.gst.get_by_name(name)):
            raise Error(f"the line has no element with name={name}")
        return found

    def __enter__(self: Self) -> Self:
        self._set_state(Gst.State.PLAYING)
        return self

    def pause(self) -> None:
        """The elements start, and a live source gives no frame."""
        self._set_state(Gst.State.PAUSED)

    def _set_state(self, state: Gst.State) -> None:
        if self.gst.set_state(state) == Gst.StateChangeReturn.FAILURE:
            self._fail("the pipeline did not start")

    def __exit__(self, *_: object) -> None:
        self.gst.set_state(Gst.State.NULL)

    def messages(self, wait: bool = True) -> Iterator[Gst.Structure]:
        """The elements' messages, to the end of the stream, or only those so far. Raises its error."""
        bus = self.gst.get_bus()
        # Python handles signals only between calls.
        while (message := bus.timed_pop(Gst.SECOND // 10 * wait)) or wait:
            kind = message.type if message else None
            if kind == Gst.MessageType.EOS:
                self._has_ended = True
                return
            if kind == Gst.MessageType.ERROR:
                self.error = message.parse_error()[0].message
                raise Error(self.error)
            if kind == Gst.MessageType.WARNING:
                warnings.warn(message.parse_warning()[0].message)
            if kind == Gst.MessageType.ELEMENT:
                yield copy_of(message.get_structure())

    def has_ended(self) -> bool:
        """It takes the messages so far, and raises an error among them."""
        list(self.messages(wait=False))
        return self._has_ended

    def end_soon(self) -> None:
        """Has the sources end the stream, so that the frames on their way are still judged."""
        self.gst.send_event(Gst.Event.new_eos())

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


def samples(line: str) -> Generator[Gst.Sample, None, None]:
    """Plays a line that has no sink, and gives its frames."""
    with Pipeline(f"{line} ! appsink name=keen-out sync=false max-buffers=2") as pipeline:
        sink = pipeline["keen-out"]
        # An error leaves the sink waiting.
        while (sample := sink.emit("try-pull-sample", Gst.SECOND // 10)) or not sink.get_property("eos"):
            if sample:
                yield sample
            list(pipeline.messages(wait=False))
        list(pipeline.messages(wait=False))
