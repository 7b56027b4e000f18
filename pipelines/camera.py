#!/usr/bin/python3
"""Inspects the frames of a GenICam camera through Aravis, and prints a JSON line for each.

    camera.py --camera NAME threshold=7 line-scan=true max-frame-interval=15000000

It needs Debian's python3-gi, gir1.2-gstreamer-1.0 and gir1.2-aravis-0.8. Ctrl-C ends the stream cleanly.
"""

import argparse
import signal
import sys

import gi  # type: ignore[import]

gi.require_version("Aravis", "0.8")
gi.require_version("Gst", "1.0")
from gi.repository import Aravis, GLib, GObject, Gst  # type: ignore[import]  # noqa: E402


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument("--camera", help="its name, as arv-tool-0.8 lists it")
    which.add_argument("--fake", action="store_true", help="Aravis's own test camera; no network is used")
    parser.add_argument("--format", default="GRAY8", choices=["GRAY8", "GRAY16_LE"])
    parser.add_argument("--width", type=int, default=512)
    parser.add_argument("--height", type=int, default=512)
    parser.add_argument("--frames", type=int, default=-1, help="how many; by default there is no end")
    parser.add_argument("--totals", action="store_true", help="end with a line of totals")
    parser.add_argument("settings", nargs="*", metavar="PROPERTY=VALUE", help="for keeninspect")
    return parser.parse_args()


def is_out_of_range(spec: GObject.ParamSpec, value: str) -> bool:
    """GLib would only warn, and go on with the default."""
    try:
        return hasattr(spec, "minimum") and not spec.minimum <= float(value) <= spec.maximum
    except ValueError:
        return False


def main() -> None:
    given = arguments()
    if given.fake:
        # Or the name would be looked up on the network.
        Aravis.disable_interface("GigEVision")
        Aravis.disable_interface("USB3Vision")
        Aravis.enable_interface("Fake")
    Gst.init(None)
    # aravissrc refills buffers that it has pushed. keenconvolve is the copy before the queue.
    pipeline = Gst.parse_launch(
        f"aravissrc name=camera num-buffers={given.frames} ! "
        f"video/x-raw,format={given.format},width={given.width},height={given.height} ! "
        "keenconvolve kernel=1 backend=cpu qos=false ! queue max-size-bytes=268435456 ! "
        "keeninspect name=inspect post-messages=false ! "
        f"keenreport totals={given.totals} ! fakesink sync=false"
    )
    pipeline.get_by_name("camera").set_property("camera-name", "Fake_1" if given.fake else given.camera)
    inspect = pipeline.get_by_name("inspect")
    for name, _, value in (setting.partition("=") for setting in given.settings):
        if not (spec := inspect.find_property(name)) or not spec.flags & GObject.ParamFlags.WRITABLE:
            sys.exit(f"keeninspect has no setting {name}")
        if is_out_of_range(spec, value):
            sys.exit(f"{name} must be from {spec.minimum} to {spec.maximum}")
        try:
            # The launch parser checks the value's type, which Gst.util_set_object_arg does not.
            quoted = value.replace("\\", "\\\\").replace('"', '\\"')
            checked = Gst.parse_launch_full(
                f'keeninspect {name}="{quoted}"', None, Gst.ParseFlags.FATAL_ERRORS
            )
        except GLib.Error as error:
            sys.exit(error.message)
        inspect.set_property(spec.name, checked.get_property(spec.name))

    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: pipeline.send_event(Gst.Event.new_eos()))
    pipeline.set_state(Gst.State.PLAYING)
    ending = Gst.MessageType.EOS | Gst.MessageType.ERROR
    while not (message := pipeline.get_bus().timed_pop_filtered(Gst.SECOND // 10, ending)):
        pass
    pipeline.set_state(Gst.State.NULL)
    if message.type == Gst.MessageType.ERROR:
        sys.exit(message.parse_error()[0].message)


if __name__ == "__main__":
    try:
        main()
    except GLib.Error as refusal:
        sys.exit(refusal.message)
