import keen
import numpy as np
import pytest
from scipy import ndimage
from support import Gst, launch, report, texture


def steadied(frames, settings=""):
    with keen.Chain(f"keenstabilize {settings}") as chain:
        return np.array(list(chain.filter_all(frames)))


def through(frames, folder, layout, settings=""):
    """For caps that a Chain does not give. `layout` has rawvideoparse's properties."""
    np.array(frames).tofile(folder / "in")
    source = f"filesrc location={folder}/in ! rawvideoparse {layout}"
    launch(source, f"! keenstabilize {settings} ! filesink location={folder}/out", check=True)
    return np.fromfile(folder / "out", np.uint8).reshape(np.shape(frames))


def scene(seed, blur=2.0, contrast=30):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(320, 400)), blur)
    return 120 + contrast * noise / noise.std()


def view(picture, x=0.0, y=0.0, degrees=0.0):
    """320x240 pixels of a scene."""
    turned = ndimage.rotate(picture, degrees, reshape=False) if degrees else picture
    return ndimage.shift(turned, (y, x), order=1)[40:-40, 40:-40]


def shake(count=24, most=4):
    return np.random.default_rng(2).uniform(-most, most, (count, 2))


def filmed(pictures):
    noise = np.random.default_rng(3).normal(size=np.shape(pictures))
    return (pictures + noise).round().clip(0, 255).astype(np.uint8)


def moves(frames):
    with keen.Chain("keentrack selection=grid") as tracker:
        found = [tracker.analyse(frame)["tracking"].get("motion") for frame in frames][1:]
    return np.array([(move["dx"], move["dy"]) for move in found])


def jitter(frames):
    return np.hypot(*moves(frames).T).mean()


def test_shake_goes_and_a_pan_stays():
    shifts = 2 * np.arange(40) + np.random.default_rng(1).uniform(-8, 8, 40)
    frames = steadied([texture(shift=shift) for shift in shifts], "zoom=0")
    across = moves(frames[:, 20:-20, 20:-20])[:, 0]
    assert abs(across.mean() - 2) < 0.3 and np.diff(across).std() < 0.15


def test_a_cut_starts_afresh_and_a_featureless_frame_passes():
    shading = np.tile(np.linspace(50, 90, 320).astype(np.uint8), (240, 1))
    frames = [texture()] * 3 + [texture(shift=500)[::-1]] * 3 + [shading]
    assert np.array_equal(steadied(frames, "zoom=0"), frames)
    assert np.array_equal(steadied(frames), frames)
    zoomed = steadied(frames, "zoom=5")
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


def behind_a_coat(pictures, left, right, most=6):
    coat = scene(5, 1.5, 45)
    for picture, sway in zip(pictures, np.random.default_rng(4).uniform(-most, most, len(pictures))):
        picture[:, left:right] = view(coat, y=sway)[:, left:right]
    return filmed(pictures)


@pytest.mark.parametrize("contrast, sway", [(8, 6), (8, 1), (0, 6)])
@pytest.mark.parametrize("left", [0, 96])
def test_a_still_camera_passes_unchanged_behind_a_passer_by(left, contrast, sway):
    frames = behind_a_coat([view(scene(1, 5, contrast)) for _ in range(24)], left, left + 128, sway)
    assert np.array_equal(steadied(frames), frames)


def test_the_region_says_where_motion_is_measured():
    frames = behind_a_coat([view(scene(1), *jolt) for jolt in shake()], 0, 210)
    assert jitter(steadied(frames, "roi-x=215 roi-y=31")[:, :, 235:]) < 0.4
    assert jitter(steadied(frames)[:, :, 235:]) > 2


@pytest.mark.parametrize("region, words", [("roi-x=400", "outside the frame"), ("roi-x=300", "needs 48")])
def test_a_useless_region_is_refused(region, words):
    run = launch(f"videotestsrc num-buffers=2 ! keenstabilize {region} ! fakesink async=false")
    assert run.returncode != 0 and words in run.stderr


