"""keen.Chain, on NumPy arrays."""

import tempfile
import warnings
from concurrent.futures import ThreadPoolExecutor

import keen
import numpy as np
import pytest
from scipy import ndimage
from support import Gst, feed, film, mesh, texture


def test_arrays_of_any_width_and_layout_come_back_filtered():
    random = np.random.default_rng(1)
    with keen.Chain("keenmedian size=3") as median:
        for kind, channels in (
            ("u1", ()),
            ("<u2", ()),
            (">u2", ()),
            ("u1", (3,)),
            ("u1", (4,)),
            ("u2", (4,)),
        ):
            for width in (1, 6, 7, 64):
                frame = random.integers(0, 256, (width, 9, *channels)).astype(kind).swapaxes(0, 1)[::-1]
                expected = ndimage.median_filter(frame, (3, 3, 1)[:frame.ndim], mode="nearest")
                assert np.array_equal(median.filter(frame), expected), (kind, channels, width)


def test_tags_reach_the_report():
    with keen.Chain("keeninspect") as inspector:
        line = inspector.analyse(
            mesh(321, faults=[(50, 60, 4, 4)]), part_id='="A1', encoder=np.int64(2**40), mm=-1
        )
    assert [(defect["x"], defect["y"], defect["class"]) for defect in line["defects"]] == [(50, 60, "spot")]
    assert line["records"][0]["fields"] == {"part-id": '="A1', "encoder": 2**40, "mm": -1}


def test_threads_that_share_a_chain_get_their_own_verdicts():
    frames = [mesh(), mesh(faults=[(50, 60, 4, 4)])]
    with keen.Chain("keeninspect") as chain, ThreadPoolExecutor(4) as threads:
        chain.analyse(frames[0])
        lines = list(threads.map(lambda n: chain.analyse(frames[n % 2], part=n), range(200)))
    assert [line["records"][0]["fields"]["part"] for line in lines] == list(range(200))
    assert [line["inspection"]["verdict"] for line in lines] == ["pass", "fail"] * 100


def test_a_call_that_raises_leaves_no_verdict_for_the_next(tmp_path):
    inspector = f"keeninspect recipe={tmp_path}/grey"
    feed(f"{inspector} teach=-1", tmp_path, map(film, range(6))).lines()
    with keen.Chain(inspector) as chain, warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        with pytest.raises(UserWarning, match="grey"):
            chain.analyse(np.dstack([film(7)] * 3))
        assert chain.analyse(np.dstack([film(8, 60)] * 3))["inspection"]["verdict"] == "fail"


def test_the_end_of_a_web_counts_in_the_line_after_a_change_of_recipe():
    pieces = np.split(mesh(256, 1024, faults=[(100, 300, 6, 6)]), 16)
    with keen.Chain("keeninspect name=inspector line-scan=true") as chain:
        assert not any(chain.analyse(piece)["defects"] for piece in pieces[:6])
        chain["inspector"].set_property("recipe", "")
        line = chain.analyse(pieces[6])
    assert line["inspection"]["verdict"] == "fail" and [one["web-line"] for one in line["defects"]] == [300]
    assert [earlier["frame"] for earlier in line["earlier"]] == [None]


def test_one_call_gives_the_frame_and_the_tracks():
    with keen.Chain("keentrack max-features=50 ! keenmedian") as chain:
        first, second = (chain.process(texture(shift=shift)) for shift in (0, 2))
    assert np.array_equal(first.frame, keen.median(texture()))
    assert second.tracks["id"].tolist() == [track["id"] for track in second.line["tracks"]]
    assert np.median(second.tracks["dx"]) == pytest.approx(2, abs=0.05)


def test_a_chain_that_is_dropped_leaves_no_file_and_no_element(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with keen.Chain("keeninspect name=inspector") as chain:
        chain.analyse(mesh())
    inspector = chain["inspector"].weak_ref()
    assert inspector() and len(list(tmp_path.iterdir())) == 1
    del chain
    assert not inspector() and not list(tmp_path.iterdir())


def test_a_chain_that_is_dropped_while_playing_is_stopped():
    chain = keen.Chain("keenmedian ! queue ! keeninspect").__enter__()
    pipeline = chain.gst
    assert pipeline.target_state == Gst.State.PLAYING
    del chain
    assert pipeline.target_state == pipeline.current_state == Gst.State.NULL


def test_a_chain_that_looks_ahead_gives_every_frame():
    frames = [mesh(37, 20, seed=seed) for seed in range(5)]
    with keen.Chain("keendiffuse") as chain:
        assert [frame.shape for frame in chain.filter_all(frames)] == [(20, 37)] * 5
    with pytest.raises(keen.Error, match="filter_all"), keen.Chain("keendiffuse") as chain:
        chain.filter(frames[0])


def test_the_end_of_a_web_is_given_at_the_finish():
    with keen.Chain("keeninspect line-scan=true") as web:
        assert web.analyse(mesh(faults=[(50, 200, 4, 4)]))["inspection"]["verdict"] == "pending"
        assert [len(line["defects"]) for line in web.finish()] == [1]


@pytest.mark.parametrize(
    "line, frame, cause",
    [
        ("keeninspect threshold=0.5", mesh(), "threshold must be from 1"),
        ("keeninspect thresold=3", mesh(), "thresold"),
        ("keeninspect recipe=missing", mesh(), "missing"),
        ("keenmedian roi-x=999", mesh(), "outside the frame"),
        ("keenmedian", mesh() / 2, "float64"),
        ("keenmedian", mesh()[0], "shape"),
        ("videotestsrc", mesh(), "must start with"),
        ("videoconvert ! video/x-raw,format=I420", mesh(), "I420"),
    ],
)
def test_a_refusal_names_its_cause(line, frame, cause):
    with pytest.raises(keen.Error, match=cause), keen.Chain(line) as chain:
        chain.filter(frame)


def test_a_chain_that_has_failed_says_why():
    with keen.Chain("keenmedian roi-x=999") as chain:
        for cause in ("outside the frame", "earlier error.*outside the frame"):
            with pytest.raises(keen.Error, match=cause):
                chain.filter(mesh())


def test_a_chain_says_when_it_cannot_take_frames():
    with pytest.raises(keen.Error, match="`with`"):
        keen.Chain("keenmedian").filter(mesh())
    with keen.Chain("keendiffuse") as chain, pytest.raises(keen.Error, match="ended"):
        for _ in range(2):
            list(chain.filter_all([mesh(32, 32)]))


@pytest.mark.parametrize("box", [(0.2, 0.2, 0.5, 0.5), (40, 10, -20, 20), (0, 0, 2**40, 5), (1, 2, 3)])
def test_a_box_that_would_blur_nothing_is_refused(box):
    with keen.Chain("keenblur regions=face") as chain, pytest.raises(keen.Error, match="in pixels"):
        chain.filter(mesh(), {"face": [box]})
