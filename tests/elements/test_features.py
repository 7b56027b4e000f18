"""Pretrained features, and what teaching tells, as users meet them."""

import os
import pathlib
import re
import shutil

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from support import Gst, boxes, feed, launch, report, save_all

PLUGIN = pathlib.Path(Gst.Registry.get().find_plugin("keen").get_filename())
needs_weights = pytest.mark.skipif(
    not (PLUGIN.parent / "../models/facebook/dinov2-small/model.safetensors").exists(),
    reason="the weights of facebook/dinov2-small are missing",
)


def marble(seed, width=128, height=96):
    """No pixel method explains it well."""
    random = np.random.default_rng(seed)
    veins = ndimage.gaussian_filter(random.normal(size=(height, width)), 3)
    return (130 + 45 * np.sin(30 * veins) + random.normal(0, 2, veins.shape)).round().astype(np.uint8)


def striped(picture, left=72, top=32):
    """A square of 36 px has straight stripes, as broad and as strong as the veins."""
    picture[top:top + 36, left:left + 36] = 130 + 45 * np.sin(np.arange(36) / 1.6)
    return picture


def is_on(defect, left=72, top=32):
    x, y, width, height = boxes([defect])[0]
    covers = x <= left + 18 < x + width and y <= top + 18 < y + height
    return defect["found-by"] == "features" and covers and width * height < 64 * 64


def save(folder, pictures):
    return f"keensrc location={save_all(folder, pictures)}"


def taught_message(fed):
    assert fed.error is None, fed.error
    (message,) = [message for message in fed.messages if message.get_name() == "keeninspect-taught"]
    return message


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    folder = tmp_path_factory.mktemp("marble")
    fed = feed(f"keeninspect teach=-1 recipe={folder}/recipe", folder, map(marble, range(12)))
    assert taught_message(fed).get_value("features")
    return folder / "recipe"


@needs_weights
def test_a_defect_has_all_that_others_have(recipe, tmp_path):
    settings = f"keeninspect recipe={recipe} crop-location={tmp_path}/crops pixel-size=0.5"
    good, bad = feed(settings, tmp_path, [marble(20), striped(marble(21))]).lines()
    assert (good["inspection"]["verdict"], bad["inspection"]["verdict"]) == ("pass", "fail")
    (defect,) = bad["defects"]
    assert is_on(defect) and defect["score"] == bad["inspection"]["score"]
    assert defect["class"] and defect["area-mm2"] > 0
    assert Image.open(defect["crop"]).width > defect["width"]


@needs_weights
def test_the_method_alone_does_not_see_it(recipe, tmp_path):
    (line,) = feed(f"keeninspect recipe={recipe} features=off", tmp_path, [striped(marble(21))]).lines()
    assert line["inspection"]["verdict"] == "pass"