def test_the_scene_behind_burnt_in_text_is_steadied():
    strokes = np.kron(np.random.default_rng(6).random((120, 160)) < 0.15, np.ones((2, 2)))
    strokes[~np.isin(np.arange(240) // 12, [1, 3, 5, 14, 16, 18])] = 0
    frames = filmed([np.maximum(view(scene(1, 5, 8), *jolt), 255 * strokes) for jolt in shake()])
    assert jitter(frames[:, 88:152]) > 3 and jitter(steadied(frames)[:, 88:152]) < 0.5


def streaks(frames):
    """How many frames have an edge whose pixels are repeated."""
    sides = [(frames[:, 0], frames[:, 1]), (frames[:, -1], frames[:, -2])]
    sides += [(frames[:, :, 0], frames[:, :, 1]), (frames[:, :, -1], frames[:, :, -2])]
    return np.any([(outer == inner).mean(1) > 0.6 for outer, inner in sides], axis=0).sum()


def test_an_edge_shows_only_if_that_is_asked_for():
    frames = filmed([view(scene(1), *jolt) for jolt in shake(most=25)])
    for settings in ("", "max-zoom=3", "tripod=true", "edges=limit zoom=3", "zoom=3 edges=limit"):
        assert streaks(steadied(frames, settings)) == 0, settings
    assert streaks(steadied(frames, "zoom=3")) > 12


def test_a_tripod_holds_the_view_through_a_slow_sway():
    sway = shake(90, 2) + 6 * np.sin(np.arange(90) / 6)[:, None] * [1, 0]
    frames = filmed([view(scene(1), *place) for place in sway])
    held = steadied(frames, "tripod=true edges=limit zoom=12")
    assert max(jitter([held[0], frame]) for frame in held[9::10]) < 0.1
    assert np.ptp(moves(steadied(frames))[:, 0].cumsum()) > 5


def test_roll_is_taken_out_of_wide_pixels(tmp_path):
    rolls = shake(most=3)[:, 0]
    frames = filmed([view(scene(1, 3), degrees=roll).reshape(240, 160, 2).mean(2) for roll in rolls])
    made = through(frames, tmp_path, "format=gray8 width=160 height=240 pixel-aspect-ratio=2/1")
    assert jitter(frames[:, :60]) > 1 and jitter(made[:, :60]) < 0.2 and jitter(made[:, :, :50]) < 0.3


@pytest.mark.parametrize("first", [0, 1])
def test_each_field_is_steadied_at_its_own_time(tmp_path, first):
    """The camera pans and shakes from field to field. The second field alone is brighter, and red."""
    places = shake(48) + np.arange(-24, 24)[:, None] * [1, 0]
    frames = np.full((24, 360, 320), 128.0)
    for i, place in enumerate(places):
        rows = slice((i + first) % 2, 240, 2)
        frames[i // 2, rows] = view(scene(1, 3, 20), *place)[rows] + 40 * (i % 2)
    frames[:, 241 - first::2] = 200
    layout = f"format=nv12 width=320 height=240 interlaced=true top-field-first={first == 0}"
    made = through(filmed(frames), tmp_path, layout, "edges=limit zoom=10")
    assert abs(made[:, 241 - first::2].mean() - 200) < 1 and abs(made[:, 240 + first::2].mean() - 128) < 1
    assert abs(made[:, 1 - first:240:2].mean() - made[:, first:240:2].mean() - 40) < 1
    steps = moves([frame[row:240:2] for frame in made[6:-6] for row in (first, 1 - first)])
    # Row 1 lies half a field's row below row 0.
    steps[:, 1] += (0.5 - first) * (-1) ** np.arange(len(steps))
    assert abs(steps - [1.1, 0]).max() < 0.3


def test_still_fields_pass_unchanged(tmp_path):
    frames = filmed([view(scene(1))] * 6)
    layout = "format=gray8 width=320 height=240 interlaced=true"
    assert np.array_equal(through(frames, tmp_path, layout), frames)


TEE = "videotestsrc num-buffers=24 ! video/x-raw,format=I420,width=1920,height=1080 ! tee name=t"


@pytest.mark.parametrize(
    "rest",
    [
        "compositor name=c ! fakesink t. ! queue name=beside ! c.",
        "fakesink ( t. ! identity ! queue name=beside ! fakesink )",
    ],
)
def test_a_full_queue_in_another_branch_is_enlarged(rest):
    run = launch(TEE, "! queue ! keenstabilize !", rest, quiet=False)
    said = run.stdout + run.stderr
    assert run.returncode == 0 and "enlarges the queue beside" in said and "max-size-buffers=20" in said


def test_a_branch_with_no_queue_is_warned_of():
    pipeline = Gst.parse_launch(f"{TEE} ! queue ! keenstabilize ! fakesink t. ! fakesink")
    pipeline.set_state(Gst.State.PLAYING)
    warning = pipeline.get_bus().timed_pop_filtered(60 * Gst.SECOND, Gst.MessageType.WARNING)
    pipeline.set_state(Gst.State.NULL)
    assert "Start that branch with: queue max-size-buffers=20" in warning.parse_warning()[0].message
