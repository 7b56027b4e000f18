#!/usr/bin/python3
"""Turns JSON reports of keeninspect into one HTML page, which needs no server or network.

review.py shift.jsonl                          writes shift.html
review.py --good good.jsonl --bad bad.jsonl    also suggests a threshold; every frame of bad.jsonl is faulty
"""

import argparse
import base64
import json
import math
import os
import sys
import tempfile
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

Json = dict[str, Any]

# A browser reads about this much in a second. Weaker defects' crops are only linked.
MOST_CROP_BYTES = 40 << 20
PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
NOT_JUDGED = ("teaching", "pending")
LEAST_THRESHOLD = 1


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
    centre = complex(line["width"], line["height"]) / 2
    turn = complex(math.cos(math.radians(pose["angle"])), math.sin(math.radians(pose["angle"])))
    place = (complex(x - pose["x"], y - pose["y"]) - centre) / (turn * pose.get("scale", 1)) + centre
    return place.real, place.imag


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
        self.has_all_scores = True

    def read(self, report: Path, label: str) -> None:
        before = len(self.frames["name"])
        for number, line in lines_of(report, self.notices):
            try:
                self.add(line, report, label)
            except (LookupError, TypeError, ValueError, AttributeError) as error:
                sys.exit(f"{report}: line {number} is not as keenreport writes it ({error!r})")
        if len(self.frames["name"]) == before:
            sys.exit(f"{report} holds no inspection; it must be from keenreport with format=jsonl")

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
        self.has_all_scores &= "score" in inspection
        score = float(inspection.get("score", max((defect["score"] for defect in defects), default=0)))
        doomed = "reason" in inspection or verdict not in ("pass", "fail", *NOT_JUDGED)
        # In line scan a frame with which no span was judged has no score.
        unjudged = verdict in NOT_JUDGED or (score == 0 and "first-line" in inspection and not doomed)
        frame = {
            "name": name_of(line),
            "time": datetime.fromisoformat(line["time"]).timestamp() if "time" in line else None,
            "verdict": str(inspection.get("reason", verdict)),
            "score": None if unjudged else round(score, 4),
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
        crop = Path(defect["crop"]) if "crop" in defect else None
        # The path counts from where the pipeline ran, and the files may have been moved with the report.
        places = [report.parent / crop, crop, report.parent / crop.parent.name / crop.name] if crop else []
        return {
            "frame": len(self.frames["name"]),
            "x": round(x, 1),
            "y": round(y + self.web_start * ("web-line" in defect), 1),
            "class": str(defect.get("class", "unclassed")),
            "score": float(defect["score"]),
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
                defect["crop"] = "data:image/png;base64," + base64.b64encode(picture).decode()
                room -= len(picture)
            else:
                counts["are not PNG files"] += 1
        self.notices += [f"Crops that {what}: {count}." for what, count in counts.items()]

    def scores(self, label: str) -> list[float]:
        rows = zip(self.frames["score"], self.frames["doomed"], self.frames["label"])
        return sorted(
            math.inf if doomed else score for score, doomed, own in rows if own == label and score is not None
        )


def suggest(good: list[float], bad: list[float]) -> Json:
    """The middle of the widest gap between scores that has the least sum of the two rates of error."""
    steps = sorted({LEAST_THRESHOLD, *(score for score in good + bad if LEAST_THRESHOLD < score < math.inf)})
    steps.append(steps[-1] * 1.2)  # over every score

    def errors(threshold: float) -> tuple[int, int]:
        return bisect_left(bad, threshold), len(good) - bisect_left(good, threshold)

    def cost(gap: tuple[float, float]) -> tuple[int, float]:
        misses, false_alarms = errors(gap[1])
        return misses * len(good) + false_alarms * len(bad), gap[0] / gap[1]

    low, high = min(zip(steps, steps[1:]), key=cost)
    rounded = (round(math.sqrt(low * high), digits) for digits in range(1, 6))
    threshold = next((value for value in rounded if low < value <= high), high)
    misses, false_alarms = errors(threshold)
    text = (
        f"Suggested threshold: {threshold:g}. It misses {misses} of {len(bad)} bad frames, "
        f"and flags {false_alarms} of {len(good)} good ones."
    )
    return {"threshold": threshold, "text": text}


def write_page(data: Json, target: Path) -> None:
    """The file appears only once it is whole."""
    here = Path(__file__).resolve().parent
    # No text from a report can then end the element that holds it.
    text = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    page = (here / "review.html").read_text(encoding="utf-8")
    page = page.replace("/* script */", (here / "review.js").read_text(encoding="utf-8"))
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        Path(folder, "page").write_text(page.replace("/* data */", text), encoding="utf-8")
        os.replace(Path(folder, "page"), target)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("reports", nargs="*", type=Path, metavar="REPORT.jsonl", help="in the order of time")
    for label in ("good", "bad"):
        parser.add_argument(f"--{label}", action="append", default=[], type=Path, metavar="REPORT.jsonl")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="PAGE.html", help="by default beside the first report"
    )
    given = parser.parse_intermixed_args()
    reports = [(path, label) for label in ("reports", "good", "bad") for path in vars(given)[label]]
    if not reports or bool(given.good) != bool(given.bad):
        parser.error("give a report, or both --good and --bad")
    target = given.output or reports[0][0].with_suffix(".html")
    if target.exists() and any(target.samefile(path) for path, _ in reports):
        sys.exit("the page would replace a report; name it with --output")
    if not target.parent.is_dir():
        sys.exit(f"there is no folder {target.parent}")

    shift = Shift()
    for path, label in reports:
        shift.read(path, label.replace("reports", ""))
    shift.embed_crops()
    if not shift.has_all_scores:
        shift.notices.append(
            "Some frames were reported with no score, so no lower threshold can be tried on them."
        )
    if shift.dropped:
        shift.notices.append(f"Frames that the camera dropped, and that were not inspected: {shift.dropped}.")
    good, bad = shift.scores("good"), shift.scores("bad")
    if given.good and not (good and bad):
        sys.exit("the good run and the bad run must each have a frame that was judged")
    advice = suggest(good, bad) if given.good else None
    write_page(
        {**vars(shift), "title": ", ".join(path.name for path, _ in reports), "advice": advice}, target
    )
    for notice in shift.notices:
        print(notice, file=sys.stderr)
    if advice:
        print(advice["text"])
    print(f"Wrote {os.fsencode(target).decode(errors='replace')}")


if __name__ == "__main__":
    try:
        main()
    except OSError as refusal:
        sys.exit(str(refusal))
