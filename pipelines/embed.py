#!/usr/bin/python3
"""Inspects its own frames, and changes a setting while playing."""

import keen
import numpy as np


def draw_frame(number: int) -> keen.Array:
    """A grid with one bright pixel."""
    y, x = np.mgrid[:240, :320]
    frame: keen.Array = np.where((x % 10 < 6) & (y % 8 < 5), 150, 60).astype(np.uint8)
    frame[100, 50 + 10 * number] += 50
    return frame


with keen.Chain("keeninspect name=inspect") as chain:
    for number in range(4):
        if number == 2:
            chain["inspect"].set_property("min-contrast", 80)
        results = chain.analyse(draw_frame(number))
        print(f"frame {number}: {results['inspection']['verdict']}")
        for defect in results["defects"]:
            print(f"  defect at {defect['x']},{defect['y']}")
