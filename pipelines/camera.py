#!/usr/bin/python3
"""Inspects the frames of a GenICam camera through Aravis, and prints a JSON line for each.

    camera.py --camera NAME --teach 30 --frames 30 --recipe part.recipe
    camera.py --camera NAME --recipe part.recipe --feature ExposureTime=200 threshold=7

The camera keeps its size, pixel format and trigger unless they are given. Ctrl-C ends the stream cleanly.
It needs Debian's python3-gi, python3-numpy, gir1.2-gstreamer-1.0 and gir1.2-aravis-0.8.
"""

import argparse
import re
import signal
import sys
import time
from dataclasses import dataclass

import gi  # type: ignore[import]
import keen
import numpy as np
from keen.commands.terminal import run_script

gi.require_version("Aravis", "0.8")
from gi.repository import Aravis, GLib, Gst  # type: ignore[import]  # noqa: E402

# The camera's frames wait here while one is slow, or while teaching ends.
WAITING_BYTES, LEAST_WAITING, MOST_WAITING = 256 << 20, 4, 256
ALIVE_SECONDS = 0.25
# GigE Vision counts frames from 1 to this, and then starts again.
LAST_SHORT_ID = 65535
GSTREAMER_NAMES = {"GRAY8": ["Mono8"], "GRAY16_LE": ["Mono16", "Mono14", "Mono12", "Mono10"]}
BAYER_ORDERS = {"RG": "rggb", "GR": "grbg", "GB": "gbrg", "BG": "bggr"}
COLOUR_FORMATS = {
    "RGB8": ("RGB", 24),
    "RGB8Packed": ("RGB", 24),
    "BGR8": ("BGR", 24),
    "BGR8Packed": ("BGR", 24),
    "RGBa8": ("RGBA", 32),
    "BGRa8": ("BGRA", 32),
    "YUV422_8": ("YUY2", 16),
    "YUV422_8_UYVY": ("UYVY", 16),
    "YUV422Packed": ("UYVY", 16),
}


