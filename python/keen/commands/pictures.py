"""Finds pictures, teaches from them and judges them."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .._native import STILL_EXTENSIONS, Error
from ..pipeline import Line, Pipeline, element, report
from .terminal import progress


def files_in(folder: Path) -> list[Path]:
    """In its sub-folders too, but for hidden ones."""
    found = []
    for path in sorted(folder.iterdir()):
        if not path.name.startswith(".") and path.name != "__MACOSX":
            found += files_in(path) if path.is_dir() else [path]
    return found


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in STILL_EXTENSIONS.split()


def pictures_in(places: Iterable[Path]) -> list[Path]:
    """A place that is no folder is taken as it is."""
    return [
        path
        for place in places
        for path in (filter(is_picture, files_in(place)) if place.is_dir() else [place])
    ]


def is_setting(word: str) -> bool:
    return bool(re.match(r"[\w-]+=", word)) and not os.path.exists(word)


def has_setting(settings: Iterable[str], name: str) -> bool:
    return any(setting.startswith(f"{name}=") for setting in settings)


def teach(places: Sequence[Path], recipe: Path, settings: Iterable[str]) -> None:
    """A place is anything that keensrc reads. A folder's sub-folders count too."""
    locations = []
    for place in places:
        if not (pictures := pictures_in([place])):
            raise Error(f"{place} holds no pictures")
        locations += sorted({picture.parent for picture in pictures}) if place.is_dir() else [place]
    inspector = element("keeninspect", [*settings, "teach=-1", f"recipe={recipe}"])
    sources = " ".join(f"{element('keensrc', [f'location={location}'])} ! all." for location in locations)
    with Pipeline(f"concat name=all ! {inspector} ! fakesink async=false {sources}") as pipeline:
        frames = (message for message in pipeline.messages() if message.has_name("keeninspect"))
        for _ in progress(frames, "teaching", len(pictures_in(places))):
            pass


def inspect(picture: Path, settings: Iterable[str]) -> Line:
    """By a new element, as the first frame after a restart."""
    try:
        lines = report(f"{element('keensrc', [f'location={picture}'])} ! {element('keeninspect', settings)}")
    except Error as error:
        raise Error(f"{picture}: {error}") from None
    # A file of several pages, or a web, is as bad as its worst line.
    return max(
        lines, key=lambda line: (line["inspection"]["verdict"] not in ("pass", "pending"), level_of(line))
    )


def level_of(line: Line) -> float:
    """The highest threshold at which it fails, as far as its line tells."""
    return float(line["inspection"].get("fails-up-to", line["inspection"]["score"]))


def passes(line: Line) -> bool:
    return bool(line["inspection"]["verdict"] == "pass")


def judge_all(pictures: Sequence[Path], judge: Callable[[Path], Line]) -> list[Line]:
    workers = ThreadPoolExecutor(len(os.sched_getaffinity(0)))
    try:
        return list(progress(workers.map(judge, pictures), "inspecting", len(pictures)))
    finally:
        workers.shutdown(cancel_futures=True)
