#!/usr/bin/python3
"""Measures how well keeninspect sorts labelled pictures: quality.py FOLDER [PROPERTY=VALUE...]

FOLDER holds these. Each picture is judged by a new element, as the first frame after a restart.

  good/       defect-free pictures
  defective/  faulty pictures
  masks/      optional: for each faulty picture, one of the same name that is not black on the fault
  boxes/      or a text file of the same name, with "x y width height" for each fault
  teach/      optional: defect-free pictures to teach from
  reference/  or for each picture, a template of the same name

It needs Debian's python3-gi, gir1.2-gstreamer-1.0, python3-numpy and python3-pil.
"""

import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import keen
import numpy as np
from PIL import Image  # type: ignore[import]

Record = dict[str, Any]
Box = tuple[int, int, int, int]

NEAR = 4  # a box within this many pixels of a fault touches it, since labels are rough
LARGEST_TIMES, LARGEST_AREA = 16, 96 * 96  # a box that is larger than both points at nothing
MOST_PARTS = 3  # further boxes on one fault are stray


def inspect(location: Path, settings: list[str]) -> list[Record]:
    source = keen.element("keensrc", [f"location={location}"])
    try:
        return keen.report(f"{source} ! {keen.element('keeninspect', settings)}")
    except keen.Error as error:
        raise keen.Error(f"{location}: {error}") from None


def pictures_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*") if path.is_file() and not path.name.startswith("."))


def namesake(picture: Path, kind: str) -> Path:
    folder = picture.parent.parent / kind
    for path in pictures_in(folder):
        if path.stem == picture.stem:
            return path
    sys.exit(f"{folder} has no file for {picture.name}")


def faults_of(picture: Path, record: Record) -> list[Any]:
    """A mask for each fault."""
    if (picture.parent.parent / "masks").is_dir():
        return [np.array(Image.open(namesake(picture, "masks")).convert("L")) > 0]
    faults = []
    for line in namesake(picture, "boxes").read_text(encoding="utf-8-sig").splitlines():
        if words := line.replace(",", " ").replace(";", " ").split():
            x, y, width, height = (round(float(word)) for word in words)
            faults.append(np.zeros((record["height"], record["width"]), bool))
            faults[-1][max(y, 0):y + height, max(x, 0):x + width] = True
    return faults


def points_at(box: Box, fault: Any) -> bool:
    x, y, width, height = box
    if not fault[max(y - NEAR, 0):y + height + NEAR, max(x - NEAR, 0):x + width + NEAR].any():
        return False
    rows, columns = (int(np.ptp(places)) + 1 + 2 * NEAR for places in np.nonzero(fault))
    return width * height <= max(LARGEST_TIMES * rows * columns, LARGEST_AREA)


def print_finds(pictures: list[Path], records: list[Record]) -> None:
    found = total = stray = 0
    for picture, record in zip(pictures, records):
        boxes = [(d["x"], d["y"], d["width"], d["height"]) for d in record["defects"]]
        useful: set[Box] = set()
        for fault in faults_of(picture, record):
            hits = [box for box in boxes if points_at(box, fault)]
            found, total = found + bool(hits), total + 1
            useful.update(hits[:MOST_PARTS])
        stray += len(boxes) - len(useful)
    print(f"faults found: {found} of {total}")
    print(f"stray boxes a faulty picture: {stray / len(pictures):.2f}")


def print_sorting(faulty: list[Record], good: list[Record]) -> None:
    for name, records in (("faulty", faulty), ("good", good)):
        if records:
            flagged = sum(record["inspection"]["verdict"] != "pass" for record in records)
            low, middle, high = np.percentile([r["inspection"]["score"] for r in records], [0, 50, 100])
            print(
                f"{name} pictures flagged: {flagged} of {len(records)}; "
                f"scores from {low:.1f} to {high:.1f}, median {middle:.1f}"
            )
    if faulty and good:
        high, low = (np.array([r["inspection"]["score"] for r in records]) for records in (faulty, good))
        print(f"AUROC: {(np.sign(high[:, None] - low).mean() + 1) / 2:.3f}")


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1] in ("-h", "--help"):
        sys.exit(__doc__)
    folder, settings = Path(sys.argv[1]), sys.argv[2:]
    faulty, good = pictures_in(folder / "defective"), pictures_in(folder / "good")
    if not faulty and not good:
        sys.exit(f"{folder} has no pictures in good/ or defective/")

    def judge(picture: Path) -> Record:
        if not (folder / "reference").is_dir():
            return inspect(picture, settings)[0]
        with tempfile.TemporaryDirectory() as own:
            recipe = [*settings, f"recipe={own}/recipe"]
            inspect(namesake(picture, "reference"), ["teach=-1", "method=template", *recipe])
            return inspect(picture, recipe)[0]

    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(os.cpu_count()) as workers:
        if (folder / "teach").is_dir():
            settings.append(f"recipe={scratch}/recipe")
            inspect(folder / "teach", ["teach=-1", *settings])
        faulty_records, good_records = (list(workers.map(judge, paths)) for paths in (faulty, good))
    print_sorting(faulty_records, good_records)
    if faulty and any((folder / kind).is_dir() for kind in ("masks", "boxes")):
        print_finds(faulty, faulty_records)


if __name__ == "__main__":
    keen.run_script(main)
