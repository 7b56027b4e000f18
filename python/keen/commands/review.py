"""Turns JSON reports of keeninspect into one HTML page, which needs no server or network.

keen review shift.jsonl                          writes shift.html
keen review --good good.jsonl --bad bad.jsonl    also suggests a threshold; every frame of bad.jsonl is faulty
"""

import argparse
import json
import sys
from pathlib import Path

from .._native import Error
from ..recipe import Recipe, id_of
from . import pages
from .advice import doubt_about, suggest
from .shift import Shift
from .terminal import Outcome

CANNOT_TELL = (
    "These reports cannot tell what another threshold would give, so no figure is given for one. They are "
    "from an earlier release, or min-area or zones were set with line-scan or with try-thresholds=false."
)


def percentage(text: str) -> float:
    if not 0 <= (value := float(text.removesuffix("%"))) <= 100:
        raise ValueError
    return value


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("reports", nargs="*", type=Path, metavar="REPORT.jsonl", help="in the order of time")
    for label in ("good", "bad"):
        parser.add_argument(f"--{label}", action="append", default=[], type=Path, metavar="REPORT.jsonl")
    parser.add_argument("--no-escapes", action="store_true", help="the threshold is to miss no bad frame")
    parser.add_argument(
        "--max-false-rejects",
        type=percentage,
        metavar="PERCENT",
        help="it is to flag no more of the good ones",
    )
    parser.add_argument(
        "--recipe",
        type=Path,
        help="whose part is drawn; by default it is looked for here and beside the reports",
    )
    parser.add_argument(
        "-o", "--output", type=Path, metavar="PAGE.html", help="by default beside the first report"
    )


def taught_part(shift: Shift, recipe: Path | None, folders: list[Path]) -> str | None:
    if recipe and shift.recipe_ids and id_of(recipe) not in shift.recipe_ids:
        shift.notices.append(f"The reports were made with another recipe than {recipe}.")
    near = (path for folder in folders for path in sorted(folder.glob("*.recipe")) if path.is_file())
    if not recipe and len(shift.recipe_ids) == 1:
        recipe = next((path for path in near if id_of(path) in shift.recipe_ids), None)
    if not recipe or (part := Recipe(recipe).part) is None:
        return None
    if part.shape[:2] != (shift.height, shift.width):
        shift.notices.append("The taught part is not drawn, since it has another size than the frames.")
        return None
    return pages.picture_address(part)


def run(given: argparse.Namespace) -> Outcome:
    reports = [(path, label) for label in ("reports", "good", "bad") for path in vars(given)[label]]
    has_request = given.no_escapes or given.max_false_rejects is not None
    if not reports or bool(given.good) != bool(given.bad):
        given.refuse("give a report, or both --good and --bad")
    if has_request and not given.good:
        given.refuse("--no-escapes and --max-false-rejects need --good and --bad")
    target = given.output or reports[0][0].parent / f"{reports[0][0].stem}.html"
    pages.check_page_path(target, (path for path, _ in reports))

    shift = Shift()
    for path, label in reports:
        shift.read(path, label.replace("reports", ""))
    shift.embed_crops()
    part = taught_part(shift, given.recipe, [*{path.parent for path, _ in reports}, Path()])
    if not shift.is_exact:
        shift.notices.append(CANNOT_TELL)
    if len(shift.recipe_ids) > 1:
        shift.notices.append(f"The frames were judged by {len(shift.recipe_ids)} different recipes.")
    if shift.dropped:
        shift.notices.append(f"Frames that the camera dropped, and that were not inspected: {shift.dropped}.")
    good, bad = shift.scores("good"), shift.scores("bad")
    if given.good and not (good and bad):
        raise Error("the good run and the bad run must each have a frame that was judged")
    advice = None
    if good and shift.is_exact:
        advice = suggest(good, bad, given.no_escapes, given.max_false_rejects)
        shift.notices += filter(None, [doubt_about(good, bad)])

    title = ", ".join(path.name for path, _ in reports)
    data = {**vars(shift), "title": title, "advice": advice, "part": part}
    # No text from a report can then end the element that holds it.
    text = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    page = pages.part_of_page("review.html").replace("/* script */", pages.part_of_page("review.js"))
    pages.write_page(target, page.replace("/* data */", text))
    for notice in shift.notices:
        print(notice, file=sys.stderr)
    facts = {"page": str(target), "frames": len(shift.frames["name"]), "defects": len(shift.defects)}
    return Outcome(
        (f"{advice['text']}\n" if advice else "") + f"Wrote {target}",
        facts | {"advice": advice, "notices": shift.notices},
        "No threshold is suggested." * (has_request and not (advice and advice["threshold"])),
    )
