"""keenfollow, and turned faces."""

import keen
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from support import boxes, portrait, report, texture


def middles(line):
    return [(x + width / 2, y + height / 2) for x, y, width, height in boxes(line["objects"])]


def test_a_box_is_set_while_playing_and_found_again():
    with keen.Chain("keenfollow name=f roi-x=20 label=head") as chain:
        assert chain.analyse(portrait())["objects"] == []
        chain["f"].set_property("box", "100 60 80 80")
        first, moved, gone, back = map(chain.analyse, [portrait(), portrait(110), texture(), portrait(220)])
        chain["f"].set_property("box", "100 60 80 80")
        again = chain.analyse(portrait())
    box = {"label": "head", "x": 100, "y": 60, "width": 80, "height": 80, "confidence": 1}
    assert first["objects"] == [{**box, "id": 0}] and again["objects"] == [{**box, "id": 1}]
    assert gone["objects"] == [] and back["objects"][0]["id"] == 0
    assert np.allclose(middles(moved) + middles(back), [(150, 100), (260, 100)], atol=2)


@pytest.mark.parametrize("follower", ["", "from=face"])
def test_a_box_stays_with_its_object_while_the_region_moves(follower):
    with keen.Chain(f"keencascade name=c ! keenfollow name=f {follower}") as chain:
        if not follower:
            chain["f"].set_property("box", "100 60 80 80")
        first = chain.analyse(portrait())["objects"][-1]
        chain["c"].set_property("min-neighbors", 9999)
        for left, top in (70, 0), (0, 30), (60, 20):
            chain["f"].set_properties(roi_x=left, roi_y=top)
            [later] = chain.analyse(portrait())["objects"]
            assert later["id"] == first["id"] and np.allclose(boxes([later]), boxes([first]), atol=2)


@pytest.mark.parametrize(
    "settings, cause",
    [
        ('box="1 2 3"', "x y width height"),
        ('box="1e9 0 9 9"', "x y width height"),
        ('box="310 0 40 40"', "outside"),
        ('box="0 0 -40 40"', "too small"),
        ('box="0 0 40 40" from=face', "not both"),
        ("from=face", "no record"),
    ],
)
def test_a_refusal_names_its_cause(settings, cause):
    with pytest.raises(keen.Error, match=cause), keen.Chain(f"keenfollow {settings}") as chain:
        chain.analyse(portrait())


def test_a_face_keeps_its_id_while_the_detector_misses_it():
    with keen.Chain("keencascade name=c ! keenfollow name=f from=face hold=3") as chain:
        both = chain.analyse(portrait())
        chain["c"].set_property("min-neighbors", 9999)
        lines = [chain.analyse(portrait(104 + 4 * i)) for i in range(4)]
    assert [item["element"] for item in both["objects"]] == ["c", "f"]
    assert [[(o["id"], o["unconfirmed"], o["label"]) for o in line["objects"]] for line in lines] == [
        *([(0, i, "face")] for i in (1, 2, 3)),
        [],
    ]
    assert np.allclose(middles(lines[2])[0], np.add(middles(both)[0], (12, 0)), atol=2)


def test_a_cut_is_reported_and_ends_carried_boxes():
    with keen.Chain("keencascade name=c ! keenfollow from=face") as chain:
        lines = [chain.analyse(portrait()) for _ in range(3)]
        chain["c"].set_property("min-neighbors", 9999)
        lines += [chain.analyse(picture) for picture in [portrait()] * 30 + [texture()[::-1].copy()] * 2]
    assert [i for i, line in enumerate(lines) if line["following"]["cut"]] == [33]
    assert [len(line["objects"]) for line in lines[3:]] == [1] * 30 + [0, 0]


@pytest.mark.parametrize("layout", ["RGB", "BGRx", "I420", "NV12", "YUY2", "P010_10LE", "RGBA64_LE"])
def test_after_a_cut_a_double_of_another_colour_is_not_the_object(layout):
    def shot(redder, background):
        picture = np.dstack([background] * 3).astype(int)
        picture[60:140, 100:180] = portrait()[60:140, 100:180, None] + redder * np.array([3, -1, -3])
        return picture.clip(0, 255).astype(np.uint8)

    other = np.random.default_rng(1).integers(0, 255, (24, 32)).repeat(10, 0).repeat(10, 1)
    pictures = [shot(12, portrait())] * 16 + [shot(-12, other)] * 4 + [shot(12, portrait())]
    with keen.Chain(f'videoconvert ! video/x-raw,format={layout} ! keenfollow box="100 60 80 80"') as chain:
        lines = [chain.analyse(picture) for picture in pictures]
    assert [i for i, line in enumerate(lines) if line["following"]["cut"]] == [16, 20]
    assert [len(line["objects"]) for line in lines] == [1] * 16 + [0] * 4 + [1]


@pytest.mark.parametrize("turn", [30, -30, 90, 180, -90])
def test_a_turned_face_is_found_at_its_turn(turn):
    picture = ndimage.rotate(portrait(120)[:200], -turn, order=1, mode="nearest")
    with keen.Chain('keencascade turns="0 30 -30 90 180 270"') as chain:
        line = chain.analyse(picture)
    [face] = line["objects"]
    assert face["turn"] == turn and np.allclose(middles(line), np.divide(picture.shape[::-1], 2), atol=10)


@pytest.mark.parametrize("exif", range(1, 9))
def test_the_orientation_tag_is_honoured_once(tmp_path, exif):
    undo = {
        2: "FLIP_LEFT_RIGHT",
        3: "ROTATE_180",
        4: "FLIP_TOP_BOTTOM",
        5: "TRANSPOSE",
        6: "ROTATE_90",
        7: "TRANSVERSE",
        8: "ROTATE_270",
    }

    def stored(array):
        return (
            Image.fromarray(array).transpose(Image.Transpose[undo[exif]])
            if exif > 1
            else Image.fromarray(array)
        )

    stored(portrait()).save(tmp_path / "a.tif", tiffinfo={274: exif})
    source = f"keensrc location={tmp_path}/a.tif upright=false"
    [upright] = report(source, "! videoflip video-direction=auto ! queue ! keencascade")
    [(x, y, width, height)] = boxes(upright["objects"])
    mask = np.zeros((240, 320), np.uint8)
    mask[y:y + height, x:x + width] = 1
    [(x, y, width, height)] = boxes(report(source, "! keencascade")[0]["objects"])
    assert stored(mask).getbbox() == (x, y, x + width, y + height)


def test_a_mirror_leaves_a_tagged_picture_on_its_side(tmp_path):
    Image.fromarray(np.rot90(portrait())).save(tmp_path / "a.tif", tiffinfo={274: 6})
    source = f"keensrc location={tmp_path}/a.tif upright=false"
    [line] = report(source, "! videoflip video-direction=horiz ! keencascade")
    assert np.allclose(middles(line), [(140, 180)], atol=10)


def test_an_installed_cascade_is_found_by_its_short_name():
    with keen.Chain("keencascade profile=FrontalFace_Alt") as chain:
        assert len(chain.analyse(portrait())["objects"]) == 1
    with pytest.raises(keen.Error, match="these are:.* eye "), keen.Chain("keencascade profile=eyes"):
        pass
