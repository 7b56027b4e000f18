"""Measures how well keeninspect sorts labelled pictures. Each is judged by a new element.

FOLDER holds these, with any sub-folders:

  good/       defect-free pictures
  defective/  faulty pictures
  masks/      optional: for each faulty picture, one of the same name that is not black on the fault
  boxes/      or a text file of the same name, with "x y width height" for each fault
  teach/      optional: defect-free pictures to teach from, unless recipe=FILE is given
  reference/  or for each picture, a template of the same name

It may also be laid out as MVTec's sets are (train/, test/, ground_truth/), or as anomalib's are (good/ or
normal/, a folder for each kind of fault, and mask/), or hold such a folder for each of several products.
"""

import argparse
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from .._native import Error
from ..feed import Box
from ..filters import Array
from ..pipeline import Line
from . import pictures
from .advice import auroc
from .labelled import TESTED_ONE_IN, LabelledSet, read_sets
from .terminal import Outcome

Facts = dict[str, Any]

NEAR = 4  # a box within this many pixels of a fault touches it, since labels are rough
LARGEST_TIMES, LARGEST_AREA = 16, 96 * 96  # a box that is larger than both points at nothing
MOST_PARTS = 3  # further boxes on one fault are stray


def points_at(box: Box, fault: Array) -> bool:
    x, y, width, height = box
    if not fault[max(y - NEAR, 0):y + height + NEAR, max(x - NEAR, 0):x + width + NEAR].any():
        return False
    rows, columns = (int(np.ptp(places)) + 1 + 2 * NEAR for places in np.nonzero(fault))
    return width * height <= max(LARGEST_TIMES * rows * columns, LARGEST_AREA)


def count_finds(labelled: LabelledSet, lines: list[Line]) -> Facts:
    found = total = stray = 0
    for picture, line in zip(labelled.faulty, lines):
        boxes = [(d["x"], d["y"], d["width"], d["height"]) for d in line["defects"]]
        useful: set[Box] = set()
        for fault in labelled.faults_of(picture, line["width"], line["height"]):
            hits = [box for box in boxes if points_at(box, fault)]
            found, total = found + bool(hits), total + 1
            useful.update(hits[:MOST_PARTS])
        stray += len(boxes) - len(useful)
    return {"faults": total, "found": found, "stray-boxes": stray / len(lines)}


def count_flagged(paths: list[Path], lines: list[Line]) -> Facts:
    each = [
        {"picture": str(path), "level": pictures.level_of(line)}
        | {key: line["inspection"].get(key) for key in ("verdict", "reason", "score")}
        for path, line in zip(paths, lines)
    ]
    return {
        "count": len(lines),
        "flagged": sum(not pictures.passes(line) for line in lines),
        "pictures": each,
    }


def measure(labelled: LabelledSet, settings: list[str]) -> Facts:
    has_recipe = pictures.names_recipe(settings)
    if labelled.is_unsplit and not has_recipe:
        labelled.split()
        warnings.warn(
            f"one good picture in {TESTED_ONE_IN} is tested, and {len(labelled.teach)} others are taught"
        )

    def judge(picture: Path) -> Line:
        if has_recipe or not labelled.references:
            return pictures.inspect(picture, settings)
        with tempfile.TemporaryDirectory() as own:
            recipe = [*settings, f"recipe={own}/recipe"]
            pictures.inspect(labelled.references.of(picture), [*recipe, "teach=-1", "method=template"])
            return pictures.inspect(picture, recipe)

    with tempfile.TemporaryDirectory() as scratch:
        if labelled.teach and not has_recipe:
            pictures.teach(labelled.teach, Path(scratch, "recipe"), settings)
            settings = [*settings, f"recipe={scratch}/recipe"]
        lines = pictures.judge_all(labelled.faulty + labelled.good, judge)
    faulty, good = lines[:len(labelled.faulty)], lines[len(labelled.faulty):]
    facts: Facts = {
        "faulty": count_flagged(labelled.faulty, faulty),
        "good": count_flagged(labelled.good, good),
    }
    if faulty and good:
        facts["auroc"] = auroc(*(list(map(pictures.level_of, some)) for some in (good, faulty)))
    return facts | (count_finds(labelled, faulty) if faulty and (labelled.masks or labelled.boxes) else {})


def text_of(facts: Facts) -> list[str]:
    lines = []
    for name in (name for name in ("faulty", "good") if facts[name]["count"]):
        lines.append(f"{name} pictures flagged: {facts[name]['flagged']} of {facts[name]['count']}")
        scored = [
            one for one in facts[name]["pictures"] if one["verdict"] != "no-pattern" and not one["reason"]
        ]
        if scored:
            low, middle, high = np.percentile([one["level"] for one in scored], [0, 50, 100])
            lines[-1] += f"; scores from {low:.1f} to {high:.1f}, median {middle:.1f}"
        if doomed := facts[name]["count"] - len(scored):
            lines[-1] += f"; {doomed} would fail at any threshold"
    if "auroc" in facts:
        lines.append(f"AUROC: {facts['auroc']:.3f}")
    if "found" in facts:
        lines.append(f"faults found: {facts['found']} of {facts['faults']}")
        lines.append(f"stray boxes a faulty picture: {facts['stray-boxes']:.2f}")
    return lines


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("settings", nargs="*", default=[], metavar="PROPERTY=VALUE", help="of keeninspect")


def run(given: argparse.Namespace) -> Outcome:
    if not (sets := read_sets(given.folder)):
        raise Error(
            f"{given.folder} has no pictures in good/ or defective/, nor in MVTec's or anomalib's layout"
        )
    products = {name: measure(labelled, given.settings) for name, labelled in sets.items()}
    if "" in products:
        return Outcome("\n".join(text_of(products[""])), products[""])
    lines = [f"{name}: {line}" for name, facts in products.items() for line in text_of(facts)]
    if areas := [facts["auroc"] for facts in products.values() if "auroc" in facts]:
        lines.append(f"mean AUROC: {np.mean(areas):.3f}")
    return Outcome("\n".join(lines), {"products": products})
