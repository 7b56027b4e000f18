"""A line under stress: refused frames, interrupted teaching, restarts and slips of the hand."""

import json
import shutil
import time

import numpy as np
import pytest
from PIL import Image
from support import Fed, Gst, feed, launch, mesh


def film(seed, width=160, channels=()):
    return np.random.default_rng(seed).normal(130, 3, (128, width, *channels)).round().astype(np.uint8)


def inspections(path):
    return [json.loads(line)["inspection"] for line in path.read_text().splitlines()]


def verdicts(fed):
    return [line["inspection"]["verdict"] for line in fed.lines()]


def step(fed, frame, **changes):
    for name, value in changes.items():
        fed["it"].set_property(name, value)
    fed.push(frame)
    assert fed.done.acquire(timeout=60)


def wait_for(happened):
    deadline = time.monotonic() + 60
    while not happened():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def recipe(tmp_path):
    feed(f"keeninspect teach=-1 recipe={tmp_path}/film.recipe", tmp_path, map(film, range(6))).lines()
    return tmp_path / "film.recipe"


@pytest.mark.parametrize("refused, layout", [(film(9), "GRAY8"), (film(9, 120, [3]), "RGB")])
def test_the_web_before_a_refused_frame_is_judged_and_the_rest_is_not(tmp_path, refused, layout):
    scan = f"keeninspect name=it line-scan=true recipe={tmp_path}/web"
    frames = [film(seed, channels=[3]) for seed in range(14)]
    feed(f"{scan} teach=-1", tmp_path, frames[:10], layout="RGB").lines()
    frames[-1][40:46, 100:106] = 40
    with Fed(scan, tmp_path) as fed:
        for frame in frames[10:]:
            fed.push(frame, "RGB")
        fed.push(refused, layout)
        wait_for(lambda: fed["out"].get_static_pad("sink").flags & Gst.PadFlags.EOS)
    *_, before, last = inspections(fed.path)
    assert "web" in fed.error
    assert (before["verdict"], before["inspected-through"]) == ("fail", 512)
    assert (last["verdict"], last["gap"], last["inspected-through"]) == ("incomplete", "error", 512)


def test_teaching_keeps_the_recipe_that_it_replaces(recipe, tmp_path):
    versions = [recipe.read_bytes()]
    for first in (10, 20, 20):
        feed(f"keeninspect teach=-1 recipe={recipe}", tmp_path, map(film, range(first, first + 5))).lines()
        versions.append(recipe.read_bytes())
    assert sorted(path.read_bytes() for path in tmp_path.glob("film.*Z*.recipe")) == sorted(versions[:2])


def test_a_source_that_fails_teaches_nothing(recipe, tmp_path):
    old = recipe.read_bytes()
    for seed in range(3):
        Image.fromarray(film(seed)).save(tmp_path / f"{seed}.png")
    (tmp_path / "2.png").write_bytes((tmp_path / "2.png").read_bytes()[:2000])
    line = Gst.parse_launch(
        f"keensrc location={tmp_path}/*.png ! keeninspect teach=-1 recipe={recipe} ! fakesink"
    )
    line.set_state(Gst.State.PLAYING)
    assert line.get_bus().timed_pop_filtered(60 * Gst.SECOND, Gst.MessageType.EOS)
    line.set_state(Gst.State.NULL)
    assert recipe.read_bytes() == old


def test_teaching_that_is_cut_short_replaces_nothing(recipe, tmp_path):
    old = recipe.read_bytes()
    assert "left as it was" in feed(f"keeninspect teach=30 recipe={recipe}", tmp_path, [film(9)]).error
    with Fed(f"keeninspect name=it teach=30 recipe={recipe}", tmp_path) as fed:
        step(fed, mesh(160, 128))
        step(fed, film(9), teach=0)
    assert verdicts(fed) == ["teaching", "pass"] and recipe.read_bytes() == old
    feed(f"keeninspect teach=30 recipe={tmp_path}/new", tmp_path, [film(9)]).lines()
    assert (tmp_path / "new").exists()


def test_a_restart_teaches_only_if_teach_is_set_again(recipe, tmp_path):
    old = recipe.read_bytes()
    with Fed(f"keeninspect name=it teach=1 recipe={tmp_path}/new", tmp_path, "append=true") as fed:
        step(fed, mesh(160, 128))
        for changes in ({"recipe": str(recipe)}, {"teach": 1}):
            assert recipe.read_bytes() == old
            fed.pipeline.set_state(Gst.State.READY)
            for name, value in changes.items():
                fed["it"].set_property(name, value)
            fed.pipeline.set_state(Gst.State.PLAYING)
            fed.caps = None
            step(fed, film(9))
    assert verdicts(fed)[-3:] == ["teaching", "pass", "teaching"] and recipe.read_bytes() != old


