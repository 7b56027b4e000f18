"""Works on a video, and writes an MP4 file that keeps its audio.

  keen video anonymise IN OUT      hides faces in a video, a photo or a folder, and lists what to check
  keen video faces IN OUT.mp4      marks faces
  keen video tracks IN OUT.mp4     shows tracks
  keen video stabilize IN OUT.mp4  takes out the shake

Videos need Debian's ffmpeg and gstreamer1.0-plugins-ugly.
"""

import argparse
import sys
from pathlib import Path

import keen

from ..terminal import Outcome, progress
from . import anonymise, detectors
from .clip import open_clip

JOBS = {
    "faces": "{detector} ! keenoverlay",
    "stabilize": "keenstabilize",
    "tracks": "keentrack max-features=300 min-distance=14 ! keenoverlay",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("job", choices=["anonymise", *JOBS])
    parser.add_argument("source", type=Path)
    parser.add_argument("target", type=Path)
    parser.add_argument("--damaged", action="store_true", help="convert what decodes of a damaged video")
    parser.add_argument(
        "--detector",
        choices=detectors.NAMES,
        help="the default is yunet; cascade needs no weights, and misses many more faces",
    )
    own = parser.add_argument_group("for anonymise")
    own.add_argument(
        "--mask", choices=anonymise.MASKS, help="the default, blur, is a mosaic that is then blurred"
    )
    own.add_argument(
        "--save-boxes", type=Path, metavar="FILE", help="write what is hidden, with a JSON line a frame"
    )
    own.add_argument(
        "--boxes", type=Path, metavar="FILE", help="hide what such a file lists, and search for nothing"
    )


def convert(given: argparse.Namespace) -> Outcome:
    line = JOBS[given.job]
    if given.job == "faces":
        line = line.format(detector=detectors.for_marking(given.detector))
    with open_clip(given.source, given.target, given.damaged) as clip, clip.writing(given.target) as sink:
        with keen.Pipeline(f"{clip.frames} ! {line} ! identity name=made ! {sink}") as pipeline:
            with_faces = sum(
                record.has_field("objects") and record.get_array("objects")[1].n_values > 0
                for record in progress(pipeline.messages(), given.job)
            )
            frames = pipeline["made"].get_property("stats").get_value("num-buffers")
        clip.check_count(frames)
    if given.job != "faces":
        return Outcome(f"{frames} frames", {"frames": frames})
    return Outcome(
        f"{frames} frames, with faces found in {with_faces}", {"frames": frames, "with-faces": with_faces}
    )


def check_paths(given: argparse.Namespace) -> None:
    """Nothing that is written may take the place of another file, or lie in the folder that is read."""
    read = {"the input": given.source, "--boxes": given.boxes}
    written = {"the output": given.target, "--save-boxes": given.save_boxes}
    if given.job == "anonymise" and given.target.resolve().name:
        written["the contact sheet"] = anonymise.sheet_of(given)
    for name, path in written.items():
        if path and not path.parent.is_dir():
            sys.exit(f"there is no folder {path.parent}")
        for other_name, other in (read | written).items():
            if not path or not other or other_name == name:
                continue
            own, theirs = path.resolve(), other.resolve()
            if own == theirs or (path.exists() and other.exists() and path.samefile(other)):
                sys.exit(f"{name} would replace {other_name}")
            if (
                other_name == "the input"
                and other.is_dir()
                and (own.is_relative_to(theirs) or theirs.is_relative_to(own))
            ):
                sys.exit(f"of {name} and the input, one lies in the other")


def run(given: argparse.Namespace) -> Outcome:
    if given.job != "anonymise" and (given.mask or given.save_boxes or given.boxes):
        given.refuse("--mask, --save-boxes and --boxes are for anonymise")
    if given.detector and (given.boxes or given.job not in ("anonymise", "faces")):
        given.refuse("--detector is of no use where no face is searched for")
    check_paths(given)
    return anonymise.run(given) if given.job == "anonymise" else convert(given)
