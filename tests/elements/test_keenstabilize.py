import keen
import numpy as np
from support import Gst, launch, report, texture


def steadied(frames, settings=""):
    with keen.Chain(f"keenstabilize {settings}") as chain:
        return np.array(list(chain.filter_all(frames)))


def test_shake_goes_and_a_pan_stays():
    shifts = 2 * np.arange(40) + np.random.default_rng(1).uniform(-8, 8, 40)
    frames = steadied([texture(shift=shift) for shift in shifts], "zoom=0")
    with keen.Chain("keentrack") as tracker:
        moves = [tracker.analyse(frame[20:-20, 20:-20])["tracking"].get("motion") for frame in frames][1:]
    moves = np.array([move["dx"] for move in moves])
    assert abs(moves.mean() - 2) < 0.3 and np.diff(moves).std() < 0.15


def test_a_cut_starts_afresh_and_a_featureless_frame_passes():
    shading = np.tile(np.linspace(50, 90, 320).astype(np.uint8), (240, 1))
    frames = [texture()] * 3 + [texture(shift=500)[::-1]] * 3 + [shading]
    assert np.array_equal(steadied(frames, "zoom=0"), frames)
    zoomed = steadied(frames)
    assert np.array_equal(zoomed[-1], shading) and not np.array_equal(zoomed[0], frames[0])


def test_it_states_its_latency():
    with keen.Pipeline(
        "videotestsrc is-live=true ! video/x-raw,framerate=50/1 ! keenstabilize name=s smoothing=4 ! fakesink"
    ) as playing:
        playing.gst.get_state(60 * Gst.SECOND)
        while playing["s"].get_property("stats").get_value("frames") == 0:
            playing.gst.get_bus().timed_pop(Gst.MSECOND)
        query = Gst.Query.new_latency()
        assert playing["s"].get_static_pad("src").query(query)
    assert query.parse_latency()[1] == (1 + 5) * 20 * Gst.MSECOND


def test_boxes_that_no_longer_hold_are_dropped_and_tags_are_kept():
    assert "planted" not in report("keenpanelsrc num-buffers=1 ! keenstabilize")[0]
    with keen.Chain("keenstabilize smoothing=0") as chain:
        assert chain.analyse(texture(), part_id="A")["records"][0]["fields"] == {"part-id": "A"}


def test_an_encoder_may_read_past_a_frame_of_whole_pages():
    source = "videotestsrc num-buffers=4 ! video/x-raw,format=I420_10LE,width=720,height=1280"
    assert launch(source, "! keenstabilize ! x264enc speed-preset=veryfast ! fakesink").returncode == 0