def test_a_restart_after_a_mistyped_recipe_does_not_teach(tmp_path):
    with Fed(f"keeninspect name=it teach=1 recipe={tmp_path}/new", tmp_path, "append=true") as fed:
        step(fed, film(1))
        step(fed, film(2), recipe=f"{tmp_path}/typo")
        fed.pipeline.set_state(Gst.State.READY)
        fed.pipeline.set_state(Gst.State.PLAYING)
        fed.caps = None
        fed.push(film(3))
    assert "typo" in fed.error and not (tmp_path / "typo").exists()


def test_teaching_starts_when_its_folder_is_put_right(recipe, tmp_path):
    with Fed(f"keeninspect name=it recipe={recipe}", tmp_path) as fed:
        step(fed, film(1))
        step(fed, film(2), teach=1, recipe=f"{tmp_path}/missing/new")
        step(fed, film(3), recipe=f"{tmp_path}/new")
    assert verdicts(fed) == ["pass", "fail", "teaching"] and (tmp_path / "new").exists()


def test_private_files_stay_private(recipe, tmp_path):
    (tmp_path / "film.jsonl").write_text("{}\n")
    for path in tmp_path.glob("film.*"):
        path.chmod(0o600)
    launch(f"keenpanelsrc num-buffers=1 ! keeninspect teach=1 recipe={recipe} "
           f"! keenreport location={tmp_path}/film.jsonl ! fakesink", check=True)
    assert [path.stat().st_mode & 0o777 for path in tmp_path.glob("film.*")] == [0o600] * 4


@pytest.mark.parametrize("setting", ["", "append=true"])
def test_a_report_is_not_written_to_a_recipe(recipe, setting):
    old = recipe.read_bytes()
    run = launch(f"videotestsrc num-buffers=1 ! keenreport location={recipe} {setting} ! fakesink")
    assert "is a recipe" in run.stderr and recipe.read_bytes() == old


@pytest.mark.parametrize("setting, files", [("", 3), ("overwrite=true", 1)])
def test_a_restart_moves_the_old_report_aside(tmp_path, setting, files):
    for frames in (1, 2, 3):
        writer = f"keenreport location={tmp_path}/shift.jsonl {setting}"
        launch(f"videotestsrc num-buffers={frames} ! {writer} ! fakesink", check=True)
    counts = sorted(len(path.read_text().splitlines()) for path in tmp_path.glob("shift*.jsonl"))
    assert counts == [1, 2, 3][-files:] and len((tmp_path / "shift.jsonl").read_text().splitlines()) == 3


@pytest.mark.parametrize("scan", ["", "line-scan=true"])
@pytest.mark.parametrize("wrong", ["flim.recipe", "narrow.recipe"])
def test_frames_fail_until_a_mistyped_recipe_is_put_right(tmp_path, scan, wrong):
    for name, width in (("film", 160), ("narrow", 120)):
        teacher = f"keeninspect {scan} teach=-1 recipe={tmp_path}/{name}.recipe"
        feed(teacher, tmp_path, [film(seed, width) for seed in range(12)]).lines()
    with Fed(f"keeninspect name=it {scan} recipe={tmp_path}/film.recipe", tmp_path) as fed:
        for frame in range(12):
            names = {4: wrong, 8: "film.recipe"}
            change = {"recipe": f"{tmp_path}/{names[frame]}"} if frame in names else {}
            step(fed, film(20 + frame), **change)
    found = [line["inspection"] for line in fed.lines() if line["frame"] is not None]
    assert {(part["verdict"], part["reason"]) for part in found[4:8]} == {("fail", "no-recipe")}
    assert found[3]["verdict"] == found[11]["verdict"] == "pass"


def test_a_crop_folder_is_made_again_and_a_mask_is_read_again(tmp_path):
    frame, mask = mesh(faults=[(100, 100, 3, 3)]), np.zeros((240, 320), np.uint8)
    Image.fromarray(mask).save(tmp_path / "mask.png")
    with Fed(f"keeninspect name=it mask={tmp_path}/mask.png crop-location={tmp_path}/crops", tmp_path) as fed:
        step(fed, frame)
        shutil.rmtree(tmp_path / "crops")
        step(fed, frame)
        mask[90:110, 90:110] = 255
        Image.fromarray(mask).save(tmp_path / "mask.png")
        step(fed, frame, mask=f"{tmp_path}/mask.png")
    assert verdicts(fed) == ["fail", "fail", "pass"] and len(list(tmp_path.glob("crops/*.png"))) == 1


