"""Hides the faces of a video, a photo or a folder of them."""

import argparse
import itertools
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

from PIL import Image  # type: ignore[import]

import keen

from ..pictures import files_in
from ..terminal import Outcome, progress
from . import detectors, faces, photo, sheet
from .boxes import Hidden, read_boxes, write_boxes
from .clip import MP4_SUFFIXES, open_clip, source_of

MOSAIC = "keenblur regions=face mask=mosaic"
# A blur alone can be partly undone. The mosaic removes the detail for good, and the blur hides its edges.
MASKS = {
    "blur": f"{MOSAIC} ! keenblur regions=face",
    "mosaic": MOSAIC,
    "solid": "keenblur regions=face mask=solid",
}
VIDEO_SUFFIXES = {
    *MP4_SUFFIXES,
    *".mov .mkv .webm .avi .mts .m2ts .ts .mpg .mpeg .wmv .3gp .flv .ogv .gif".split(),
}
NO_FACE = "no face was found"


class Anonymiser:
    """Each file has a name: that within the folder, or none if it is alone."""

    def __init__(self, given: argparse.Namespace) -> None:
        self._given, self._mask = given, MASKS[given.mask or "blur"]
        self._listed = read_boxes(given.boxes, given.source.is_dir()) if given.boxes else None
        self.files: dict[str, list[Hidden]] = {}
        self.tiles: list[tuple[bool, Image.Image]] = []  # and whether each is in doubt

    def _listed_for(self, name: str) -> list[Hidden]:
        if not self._listed or name not in self._listed:
            raise keen.Error(f"{self._given.boxes} has no line for it")
        return self._listed[name]

    def _take(self, name: str, frames: list[Hidden], are_pages: bool) -> None:
        self.files[name] = frames
        if self._listed is not None:
            return
        is_blank = not any(frame.boxes for frame in frames)
        if is_blank and not name:
            raise keen.Error(f"{NO_FACE}, so nothing was anonymised and no file is written")
        for frame in frames if are_pages else frames[:is_blank]:
            if not frame.boxes:
                frame.doubts.insert(0, (NO_FACE, None))

    def _paired(
        self, frames: Sequence[Hidden], pictures: Iterator[sheet.Item]
    ) -> Iterator[tuple[Hidden, sheet.Item]]:
        for number, (frame, picture) in enumerate(itertools.zip_longest(frames, pictures)):
            if frame is None or picture is None:
                more = "more" if frame is None else f"only {number}"
                raise keen.Error(f"there are boxes for {len(frames)} frames, and the input has {more}")
            yield frame, picture

    def _add_tile(self, picture: keen.Array, frame: Hidden, caption: str) -> None:
        self.tiles.append((bool(frame.doubts), sheet.tile_of(Image.fromarray(picture), frame, caption)))
        # A folder may have any number of files.
        if len(self.tiles) > 4 * sheet.MAX_TILES:
            self.tiles = self.shown()

    def shown(self) -> list[tuple[bool, Image.Image]]:
        return sheet.spread_over([tile for tile in self.tiles if tile[0]] or self.tiles)

    def hide_in_photo(self, name: str, source: Path, target: Path) -> None:
        pages = photo.read_pages(source, self._given.damaged)
        frames = self._listed_for(name) if self._listed is not None else list(map(self._faces_of, pages))
        self._take(name, frames, True)
        with keen.Chain(self._mask) as chain:
            pages = [
                chain.filter(page, {"face": frame.boxes_at((page.shape[1], page.shape[0]))}).copy()
                for frame, page in self._paired(frames, iter(pages))
            ]
        photo.write_pages(pages, source, target)
        for frame, page in zip(frames, pages):
            self._add_tile(page, frame, name or source.name)

    def _faces_of(self, page: keen.Array) -> Hidden:
        size = page.shape[1], page.shape[0]
        with keen.Chain(detectors.for_hiding(self._given.detector, size)) as chain:
            return faces.hidden_in_photo(chain.analyse(page))

    def hide_in_video(self, name: str, source: Path, target: Path) -> None:
        with open_clip(source, target, self._given.damaged) as clip:
            if self._listed is not None:
                frames = self._listed_for(name)
            else:
                frames = faces.hidden_in_video(
                    faces.search(clip.frames, detectors.for_hiding(self._given.detector, clip.size))
                )
            clip.check_count(len(frames))
            self._take(name, frames, False)
            with clip.writing(target) as sink, keen.Feed(f"{self._mask} ! {sink} async=false") as feed:
                for frame, sample in progress(
                    self._paired(frames, keen.samples(clip.frames)), "hiding", len(frames)
                ):
                    feed.forward(sample, {"face": frame.boxes_at(clip.size)})
        in_doubt = [number for number, frame in enumerate(frames) if frame.doubts]
        chosen = set(sheet.spread_over(in_doubt or range(len(frames))))
        with open(target, "rb") as made:
            small = f"videoscale ! video/x-raw,width=[1,{sheet.TILE[0]}],pixel-aspect-ratio=1/1"
            line = f"{source_of(made.fileno())} ! {small} ! videoconvert ! video/x-raw,format=RGB"
            for number, (frame, sample) in enumerate(zip(frames, keen.samples(line))):
                if number in chosen:
                    self._add_tile(keen.array_of(sample), frame, f"{name} frame {number}".strip())

    def hide_in_folder(self, source: Path, target: Path) -> list[str]:
        """Gives what went wrong with any of its files."""
        failures, taken = [], set()
        for path in files_in(source):
            name = str(path.relative_to(source))
            if not photo.is_photo(path) and path.suffix.lower() not in VIDEO_SUFFIXES:
                warnings.warn(f"{name} is no photo or video of a kind that is read, and is left out")
                continue
            keeps_name = (
                photo.format_of(path) if photo.is_photo(path) else path.suffix.lower() in MP4_SUFFIXES
            )
            made = target / (name if keeps_name else name + (".png" if photo.is_photo(path) else ".mp4"))
            try:
                if made in taken:
                    raise keen.Error(f"another file has become {made.name}")
                taken.add(made)
                made.parent.mkdir(parents=True, exist_ok=True)
                (self.hide_in_photo if photo.is_photo(path) else self.hide_in_video)(name, path, made)
            except (keen.Error, OSError) as error:
                failures.append(f"{name} was left out: {error}")
        if not self.tiles:
            raise keen.Error("\n".join(failures) or f"{source} holds no photo or video")
        return failures


