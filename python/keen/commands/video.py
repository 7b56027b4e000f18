"""Turns a video into an MP4 file that keeps its audio.

  keen video faces IN OUT.mp4       marks faces
  keen video anonymise IN OUT.mp4   blurs them, writes OUT.sheet.png, and lists what a person must check
  keen video tracks IN OUT.mp4      shows tracks
  keen video stabilize IN OUT.mp4   takes out the shake

It needs Debian's ffmpeg and gstreamer1.0-plugins-ugly.
"""

import argparse
import itertools
import json
import os
import pathlib
import re
import shutil
import subprocess
import sys
import tempfile
import warnings

import keen

from . import faces
from .terminal import Outcome, progress

JOBS = {
    "faces": "keencascade ! keenoverlay",
    "anonymise": "keenblur regions=face",
    "stabilize": "keenstabilize",
    "tracks": "keentrack max-features=300 min-distance=14 ! keenoverlay",
}
# Turning, and making the sides even for H.264, come before the analyser, whose boxes they would spoil.
UPRIGHT = (
    "queue ! videoconvert ! videoflip video-direction=auto ! videoscale ! "
    "video/x-raw,width=[2,65536,2],height=[2,65536,2]"
)
# With B-frames, mp4mux cuts off the end of a video whose rate varies.
ENCODE = "x264enc speed-preset=veryfast pass=qual quantizer=20 bframes=0 ! queue ! mp4mux"
MP4_SUFFIXES = {".mp4", ".m4v"}
SHEET_COLUMNS, SHEET_FRAMES = 6, 48
WIDE_COLOURS = {"smpte2084", "arib-std-b67", "bt2020", "smpte431", "smpte432"}


def run_ffmpeg(program: str, *words: str) -> str:
    run = subprocess.run([program, "-v", "error", *words], stdin=subprocess.DEVNULL, capture_output=True)
    if run.returncode:
        sys.exit(f"{program} failed: {run.stderr.decode(errors='replace').strip()}")
    return run.stdout.decode()


def local_input(path: str) -> list[str]:
    """A playlist must not reach the network."""
    return ["-protocol_whitelist", "file", "-i", f"file:{path}"]


def probe(source: str) -> tuple[float, bool]:
    """How long after the audio the video starts, and whether it has HDR or a wide gamut."""
    entries = "format=start_time:stream=start_time,color_transfer,color_primaries"
    words = ["-select_streams", "V:0", "-show_entries", entries, "-of", "json", *local_input(source)]
    facts = json.loads(run_ffmpeg("ffprobe", *words))
    if not facts["streams"]:
        sys.exit("the input has no video that can be decoded")
    video = facts["streams"][0]
    start = float(facts["format"].get("start_time", 0))
    return float(video.get("start_time", start)) - start, not WIDE_COLOURS.isdisjoint(
        map(str, video.values())
    )


def convert(job: str, source: str, sink: str) -> Outcome:
    with keen.Pipeline(f"{source} ! {JOBS[job]} ! identity name=made ! {sink}") as pipeline:
        records = (one for one in pipeline.messages() if one.get_name() == JOBS[job].split()[0])
        with_faces = sum(
            job == "faces" and record.get_array("objects")[1].n_values > 0
            for record in progress(records, job)
        )
        frames = pipeline["made"].get_property("stats").get_value("num-buffers")
    check_count(frames)
    if job != "faces":
        return Outcome(f"{frames} frames", {"frames": frames})
    return Outcome(
        f"{frames} frames, with faces found in {with_faces}", {"frames": frames, "with-faces": with_faces}
    )


def check_count(frames: int) -> None:
    if frames < 2:
        sys.exit("the input has no video that can be decoded, or only one frame")


def anonymise(source: str, sink: str) -> list[faces.Frame]:
    frames = faces.find(source)
    check_count(len(frames))
    if not any(frame.detected for frame in frames):
        sys.exit("no face was found, so nothing was anonymised and no file is written")
    with keen.Feed(f"{JOBS['anonymise']} ! {sink} async=false") as feed:
        for sample, frame in progress(
            itertools.zip_longest(keen.samples(source), frames), "blurring", len(frames)
        ):
            if not sample or not frame:
                sys.exit("the input gave other frames when it was read again")
            feed.forward(sample, {"face": frame.blurred()})
    return frames