@pytest.mark.parametrize("change", ["torn", "noisy", "other"])
def test_a_lasting_change_fails_for_as_long_as_it_lasts(tmp_path, change):
    def changed(seed):
        if change == "other":
            return np.ascontiguousarray(mesh(240, 320, seed=seed).T)
        if change == "torn":
            return np.where(np.arange(320) < 128, 60, mesh(seed=seed)).astype(np.uint8)
        return (mesh(seed=seed) + np.random.default_rng(seed + 9).normal(0, 8, (240, 320))).astype(np.uint8)

    fed = feed("keeninspect", tmp_path, [mesh(), *map(changed, range(2, 5)), mesh(seed=5)])
    assert verdicts(fed) == ["pass", "fail", "fail", "fail", "pass"]


@pytest.mark.parametrize("frames", [60, 200])
def test_long_teaching_sees_both_of_two_parts_that_alternate(tmp_path, frames):
    def part(seed):
        picture = film(seed)
        picture[20:100, 30:50] += 70
        picture[40:60, 70:140] -= 60
        picture[80:94, 80:94] -= 40 * (seed % 2)
        return picture

    fed = feed(f"keeninspect method=template teach={frames}", tmp_path, map(part, range(frames + 2)))
    assert verdicts(fed)[-2:] == ["pass", "pass"]


@pytest.mark.parametrize("level", [30, 220])
@pytest.mark.parametrize(
    "method, radius",
    [("texture", 5), ("texture", 24), ("texture", 40), ("pitch", 5), ("pitch", 40), ("template", 5)],
)
def test_area_is_that_of_the_fault(tmp_path, method, radius, level):
    def draw(seed):
        return film(seed, 320) if method == "texture" else mesh(seed=seed) // 2 + 70

    faulty = draw(9)
    y, x = np.mgrid[:len(faulty), :320]
    disc = np.hypot(x - 150, y - 64) <= radius
    faulty[disc] = level
    line = f"keeninspect method={method} teach=6 min-area={disc.sum() * 3 // 4}"
    (found,) = feed(line, tmp_path, [*map(draw, range(6)), faulty]).lines()[-1]["defects"]
    assert found["area"] == pytest.approx(disc.sum(), rel=0.1)
    assert (found["width"], found["height"]) == pytest.approx((2 * radius + 1,) * 2, abs=2)


def test_min_area_does_not_pass_a_wide_fault_that_cannot_be_measured(tmp_path):
    y, x = np.mgrid[:240, :320]

    def weave(seed):
        noise = np.random.default_rng(seed).normal(0, 8, x.shape)
        return 130 + 35 * np.sin(x * 0.7 + seed) * np.sin(y * 0.6) + noise

    frames = [*map(weave, range(6)), np.where(np.hypot(x - 150, y - 120) < 40, 60, weave(9))]
    settings = "keeninspect method=texture teach=6 min-area=2500"
    fed = feed(settings, tmp_path, [frame.astype(np.uint8) for frame in frames])
    assert verdicts(fed)[-1] == "fail"


def test_converting_a_grey_picture_does_not_change_what_is_drawn(tmp_path):
    Image.fromarray(mesh(faults=[(100, 100, 6, 6)])).save(tmp_path / "part.png")
    launch(
        f"keensrc location={tmp_path}/part.png ! keeninspect heat-map=true ! videoconvert",
        f"! video/x-raw,format=RGB ! keenoverlay ! pngenc ! filesink location={tmp_path}/heat.png",
        check=True,
    )
    red, _, blue = np.moveaxis(np.array(Image.open(tmp_path / "heat.png").convert("RGB"), int), 2, 0)
    assert (red - blue)[90:116, 90:116].max() > 100 and (blue - red).max() < 20


def test_an_8_bit_recipe_does_not_take_12_bits_in_dim_light_for_10(tmp_path):
    settings = f"keeninspect recipe={tmp_path}/part.recipe"
    feed(f"{settings} teach=-1 features=off", tmp_path, map(film, range(6))).lines()

    def judged(gain, depth=""):
        [line] = feed(f"{settings} {depth}", tmp_path, [film(9).astype(np.uint16) * gain]).lines()
        return line["inspection"].get("reason", line["inspection"]["verdict"])

    assert [judged(4), judged(4, "bit-depth=12")] == ["too-dark", "too-dark"]
    assert [judged(16, "bit-depth=12"), judged(4, "bit-depth=10"), judged(256)] == ["pass"] * 3
