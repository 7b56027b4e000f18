"""A logged part as an operator sees it, and the marks that say whether it was rightly rejected."""

import shutil
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote

from .._native import Error
from ..pipeline import Line
from .index import id_of, outcome_of

# The folders are those of a labelled set, which `keen teach --add` and `keen quality` read.
FOLDERS = {"true": "defective", "false": "good"}
MOST_RULES = 3


def picture_of(line: Line) -> Path:
    if "archive" not in line:
        raise Error("no picture of it was kept")
    return Path(line["archive"]["picture"])


def _marked(marks: Path, line: Line, mark: str) -> Path:
    job = quote(line["inspection"].get("job", "none"), " ").replace(".", "%2E")
    return marks / job / FOLDERS[mark] / picture_of(line).name


def set_mark(marks: Path, line: Line, mark: str) -> None:
    """The picture is copied, since the archive removes its old ones. An empty mark takes it back."""
    if mark not in ("", *FOLDERS):
        raise Error('a mark is "true", "false" or empty')
    copies = [_marked(marks, line, one) for one in FOLDERS]
    if mark and not (target := _marked(marks, line, mark)).exists():
        if not (source := next(filter(Path.exists, [*copies, picture_of(line)]), None)):
            raise Error("its picture was lost, or has been removed")
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, partial := target.with_name(".partial"))
        partial.replace(target)
    for other in set(FOLDERS) - {mark}:
        _marked(marks, line, other).unlink(missing_ok=True)


def _rules_broken(line: Line, job: dict[str, Any]) -> list[str]:
    inspection = line["inspection"]
    zones = (
        {zone["name"]: zone for zone in job.get("zones", [])}
        if job.get("id") == inspection.get("job-id")
        else {}
    )
    rules = [inspection["reason"]] if "reason" in inspection else []
    for defect in [one for one in line["defects"] if not one.get("tolerated")][:MOST_RULES]:
        size = f"{defect['length-mm']:.2f} mm" if "length-mm" in defect else f"{defect['length']:.0f} px"
        text, zone = f"{defect['class']}, {size} long", zones.get(defect.get("zone"), {})
        text += f", in {defect['zone']}" if "zone" in defect else ""
        if limits := zone.get("tolerate"):
            text += ", which tolerates " + ", ".join(f"{key} {value:g}" for key, value in limits.items())
        else:
            text += f": score {defect['score']:.1f}"
            text += (
                f", over {zone.get('threshold', inspection['threshold']):g}"
                if zone or "zone" not in defect
                else ""
            )
        rules.append(text)
    return rules


def describe(key: int, line: Line, marks: Path, job: dict[str, Any]) -> dict[str, Any]:
    """`job` is the present one, whose rules are named if it judged the part."""
    archive = line.get("archive", {})
    pieces = (one["first-line"] for one in archive.get("pieces", []) if one["picture"] == archive["picture"])
    top = next(pieces, None)
    boxes = [
        [
            one["x"],
            one["y"] if top is None else one["web-line"] - top,
            one["width"],
            one["height"],
            "tolerated" in one,
        ]
        for one in line["defects"]
    ]
    return {
        "key": key,
        "id": id_of(line) or str(line["frame"]),
        "time": (
            f"{datetime.fromisoformat(line['time']).astimezone():%Y-%m-%d %H:%M:%S}" if "time" in line else ""
        ),
        "job": line["inspection"].get("job", ""),
        "lot": line.get("lot", ""),
        "outcome": outcome_of(line),
        "rules": _rules_broken(line, job),
        "size": [line["width"], line["height"]],
        "boxes": boxes,
        "has_picture": bool(archive),
        "mark": next((mark for mark in FOLDERS if archive and _marked(marks, line, mark).exists()), ""),
    }
