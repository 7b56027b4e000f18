"""Faults that a prediction from the frame itself does not show."""

import keen
import numpy as np
import pytest
from scipy import ndimage

Y, X = np.mgrid[:240, :320]
CHANGED = ["pattern-changed", "pass"]


@pytest.fixture
def random():
    return np.random.default_rng(1)


def grid(random, change=lambda picture, x, y: picture, pitch=20):
    """It is blurred with a margin, since a blur that ends at the frame's edge would leave defects there."""
    y, x = (np.mgrid[:256, :336] + random.integers(pitch, size=(2, 1, 1))) % pitch
    wires = np.where((x < 5) | (y < 5), 70.0, 160)
    return ndimage.gaussian_filter(change(wires, x, y), 1)[8:-8, 8:-8]


def grain(random):
    return 120 + 70 * ndimage.gaussian_filter(random.normal(size=X.shape), 0.6)


def reasons(random, settings, good, bad):
    """For a bad frame, and for a good one after it."""
    with keen.Chain(f"keeninspect {settings}") as chain:
        frames = [good() for _ in range(10)] + [bad, good()]
        noisy = (np.clip(frame + random.normal(0, 2, frame.shape), 0, 255) for frame in frames)
        results = [chain.analyse(frame.astype(np.uint8))["inspection"] for frame in noisy]
    assert [result["verdict"] for result in results[8:11]] == ["pass", "pass", "fail"]
    return [result.get("reason", result["verdict"]) for result in results[10:]]


@pytest.mark.parametrize(
    "change",
    [
        lambda picture, x, y: np.where((abs(x - 12) < 4) & (abs(y - 12) < 4), 10, picture),
        lambda picture, x, y: np.where(abs(x - 12) < 3, 160, picture),
        lambda picture, x, y: 230 - picture,
    ],
    ids=["holes", "broken wires", "negative"],
)
def test_a_fault_in_every_taught_cell(random, change):
    assert reasons(random, "teach=8", lambda: grid(random), grid(random, change)) == CHANGED


@pytest.mark.parametrize("teach", [0, 8])
def test_a_bald_band(random, teach):
    bad = np.where(abs(Y - 120) < 20, 120, grain(random))
    assert reasons(random, f"method=texture teach={teach}", lambda: grain(random), bad) == CHANGED


def test_another_colour_with_nothing_taught(random):
    def orange():
        return grid(random)[..., None] * [1.2, 0.9, 0.5]

    assert reasons(random, "", orange, orange()[..., ::-1]) == CHANGED


def test_a_new_lattice_hides_no_fault(random):
    for bad, reason in (
        (np.where(Y % 60 < 15, 30, grid(random)), "pattern-changed"),
        (np.where(X < 160, grid(random, pitch=27), 20), "material-narrowed"),
        (grid(random, pitch=27) / 5, "too-dark"),
    ):
        assert reasons(random, "relearn=auto", lambda: grid(random), bad)[0] == reason
