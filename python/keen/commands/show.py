"""Describes a recipe: its methods, the least fault that it will see, and the taught pictures."""

import argparse
import html
import re
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from ..filters import Array
from ..recipe import Recipe
from . import pages
from .terminal import Outcome

Facts = dict[str, Any]

DEFAULT_THRESHOLD = 6.5
# A place whose weight is under the first figure gets the colour, and the words in the legend.
SHADES = [
    (0.7, (255, 225, 0), "1.5 to 3 times the contrast"),
    (1 / 3, (255, 130, 0), "3 to 10 times"),
    (0.1, (220, 0, 0), "over 10 times"),
    (1e-9, (40, 40, 120), "not judged"),
]


def name_of(picture: Facts) -> str:
    """Teaching calls it "frame 3 (good/a.png)"."""
    return re.sub(r"^frame \d+ \((.*\.\w+)\)$", r"\1", picture["name"], flags=re.DOTALL)


def remark_on(picture: Facts) -> str:
    if picture["added"]:
        return "added later"
    if picture["odd"]:
        return "odd, and left out"
    return f"variant {picture['variant']}" if picture["variant"] else ""


def summary_of(facts: Facts) -> list[str]:
    size = "x".join(str(facts[side] or "any") for side in ("width", "height"))
    lines = [
        f"Methods: {' and '.join(facts['methods'])}"
        + ", for a part that may lie anywhere" * facts.get("loose", 0),
        f"Taught from {facts['frames']} frames: {size} px, {facts['bit-depth']} bits, "
        + ("colour" if facts["colour"] else "grey"),
    ]
    if not facts["pictures"]:
        return [*lines, "It is from an earlier release, and does not say what it will see."]
    faults = [
        f"{one['size']} px wide "
        + (f"at {one['contrast']} grey levels" if one["contrast"] else "is not seen")
        for one in facts["sensitivity"]
    ]
    lines.append(
        f"The least fault that it will see{' (an estimate)' * facts['estimate']}: {'; '.join(faults)}"
    )
    taught = [one for one in facts["pictures"] if not one["odd"] and not one["added"]]
    if scores := [one["score"] for one in taught if one["score"]]:
        lines.append(
            f"Scores of the taught pictures, each when left out: median {np.median(scores):.1f}, "
            f"highest {max(scores):.1f}; the default threshold is {DEFAULT_THRESHOLD}"
        )
    return lines


def describe(facts: Facts) -> str:
    lines = summary_of(facts)
    remarks = [remark_on(picture) for picture in facts["pictures"]]
    if remarks and not any(picture["odd"] for picture in facts["pictures"]):
        lines.append("No picture is odd.")
    for remark in sorted(set(remarks) - {""}):
        lines.append(f"{remark.capitalize()}:")
        lines += [
            f"  {name_of(picture)}" for picture, own in zip(facts["pictures"], remarks) if own == remark
        ]
    return "\n".join([*lines, f"Recipe id: {facts['id']}"])


def sensitivity_map(picture: Array, weights: Array) -> Array:
    weights = np.broadcast_to(weights, picture.shape[:2])
    grey = picture.mean(2, keepdims=True, dtype=np.float32)
    shaded = np.repeat(grey, 3, 2)
    for under, colour, _ in SHADES:
        shaded[weights < under] = 0.4 * grey[weights < under] + 0.6 * np.array(colour)
    return shaded.astype(np.uint8)


def write_report(recipe: Recipe, title: str, target: Path) -> None:
    facts = recipe.facts
    top = max(
        [
            2 * DEFAULT_THRESHOLD,
            *(one["score"] for one in facts["pictures"] if one["score"] and not one["odd"]),
        ]
    )
    rows = []
    for one in sorted(
        facts["pictures"], key=lambda one: -(1e9 if one["score"] is None else float(one["score"]))
    ):
        score = "not found" if one["score"] is None else f"{one['score']:.1f}"
        kind = "odd" if one["odd"] else "added" if one["added"] else ""
        bar = f'<div class="{kind}" style="width: {min(100 * (one["score"] or 0) / top, 100):.1f}%"></div>'
        rows.append(
            f'<tr><td>{html.escape(name_of(one))}<td>{score}<td class="bar">{bar}<td>{remark_on(one)}'
        )
    # Material has no one picture, and may have any height.
    width = facts["width"] or 320
    part = (
        recipe.part
        if recipe.part is not None
        else np.full((facts["height"] or width // 4 + 1, width, 3), 200)
    )
    page = Template(pages.part_of_page("teaching.html")).substitute(
        title=html.escape(title),
        summary="".join(f"<p>{html.escape(line)}</p>" for line in summary_of(facts)),
        part="" if recipe.part is None else pages.picture_address(recipe.part),
        part_hidden="hidden" * (recipe.part is None),
        map=pages.picture_address(sensitivity_map(part, recipe.weights)),
        legend=" ".join(f'<b style="color: rgb{colour}">■</b> {words}' for _, colour, words in SHADES),
        features_hidden="hidden" * ("features" not in facts["methods"]),
        threshold=DEFAULT_THRESHOLD,
        threshold_at=f"{100 * DEFAULT_THRESHOLD / top:.1f}",
        rows="\n".join(rows),
    )
    pages.write_page(target, page)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recipe", type=Path, metavar="RECIPE")
    parser.add_argument("--report", type=Path, metavar="PAGE.html", help="also write a page of it")


def run(given: argparse.Namespace) -> Outcome:
    recipe = Recipe(given.recipe)
    if given.report:
        pages.check_page_path(given.report, [given.recipe])
        write_report(recipe, given.recipe.name, given.report)
    return Outcome(describe(recipe.facts), recipe.facts)
