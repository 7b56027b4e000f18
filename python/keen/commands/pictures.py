"""Finds pictures, teaches from them and judges them."""

import os
import re
import tomllib
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from PIL import Image  # type: ignore[import]

from .._native import STILL_EXTENSIONS, Error
from ..pipeline import Line, Pipeline, element, report
from ..text import plain_key, read_text
from .terminal import progress


def files_in(folder: Path, above: frozenset[Path] = frozenset()) -> list[Path]:
    """In its sub-folders too, but for hidden ones, and for links that lead back to one `above`."""
    found: list[Path] = []
    if folder.resolve() in above:
        return found
    for path in sorted(folder.iterdir()):
        if not path.name.startswith(".") and path.name != "__MACOSX":
            found += files_in(path, above | {folder.resolve()}) if path.is_dir() else [path]
    return found


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in (*STILL_EXTENSIONS.split(), ".y4m")


def _mosaic_of(path: Path) -> str:
    """For a Bayer frame that keenarchive has kept, the elements that make it one again."""
    if path.suffix != ".png" or not path.name.startswith("keen-"):
        return ""
    with Image.open(path) as image:
        order, (width, height) = image.info.get("keen-bayer", ""), image.size
    if not re.fullmatch(r"[rgb]{4}(1\dle)?", order):
        return ""
    layout, stride = ("GRAY16_LE", 2 * width) if order.endswith("le") else ("GRAY8", width)
    size = f"width={width},height={height},stride={stride + -stride % 4}"
    caps = f"video/x-bayer,format={order},{size},framerate=0/1"
    return f" ! video/x-raw,format={layout} ! capssetter replace=true join=false caps={caps}"


def source_of(location: Path) -> str:
    return element("keensrc", [f"location={location}"]) + _mosaic_of(location)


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


def names_recipe(settings: Iterable[str]) -> bool:
    """Itself, or through a job."""
    given = dict(setting.partition("=")[::2] for setting in settings)
    try:
        job = tomllib.loads(read_text(Path(given["job"]))) if given.get("job") else {}
    except tomllib.TOMLDecodeError as error:
        raise Error(f"{given['job']}: {error}") from None
    return "recipe" in given or "recipe" in map(plain_key, job)


def teach(places: Sequence[Path], recipe: Path, settings: Iterable[str]) -> None:
    """A place is anything that keensrc reads. A folder's sub-folders count too."""
    locations = []
    for place in places:
        if not (pictures := pictures_in([place])):
            raise Error(f"{place} holds no pictures")
        # A whole folder is decoded on all cores.
        is_plain = place.is_dir() and not any(one.suffix == ".y4m" or _mosaic_of(one) for one in pictures)
        locations += sorted({picture.parent for picture in pictures}) if is_plain else pictures
    inspector = element("keeninspect", [*settings, "teach=-1", f"recipe={recipe}"])
    sources = " ".join(f"{source_of(location)} ! all." for location in locations)
    with Pipeline(f"concat name=all ! {inspector} ! fakesink async=false {sources}") as pipeline:
        frames = (message for message in pipeline.messages() if message.has_name("keeninspect"))
        for _ in progress(frames, "teaching", len(pictures_in(places))):
            pass


def inspect(picture: Path, settings: Iterable[str]) -> Line:
    """By a new element, as the first frame after a restart."""
    try:
        lines = report(f"{source_of(picture)} ! {element('keeninspect', settings)}")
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
