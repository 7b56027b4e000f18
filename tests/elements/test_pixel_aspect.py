"""Reported angles are those of the picture as it is shown."""

import numpy as np
import pytest
from keen.commands.shift import place_of
from scipy import ndimage
from support import report, texture


def analysed(pictures, aspect, element, folder):
    """`pictures` have square pixels, and are squeezed to that aspect."""
    squeezed = ndimage.zoom(np.float64(pictures), (1, 1, 1 / aspect), grid_mode=True, mode="nearest")
    noise = np.random.default_rng(1).normal(size=squeezed.shape)
    (squeezed + noise).round().clip(0, 255).astype(np.uint8).tofile(folder / "in")
    _, height, width = squeezed.shape
    layout = f"format=gray8 width={width} height={height} pixel-aspect-ratio={round(aspect * 100)}/100"
    return report(f"filesrc location={folder}/in ! rawvideoparse {layout} ! {element}")


def turned(picture, degrees):
    """Clockwise."""
    return ndimage.rotate(1.0 * picture, -degrees, reshape=False, mode="nearest")


@pytest.mark.parametrize("aspect", [0.5, 1, 2])
def test_the_tracked_rotation(aspect, tmp_path):
    scene = texture(400, 320)
    pictures = [scene[40:-40, 40:-40], turned(scene, 2)[40:-40, 34:-46]]
    motion = analysed(pictures, aspect, "keentrack", tmp_path)[1]["tracking"]["motion"]
    assert abs(motion["rotation"] - 2) < 0.05 and abs(motion["scale"] - 1) < 0.002
    assert abs(motion["dx"] - 6 / aspect) < 0.1 and abs(motion["dy"]) < 0.1


@pytest.mark.parametrize(
    "settings, angle", [("", 30), ("pixel-size=1", 30), ("pixel-size=1 pixel-size-y=1", 49)]
)
def test_a_defects_angle(settings, angle, tmp_path):
    plain = np.full((240, 640), 120.0)
    scratched = plain.copy()
    scratched[118:122, 260:380] = 60
    pictures = [plain] * 8 + [turned(scratched, 30)]
    lines = analysed(pictures, 2, f"keeninspect method=texture {settings}", tmp_path)
    assert abs(lines[8]["defects"][0]["angle"] - angle) < 1


@pytest.mark.parametrize("aspect, angle", [(1, 3), (1.25, 3), (2, 1), (0.5, -1)])
def test_a_parts_angle(aspect, angle, tmp_path):
    part = np.full((240, 320), 60.0)
    part[50:190, 60:260] = 170
    part[70:110, 90:150] = part[140:170, 190:240] = 100
    part = ndimage.gaussian_filter(part, 1.5)
    pictures = [turned(part, angle * share) for share in (0, 1, -1, 0.5, -0.5, 0.2, -0.2, 0.8, -0.8, 0.1, 1)]
    lines = analysed(pictures, aspect, "keeninspect method=template features=off teach=10", tmp_path)
    pose = lines[10]["inspection"]["pose"]
    assert abs(pose["angle"] - angle) < 0.1 and pose.get("pixel-aspect", 1) == aspect


def test_the_review_turns_a_defect_back_as_it_is_shown():
    pose = {"x": 0, "y": 0, "angle": 90, "pixel-aspect": 2}
    line = {"width": 200, "height": 200, "inspection": {"pose": pose}}
    assert place_of({"x": 99, "y": 139, "width": 2, "height": 2}, line) == pytest.approx((120, 100))
