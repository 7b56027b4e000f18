"""Boxes on their way from a detector to keenblur, keenfollow and keenoverlay."""

import warnings

import gi
import keen
import numpy as np
import pytest
from support import Fed, Gst, boxes, portrait, texture

gi.require_version("GstVideo", "1.0")
from gi.repository import GstVideo  # noqa: E402

BOXED = "videoscale ! video/x-raw,width=320,height=320,pixel-aspect-ratio=1/1"


def with_regions(chain, folder, regions):
    """A frame for each list of another detector's boxes. Gives the pipeline, and the frames that came out."""
    out = []
    with Fed(chain, folder) as fed:
        fed["out"].set_property("signal-handoffs", True)
        fed["out"].connect(
            "handoff", lambda _, buffer, __: out.append(buffer.extract_dup(0, buffer.get_size()))
        )
        fed["in"].set_property("caps", Gst.Caps.from_string("video/x-raw,format=GRAY8,width=320,height=240"))
        for listed in regions:
            buffer = Gst.Buffer.new_wrapped(portrait().tobytes())
            for region in listed:
                GstVideo.buffer_add_video_region_of_interest_meta(buffer, *region)
            fed["in"].emit("push-buffer", buffer)
    return fed, [np.frombuffer(frame, np.uint8).reshape(240, 320) != portrait() for frame in out]


def test_another_detector_drops_in(tmp_path):
    face, car = ("face", 100, 60, 80, 80), ("car", 0, 0, 50, 50)
    _, (blurred, clear) = with_regions("keenblur regions=face", tmp_path, [[face, car], []])
    assert blurred[60:140, 100:180].mean() > 0.8 and blurred.sum() <= 80 * 80 and not clear.any()
    _, (marked,) = with_regions("keenoverlay", tmp_path, [[face]])
    assert marked[55:61, 140].any()
    fed, _ = with_regions("keenfollow from=face", tmp_path, [[face, ("face", 310, 230, 2**31 - 1, 1)], []])
    assert boxes(fed.lines()[1]["objects"])[0] == face[1:]


def test_no_detector_is_told_from_no_face(tmp_path):
    fed, frames = with_regions("keenblur regions=face", tmp_path, [[("Face", 0, 0, 9, 9)]])
    assert not frames and "assume-detector" in fed.error and '"Face"' in fed.error
    fed, frames = with_regions("keenblur regions=face assume-detector=true", tmp_path, [[]])
    assert not fed.error and len(frames) == 1
    for between in ("videocrop left=8", "videoflip video-direction=horiz", BOXED, "keenstabilize"):
        fed, frames = with_regions(
            f"keencascade ! {between} ! keenblur regions=face assume-detector=true", tmp_path, [[]]
        )
        assert not frames and '"face" boxes' in fed.error


def test_boxes_follow_a_scaled_picture():
    with keen.Chain("keencascade") as chain:
        [face] = boxes(chain.analyse(portrait())["objects"])
    x, y, width, height = (2 * number for number in face)
    larger = "keencascade ! videoconvert ! videoscale ! video/x-raw,width=640,height=480"
    with keen.Chain(larger) as plain, keen.Chain(f"{larger} ! keenblur regions=face mask=solid") as masking:
        masked = masking.filter(portrait())
        rows, columns = np.nonzero(masked != plain.filter(portrait()))
    assert (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1) == (x, y, x + width, y + height)
    with keen.Chain(f"{larger} ! keenfollow from=face ! keenoverlay") as chain:
        result = chain.process(portrait())
    marked, line = result.frame, result.line
    assert [(item["type"], *boxes([item])) for item in line["objects"]] == [
        ("keencascade", face),
        ("keenfollow", (x, y, width, height)),
    ]
    assert (marked != masked)[y - 4:y + 1, x + width // 2].any()


def test_a_flipped_picture_is_not_marked_in_the_wrong_place():
    with keen.Chain("keencascade ! videoflip video-direction=horiz ! keenoverlay") as chain:
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            result = chain.process(portrait())
    columns = np.flatnonzero((result.frame != portrait()[:, ::-1]).any(axis=0))
    assert any("not drawn" in str(warning.message) for warning in said) == (columns.size == 0)
    if Gst.version() < (1, 27):
        assert columns.size == 0
    else:
        # videoflip moves the region meta with the picture, and that is drawn as another detector's.
        [(x, _, width, _)] = boxes(result.line["objects"])
        assert 0 < 320 - x - width - columns.min() < 10 and 0 <= columns.max() - (320 - x) < 10


def test_a_followed_face_has_one_region(tmp_path):
    counts = []

    def count(_, buffer, __):
        counts.append(buffer.get_n_meta(GstVideo.video_region_of_interest_meta_api_get_type()))

    with Fed("keencascade name=c ! keenfollow from=face", tmp_path) as fed:
        fed["out"].set_property("signal-handoffs", True)
        fed["out"].connect("handoff", count)
        fed.push(portrait())
        fed.wait()
        fed["c"].set_property("min-neighbors", 9999)
        fed.push(portrait())
    assert counts == [1, 1]


@pytest.mark.parametrize("mask, cells", [("mosaic", 4), ("solid", 1)])
def test_a_mask_leaves_only_the_means_of_its_cells(mask, cells):
    picture = np.dstack([texture(), texture(shift=9), portrait()])
    with keen.Chain(f"keenblur regions=face mask={mask}") as chain:
        masked = chain.filter(picture, {"face": [(100, 60, 80, 120), (-60, 0, 80, 20)]})
    wanted = picture.copy()
    for area, rows, columns in (wanted[60:180, 100:180], cells, cells), (wanted[:20, :20], cells, 1):
        parts = area.reshape(rows, len(area) // rows, columns, -1, 3)
        area[...] = np.broadcast_to(np.floor(parts.mean((1, 3), keepdims=True) + 0.5), parts.shape).reshape(
            area.shape
        )
    assert np.array_equal(masked, wanted)
    with pytest.raises(keen.Error, match="needs regions"), keen.Chain(f"keenblur mask={mask}"):
        pass
