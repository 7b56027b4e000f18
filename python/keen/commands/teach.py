"""Teaches keeninspect from good pictures, and says what the recipe will see.

  keen teach good -o part.recipe                                   teaches; about 30 pictures are best
  keen teach -o part.recipe --add rejected.png --check defective   takes a false reject in
  keen teach -o part.recipe --add line1-data/marks/part            takes in what an operator has marked

GOOD and PICTURES are folders, pictures, quoted globs or videos. Words such as mask=clamp.png are properties
of keeninspect; give the same ones when inspecting. A recipe that is replaced is kept as a backup.
"""

import argparse
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

from .._native import Error, store_recipe
from ..pipeline import element, report
from ..recipe import Recipe
from . import pages, pictures, show
from .labelled import read_set
from .terminal import Outcome


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "good", nargs="*", metavar="GOOD", help="with none, --add changes the recipe that exists"
    )
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="RECIPE")
    parser.add_argument("--report", type=Path, metavar="PAGE.html", help="write a page of what was taught")
    parser.add_argument(
        "--add",
        nargs="+",
        action="extend",
        default=[],
        metavar="PICTURES",
        help="good ones that are to pass too",
    )
    parser.add_argument(
        "--check",
        type=Path,
        metavar="FOLDER",
        help="faulty pictures; save only if no more of them pass than before",
    )


def known_faults(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise Error(f"there is no folder {folder}")
    labelled = read_set(folder)
    if not (found := labelled.faulty if labelled else pictures.pictures_in([folder])):
        raise Error(f"{folder} holds no faulty pictures")
    return found


def good_pictures(place: Path) -> list[Path]:
    """Of a labelled set, only those for teaching, since its faulty ones would be taught too."""
    labelled = read_set(place) if place.is_dir() else None
    if not labelled or not labelled.faulty:
        return [place]
    if not labelled.teach:
        raise Error(f"{place} seems to hold faulty pictures too; name the folder of the good ones")
    return labelled.teach


def escapes(faulty: list[Path], recipe: Path, settings: list[str]) -> list[str]:
    lines = pictures.judge_all(faulty, lambda path: pictures.inspect(path, [*settings, f"recipe={recipe}"]))
    return [str(path) for path, line in zip(faulty, lines) if pictures.passes(line)]


def add(places: list[Path], recipe: Path, settings: list[str]) -> None:
    pictures.teach(places, recipe, [*settings, "teach-adds=true"])
    inspector = element("keeninspect", [*settings, f"recipe={recipe}"])
    for path in pictures.pictures_in(places):
        for line in report(f"{pictures.source_of(path)} ! {inspector}"):
            if (found := line["inspection"])["verdict"] not in ("pass", "pending"):
                cause = found.get("reason", f"a score of {found['score']:.1f}")
                raise Error(
                    f"{line['source']} would still fail, with {cause}; teach afresh, with more like it"
                )


def check(faulty: list[Path], old: Path | None, new: Path, settings: list[str]) -> tuple[dict[str, Any], str]:
    now = escapes(faulty, new, settings)
    before = escapes(faulty, old, settings) if old else None
    text = f"Known faults that pass: {len(now)} of {len(faulty)}"
    text += "" if before is None else f"; {len(before)} did before"
    for path in now:
        text += f"\n  {path}" + " (new)" * (before is not None and path not in before)
    return {"faulty": len(faulty), "escapes": now, "escapes-before": before}, text


def run(given: argparse.Namespace) -> Outcome:
    settings = [word for word in given.good + given.add if pictures.is_setting(word)]
    good, added = (
        [Path(word) for word in words if word not in settings] for words in (given.good, given.add)
    )
    if not good and not added:
        given.refuse("give good pictures, or --add")
    if any(pictures.has_setting(settings, name) for name in ("recipe", "teach", "teach-adds")):
        given.refuse("recipe, teach and teach-adds are set by this command")
    output: Path = given.output
    store_recipe(os.fsencode(output))
    if given.report:
        pages.check_page_path(given.report, [output])
    faulty = known_faults(given.check) if given.check else []
    for marks in [place for place in added if place.is_dir()]:
        if labelled := read_set(marks):
            added = [place for place in added if place != marks] + labelled.good
            faulty += labelled.faulty
            if not labelled.good:
                raise Error(f"{marks} holds no good pictures, or none that is marked as a false reject")
    old = output if output.is_file() and output.stat().st_size else None
    if not good and not old:
        raise Error(f"there is no recipe {output} to add to; give good pictures too")

    with tempfile.TemporaryDirectory() as folder:
        new = Path(folder, "new.recipe")
        if good:
            pictures.teach([one for place in good for one in good_pictures(place)], new, settings)
        else:
            Recipe(output)  # so that an error names it
            shutil.copyfile(output, new)
        if added:
            old = old or Path(shutil.copy(new, Path(folder, "taught.recipe")))
            add(added, new, settings)
        recipe = Recipe(new)
        facts, lines, is_worse = dict(recipe.facts), [show.describe(recipe.facts)], False
        if faulty:
            checked, text = check(faulty, old, new, settings)
            facts["check"] = checked
            lines.append(text)
            is_worse = old is not None and len(checked["escapes"]) > len(checked["escapes-before"])
        if not is_worse:
            store_recipe(os.fsencode(output), os.fsencode(new))
            lines.append(f"Wrote {output}")
    if given.report and not is_worse:
        show.write_report(recipe, output.name, given.report)
        lines.append(f"Wrote {given.report}")
    unmet = f"The new recipe lets more known faults through, so {output} is not written." * is_worse
    return Outcome("\n".join(lines), facts | {"saved": not is_worse}, unmet)
