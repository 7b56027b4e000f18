"""Teaching and recipes, as a line uses them."""

import csv
import resource
import signal
import struct
import zlib

import numpy as np
import pytest
from PIL import Image
from support import Fed, boxes, feed, film, launch, mesh, report

PARTS = "keenpanelsrc part=true strength=20 {} ! video/x-raw,width=400,height=300"


def verdicts(lines):
    return [line["inspection"]["verdict"] for line in lines if "inspection" in line]


def in_yuv(grey, layout, stain=0):
    """The luma as it is, and blue raised by `stain` in a square of 12 px at 100, 60."""
    height, width = grey.shape
    noise = np.random.default_rng(int(grey.sum())).normal(128, 1, (2, height, width // 2))
    noise[0, 60:72, 50:56] += stain
    blue, red = noise.round().astype(np.uint8)
    if layout == "YUY2":
        return np.dstack([grey, np.dstack([blue, red]).reshape(height, width)])
    chroma = [np.dstack([blue, red])[::2]] if layout == "NV12" else [blue[::2], red[::2]]
    return Planes(grey.shape, b"".join(plane.tobytes() for plane in [grey, *chroma]))


class Planes:
    def __init__(self, shape, data):
        self.shape, self.tobytes = shape, lambda: data


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    path = tmp_path_factory.mktemp("taught") / "part.recipe"
    lines = report(PARTS.format("defects=0 num-buffers=8"), f"! keeninspect teach=-1 recipe={path}")
    assert verdicts(lines) == ["teaching"] * 8
    return path


def refusal(settings, source=PARTS.format("num-buffers=1")):
    run = launch(source, f"! keeninspect {settings} ! fakesink")
    assert run.returncode != 0
    return run.stderr


def test_a_recipe_judges_the_first_frame_after_a_restart(recipe):
    for line in report(PARTS.format("num-buffers=3"), f"! keeninspect recipe={recipe}"):
        inspection = line["inspection"]
        assert (inspection["verdict"], inspection["method"]) == ("fail", "template")
        assert inspection["score"] == line["defects"][0]["score"]
        assert inspection["pose"].keys() == {"x", "y", "angle", "scale"}
        assert len(line["defects"]) == len(line["planted"])


def test_teaching_ends_after_its_count_and_says_so(tmp_path):
    frames = [film(seed) for seed in range(6)] + [film(6, -30)]
    fed = feed("keeninspect teach=5", tmp_path, frames, "totals=true")
    assert verdicts(fed.lines()) == ["teaching"] * 5 + ["pass", "fail"]
    assert fed.lines()[-1]["totals"]["teaching"] == 5
    (taught,) = [message for message in fed.messages if message.get_name() == "keeninspect-taught"]
    assert [taught.get_value(key) for key in ("method", "frames", "unlike")] == ["texture", 5, 0]


def test_the_product_changes_while_playing(tmp_path):
    for name, draw in (("film", film), ("mesh", lambda seed: mesh(160, 120, seed=seed))):
        feed(f"keeninspect teach=-1 recipe={tmp_path}/{name}", tmp_path, map(draw, range(5))).lines()
    with Fed(f"keeninspect name=it recipe={tmp_path}/film", tmp_path) as fed:
        for change, frame in [
            ({}, film(9)),
            ({}, mesh(160, 120)),
            ({"recipe": f"{tmp_path}/mesh"}, mesh(160, 120, seed=9)),
            ({"teach": 1, "recipe": f"{tmp_path}/new"}, film(10)),
            ({}, film(11)),
        ]:
            for name, value in change.items():
                fed["it"].set_property(name, value)
            fed.push(frame)
            assert fed.done.acquire(timeout=60)
    assert verdicts(fed.lines()) == ["pass", "fail", "pass", "teaching", "pass"]
    assert (tmp_path / "new").exists()


def test_a_frame_that_is_unlike_the_others_is_named(tmp_path):
    for seed in range(8):
        Image.fromarray(film(seed, -80 * (seed == 5))).save(tmp_path / f"{seed}.png")
    run = launch(f"keensrc location={tmp_path}/*.png ! keeninspect teach=-1 ! fakesink", quiet=False)
    said = run.stdout + run.stderr
    assert "unlike the other frames: frame 5" in said and "5.png" in said


def test_a_damaged_or_newer_recipe_is_refused_by_name(recipe, tmp_path):
    whole = recipe.read_bytes()
    newer = whole[:8] + struct.pack("<I", 4) + whole[12:-4]
    for data, cause in [
        (whole[:1000], "cut short"),
        (whole + b"\n", "longer"),
        (whole[:900] + bytes([whole[900] ^ 4]) + whole[901:], "checksum"),
        (newer + struct.pack("<I", zlib.crc32(newer)), "version 4"),
        (b"", "not a recipe"),
    ]:
        (tmp_path / "bad.recipe").write_bytes(data)
        error = refusal(f"recipe={tmp_path}/bad.recipe")
        assert "bad.recipe" in error and cause in error
    assert "No such file" in refusal(f"recipe={tmp_path}/none")


def test_an_unsuitable_recipe_is_refused_by_name(recipe):
    for settings, cause in [
        ("method=texture", "method=template"),
        ("roi-width=300", "400 px wide"),
        ("roi-height=200", "300 px high"),
        ("line-scan=true", "whole frames"),
    ]:
        error = refusal(f"recipe={recipe} {settings}")
        assert "part.recipe" in error and cause in error
    assert "set teach, or recipe" in refusal("method=template")


def test_failed_teaching_leaves_the_old_file(recipe, tmp_path):
    (tmp_path / "old").write_bytes(recipe.read_bytes())
    (tmp_path / "notes").write_text("mine")
    black = "filesrc location=/dev/zero num-buffers=4 ! rawvideoparse format=gray8 width=64 height=64"
    assert "too dark" in refusal(f"teach=-1 recipe={tmp_path}/old", black)
    assert "not a recipe" in refusal(f"teach=-1 recipe={tmp_path}/notes")
    assert "nowhere" in refusal(f"teach=-1 recipe={tmp_path}/nowhere/new")
    assert (tmp_path / "old").read_bytes() == recipe.read_bytes()
    assert (tmp_path / "notes").read_text() == "mine"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["notes", "old"]


def test_the_manual_gives_the_format_of_a_recipe(recipe):
    data, place = recipe.read_bytes(), 0

    def take(layout):
        nonlocal place
        place += struct.calcsize("<" + layout)
        return struct.unpack_from("<" + layout, data, place - struct.calcsize("<" + layout))

    def plane():
        width, height = take("2i")
        return np.reshape(take(f"{width * height}h"), (height, width))

    def section():
        name, version, _ = take(f"{take('B')[0]}siI")
        return name, version

    assert take("8sIQ") == (b"KEENRCP\n", 3, len(data))
    assert section() == (b"camera", 1)
    assert take("5i") == (8, 1, 400, 300, 8) and plane().size == 0
    assert section() == (b"health", 1)
    take("9qi10q2i")
    assert section() == (b"template", 2)
    take("2q")
    assert plane().shape == (300, 400) and abs(plane()[3, 200] / 64 - 96) < 3
    take(f"{2 + 2 + 33 + 69}i")
    assert plane().shape == (150, 200) and take("i") == (0,) and plane()[0, [0, 180]].tolist() == [0, 1]
    take("3q")
    assert section() == (b"teaching", 1)
    names = [take(f"{take('i')[0]}sq3i")[0] for _ in range(take("i")[0])]
    assert names == [b"frame %d" % i for i in range(8)]
    assert take(f"{2 * take('i')[0]}i")[0] == 2 and take("i") == (0,)
    assert take("I") == (zlib.crc32(data[:-4]),) and place == len(data)


@pytest.mark.parametrize("layout", ["I420", "NV12", "YUY2"])
@pytest.mark.parametrize("scan", ["", "line-scan=true span-lines=128"])
def test_a_stain_in_yuv_is_found_and_cropped_in_colour(tmp_path, layout, scan):
    def defects(settings, stain):
        frames = [in_yuv(mesh(), layout, stain)]
        lines = feed(f"keeninspect {scan} {settings}", tmp_path, frames, layout=layout).lines()
        return [defect for line in lines for defect in line["defects"]]

    assert defects("", 0) == defects("colour=luma", 25) == []
    (found,) = defects(f"crop-location={tmp_path}/crops", 25)
    assert np.allclose(boxes([found])[0], (100, 60, 12, 12), atol=2)
    red, _, blue = np.array(Image.open(found["crop"]))[38, 38].astype(int)
    assert 35 < blue - red < 55


def test_line_scan_is_taught(tmp_path):
    settings = f"keeninspect line-scan=true span-lines=128 recipe={tmp_path}/web"
    feed(f"{settings} teach=-1", tmp_path, [film(seed) for seed in range(10)]).lines()
    lines = feed(settings, tmp_path, [film(20), film(21), film(22, -30), film(23)]).lines()
    assert [(d["x"], d["web-line"]) for line in lines for d in line["defects"]] == [(80, 300)]
    assert {line["inspection"]["method"] for line in lines} == {"texture"}


def test_relearning_shows_in_the_csv_and_the_totals(tmp_path):
    frames = [mesh(), np.ascontiguousarray(mesh(240, 320).T)]
    line = "keeninspect relearn=auto"
    assert feed(line, tmp_path, frames, "totals=true").lines()[-1]["totals"]["relearned"] == 1
    rows = csv.DictReader(feed(line, tmp_path, frames, "format=csv").path.read_text().splitlines())
    assert [(row["frame"], row["verdict"], row["relearned"]) for row in rows] == [("1", "pass", "true")]


@pytest.mark.parametrize("killed", [False, True])
def test_a_full_disk_or_a_kill_leaves_the_old_recipe_whole(recipe, tmp_path, killed):
    """The limit on a file's size stops the write in its middle: with an error, or with a signal."""

    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if killed else signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))

    (kept := tmp_path / "kept.recipe").write_bytes(recipe.read_bytes())
    source = "keenpanelsrc num-buffers=2 defects=0 ! video/x-raw,width=160,height=120"
    run = launch(source, f"! keeninspect teach=-1 recipe={kept} ! fakesink", preexec_fn=limit)
    assert run.returncode == -signal.SIGXFSZ if killed else "kept.recipe" in run.stderr
    assert kept.read_bytes() == recipe.read_bytes()