@dataclass
class PixelFormat:
    caps: str
    bits: int  # that a pixel takes
    depth: int
    word: int = 4  # GStreamer pads rows to this many bytes

    @staticmethod
    def named(name: str) -> "PixelFormat":
        if name in COLOUR_FORMATS:
            return PixelFormat(f"video/x-raw,format={COLOUR_FORMATS[name][0]}", COLOUR_FORMATS[name][1], 8)
        if packed := re.fullmatch(r"(?:Mono|Bayer(?:RG|GR|GB|BG))(10p|12p|12Packed)", name):
            return PixelFormat(f"video/x-genicam,format={name}", int(packed[1][:2]), int(packed[1][:2]), 1)
        if not (plain := re.fullmatch(r"(?:Mono|Bayer(RG|GR|GB|BG))(8|10|12|14|16)", name)):
            raise keen.Error(
                f"the camera's pixel format, {name}, cannot be read; choose another with --format"
            )
        depth = int(plain[2])
        bits = 8 if depth == 8 else 16
        if not plain[1]:
            return PixelFormat(f"video/x-raw,format={'GRAY8' if depth == 8 else 'GRAY16_LE'}", bits, depth)
        layout = BAYER_ORDERS[plain[1]] + ("" if depth == 8 else f"{depth}le")
        return PixelFormat(f"video/x-bayer,format={layout}", bits, depth, bits // 2)


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument("--camera", help="its name, as arv-tool-0.8 lists it")
    which.add_argument("--fake", action="store_true", help="Aravis's own test camera; no network is used")
    add = parser.add_argument
    add("--format", help="a GenICam pixel format, such as Mono12p or BayerRG8; or GRAY8 or GRAY16_LE")
    add("--width", type=int)
    add("--height", type=int)
    add(
        "--feature",
        action="append",
        default=[],
        metavar="NAME[=VALUE]",
        help="set or run these first, in order",
    )
    add("--teach", type=int, metavar="N", help="learn from the first N frames, and judge the rest")
    add("--recipe", metavar="FILE", help="written when teaching ends, and otherwise read")
    add("--frames", type=int, default=-1, help="how many; by default there is no end")
    add("--totals", action="store_true", help="end with a line of totals")
    add("--alive", action="store_true", help="print lines while no frame comes, for reject.py's heartbeat")
    add("settings", nargs="*", metavar="PROPERTY=VALUE", help="for keeninspect")
    return parser.parse_intermixed_args()


def set_feature(camera: Aravis.Camera, name: str, value: object) -> None:
    feature = camera.get_device().get_feature(name)
    if not feature:
        raise keen.Error(f"the camera has no feature {name}")
    try:
        if isinstance(feature, Aravis.GcCommand):
            feature.execute()
            return
        if isinstance(feature, Aravis.GcBoolean):
            value = {"true": "true", "1": "true", "false": "false", "0": "false"}[str(value).lower()]
        elif isinstance(feature, (Aravis.GcInteger, Aravis.GcFloat)) and not isinstance(
            feature, Aravis.GcEnumeration
        ):
            # Aravis would read other text as 0.
            value = int(str(value), 0) if isinstance(feature, Aravis.GcInteger) else float(str(value))
        feature.set_value_from_string(str(value))
    except (GLib.Error, KeyError, ValueError) as error:
        cause = f": {error.message}" if isinstance(error, GLib.Error) else ""
        raise keen.Error(f"the camera's {name} cannot be {value!r}{cause}") from None


def open_camera(given: argparse.Namespace) -> Aravis.Camera:
    if given.fake:
        # Or the name would be looked up on the network.
        Aravis.disable_interface("GigEVision")
        Aravis.disable_interface("USB3Vision")
        Aravis.enable_interface("Fake")
    camera = Aravis.Camera.new("Fake_1" if given.fake else given.camera)
    camera.set_range_check_policy(Aravis.RangeCheckPolicy.ENABLE)
    camera.set_acquisition_mode(Aravis.AcquisitionMode.CONTINUOUS)
    for name, _, value in (feature.partition("=") for feature in given.feature):
        set_feature(camera, name, value)
    if given.format:
        offered = camera.dup_available_pixel_formats_as_strings()
        wanted = [name.lower() for name in GSTREAMER_NAMES.get(given.format.upper(), [given.format])]
        if not (usable := [name for choice in wanted for name in offered if name.lower() == choice]):
            raise keen.Error(f"the camera has no pixel format {given.format}, but {', '.join(offered)}")
        set_feature(camera, "PixelFormat", usable[0])
    for name, size in (("Width", given.width), ("Height", given.height)):
        if size is not None:
            set_feature(camera, name, size)
    return camera


def ids_between(last: int, this: int) -> tuple[int, int]:
    """The first id that is missing, and how many are."""
    if this > last:
        return last + 1, this - last - 1
    if last > LAST_SHORT_ID or last - this < LAST_SHORT_ID // 2:
        return this, 0  # it has begun to count anew, or does not count
    return last % LAST_SHORT_ID + 1, max(0, LAST_SHORT_ID - last + this - 1)


class Acquisition:
    """Sends a camera's frames to a feed, and reports those that are lost."""

    def __init__(self, camera: Aravis.Camera, pixels: PixelFormat, feed: keen.Feed) -> None:
        self.pixels, self.feed = pixels, feed
        self.sent, self.lost = 0, False
        self.last_id: int | None = None
        self.first_time: int | None = None
        self.stream = camera.create_stream(None, None)
        size = camera.get_payload()
        self.memory = {}
        for _ in range(min(max(WAITING_BYTES // size, LEAST_WAITING), MOST_WAITING)):
            memory = np.empty(size, np.uint8)
            buffer = Aravis.Buffer.new(size, memory.ctypes.data)
            self.memory[buffer] = memory
            self.stream.push_buffer(buffer)
        self.set_size(*camera.get_region()[2:])

    def set_size(self, width: int, height: int) -> None:
        self.feed.set_caps(f"{self.pixels.caps},width={width},height={height},framerate=0/1")

    def report_loss(self, first_id: int, count: int, cause: str) -> None:
        more = f" and the {count - 1} after it" if count > 1 else ""
        print(f"the camera dropped frame {first_id}{more}: {cause}", file=sys.stderr)
        self.feed.announce("dropped-frames", {"frame-id": first_id, "count": count, "cause": cause})
        self.lost = True

    def take(self, buffer: Aravis.Buffer) -> None:
        frame_id = buffer.get_frame_id()
        if self.last_id is not None and (missing := ids_between(self.last_id, frame_id))[1]:
            self.report_loss(*missing, "never-arrived")
        self.last_id = frame_id
        if (status := buffer.get_status()) == Aravis.BufferStatus.SUCCESS:
            self.send(buffer)
        else:
            self.report_loss(frame_id, 1, status.value_nick)
        self.stream.push_buffer(buffer)

    def send(self, buffer: Aravis.Buffer) -> None:
        width, height = buffer.get_image_width(), buffer.get_image_height()
        self.set_size(width, height)  # a line camera's frames may vary in height
        row_bytes = width * self.pixels.bits // 8
        padded = row_bytes + buffer.get_image_padding()[0]
        rows = self.memory[buffer][:height * padded].reshape(height, padded)[:, :row_bytes]
        taken = buffer.get_timestamp() or buffer.get_system_timestamp()
        if self.first_time is None or taken < self.first_time:
            self.first_time = taken
        self.feed.send(
            rows,
            -(-row_bytes // self.pixels.word) * self.pixels.word,
            {"camera": {"frame-id": buffer.get_frame_id()}},
            pts=taken - self.first_time,
            flags=Gst.BufferFlags.DISCONT if self.lost else 0,
        )
        self.sent, self.lost = self.sent + 1, False


def tell_of_teaching(messages: list[Gst.Structure]) -> None:
    for message in messages:
        if message.has_name("keeninspect-taught"):
            method, frames = message.get_value("method"), message.get_value("frames")
            print(f"taught {method} from {frames} frames", file=sys.stderr)


def main() -> None:
    given = arguments()
    camera = open_camera(given)
    pixels = PixelFormat.named(camera.get_pixel_format_as_string())
    taught = [f"{name}={value}" for name in ("teach", "recipe") if (value := vars(given)[name]) is not None]
    inspector = keen.element("keeninspect", [f"bit-depth={pixels.depth}", *taught, *given.settings])
    endings: list[str] = []
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: endings.append(""))
    device = camera.get_device()
    device.connect("control-lost", lambda _: endings.append("the camera no longer answers"))

    line = f"{inspector} ! keenreport totals={given.totals} ! fakesink sync=false async=false"
    with keen.Feed(line, live=True) as feed:
        acquisition = Acquisition(camera, pixels, feed)
        camera.start_acquisition()
        try:
            last_line = time.monotonic()
            while not endings and acquisition.sent != given.frames:
                if buffer := acquisition.stream.timeout_pop_buffer(50_000):
                    acquisition.take(buffer)
                    last_line = time.monotonic()
                elif given.alive and time.monotonic() - last_line > ALIVE_SECONDS:
                    feed.announce("alive", {})
                    last_line = time.monotonic()
                tell_of_teaching(list(feed.messages(wait=False)))
        finally:
            del acquisition.stream  # that ends its thread, which writes into memory that is about to go
            if not any(endings):
                camera.stop_acquisition()
        tell_of_teaching(feed.end())
    if any(endings):
        raise keen.Error(max(endings))


if __name__ == "__main__":
    try:
        run_script(main)
    except GLib.Error as refusal:
        sys.exit(refusal.message)
