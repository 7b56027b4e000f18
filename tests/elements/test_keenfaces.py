"""keenfaces, with YuNet itself, on a drawn face."""

import keen
import numpy as np
import pytest
from PIL import Image
from support import needs_yunet, portrait, texture


def scene(side, turn=0, light=1, across=1):
    """The face, so wide, in the middle of a picture."""
    face = Image.fromarray(portrait(120)[20:180, 80:240]).rotate(-turn, Image.BICUBIC, fillcolor=90)
    picture = Image.new("L", (max(200, side), max(160, side)), 90)
    picture.paste(
        face.resize((2 * side, 2 * side), Image.LANCZOS),
        (picture.width // 2 - side, picture.height // 2 - side),
    )
    return np.uint8(np.array(picture.resize((picture.width // across, picture.height), Image.BOX)) * light)


def assert_found(picture, settings="", before=""):
    with keen.Chain(f"{before} keenfaces {settings}") as chain:
        [face] = chain.analyse(picture)["objects"]
    for place, size, whole in zip(
        (face["x"], face["y"]), (face["width"], face["height"]), picture.shape[::-1]
    ):
        assert abs(place + size / 2 - whole / 2) < size / 4
    return face


@needs_yunet
@pytest.mark.parametrize("side", [18, 40, 150, 900])
def test_a_face_is_found_at_any_size(side):
    assert 0.6 * side < assert_found(scene(side))["width"] <= 1.1 * side


@needs_yunet
@pytest.mark.parametrize("turn, settings", [(40, ""), (-40, ""), (90, "turns=0,90"), (170, "turns=0,180")])
def test_a_tilted_face_is_found(turn, settings):
    assert_found(scene(60, turn), settings)


@needs_yunet
def test_a_face_is_found_in_dim_light_and_in_wide_pixels():
    assert assert_found(scene(60, light=0.12))["confidence"] > assert_found(scene(60))["confidence"] - 0.1
    face = assert_found(scene(60, across=2), before="capssetter caps=video/x-raw,pixel-aspect-ratio=2/1 !")
    assert face["height"] > 2 * face["width"]


@needs_yunet
def test_a_picture_with_no_face_has_none():
    with keen.Chain("keenfaces") as chain:
        assert not any(
            chain.analyse(picture)["objects"] for picture in (texture(), texture()[:1, :1], 0 * texture())
        )


@pytest.mark.needs("onnx")
def test_a_model_that_cannot_be_used_is_named(tmp_path):
    (tmp_path / "page.onnx").write_text("<html>Not found</html>")
    for name, cause in ("page.onnx", "page.onnx.*not an ONNX file"), ("none.onnx", "none.onnx"):
        with pytest.raises(keen.Error, match=cause), keen.Chain(f"keenfaces model={tmp_path / name}"):
            pass


@needs_yunet
def test_a_crowd_gets_as_many_second_looks_as_it_needs():
    with keen.Chain("keenfaces") as chain:
        faces = chain.analyse(np.tile(scene(18, 25)[48:112, 68:132], (20, 20)))["objects"]
    # A first look is not sure of these, and sees less of those at the picture's rim.
    assert len(faces) >= 18 * 18