@needs_weights
@pytest.mark.parametrize("layout", ["GRAY16_LE", "NV12", "BGRx"])
def test_other_formats(tmp_path, layout):
    convert = f"videoconvert ! video/x-raw,format={layout}"
    frames = [marble(seed) for seed in range(7)] + [striped(marble(7))]
    source = save(tmp_path / "frames", [np.dstack([frame, frame, frame // 2]) for frame in frames])
    good, bad = report(f"{source} ! {convert} ! keeninspect teach=6 features=on")[6:]
    assert good["inspection"]["verdict"] == "pass" and is_on(bad["defects"][0])


@needs_weights
@pytest.mark.parametrize("width, height", [(300, 40), (40, 300)])
def test_frames_of_any_shape(tmp_path, width, height):
    frames = [marble(seed, width, height) for seed in range(6)] + [striped(marble(6, width, height), 2, 2)]
    good, bad = feed("keeninspect teach=5 features=on", tmp_path, frames).lines()[5:]
    assert good["inspection"]["verdict"] == "pass" and is_on(bad["defects"][0], 2, 2)


@needs_weights
@pytest.mark.parametrize("left_out", ["mask={}/mask.png", "roi-x=56"])
def test_what_is_left_out_raises_no_alarm(tmp_path, left_out):
    mask = np.zeros((96, 128), np.uint8)
    mask[:, :56] = 255
    Image.fromarray(mask).save(tmp_path / "mask.png")
    frames = [*map(marble, range(8)), striped(marble(8), 16), striped(marble(9), 84)]
    settings = f"keeninspect teach=8 features=on {left_out.format(tmp_path)}"
    outside, inside = feed(settings, tmp_path, frames).lines()[8:]
    assert outside["inspection"]["verdict"] == "pass" and is_on(inside["defects"][0], 84)


@needs_weights
def test_line_scan(tmp_path):
    settings = f"keeninspect line-scan=true span-lines=128 recipe={tmp_path}/web"
    fed = feed(f"{settings} teach=-1 features=on", tmp_path, np.vsplit(marble(1, height=900), 9))
    assert taught_message(fed).get_value("features")
    lines = feed(settings, tmp_path, np.vsplit(striped(marble(2, height=500), top=280), 10)).lines()
    (defect,) = [defect for line in lines for defect in line["defects"]]
    assert is_on({**defect, "y": defect["web-line"]}, 72, 280)


@needs_weights
def test_an_odd_picture_is_named_and_does_not_blind_the_recipe(tmp_path):
    frames = list(map(marble, range(12)))
    striped(frames[3])
    source = save(tmp_path / "good", frames)
    run = launch(f"{source} ! keeninspect teach=-1 recipe={tmp_path}/r ! fakesink", quiet=False, check=True)
    assert "unlike the other frames: frame 3" in run.stdout + run.stderr
    (line,) = feed(f"keeninspect recipe={tmp_path}/r", tmp_path, [striped(marble(40))]).lines()
    assert is_on(line["defects"][0])


@needs_weights
def test_without_the_right_weights_only_features_are_refused(recipe, tmp_path):
    if os.path.exists("/usr/share/gst-keen/models") or os.path.exists("/usr/local/share/gst-keen/models"):
        pytest.skip("weights are installed")
    (tmp_path / "gst").mkdir()
    shutil.copy(PLUGIN, tmp_path / "gst")
    bare = {**os.environ, "GST_PLUGIN_PATH": f"{tmp_path}/gst", "GST_REGISTRY": f"{tmp_path}/registry"}
    bare.pop("KEEN_MODELS", None)
    bare["HOME"] = str(tmp_path)

    def run(settings, **more):
        source = "keenpanelsrc defects=0 num-buffers=6 ! video/x-raw,width=128,height=96"
        return launch(f"{source} ! keeninspect {settings} ! fakesink async=false", env={**bare, **more})

    assert run("teach=5").returncode == run(f"recipe={recipe} features=off").returncode == 0
    for settings in (f"recipe={recipe}", "teach=5 features=on"):
        assert "are missing. Run `keen models --fetch`" in run(settings).stderr
    (tmp_path / "model.safetensors").write_text("not these")
    assert "are another model's" in run(f"recipe={recipe}", KEEN_MODELS=str(tmp_path)).stderr


def test_features_that_are_asked_for_must_have_been_taught(tmp_path):
    feed(f"keeninspect teach=-1 features=off recipe={tmp_path}/r", tmp_path, map(marble, range(5))).lines()
    fed = feed(f"keeninspect features=on recipe={tmp_path}/r", tmp_path, [marble(9)])
    assert "has no features" in fed.error


@pytest.mark.parametrize("count", [2, 8])
def test_a_fault_of_the_stated_sensitivity_is_seen_and_a_far_fainter_one_is_not(tmp_path, count):
    def film(seed, size=0, contrast=0):
        picture = np.random.default_rng(seed).normal(100, 3, (240, 320))
        picture[101:101 + size, 150:150 + size] += contrast
        return picture.round().astype(np.uint8)

    settings = f"keeninspect recipe={tmp_path}/r"
    message = taught_message(feed(f"{settings} teach=-1", tmp_path, map(film, range(count))))
    assert (message.get_value("features"), message.get_value("estimate")) == (False, count < 4)
    size, contrast = map(int, re.findall(r"int\W+(\d+)", message.to_string().split("sensitivity")[1])[:2])
    lines = feed(settings, tmp_path, [film(20, size, 1.3 * contrast), film(21, size, contrast / 3)]).lines()
    assert [line["inspection"]["verdict"] for line in lines] == ["fail", "pass"]


def test_teaching_that_would_pass_a_gross_fault_is_an_error(tmp_path):
    def blocks(seed):
        picture = np.full((200, 200), 128, np.uint8)
        squares = np.random.default_rng(seed).integers([0, 0, 10, 0], [180, 180, 30, 2], (60, 4))
        for x, y, side, is_white in squares:
            picture[y:y + side, x:x + side] = 1 + 253 * is_white
        return picture

    fed = feed(f"keeninspect teach=-1 features=off recipe={tmp_path}/r", tmp_path, map(blocks, range(8)))
    assert "square of 20 px would pass" in fed.error and not (tmp_path / "r").exists()


@needs_weights
def test_three_parts_in_turn_are_all_taught_and_named(tmp_path):
    y, x = np.mgrid[:96, :128]

    def plate(index, hole=0):
        across, down = abs(x - 64), abs(y - 48)
        shapes = [np.hypot(across, down) < 36, np.maximum(across, down) < 30, down < x / 3 - 4]
        picture = ndimage.gaussian_filter(np.where(shapes[index % 3], 180.0, 60), 1)
        picture[44:52, 70:78] -= hole
        return (picture + np.random.default_rng(index).normal(0, 2, x.shape)).round().astype(np.uint8)

    frames = [*map(plate, range(306)), *(plate(index, 60) for index in range(306, 309))]
    fed = feed("keeninspect teach=300", tmp_path, frames)
    assert taught_message(fed).get_value("variants") == 3
    assert [line["inspection"]["verdict"] for line in fed.lines()[300:]] == ["pass"] * 6 + ["fail"] * 3


@needs_weights
def test_a_mixture_of_two_variants_fails(tmp_path):
    y, x = np.mgrid[:96, :128]

    def plate(seed, *holes):
        picture = np.where((abs(x - 64) < 48) & (abs(y - 48) < 30), 180.0, 60)
        for left in holes:
            picture[np.hypot(x - left, y - 40) < 7] = 60
        noise = np.random.default_rng(seed).normal(0, 2, x.shape)
        return (ndimage.gaussian_filter(picture, 1) + noise).round().astype(np.uint8)

    frames = [plate(seed, 40 + 48 * (seed % 2)) for seed in range(8)] + [plate(8), plate(9, 40, 88)]
    fed = feed("keeninspect teach=6", tmp_path, frames)
    assert taught_message(fed).get_value("variants") == 2
    assert [line["inspection"]["verdict"] for line in fed.lines()[6:]] == ["pass", "pass", "fail", "fail"]


def test_a_tolerance_that_cannot_be_kept_is_refused(tmp_path):
    settings = "keeninspect teach=4 method=texture features=off angle-tolerance=2"
    fed = feed(settings, tmp_path, map(marble, range(5)))
    assert "has no template" in fed.error
