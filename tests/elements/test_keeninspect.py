import csv
import os

import numpy as np
import pytest
from PIL import Image
from support import Fed, Gst, boxes, feed, mesh

FAULTS = [(40, 50, 3, 2), (200, 120, 1, 1)]


def test_camera_formats_give_the_same_defects(tmp_path):
    grey = mesh(faults=FAULTS)
    expected = feed("keeninspect", tmp_path, [grey]).lines()[0]["defects"]
    assert boxes(expected) == FAULTS
    for bits in (10, 12):
        deep = grey.astype("<u2") << bits - 8
        for chain in ("keeninspect", f"keeninspect bit-depth={bits}"):
            assert feed(chain, tmp_path, [deep]).lines()[0]["defects"] == expected
        deep |= np.random.default_rng(bits).integers(0, 1 << bits - 8, grey.shape, dtype="<u2")
        assert boxes(feed("keeninspect", tmp_path, [deep]).lines()[0]["defects"]) == FAULTS
    packed = np.dstack([grey, np.random.default_rng(0).integers(0, 256, grey.shape, dtype=np.uint8)])
    assert feed("keeninspect", tmp_path, [packed], layout="YUY2").lines()[0]["defects"] == expected


def test_sizes_in_millimetres(tmp_path):
    defect = feed(
        "keeninspect pixel-size=0.5 pixel-size-y=0.25", tmp_path, [mesh(faults=FAULTS[:1])]
    ).lines()[0]["defects"][0]
    assert [defect[key] for key in ("x-mm", "y-mm", "width-mm", "height-mm", "area-mm2")] == [
        20,
        12.5,
        1.5,
        0.5,
        0.75,
    ]


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB", "RGBA"])
def test_a_mask_hides_what_it_covers(tmp_path, mode):
    mask = np.zeros((240, 320), np.uint8)
    mask[30:70, 20:90] = 255
    Image.fromarray(mask).convert(mode).save(tmp_path / "mask.PNG")
    for region in ("", "roi-x=16 roi-y=9"):
        lines = feed(
            f"keeninspect mask={tmp_path}/mask.PNG {region}", tmp_path, [mesh(faults=FAULTS)]
        ).lines()
        assert boxes(lines[0]["defects"]) == FAULTS[1:]


def test_a_bad_mask_is_an_error(tmp_path):
    Image.new("L", (300, 240)).save(tmp_path / "small.png")
    Image.new("L", (320, 240), 255).save(tmp_path / "white.png")
    Image.new("L", (320, 240)).save(tmp_path / "photo.jpg")
    (tmp_path / "cut.png").write_bytes((tmp_path / "white.png").read_bytes()[:60])
    (tmp_path / "undecoded.png").write_bytes((tmp_path / "small.png").read_bytes()[:60])
    for name, cause in [
        ("small.png", "300x240"),
        ("undecoded.png", "300x240"),
        ("white.png", "ignores everything"),
        ("photo.jpg", "not a PNG"),
        ("cut.png", "damaged"),
        ("none.png", "No such file"),
        ("", "not a file"),
    ]:
        assert cause in feed(f"keeninspect mask={tmp_path}/{name}", tmp_path, [mesh()]).error


def test_crops_show_each_defect(tmp_path):
    frame = mesh(faults=FAULTS)
    (line,) = feed(f"keeninspect crop-location={tmp_path}/a/b", tmp_path, [frame]).lines()
    for defect in line["defects"]:
        x, y, width, height = boxes([defect])[0]
        assert np.array_equal(
            Image.open(defect["crop"]), frame[y - 32:y + height + 32, x - 32:x + width + 32]
        )
    feed(f"keeninspect crop-location={tmp_path}/a/b max-crops=1", tmp_path, [frame]).lines()
    assert len(os.listdir(tmp_path / "a/b")) == 3
    assert "cannot make the folder" in feed("keeninspect crop-location=/dev/null/x", tmp_path, [frame]).error


def test_the_heat_map_is_drawn_where_the_defect_is(tmp_path):
    frame = mesh(faults=[(161, 121, 2, 2)])
    pictures = []
    for shown in ("false", "true"):
        feed(
            f"keeninspect heat-map={shown} ! keenoverlay ! tee name=t t. ! queue ! "
            f"filesink async=false location={tmp_path}/raw t. ! queue",
            tmp_path,
            [frame],
        ).lines()
        pictures.append(np.fromfile(tmp_path / "raw", np.uint8).reshape(frame.shape).astype(int))
    change = pictures[1] - pictures[0]
    assert change[121, 161] > 20 and np.mean(change > 20) < 0.05


def test_csv_has_a_row_a_defect_and_one_for_a_bare_frame(tmp_path):
    frames = [mesh(faults=FAULTS), mesh(seed=2), np.zeros((240, 320), np.uint8)]
    fed = feed("keeninspect pixel-size=2", tmp_path, frames, "format=csv")
    rows = csv.DictReader(fed.path.read_text().splitlines())
    assert sorted((row["frame"], row["verdict"], row["x-mm"]) for row in rows) == [
        ("0", "fail", "400.0"),
        ("0", "fail", "80.0"),
        ("2", "no-pattern", ""),
    ]


def test_totals_come_at_the_end(tmp_path):
    frames = [mesh(faults=FAULTS), mesh(seed=2), mesh(seed=3), np.zeros((240, 320), np.uint8)]
    fed = feed("keeninspect", tmp_path, frames, "totals=true")
    expected = {"frames": 4, "pass": 2, "fail": 1, "no-pattern": 1, "defects": 2}
    assert fed.lines()[-1]["totals"].items() >= expected.items()
    assert fed.messages[-1].get_name() == "keeninspect-totals"
    assert {key: fed.messages[-1].get_value(key) for key in expected} == expected


def test_no_frame_is_dropped_for_being_late(tmp_path):
    with Fed("videoconvert qos=true ! keeninspect qos=true", tmp_path) as fed:
        fed.push(mesh())
        fed.wait()
        late = Gst.Event.new_qos(Gst.QOSType.UNDERFLOW, 9.0, 100 * Gst.SECOND, 0)
        fed["out"].get_static_pad("sink").push_event(late)
        for _ in range(4):
            fed.push(mesh())
    assert len(fed.lines()) == 5
