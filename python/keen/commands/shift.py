"""Reads the JSON reports of keeninspect, for a review."""

import json
import math
import os
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from .._native import Error
from .pages import png_address

Json = dict[str, Any]

# A browser reads about this much in a second. Weaker defects' crops are only linked.
MOST_CROP_BYTES = 40 << 20
PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
NOT_JUDGED = ("teaching", "pending")


def lines_of(report: Path, notices: list[str]) -> Iterator[tuple[int, Json]]:
    cut = []
    with report.open(encoding="utf-8-sig", errors="replace") as file:
        for number, text in enumerate(file, 1):
            try:
                line = json.loads(text) if text.strip() else {}
            except ValueError:
                line = None
            if isinstance(line, dict):
                yield number, line
            else:
                cut.append(number)
    if cut:
        more = f", and so are {len(cut) - 1} more" if len(cut) > 1 else ""
        notices.append(f"{report}: line {cut[0]} is cut short or damaged, and is skipped{more}.")


def name_of(line: Json) -> str:
    """All that tells which part a frame shows."""
    records = line.get("records", [])
    tags = [f"{key}: {value}" for record in records for key, value in record["fields"].items()]
    number = "end of the web" if line["frame"] is None else f"frame {line['frame']}"
    return ", ".join(filter(None, [number, line.get("source"), *tags]))


def place_of(defect: Json, line: Json) -> tuple[float, float]:
    """Of its middle, on the part as it was taught, or across and along the web."""
    x, y = defect["x"] + defect["width"] / 2, defect.get("web-line", defect["y"]) + defect["height"] / 2
    if not (pose := line["inspection"].get("pose")):
        return x, y
    aspect = pose.get("pixel-aspect", 1)
    centre = complex(line["width"] * aspect, line["height"]) / 2
    turn = complex(math.cos(math.radians(pose["angle"])), math.sin(math.radians(pose["angle"])))
    place = (complex((x - pose["x"]) * aspect, y - pose["y"]) - centre) / (turn * pose.get("scale", 1))
    place += centre
    return place.real / aspect, place.imag


class Shift:
    """The frames and defects of some reports. Frames are kept in columns, which a page reads fastest."""

    def __init__(self) -> None:
        self.notices: list[str] = []
        self.frames: dict[str, list[Any]] = {
            column: [] for column in ("name", "time", "verdict", "score", "doomed", "label")
        }
        self.defects: list[Json] = []
        self.width = self.height = 1
        self.web_lines = self.web_start = self.dropped = 0
        self.is_exact = True  # each frame says at which thresholds it fails
        self.threshold: float | None = None  # of the first frame
        self.recipe_ids: list[str] = []
        self.pixel_mm: list[float] | None = None  # across and along

    def read(self, report: Path, label: str) -> None:
        before = len(self.frames["name"])
        for number, line in lines_of(report, self.notices):
            try:
                self.add(line, report, label)
            except (LookupError, ArithmeticError, TypeError, ValueError, AttributeError) as error:
                raise Error(f"{report}: line {number} is not as keenreport writes it ({error!r})") from None
        if len(self.frames["name"]) == before:
            raise Error(f"{report} holds no inspection; it must be from keenreport with format=jsonl")

    def add(self, line: Json, report: Path, label: str) -> None:
        records = line.get("records", [])
        self.dropped += sum(
            record["fields"]["count"] for record in records if record["type"] == "dropped-frames"
        )
        if not (inspection := line.get("inspection")):
            return
        verdict, defects = inspection["verdict"], line["defects"]
        if "inspected-through" in inspection:
            # Each run counts its lines from 0, and is laid after the one before.
            if self.web_start + inspection["inspected-through"] < self.web_lines:
                self.web_start = self.web_lines
            self.web_lines = self.web_start + inspection["inspected-through"]
        strongest = max((defect["score"] for defect in defects), default=0)
        score = float(inspection.get("fails-up-to", inspection.get("score", strongest)))
        self.threshold = self.threshold or inspection.get("threshold")
        if inspection.get("recipe-id", "") not in ["", *self.recipe_ids]:
            self.recipe_ids.append(str(inspection["recipe-id"]))
        doomed = "reason" in inspection or verdict not in ("pass", "fail", *NOT_JUDGED)
        # In line scan a frame with which no span was judged has no score.
        unjudged = verdict in NOT_JUDGED or (score == 0 and "first-line" in inspection and not doomed)
        self.is_exact &= "fails-up-to" in inspection or unjudged or doomed
        frame = {
            "name": name_of(line),
            "time": datetime.fromisoformat(line["time"]).timestamp() if "time" in line else None,
            "verdict": str(inspection.get("reason", verdict)),
            "score": (
                None if unjudged else round(float(inspection.get("score", score)) if doomed else score, 4)
            ),
            "doomed": int(doomed),  # it fails at any threshold
            "label": label,
        }
        self.defects += [self.describe(defect, line, report) for defect in defects]
        for column, value in frame.items():
            self.frames[column].append(value)
        self.width, self.height = max(self.width, line["width"]), max(self.height, line["height"])

    def describe(self, defect: Json, line: Json, report: Path) -> Json:
        x, y = place_of(defect, line)
        box = [defect["width"], defect["height"]]
        box_mm = [defect["width-mm"], defect["height-mm"]] if "width-mm" in defect else None
        if box_mm:
            self.pixel_mm = [length / pixels for length, pixels in zip(box_mm, box)]
        crop = Path(defect["crop"]) if "crop" in defect else None
        # The path counts from where the pipeline ran, and the files may have been moved with the report.
        places = [report.parent / crop, crop, report.parent / crop.parent.name / crop.name] if crop else []
        return {
            "frame": len(self.frames["name"]),
            "x": round(x, 1),
            "y": round(y + self.web_start * ("web-line" in defect), 1),
            "class": str(defect.get("class", "unclassed")),
            "score": float(defect["score"]),
            "zone": str(defect.get("zone", "")),
            "tolerated": bool(defect.get("tolerated")),
            "px": [defect["length"], defect["breadth"]] if "length" in defect else sorted(box, reverse=True),
            "mm": (
                [defect["length-mm"], defect["breadth-mm"]]
                if "length-mm" in defect
                else box_mm and sorted(box_mm, reverse=True)
            ),
            "repeat": [defect["repeat-lines"], defect.get("repeat-mm")] if "repeat-lines" in defect else None,
            "crop": next(filter(os.path.isfile, places), crop),
        }

    def embed_crops(self) -> None:
        room, counts = MOST_CROP_BYTES, Counter[str]()
        self.defects.sort(key=lambda defect: -float(defect["score"]))
        for defect in self.defects:
            if not (path := defect["crop"]):
                continue
            defect["crop"] = None
            if not os.path.isfile(path):
                counts["were not found"] += 1
            elif path.stat().st_size > room:
                defect["crop"] = path.resolve().as_uri()
                counts["did not fit in this page, and show only where their files are"] += 1
            elif (picture := path.read_bytes()).startswith(PNG_SIGNATURE):
                defect["crop"] = png_address(picture)
                room -= len(picture)
            else:
                counts["are not PNG files"] += 1
        self.notices += [f"Crops that {what}: {count}." for what, count in counts.items()]

    def scores(self, label: str) -> list[float]:
        rows = zip(self.frames["score"], self.frames["doomed"], self.frames["label"])
        return sorted(
            math.inf if doomed else score for score, doomed, own in rows if own == label and score is not None
        )
