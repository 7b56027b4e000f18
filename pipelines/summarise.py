#!/usr/bin/python3
"""Prints a keenreport file of inspections for people to read: summarise.py REPORT.jsonl"""

import json
import sys

DEFECT = "  {polarity} defect at {x},{y}, {width}x{height} px, {score:.0f} sigma"


def main() -> None:
    if len(sys.argv) != 2 or sys.argv[1] in ("-h", "--help"):
        sys.exit(__doc__)
    with open(sys.argv[1], encoding="utf-8") as report:
        for line in report:
            frame = json.loads(line)
            if not (inspection := frame.get("inspection")):
                continue  # the totals
            facts = [inspection["verdict"], inspection.get("reason")]
            if "score" in inspection:
                facts.append(f"score {inspection['score']:.1f}")
            if vectors := inspection["lattice"]:
                facts.append("lattice " + " ".join(f"({x:.2f}, {y:.2f})" for x, y in vectors))
            source = f" ({frame['source']})" if frame["source"] else ""
            print(f"frame {frame['frame']}{source}: {', '.join(filter(None, facts))}")
            for defect in frame["defects"]:
                print(DEFECT.format(**defect) + (f", class {defect['class']}" if "class" in defect else ""))
            if inspection["truncated"]:
                print("  and more")


if __name__ == "__main__":
    main()
