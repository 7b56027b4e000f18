"""Which threshold to set. A frame's level is the highest threshold at which it fails."""

import math
from bisect import bisect_left, bisect_right
from typing import Any

LEAST_THRESHOLD, MOST_THRESHOLD = 1, 1000
# Under this AUROC, the best threshold still gets over a quarter of the frames wrong.
POOR_AUROC = 0.8


def auroc(good: list[float], bad: list[float]) -> float:
    """The chance that a bad frame has a higher level than a good one."""
    ranked = sorted(good)
    return sum(bisect_left(ranked, one) + bisect_right(ranked, one) for one in bad) / (
        2 * len(good) * len(bad)
    )


def doubt_about(good: list[float], bad: list[float]) -> str:
    if (area := auroc(good, bad)) >= POOR_AUROC:
        return ""
    return f"The good and the bad frames hardly separate (AUROC {area:.2f}), so no threshold sorts them well."


def suggest(
    good: list[float], bad: list[float], no_escapes: bool = False, false_rejects: float | None = None
) -> dict[str, Any]:
    """The middle of a gap between the levels, which are sorted. `false_rejects` is a largest percentage.

    It has the least sum of the two rates of error that the request allows, or under `false_rejects` the
    fewest misses. `threshold` is None if there is none that does better than to pass or to flag all.
    """
    steps = sorted({LEAST_THRESHOLD, *(one for one in good + bad if LEAST_THRESHOLD < one < MOST_THRESHOLD)})
    steps.append(min(steps[-1] * 1.2, MOST_THRESHOLD))  # over every level

    def errors(threshold: float) -> tuple[int, int]:
        return bisect_left(bad, threshold), len(good) - bisect_left(good, threshold)

    def is_allowed(gap: tuple[float, float]) -> bool:
        misses, false_alarms = errors(gap[1])
        if (no_escapes and misses) or misses == len(bad) or false_alarms == len(good):
            return False
        return false_rejects is None or 100 * false_alarms <= false_rejects * len(good)

    def cost(gap: tuple[float, float]) -> tuple[int, int, float]:
        misses, false_alarms = errors(gap[1])
        first = 0 if false_rejects is None else misses
        return first, misses * len(good) + false_alarms * len(bad), gap[0] / gap[1]

    if not (gaps := list(filter(is_allowed, zip(steps, steps[1:])))):
        caught = "every bad frame" if no_escapes else "a bad frame"
        spared = "a good one" if false_rejects is None else f"{100 - false_rejects:g}% of the good ones"
        return {"threshold": None, "text": f"No threshold rejects {caught} and still passes {spared}."}
    low, high = min(gaps, key=cost)
    # Reports round their figures, so the ends of the gap are not sure.
    rounded = (round(math.sqrt(low * high), digits) for digits in range(1, 6))
    threshold = next((value for value in rounded if low < value < high), high)
    misses, false_alarms = errors(threshold)
    text = (
        f"Suggested threshold: {threshold:g}. It misses {misses} of {len(bad)} bad frames, "
        f"and flags {false_alarms} of {len(good)} good ones."
    )
    return {"threshold": threshold, "misses": misses, "false-alarms": false_alarms, "text": text}
