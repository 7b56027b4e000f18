"""Runs the built plugins as users do: through gst-launch-1.0, and from Python with no header of ours."""

import json
import os
import pathlib
import shlex
import signal
import socket
import subprocess
import sys
import threading
import time

import gi
import numpy as np
import pytest
from keen import _native
from keen.pipeline import copy_of
from PIL import Image

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402

Gst.init(None)
ROOT = pathlib.Path(__file__).parents[2]
BUILD = ROOT / os.environ.get("KEEN_BUILD", "build")
KEEN = [sys.executable, "-m", "keen"]
AS_INSTALLED = f'keen() {{ {shlex.join(KEEN)} "$@"; }}\n'  # to start a shell script with


def words_of(parts):
    """Text is split as a shell would; a path is one word."""
    return [word for part in parts for word in (shlex.split(part) if isinstance(part, str) else [part])]


def launch(*parts, input=None, check=False, quiet=True, **options):
    """gst-launch 1.22 may miss an error, from any element, that comes before its main loop starts. It then
    idles until it is interrupted."""
    words = ["gst-launch-1.0", *["-q"] * quiet, *words_of(parts)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(words, text=True, errors="replace", **pipes, **options) as process:
        for seconds in (10, 110):
            try:
                output = process.communicate(input, timeout=seconds)
                run = subprocess.CompletedProcess(words, process.returncode, *output)
                assert not (check and run.returncode), run.stderr
                return run
            except subprocess.TimeoutExpired as late:
                input = None
                if b"want to preroll" in (late.stderr or b""):
                    process.send_signal(signal.SIGINT)
        process.kill()
    raise TimeoutError(words)


def report(*parts):
    run = launch(*parts, "! keenreport ! fakesink")
    assert run.returncode == 0, run.stderr
    return [json.loads(line) for line in run.stdout.splitlines()]


def command(*parts, status=0, **options):
    """Runs `keen`, which must end with that status, and never with a traceback."""
    run = subprocess.run([*KEEN, *words_of(parts)], capture_output=True, text=True, timeout=300, **options)
    assert run.returncode == status and "Traceback" not in run.stderr, run.stdout + run.stderr
    return run


def facts_of(*parts, **options):
    return json.loads(command(*parts, "--json", **options).stdout)


def ffmpeg(*parts, data=None):
    return subprocess.run(
        ["ffmpeg", "-v", "error", "-y", *words_of(parts)], input=data, check=True, stdout=subprocess.PIPE
    ).stdout


def eventually(condition):
    """Gives its value, once that is true."""
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return value


def stats_of(element):
    stats = element.get_property("stats")
    return {name: stats.get_value(name) for name in map(stats.nth_field_name, range(stats.n_fields()))}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Playing:
    """keensrc, then `chain`, into an appsink."""

    def __init__(self, location, chain="identity", options=""):
        self.pipeline = Gst.parse_launch(
            f"keensrc name=src {options} ! {chain} ! appsink name=out sync=false max-buffers=2"
        )
        self.source = self.pipeline.get_by_name("src")
        self.source.set_property("location", str(location))
        self.sink = self.pipeline.get_by_name("out")

    def __enter__(self):
        self.pipeline.set_state(Gst.State.PLAYING)
        return self

    def __exit__(self, *_):
        self.pipeline.set_state(Gst.State.NULL)

    def pull(self):
        return self.sink.emit("try-pull-sample", 30 * Gst.SECOND)

    def all(self):
        return list(iter(self.pull, None))

    def seek(self, time):
        assert self.pipeline.seek_simple(Gst.Format.TIME, Gst.SeekFlags.FLUSH | Gst.SeekFlags.ACCURATE, time)


def field(sample, name):
    return copy_of(sample.get_caps().get_structure(0)).get_value(name)


def pixels(sample, dtype=np.uint8):
    buffer = sample.get_buffer()
    return np.frombuffer(buffer.extract_dup(0, buffer.get_size()), dtype)


class Fed:
    """An appsrc of NumPy frames, then `chain`, then a report. Leaving the block ends the stream."""

    def __init__(self, chain, folder, reporting=""):
        self.path = folder / "fed-report"
        self.pipeline = Gst.parse_launch(
            f"appsrc name=in format=time ! {chain} ! keenreport name=report {reporting} ! "
            "fakesink name=out sync=false async=false"
        )
        self["report"].set_property("location", str(self.path))
        self.messages, self.error = [], None
        self.caps, self.count = None, 0
        self.done = threading.Semaphore(0)
        self["out"].get_static_pad("sink").add_probe(Gst.PadProbeType.BUFFER, self.arrived)

    def __getitem__(self, name):
        return self.pipeline.get_by_name(name)

    def __enter__(self):
        self.pipeline.set_state(Gst.State.PLAYING)
        return self

    def arrived(self, *_):
        self.done.release()
        return Gst.PadProbeReturn.OK

    def push(self, frame, layout=None, flags=0, **fields):
        """Rows must be whole words long. `fields` are the buffer's."""
        layout = layout or ("GRAY8" if frame.dtype == np.uint8 else "GRAY16_LE")
        caps = f"video/x-raw,format={layout},width={frame.shape[1]},height={frame.shape[0]},framerate=0/1"
        if caps != self.caps:
            self["in"].set_property("caps", Gst.Caps.from_string(caps))
        self.caps = caps
        buffer = Gst.Buffer.new_wrapped(frame.tobytes())
        buffer.set_flags(flags)
        for name, value in {"pts": self.count * 1000, **fields}.items():
            setattr(buffer, name, value)
        self.count += 1
        self["in"].emit("push-buffer", buffer)

    def wait(self):
        """Until all that was pushed has come through. Once only."""
        assert all(self.done.acquire(timeout=60) for _ in range(self.count))

    def __exit__(self, *_):
        self["in"].emit("end-of-stream")
        kinds = Gst.MessageType.ELEMENT | Gst.MessageType.EOS | Gst.MessageType.ERROR
        bus = self.pipeline.get_bus()
        while (message := bus.timed_pop_filtered(60 * Gst.SECOND, kinds)).type == Gst.MessageType.ELEMENT:
            self.messages.append(copy_of(message.get_structure()))
        if message.type == Gst.MessageType.ERROR:
            self.error = message.parse_error()[0].message
        self.pipeline.set_state(Gst.State.NULL)

    def lines(self):
        assert self.error is None, self.error
        return [json.loads(line) for line in self.path.read_text().splitlines()]


def feed(chain, folder, frames, reporting="", **options):
    with Fed(chain, folder, reporting) as fed:
        for frame in frames:
            fed.push(frame, **options)
    return fed


def boxes(items):
    return sorted((item["x"], item["y"], item["width"], item["height"]) for item in items)


def mesh(width=320, height=240, faults=(), seed=1):
    """A noisy periodic picture, 60 levels brighter in each (x, y, width, height) of `faults`."""
    y, x = np.mgrid[:height, :width]
    picture = (
        110 + 50 * np.sin(x / 1.7) * np.sin(y / 1.45) + np.random.default_rng(seed).normal(0, 2, x.shape)
    )
    for left, top, columns, rows in faults:
        picture[top:top + rows, left:left + columns] += 60
    return picture.round().astype(np.uint8)


def film(seed, spot=0, width=160, height=120):
    picture = np.random.default_rng(seed).normal(130, 3, (height, width))
    picture[60:64, 80:84] += spot
    return picture.round().astype(np.uint8)


def save_all(folder, pictures):
    folder.mkdir(parents=True)
    for index, picture in enumerate(pictures):
        Image.fromarray(picture).save(folder / f"{index:02}.png")
    return folder


def texture(width=320, height=240, shift=0.0):
    """Waves of many lengths, moved right by `shift`."""
    y, x = np.mgrid[:height, :width]
    waves = (
        np.sin(((x - shift) * np.cos(2.4 * i) + y * np.sin(2.4 * i)) / 1.15**i + i * i) for i in range(18)
    )
    return (120 + 9 * sum(waves)).clip(0, 255).round().astype(np.uint8)


def portrait(left=100, side=80):
    picture = texture() // 4 + 60
    v, u = np.mgrid[:side, :side] / side
    u = abs(u - 0.5)
    face = 60 + 140 * np.exp(-np.hypot(u / 0.42, (v - 0.5) / 0.55) ** 6)
    for depth, x, y, width, height in (
        (130, 0.17, 0.39, 0.09, 0.05),
        (70, 0.17, 0.3, 0.11, 0.025),
        (70, 0.04, 0.63, 0.06, 0.03),
        (100, 0, 0.77, 0.15, 0.035),
    ):
        face -= depth * np.exp(-(((u - x) / width) ** 2) - ((v - y) / height) ** 2)
    picture[60:60 + side, left:left + side] = face
    return picture


def has_yunet():
    try:
        return bool(_native.check_weights("opencv/face_detection_yunet"))
    except _native.Error:
        return False


needs_yunet = pytest.mark.skipif(not has_yunet(), reason="YuNet is missing")