def stretches(frames: Sequence[Hidden]) -> Iterator[tuple[int, int, str]]:
    """Those in doubt: their first and last frames, and why."""
    for reason, run in itertools.groupby(
        range(len(frames)), lambda i: frames[i].doubts[0][0] if frames[i].doubts else ""
    ):
        if reason:
            numbers = list(run)
            yield numbers[0], numbers[-1], reason


def account_of(files: dict[str, list[Hidden]], was_searched: bool) -> Outcome:
    count = sum(map(len, files.values()))
    hiding = sum(bool(frame.boxes) for frames in files.values() for frame in frames)
    lines, doubts = [f"{count} frame{'s' * (count != 1)}: something is hidden in {hiding}."], []
    for name, frames in files.items():
        for first, last, reason in stretches(frames):
            doubts.append(
                {"first": first, "last": last, "reason": reason} | ({"source": name} if name else {})
            )
            place = f"{name} frame {first}" if first == last else f"{name} frames {first} to {last}"
            place += f", at {frames[first].seconds:.2f} s" * (frames[first].seconds > 0)
            if len(frames) == 1:
                corners = [f"{box[0]},{box[1]}" for _, box in frames[0].doubts if box]
                place = (name or "the picture") + f" near x,y = {' and '.join(corners)}" * bool(corners)
            lines.append(f"Check {place.strip()}: {reason}.")
    if was_searched:
        lines.append(
            "A face that was never detected is not listed. Look at the result before you publish it."
        )
    return Outcome("\n".join(lines), {"frames": count, "to-check": doubts})


def sheet_of(given: argparse.Namespace) -> Path:
    target = Path(given.target.resolve())
    return target.with_name(f"{target.name if given.source.is_dir() else target.stem}.sheet.png")


def run(given: argparse.Namespace) -> Outcome:
    work, failures = Anonymiser(given), []
    is_folder, is_photo = given.source.is_dir(), photo.is_photo(given.source)
    if not given.boxes:
        detectors.for_hiding(given.detector, (0, 0))  # refuses before any file is read
    try:
        if is_folder:
            failures = work.hide_in_folder(given.source, given.target)
        else:
            (work.hide_in_photo if is_photo else work.hide_in_video)("", given.source, given.target)
    finally:
        # Also where no face was found, so that a person can add them.
        if given.save_boxes and work.files:
            write_boxes(given.save_boxes, work.files)
    if is_folder or not is_photo:
        sheet.write_sheet([tile for _, tile in work.shown()], sheet_of(given))
    outcome = account_of(work.files, not given.boxes)
    outcome.unmet = "\n".join(failures)
    return outcome
