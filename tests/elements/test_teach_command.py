"""`keen teach`, `keen show`, and what all commands share."""

import contextlib
import hashlib
import os
import pty
import shutil
import subprocess

import numpy as np
import pytest
from keen.commands import COMMANDS
from PIL import Image
from support import KEEN, command, facts_of, film, mesh, report, save_all, texture
from test_features import marble, needs_weights, striped


def part(seed, mark=0, fault=0):
    """The mark is harmless, and the fault is as strong, elsewhere."""
    picture = texture(160, 120) + np.random.default_rng(seed).normal(0, 2, (120, 160))
    picture[30:36, 40:46] += mark
    picture[80:86, 100:106] += fault
    return picture.clip(0, 255).round().astype(np.uint8)


def verdicts(folder, recipe):
    lines = report(f"keensrc location={folder} ! keeninspect recipe={recipe}")
    return [line["inspection"]["verdict"] for line in lines]


@pytest.fixture
def recipe(tmp_path):
    command("teach", save_all(tmp_path / "good", map(part, range(10))), "-o", tmp_path / "part.recipe")
    return tmp_path / "part.recipe"


def test_teaching_tells_what_it_learnt_and_show_tells_it_again(tmp_path, browser):
    good = save_all(tmp_path / "<b>good", map(part, range(10)))
    save_all(good / "later", [part(10), part(11, fault=70)])
    (good / "Thumbs.db").write_bytes(b"\xd0\xcf")
    told = command("teach", good, "-o part.recipe --report page.html", cwd=tmp_path).stdout
    assert (
        "Methods: template" in told and "least fault" in told and f"left out:\n  {good}/later/01.png" in told
    )
    assert told.startswith(command("show part.recipe", cwd=tmp_path).stdout)
    facts = facts_of("show", tmp_path / "part.recipe")
    assert facts["id"] == hashlib.sha256((tmp_path / "part.recipe").read_bytes()).hexdigest()[:16]
    [line] = report("keensrc", f"'location={good}/00.png' ! keeninspect recipe={tmp_path}/part.recipe")
    assert line["inspection"]["recipe-id"] == facts["id"] and facts["frames"] == 11

    browser.get((tmp_path / "page.html").as_uri())
    assert [browser.find_element("id", name).get_property("naturalWidth") for name in ("part", "map")] == [
        160
    ] * 2
    rows = browser.find_element("id", "scores").text.splitlines()
    assert sum("<b>good" in row for row in rows) == 12 and "later/01.png" in rows[0]


@pytest.mark.parametrize(
    "settings, good, reject, faulty",
    [
        ("method=template", part, part(20, mark=40), part(21, fault=40)),
        ("method=texture", film, film(20, 14), film(21, 50)),
        (
            "method=pitch",
            lambda seed: mesh(seed=seed),
            mesh(seed=20) + np.pad(np.full((4, 4), 12, np.uint8), ((50, 186), (50, 266))),
            mesh(faults=[(150, 100, 4, 4)], seed=21),
        ),
        pytest.param(
            "features=on",
            marble,
            striped(marble(20)),
            np.where(np.indices((96, 128)).max(0) < 40, 250, marble(21)).astype(np.uint8),
            marks=needs_weights,
        ),
    ],
    ids=["template", "texture", "pitch", "features"],
)
def test_an_added_picture_passes_and_a_fault_still_fails(tmp_path, settings, good, reject, faulty):
    recipe, tried = tmp_path / "part.recipe", save_all(tmp_path / "tried", [reject, faulty, good(30)])
    command("teach", save_all(tmp_path / "good", map(good, range(12))), settings, "-o", recipe)
    assert verdicts(tried, recipe) == ["fail", "fail", "pass"]
    assert "Added later:" in command("teach -o", recipe, "--add", tried / "00.png").stdout
    assert verdicts(tried, recipe) == ["pass", "fail", "pass"]


