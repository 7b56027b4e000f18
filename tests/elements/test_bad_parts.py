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
@pytest.mark.parametrize("teach", [0, 8])
def test_a_fault_in_every_cell(random, change, teach):
    assert reasons(random, f"teach={teach}", lambda: grid(random), grid(random, change)) == CHANGED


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


@pytest.mark.parametrize("sigma", [25, 50])
def test_a_wide_stain_on_an_untaught_texture(random, sigma):
    stained = grain(random) - 50 * np.exp(-((X - 150) ** 2 + (Y - 130) ** 2) / (2 * sigma**2))
    assert reasons(random, "method=texture", lambda: grain(random), stained)[1] == "pass"


@pytest.mark.parametrize("width", [4, 16, 40])
def test_a_dark_strip_that_appears_at_the_edge(random, width):
    assert reasons(random, "", lambda: grid(random), np.where(X < width, 15, grid(random)))[1] == "pass"


@pytest.mark.parametrize("method", ["auto", "pitch", "texture", "template"])
@pytest.mark.parametrize("thread, blur", [((1.3, 1.1), 0.01), ((1.3, 2), 0.7), ((2.6, 2.6), 0.7)])
def test_a_weave_whose_edge_wanders_is_followed(random, method, thread, blur):
    def weave(fault=0):
        shift = random.uniform(-3, 3)
        threads = 140 + 40 * np.sin((X - shift) / thread[0]) * np.sin((Y + random.uniform(0, 99)) / thread[1])
        cover = ndimage.gaussian_filter(np.clip(X - 60 - shift, 0, 1), blur)
        picture = 30 + (threads - 30) * cover + random.normal(0, 2, X.shape)
        picture[100:106, 200:206] -= fault
        return picture.clip(0, 255).astype(np.uint8)

    with keen.Chain(f"keeninspect teach=16 method={method}") as chain:
        verdicts = [chain.analyse(weave())["inspection"]["verdict"] for _ in range(36)]
        assert verdicts[16:] == ["pass"] * 20
        defects = chain.analyse(weave(50))["defects"]
        assert [(defect["x"], defect["y"]) for defect in defects] == [pytest.approx((200, 100), abs=2)]
