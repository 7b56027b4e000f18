"""Folders of labelled pictures, in the layouts of gst-keen, MVTec and anomalib."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps  # type: ignore[import]

from .._native import Error
from ..filters import Array
from ..text import read_text
from .pictures import files_in, is_picture, pictures_in

GOOD = ("good", "normal", "ok")
GOOD_FOR_TESTS = ("normal_test", "good_test", "test_good", "test_normal")
MASKS = ("masks", "mask", "ground_truth")
# With no pictures set aside, anomalib tests on one good picture in so many.
TESTED_ONE_IN = 5
# Teaching keeps no more.
MOST_TAUGHT = 48
# A mask is scaled to its picture if their shapes are the same to this share.
SHAPE_TOLERANCE = 0.02


def _child(folder: Path, *names: str) -> Path | None:
    return next((path for path in _folders_in(folder) if path.name.lower() in names), None)


def _folders_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.is_dir() and path.name[0] not in "._")


class Namesakes:
    """The files of a folder that go with pictures: by their path, or else by their name alone."""

    def __init__(self, folder: Path, files: list[Path]) -> None:
        self.folder = folder
        self._paths: dict[str, list[tuple[tuple[str, ...], Path]]] = {}
        for path in files:
            *folders, _ = path.relative_to(folder).parts
            self._paths.setdefault(path.stem.lower().removesuffix("_mask"), []).append((tuple(folders), path))

    def of(self, picture: Path) -> Path:
        def likeness(folders: tuple[str, ...]) -> int:
            return (
                len(folders)
                if picture.parent.parts[len(picture.parent.parts) - len(folders):] == folders
                else -1
            )

        alike = sorted(
            (likeness(folders), path) for folders, path in self._paths.get(picture.stem.lower(), [])
        )
        if not alike or (len(alike) > 1 and alike[-1][0] == alike[-2][0]):
            raise Error(f"{self.folder} has {'several files' if alike else 'no file'} for {picture}")
        return alike[-1][1]


@dataclass
class LabelledSet:
    good: list[Path]
    faulty: list[Path]
    teach: list[Path] = field(default_factory=list)  # folders or pictures
    is_unsplit: bool = False  # `good` is both for teaching and for testing
    masks: Namesakes | None = None
    boxes: Namesakes | None = None
    references: Namesakes | None = None

    def split(self) -> None:
        rest = [path for number, path in enumerate(self.good) if number % TESTED_ONE_IN != TESTED_ONE_IN - 1]
        self.good = self.good[TESTED_ONE_IN - 1::TESTED_ONE_IN]
        count = min(len(rest), MOST_TAUGHT)
        self.teach = [rest[i * len(rest) // count] for i in range(count)]

    def faults_of(self, picture: Path, width: int, height: int) -> list[Array]:
        """A mask for each."""
        if self.masks:
            faults = [_read_mask(self.masks.of(picture), width, height)]
        else:
            faults = _read_boxes(self.boxes.of(picture), width, height) if self.boxes else []
        return [fault for fault in faults if fault.any()]


def read_set(folder: Path) -> LabelledSet | None:
    """None if the folder has none of the layouts."""
    test = _child(folder, "test", "test_public")
    top = test or folder
    good, defective = _child(top, *GOOD), _child(folder, "defective")
    if not (test or good or defective):
        return None
    teach, good_for_tests = _child(folder, "teach", "train"), _child(folder, *GOOD_FOR_TESTS)
    masks = _child(top, *MASKS) or _child(folder, *MASKS)
    boxes, references = _child(folder, "boxes"), _child(folder, "reference")
    others = (good, teach, good_for_tests, masks, boxes, references)
    kinds = (
        [defective] if defective and not test else [path for path in _folders_in(top) if path not in others]
    )
    if good_for_tests and not teach:
        teach, good = good, good_for_tests
    return LabelledSet(
        pictures_in([good] if good else []),
        pictures_in(kinds),
        [_child(teach, *GOOD) or teach] if teach else [],
        bool(good and kinds) and not (teach or defective or references),
        Namesakes(masks, pictures_in([masks])) if masks else None,
        Namesakes(boxes, [path for path in files_in(boxes) if not is_picture(path)]) if boxes else None,
        Namesakes(references, pictures_in([references])) if references else None,
    )


def read_sets(folder: Path) -> dict[str, LabelledSet]:
    """The folder's own, under no name, or else that of each product in it."""
    if not folder.is_dir():
        raise Error(f"there is no folder {folder}")
    found = {"": read_set(folder)}
    if not found[""]:
        found = {product.name: read_set(product) for product in _folders_in(folder)}
    return {name: one for name, one in found.items() if one and (one.good or one.faulty)}


def _read_mask(path: Path, width: int, height: int) -> Array:
    try:
        with Image.open(path) as image:
            # JPEG leaves ripples round what was drawn.
            mask: Array = np.array(ImageOps.exif_transpose(image).convert("RGB")).max(2) > 127 * (
                image.format == "JPEG"
            )
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise Error(f"the mask {path} cannot be read: {error}") from None
    rows, columns = mask.shape
    if abs(columns * height - rows * width) > SHAPE_TOLERANCE * rows * width:
        raise Error(
            f"the mask {path} is {columns}x{rows}, which is not the shape of its picture, {width}x{height}"
        )
    # Any part of a fault counts, so that a thin one is not lost.
    return np.array(Image.fromarray(mask.astype(np.float32)).resize((width, height), Image.BOX)) > 0


def _read_boxes(path: Path, width: int, height: int) -> list[Array]:
    faults: list[Array] = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        words = re.findall(r'[^\s,;"]+', line.partition("#")[0])
        if not words or (
            not faults and re.fullmatch(r"(x|left) (y|top) w(idth)? h(eight)?", " ".join(words), re.I)
        ):
            continue
        try:
            x, y, columns, rows = (round(float(word)) for word in words)
        except (ValueError, OverflowError):
            raise Error(f'{path}: line {number} is not "x y width height"') from None
        faults.append(np.zeros((height, width), bool))
        faults[-1][max(y, 0):max(y + rows, 0), max(x, 0):max(x + columns, 0)] = True
        if not faults[-1].any():
            raise Error(f"{path}: the box in line {number} covers no pixel of the picture")
    return faults