def test_a_recipe_that_lets_more_known_faults_through_is_not_saved(tmp_path, recipe):
    before = recipe.read_bytes()
    save_all(tmp_path / "faulty", [part(30, mark=35), part(31, fault=40)])
    save_all(tmp_path / "marked", [part(32, mark=40)])
    words = "teach -o part.recipe --add marked --check faulty"
    refusal = command(words, cwd=tmp_path, status=3)
    assert "1 of 2; 0 did before\n  faulty/00.png (new)" in refusal.stdout and recipe.read_bytes() == before
    (tmp_path / "faulty/00.png").unlink()
    assert facts_of(words, cwd=tmp_path)["saved"]
    assert [backup.read_bytes() for backup in tmp_path.glob("part.*.recipe")] == [before]


def test_bad_input_is_refused_and_the_recipe_is_kept(tmp_path, recipe):
    before = recipe.read_bytes()
    save_all(tmp_path / "other", [film(1)])
    save_all(tmp_path / "larger", [mesh()])
    (tmp_path / "empty").mkdir()
    shutil.copytree(tmp_path / "good", tmp_path / "damaged")
    os.truncate(tmp_path / "damaged/05.png", 500)
    Image.fromarray(film(1)).save(tmp_path / "photo.png")
    for words, status, cause in (
        ("teach -o part.recipe", 2, "give good pictures"),
        ("teach missing -o part.recipe", 1, "missing"),
        ("teach empty -o part.recipe", 1, "no pictures"),
        ("teach damaged -o part.recipe", 1, "05.png"),
        ("teach good -o photo.png", 1, "photo.png"),
        ("teach good -o nowhere/part.recipe", 1, "nowhere"),
        ("teach good -o part.recipe treshold=3", 1, "treshold"),
        ("teach good -o part.recipe --report part.recipe", 1, "would replace"),
        ("teach good -o part.recipe --check empty", 1, "no faulty pictures"),
        ("teach -o part.recipe --add other", 1, "not found"),
        ("teach -o part.recipe --add larger", 1, "size"),
        ("teach -o new.recipe --add good", 1, "no recipe"),
        ("show photo.png", 1, "photo.png"),
        ("show missing", 1, "missing"),
        ("learn", 2, "invalid choice"),
    ):
        assert cause in command(words, cwd=tmp_path, status=status).stderr, words
    assert recipe.read_bytes() == before and len(list(tmp_path.glob("*.recipe"))) == 1


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help(name):
    run = command(name, "--help")
    assert "--json" in run.stdout and not run.stderr and name in command("--help").stdout


def test_progress_shows_only_on_a_terminal(tmp_path, recipe):
    assert command("teach good -o again.recipe", cwd=tmp_path).stderr == ""
    screen, terminal = pty.openpty()
    subprocess.run(["stty", "rows", "24", "cols", "80"], stdin=terminal, check=True)
    subprocess.run([*KEEN, "teach", "good", "-o", "again.recipe"], cwd=tmp_path, stderr=terminal, check=True)
    os.close(terminal)
    with contextlib.closing(os.fdopen(screen, "rb", 0)) as shown:
        assert b"teaching:" in shown.read(4096)


@needs_weights
@pytest.mark.needs("onnx")
def test_models_does_not_take_any_file_for_the_face_detector(tmp_path):
    (tmp_path / "face_detection_yunet_2023mar.onnx").write_text("junk")
    run = command("models", env={**os.environ, "KEEN_MODELS": tmp_path})
    assert "keenfaces" not in run.stdout and "cannot be used" in run.stderr


@needs_weights
def test_models_says_where_the_weights_are(tmp_path):
    assert os.path.getsize(facts_of("models")["models"][0]["path"]) > 80e6
    (tmp_path / "model.safetensors").write_text("not these")
    assert (
        "another model's" in command("models", env={**os.environ, "KEEN_MODELS": tmp_path}, status=1).stderr
    )