def write_sheet(video: str, frames: list[faces.Frame], target: str) -> None:
    """Up to half of its frames are from the longest stretches in doubt, and the rest are spread evenly."""
    doubts = sorted(faces.doubts(frames), key=lambda doubt: doubt[0] - doubt[1])[:SHEET_FRAMES // 2]
    chosen = {(first + last) // 2 for first, last, _ in doubts}
    spread = SHEET_FRAMES - len(chosen)
    chosen |= {i * (len(frames) - 1) // (spread - 1) for i in range(spread)}
    steps = [
        "select='" + "+".join(f"eq(n,{number})" for number in chosen) + "'",
        "scale=320:240:force_original_aspect_ratio=decrease",
        r"drawtext=text='%{pts\:hms}':fontcolor=white:box=1:boxcolor=black",
        f"tile={SHEET_COLUMNS}x{-(-len(chosen) // SHEET_COLUMNS)}:padding=4",
    ]
    output = "-frames:v 1 -c:v png -pix_fmt rgb24 -f image2 -update 1".split()
    run_ffmpeg("ffmpeg", *local_input(video), "-vf", ",".join(steps), *output, f"file:{target}")


def for_user(message: object) -> str:
    """The elements know the input only by its descriptor."""
    return re.sub(r'"/dev/fd/\d+"', "the input", str(message))


def convert_video(job: str, source: str, folder: str, wide_colours: bool, allow_damage: bool) -> Outcome:
    """Leaves `video`, and perhaps `sheet`, in the folder."""
    colours = "format=I420_10LE" if wide_colours else "format=I420,colorimetry=bt709"
    # GObject strings must be UTF-8, which names need not be.
    with open(source, "rb") as reading, open(f"{folder}/video", "wb") as writing:
        decoding = (
            f"keensrc location=/dev/fd/{reading.fileno()} allow-damage={allow_damage} ! {UPRIGHT},{colours}"
        )
        encoding = f"{ENCODE} ! filesink location=/dev/fd/{writing.fileno()}"
        try:
            if job != "anonymise":
                return convert(job, decoding, encoding)
            frames = anonymise(decoding, encoding)
        except keen.Error as error:
            text = for_user(error)
            sys.exit(text + ("; see --damaged" if "is damaged" in text else ""))
    write_sheet(f"{folder}/video", frames, f"{folder}/sheet")
    doubts = [dict(zip(("first", "last", "reason"), doubt)) for doubt in faces.doubts(frames)]
    return Outcome(faces.account_of(frames), {"frames": len(frames), "to-check": doubts})


def add_audio(video: str, delay: float, source: str, target: str) -> None:
    """No place, date or name is carried over."""
    inputs = ["-itsoffset", str(delay), *local_input(video), *local_input(source)]
    output = "-map 0:v -map 1:a? -c:v copy -c:a aac -map_metadata -1 -map_chapters -1 -f mp4".split()
    # FFmpeg counts time from the first of the streams that it uses, so the source's video must be one.
    unused = "-map 1:V:0 -c copy -f null -".split()
    run_ffmpeg("ffmpeg", *inputs, *output, f"file:{target}", *unused)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("job", choices=JOBS)
    parser.add_argument("source")
    parser.add_argument("target", type=pathlib.Path)
    parser.add_argument("--damaged", action="store_true", help="convert what decodes of a damaged video")


def run(given: argparse.Namespace) -> Outcome:
    warnings.showwarning = lambda message, *_, **__: print(f"warning: {for_user(message)}", file=sys.stderr)
    if given.target.suffix.lower() not in MP4_SUFFIXES:
        warnings.warn(f"{given.target.name} will be an MP4 file, whatever its name says")
    if given.target.exists() and given.target.samefile(given.source):
        sys.exit("the output would replace the input")
    if not given.target.parent.is_dir():
        sys.exit(f"there is no folder {given.target.parent}")
    # The file appears only once it is whole.
    with tempfile.TemporaryDirectory(dir=given.target.parent) as folder:
        with open(given.source, "rb") as opened:
            source = os.path.realpath(given.source) if opened.seekable() else f"{folder}/in"
            if not opened.seekable():  # a pipe, which can be read only once
                with open(source, "wb") as copy:
                    shutil.copyfileobj(opened, copy)
        delay, wide_colours = probe(source)
        account = convert_video(given.job, source, folder, wide_colours, given.damaged)
        add_audio(f"{folder}/video", delay, source, f"{folder}/out")
        os.replace(f"{folder}/out", given.target)
        if given.job == "anonymise":
            os.replace(f"{folder}/sheet", given.target.with_suffix(".sheet.png"))
    return account
