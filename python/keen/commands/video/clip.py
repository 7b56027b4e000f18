"""Reads a video for GStreamer, and writes an MP4 file with its audio."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import keen

from ...pipeline import copy_of

# Turning, and making the sides even for H.264, come before the analyser, whose boxes they would spoil.
UPRIGHT = "queue ! videoconvert ! videoflip video-direction=auto ! videoscale"
# With B-frames, mp4mux cuts off the end of a video whose rate varies.
ENCODE = "x264enc speed-preset=veryfast pass=qual quantizer=20 bframes=0 ! queue ! mp4mux"
MP4_SUFFIXES = {".mp4", ".m4v"}
WIDE_COLOURS = {"smpte2084", "arib-std-b67", "bt2020", "smpte431", "smpte432"}


def run_ffmpeg(program: str, *words: str) -> str:
    run = subprocess.run([program, "-v", "error", *words], stdin=subprocess.DEVNULL, capture_output=True)
    if run.returncode:
        raise keen.Error(f"{program} failed: {run.stderr.decode(errors='replace').strip()}")
    return run.stdout.decode()


def local_input(path: str | Path) -> list[str]:
    """A playlist must not reach the network."""
    return ["-protocol_whitelist", "file", "-i", f"file:{path}"]


def source_of(descriptor: int, allow_damage: bool = False) -> str:
    """GObject strings must be UTF-8, which names need not be."""
    return f"keensrc location=/dev/fd/{descriptor} allow-damage={allow_damage}"


@contextlib.contextmanager
def in_plain_words(name: str) -> Iterator[None]:
    """The elements know a file only by its descriptor."""

    def plain(message: object) -> str:
        return re.sub(r'"/dev/fd/\d+"', lambda _: name, str(message))

    show = warnings.showwarning
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *rest, **more: show(plain(message), *rest, **more)
        try:
            yield
        except keen.Error as error:
            raise keen.Error(plain(error)) from None


class Clip:
    def __init__(self, path: str, descriptor: int, allow_damage: bool) -> None:
        entries = "format=start_time:stream=start_time,color_transfer,color_primaries,field_order"
        words = ["-select_streams", "V", "-show_entries", entries, "-of", "json", *local_input(path)]
        facts = json.loads(run_ffmpeg("ffprobe", *words))
        if not facts["streams"]:
            raise keen.Error("the input has no video that can be decoded")
        if len(facts["streams"]) > 1:
            warnings.warn("the input has several video streams, and only one is converted")
        video, start = facts["streams"][0], float(facts["format"].get("start_time", 0))
        self._path = path
        self._delay = float(video.get("start_time", start)) - start  # of the video, after the audio
        is_wide = not WIDE_COLOURS.isdisjoint(map(str, video.values()))
        colours = "format=I420_10LE" if is_wide else "format=I420,colorimetry=bt709"
        source = f"{source_of(descriptor, allow_damage)} ! {UPRIGHT}"
        rows = 4 if video.get("field_order") in ("tt", "bb", "tb", "bt") else 2
        even = f"video/x-raw,width=[2,65536,2],height=[{rows},65536,{rows}],{colours}"
        with contextlib.closing(keen.samples(f"{source} ! {even}")) as samples, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # they will come again
            if not (first := next(samples, None)):
                raise keen.Error("the input has no video that can be decoded")
        fields = copy_of(first.get_caps().get_structure(0))
        self.size: tuple[int, int] = fields.get_value("width"), fields.get_value("height")
        # An MP4 file has one size, so frames of another get borders.
        shape = "width={},height={},pixel-aspect-ratio={}/{}".format(
            *self.size, *fields.get_fraction("pixel-aspect-ratio")[1:]
        )
        self.frames = f"{source} ! video/x-raw,{shape},{colours}"  # a launch line

    @staticmethod
    def check_count(frames: int) -> None:
        if frames < 2:
            raise keen.Error("the input has no video that can be decoded, or only one frame")

    @contextlib.contextmanager
    def writing(self, target: Path) -> Iterator[str]:
        """Gives the end of a launch line. The file appears only once it is whole."""
        if target.suffix.lower() not in MP4_SUFFIXES:
            warnings.warn(f"{target.name} will be an MP4 file, whatever its name says")
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            with open(f"{folder}/video", "wb") as video:
                yield f"{ENCODE} ! filesink location=/dev/fd/{video.fileno()}"
            self._add_audio(f"{folder}/video", f"{folder}/out")
            os.replace(f"{folder}/out", target)

    def _sound_tracks(self) -> Iterator[str]:
        """Those that can be decoded."""
        words = ["-select_streams", "a", "-show_entries", "stream=index,codec_tag_string", "-of", "json"]
        for number, track in enumerate(
            json.loads(run_ffmpeg("ffprobe", *words, *local_input(self._path)))["streams"]
        ):
            try:
                trial = f"-map 0:{track['index']} -frames:a 4 -c:a aac -f null -"
                run_ffmpeg("ffmpeg", *local_input(self._path), *trial.split())
                yield str(track["index"])
            except keen.Error:
                codec = track["codec_tag_string"]
                warnings.warn(f"sound track {number + 1} ({codec}) cannot be decoded, and is left out")

    def _add_audio(self, video: str, target: str) -> None:
        """No place, date, name or thumbnail is carried over."""
        inputs = ["-itsoffset", str(self._delay), *local_input(video), *local_input(self._path)]
        tracks = "".join(f"-map 1:{index} " for index in self._sound_tracks())
        output = f"-map 0:v {tracks} -c:v copy -c:a aac -map_metadata -1 -map_chapters -1 -f mp4".split()
        # FFmpeg counts time from the first of the streams that it uses, so the source's video must be one.
        unused = "-map 1:V:0 -c copy -f null -".split()
        run_ffmpeg("ffmpeg", *inputs, *output, f"file:{target}", *unused)


@contextlib.contextmanager
def open_input(source: Path, folder: Path) -> Iterator[tuple[str, int]]:
    """A path and a descriptor by which it can be read many times."""
    with open(source, "rb") as opened:
        if opened.seekable():
            yield os.path.realpath(source), opened.fileno()
            return
        # The copy of a pipe has no name, so that nothing of it is left however this process ends.
        with tempfile.TemporaryFile(dir=folder) as copy:
            shutil.copyfileobj(opened, copy)
            copy.flush()
            yield f"/proc/{os.getpid()}/fd/{copy.fileno()}", copy.fileno()


@contextlib.contextmanager
def open_clip(source: Path, target: Path, allow_damage: bool) -> Iterator[Clip]:
    try:
        with open_input(source, target.parent) as (path, descriptor), in_plain_words("the input"):
            yield Clip(path, descriptor, allow_damage)
    except keen.Error as error:
        raise keen.Error(f"{error}; see --damaged" if "is damaged" in str(error) else error) from None
