"""`keen quality`, on folders as people keep them."""

import numpy as np
import pytest
from PIL import Image
from support import command, facts_of, film, save_all, texture

MASK = np.zeros((120, 160), np.uint8)
MASK[60:64, 80:84] = 255
TAUGHT = [film(seed) for seed in range(6)]
GOOD = [film(10), film(11), film(12, 30)]
FAULTY = [film(13, 50), film(14, -50), film(15, 50), film(16)]
MASKS = [MASK, MASK, np.roll(MASK, 40, 1), MASK]


def lay_out(root, folders):
    for name, pictures in folders.items():
        save_all(root / name, pictures)
        (root / name / "Thumbs.db").write_bytes(b"\xd0\xcf")
    return root


def counts(facts):
    return facts["faulty"]["flagged"], facts["good"]["flagged"], facts["found"], facts["faults"]


@pytest.mark.parametrize(
    "names",
    [
        ("teach", "good", "defective", "masks"),
        ("teach/a", "Good/b", "defective/dents/deep", "masks/dents/deep"),
        ("train/good", "test/good", "test/dent", "ground_truth/dent"),
        ("normal", "normal_test", "abnormal", "mask/abnormal"),
    ],
)
def test_each_layout_gives_the_same_counts(tmp_path, names):
    lay_out(tmp_path, dict(zip(names, (TAUGHT, GOOD, FAULTY, MASKS))))
    for mask in tmp_path.glob("ground_truth/*/*.png"):
        mask.rename(mask.with_stem(f"{mask.stem}_mask"))
    facts = facts_of("quality", tmp_path)
    assert counts(facts) == (3, 1, 2, 4) and facts["stray-boxes"] == 0.25
    good, faulty = ([one["level"] for one in facts[name]["pictures"]] for name in ("good", "faulty"))
    assert facts["auroc"] == pytest.approx(np.mean((np.sign(np.subtract.outer(faulty, good)) + 1) / 2))


def test_several_products_get_a_mean(tmp_path):
    for name in ("a", "b"):
        lay_out(tmp_path / name, {"good": TAUGHT + [film(seed) for seed in range(6, 10)], "dent": FAULTY[:2]})
    run = command("quality", tmp_path)
    assert "b: good pictures flagged: 0 of 2" in run.stdout and run.stdout.endswith("mean AUROC: 1.000\n")
    assert "8 others are taught" in run.stderr


def test_the_recipe_that_is_given_is_used(tmp_path):
    lay_out(tmp_path, {"set/teach": TAUGHT, "set/defective": FAULTY[:1], "spotted": [FAULTY[0]]})
    command("teach spotted method=template -o blind.recipe", cwd=tmp_path)
    (tmp_path / "job.toml").write_text('recipe = "blind.recipe"')
    for setting, flagged in (("recipe=blind.recipe", 0), ("job=job.toml", 0), ("", 1)):
        assert f"flagged: {flagged} of 1" in command("quality set", setting, cwd=tmp_path).stdout


@pytest.mark.parametrize("size", [(80, 60), (480, 360)])
def test_masks_of_another_size_are_scaled(tmp_path, size):
    masks = [np.array(Image.fromarray(mask).resize(size, Image.NEAREST)) for mask in MASKS]
    lay_out(tmp_path, {"teach": TAUGHT, "defective": FAULTY, "masks": masks})
    assert counts(facts_of("quality", tmp_path)) == (3, 0, 2, 4)


def test_box_files_may_have_a_header_and_come_from_windows(tmp_path):
    lay_out(tmp_path, {"teach": TAUGHT, "defective": FAULTY[:1], "boxes": []})
    (tmp_path / "boxes/00.csv").write_bytes("\ufeffX;Y;Width;Height\r\n80;60;4;4\r\n5;5;4;4\r\n".encode())
    assert counts(facts_of("quality", tmp_path)) == (1, 0, 1, 2)
    (tmp_path / "boxes/00.csv").write_text("80 60 4 4\n80 60 4\n")
    assert "00.csv: line 2" in command("quality", tmp_path, status=1).stderr


def test_photos_that_are_stored_turned_are_judged_upright(tmp_path):
    scene = texture(160, 120) // 2
    lay_out(
        tmp_path,
        {"teach": [scene + one // 2 for one in TAUGHT], "good": [], "defective": [], "masks": [MASK]},
    )
    exif = Image.Exif()
    exif[274] = 6
    for name, picture in (("good", film(10)), ("defective", film(11, 90))):
        Image.fromarray(np.rot90(scene + picture // 2)).save(tmp_path / name / "00.png", exif=exif)
    assert counts(facts_of("quality", tmp_path)) == (1, 0, 1, 1)


def test_what_cannot_be_measured_is_refused(tmp_path):
    assert "no pictures" in command("quality", tmp_path, status=1).stderr
    lay_out(tmp_path, {"teach": TAUGHT, "defective": FAULTY[:2], "masks": [MASK.T]})
    assert "not the shape" in command("quality", tmp_path, status=1).stderr
    Image.fromarray(MASK).save(tmp_path / "masks/00.png")
    assert "no file for" in command("quality", tmp_path, status=1).stderr
