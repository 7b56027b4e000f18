#!/usr/bin/python3
"""Turns a video into an MP4 file that keeps its audio.

    video.py faces IN OUT.mp4       marks faces
    video.py anonymise IN OUT.mp4   blurs them. Watch the result: a face that is turned or tilted is missed.
    video.py tracks IN OUT.mp4      shows tracks

It needs Debian's python3-gi, python3-numpy, gir1.2-gstreamer-1.0, ffmpeg and gstreamer1.0-plugins-ugly.
"""

import argparse
import json
import os
import pathlib
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from typing import Any

import keen

JOBS = {
    "faces": "keencascade ! keenoverlay",
    # A missed face costs more here than a false one.
    "anonymise": "keencascade scale-factor=1.1 min-neighbors=1 min-size-width=0 min-size-height=0 ! "
    "keenblur regions=face",
    "tracks": "keentrack max-features=300 min-distance=14 post-messages=true ! keenoverlay",
}
# Turning, and making the sides even for H.264, come before the analyser, whose boxes they would spoil.
UPRIGHT = (
    "queue ! videoconvert ! videoflip video-direction=auto ! videoscale ! "
    "video/x-raw,width=[2,65536,2],height=[2,65536,2]"
)
# With B-frames, mp4mux cuts off the end of a video whose rate varies.
ENCODE = "x264enc speed-preset=veryfast pass=qual quantizer=20 bframes=0 ! queue ! mp4mux"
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


def records(line: str) -> Iterator[Any]:
    """Plays to the end, and gives the analyser's record of each frame."""
    try:
        with keen.Pipeline(line) as pipeline:
            yield from (message for message in pipeline.messages() if message.get_name().startswith("keen"))
    except keen.Error as error:
        text = re.sub(r'"/dev/fd/\d+"', "the input", str(error))
        sys.exit(text + ("; see --damaged" if "is damaged" in text else ""))


def convert_video(job: str, source: str, target: str, wide_colours: bool, allow_damage: bool) -> None:
    colours = "format=I420_10LE" if wide_colours else "format=I420,colorimetry=bt709"
    frames = with_faces = 0
    # GObject strings must be UTF-8, which names need not be.
    with open(source, "rb") as reading, open(target, "wb") as writing:
        for record in records(
            f"keensrc location=/dev/fd/{reading.fileno()} allow-damage={allow_damage} ! "
            f"{UPRIGHT},{colours} ! {JOBS[job]} ! {ENCODE} ! filesink location=/dev/fd/{writing.fileno()}"
        ):
            frames += 1
            with_faces += record.has_field("objects") and record.get_array("objects")[1].n_values > 0
    if frames < 2:
        sys.exit("the input has no video that can be decoded")
    if job == "anonymise" and with_faces == 0:
        sys.exit("no face was found, so nothing was anonymised and no file is written")
    print(f"{frames} frames" + ("" if job == "tracks" else f", with faces found in {with_faces}"))


def add_audio(video: str, delay: float, source: str, target: str) -> None:
    """No place, date or name is carried over."""
    inputs = ["-itsoffset", str(delay), *local_input(video), *local_input(source)]
    output = "-map 0:v -map 1:a? -c:v copy -c:a aac -map_metadata -1 -map_chapters -1 -f mp4".split()
    # FFmpeg counts time from the first of the streams that it uses, so the source's video must be one.
    unused = "-map 1:V:0 -c copy -f null -".split()
    run_ffmpeg("ffmpeg", *inputs, *output, f"file:{target}", *unused)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("job", choices=JOBS)
    parser.add_argument("source")
    parser.add_argument("target", type=pathlib.Path)
    parser.add_argument("--damaged", action="store_true", help="convert what decodes of a damaged video")
    given = parser.parse_args()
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
        convert_video(given.job, source, f"{folder}/video", wide_colours, given.damaged)
        add_audio(f"{folder}/video", delay, source, f"{folder}/out")
        os.replace(f"{folder}/out", given.target)


if __name__ == "__main__":
    keen.run_script(main)
