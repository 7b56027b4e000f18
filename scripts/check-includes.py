#!/usr/bin/python3
"""Refuses an include that points the wrong way.

    scripts/check-includes.py FILE...

A folder may include those before it in LAYERS. Folders that share a place, such as two algorithms, may
include each other one way, but not round in a circle.
"""

import graphlib
import pathlib
import re
import sys
from collections import defaultdict

INSPECT = "kernels/inspect"
LAYERS = [
    "common",
    "kernels/support",
    "kernels/*",
    f"{INSPECT}/base",
    f"{INSPECT}/health",
    f"{INSPECT}/locate",
    f"{INSPECT}/score",
    f"{INSPECT}/score/*",
    f"{INSPECT}/group",
    f"{INSPECT}/decide",
    f"{INSPECT}/recipe",
    f"{INSPECT}/train",
    INSPECT,
    f"{INSPECT}/line_scan",
    "gst",
    "python",
    "tests",
    "pipelines",
]
# These are to know no method.
GENERAL = {f"{INSPECT}/{name}" for name in ("group", "decide", "recipe", "line_scan")}


def layer_of(path: str) -> tuple[int, str]:
    """The place in LAYERS, and the folder that has it."""
    for folder in pathlib.PurePosixPath(path).parents:
        for name in (str(folder), f"{folder.parent}/*"):
            if name in LAYERS:
                return LAYERS.index(name), str(folder)
    return len(LAYERS), path


def faults(includes: list[tuple[str, str]]) -> list[str]:
    found = []
    peers = defaultdict(set)
    for path, included in includes:
        (place, folder), (other_place, other) = layer_of(path), layer_of(included)
        if other_place > place or (folder in GENERAL and other.startswith(f"{INSPECT}/score/")):
            found.append(f"{path}: {folder} must not include {included}")
        elif other_place == place and other != folder:
            peers[folder].add(other)
    try:
        graphlib.TopologicalSorter(peers).prepare()
    except graphlib.CycleError as error:
        found.append(f"these folders include each other: {', '.join(error.args[1][1:])}")
    return found


def main() -> int:
    found = faults([
        (path, included)
        for path in sys.argv[1:]
        for included in re.findall(r'^#include "(.*)"', pathlib.Path(path).read_text(), re.MULTILINE)
    ])
    for fault in found:
        print(fault, file=sys.stderr)
    return int(bool(found))


if __name__ == "__main__":
    sys.exit(main())
