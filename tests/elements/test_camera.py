"""Frames as cameras give them, and keencamerasrc with Aravis's Fake camera in the process."""

import json

import keen
import numpy as np
import pytest
from PIL import Image
from support import Gst, boxes, eventually, launch, mesh, report, stats_of


def reports_of(folder, caps, frames, settings=""):
    (folder / "raw").write_bytes(b"".join(frame.tobytes() for frame in frames))
    source = f"filesrc location={folder}/raw blocksize={frames[0].nbytes} ! {caps},framerate=0/1"
    return report(source, f"! keeninspect {settings}")


def packed(samples, name):
    if name.endswith("Packed"):
        first, second, low = samples[:, 0::2], samples[:, 1::2], 2 if "10" in name else 4
        lows = first % 2**low | second % 2**low << 4
        return np.stack([first >> low, lows, second >> low], 2).astype(np.uint8)
    if not name.endswith("p"):
        return samples
    bits = samples[..., None] >> np.arange(int(name[-3:-1])) & 1
    return np.packbits(bits.reshape(len(samples), -1), 1, "little")


@pytest.mark.parametrize(
    "name, depth",
    [
        *(
            (f"{colours}{depth}{packing}", depth)
            for colours in ("Mono", "BayerRG")
            for depth in (10, 12)
            for packing in ("", "p", "Packed")
        ),
        ("Mono16", 16),
    ],
)
def test_genicam_frames_are_judged_as_plain_ones(tmp_path, name, depth):
    low = np.random.default_rng(1).integers(0, 1 << depth - 8, (240, 324))
    frames = [
        (mesh(324, faults=faults).astype(int) << depth - 8 | low).astype("<u2")
        for faults in ([], [(90, 70, 5, 5)])
    ]
    size = ",width=324,height=240"
    found = reports_of(
        tmp_path, f"video/x-genicam,format={name}{size}", [packed(frame, name) for frame in frames]
    )
    assert [len(line["defects"]) for line in found] == [0, 1]
    plain = "video/x-raw,format=GRAY16_LE" if "Mono" in name else f"video/x-bayer,format=rggb{depth}le"
    assert found == reports_of(tmp_path, plain + size, frames, f"bit-depth={depth}")


@pytest.mark.parametrize("name", ["Mono8", "RGB8", "YCbCr422_8", "YCbCr422_8_CbYCrY"])
def test_a_cameras_rows_are_not_padded(tmp_path, name):
    def frame(faults):
        luma = mesh(322, faults=faults)
        channels = {"Mono8": [luma], "RGB8": [luma] * 3, "YCbCr422_8": [luma, luma * 0 + 128]}
        return np.dstack(channels.get(name, [luma * 0 + 128, luma]))

    lines = reports_of(
        tmp_path, f"video/x-genicam,format={name},width=322,height=240", [frame([]), frame([(90, 70, 5, 5)])]
    )
    assert [boxes(line["defects"]) for line in lines] == [[], [(90, 70, 5, 5)]]


def test_padded_rows_are_read_by_the_stride_in_the_caps(tmp_path):
    frames, caps = [
        mesh(312),
        mesh(312, faults=[(90, 170, 6, 6)]),
    ], "video/x-bayer,format=rggb,width=312,height=240"
    padded = [np.pad(frame, [(0, 0), (0, 8)]) for frame in frames]
    assert reports_of(tmp_path, f"{caps},stride=320", padded) == reports_of(tmp_path, caps, frames)


@pytest.mark.parametrize("layout", ["rggb", "grbg10le", "gbrg12be", "bggr16le"])
@pytest.mark.parametrize("settings", ["", "roi-x=11 roi-y=5", "method=texture"])
def test_a_red_stain_on_a_mosaic_is_red(tmp_path, layout, settings):
    depth, redness = int(layout[4:6] or 8), np.array([{"r": 1, "g": 0, "b": -1}[c] for c in layout[:4]])
    frames = [mesh(324, seed=seed).astype(int) for seed in (1, 2)]
    frames[1][100:116, 200:216] += 30 * np.tile(redness.reshape(2, 2), (8, 8))
    kind = "u1" if depth == 8 else "<u2" if layout.endswith("le") else ">u2"
    caps = f"video/x-bayer,format={layout},width=322,height=240"
    good, bad = reports_of(
        tmp_path,
        caps,
        [(frame << depth - 8).astype(kind) for frame in frames],
        f"{settings} crop-location={tmp_path}",
    )
    assert good["inspection"]["verdict"] == "pass" and {defect["class"] for defect in bad["defects"]} == {
        "colour"
    }
    # `texture` sees a flat stain by its outline, which may come in pieces.
    corners = np.array([(x, y, x + width, y + height) for x, y, width, height in boxes(bad["defects"])])
    assert np.allclose([*corners[:, :2].min(0), *corners[:, 2:].max(0)], [200, 100, 216, 116], atol=4)
    left, top = (32 + place - bad["defects"][0][axis] for axis, place in (("x", 204), ("y", 104)))
    red, _, blue = np.array(Image.open(bad["defects"][0]["crop"]))[top:top + 8, left:left + 8].mean(
        (0, 1)
    )
    assert red - blue == pytest.approx(60, abs=5)


@pytest.mark.parametrize(
    "caps, cause",
    [
        ("video/x-genicam,format=Mono10p,width=322,height=8", "multiple of 4"),
        ("video/x-bayer,format=rggb,width=2,height=2048", "3 px"),
        ("video/x-bayer,format=rggb,width=120,height=64", "give their stride"),
        ("video/x-genicam,format=Mono12,width=64,height=64,stride=64", "128 or more"),
        ("video/x-bayer,format=rggb,width=999,height=999", "smaller than"),
        ("video/x-bayer,format=rggb10le,width=64,height=64", "16 bits"),
    ],
)
def test_frames_that_cannot_be_read_are_refused(tmp_path, caps, cause):
    (tmp_path / "raw").write_bytes(b"\xff" * 8192)
    run = launch(
        f"filesrc location={tmp_path}/raw blocksize=8192 ! {caps},framerate=0/1 ! keeninspect ! fakesink"
    )
    assert run.returncode and cause in run.stderr


def camera(features="", frames=-1):
    return f'keencamerasrc name=camera fake=true num-buffers={frames} camera-features="{features}"'


def lines_in(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize("layout", ["Mono8", "Mono16", "bayerrg8", "RGB8"])
@pytest.mark.parametrize("width", [128, 130])
@pytest.mark.needs("aravis")
def test_camera(layout, width):
    lines = keen.report(f"{camera(f'PixelFormat={layout} Width={width}', 3)} ! keeninspect")
    assert all("time" in line and (line["width"], line["height"]) == (width, 512) for line in lines)
    assert np.diff([line["records"][0]["fields"]["frame-id"] for line in lines]).tolist() == [1, 1]


@pytest.mark.needs("aravis")
def test_line_camera():
    lines = keen.report(
        f"{camera('Height=128', 6)} ! keeninspect line-scan=true max-frame-interval={100 * Gst.SECOND}"
    )
    assert lines[-1]["inspection"]["inspected-through"] == 6 * 128


@pytest.mark.needs("aravis")
def test_it_fills_the_inspectors_pool_and_stock_elements_take_its_frames():
    first, second = keen.samples(
        f"{camera('Width=128 Height=64', 2)} ! keeninspect ! keenreport location=/dev/null"
    )
    assert (
        first.get_buffer().peek_memory(0).is_type("KeenMemory")
        and first.get_buffer().pts < second.get_buffer().pts
    )
    [converted] = keen.samples(f"{camera('Width=128 Height=64', 1)} ! videoconvert ! video/x-raw,format=RGB")
    # The camera draws a slanting ramp.
    for picture in (keen.array_of(first), keen.array_of(converted)[..., 1]):
        assert picture.std() > 10 and np.array_equal(picture[1:, :-1], picture[:-1, 1:])


@pytest.mark.needs("aravis")
def test_a_software_trigger_gives_one_frame_and_a_lost_camera_comes_back(tmp_path):
    source, signs = camera("TriggerMode=On TriggerSource=Software Width=64 Height=64"), []
    with keen.Pipeline(
        f"{source} ! keeninspect ! keenreport location={tmp_path}/r ! fakesink name=out async=false"
    ) as line:
        line["out"].get_static_pad("sink").add_probe(
            Gst.PadProbeType.EVENT_DOWNSTREAM,
            lambda _, info: signs.append(info.get_event().has_name("KeenAlive")) or Gst.PadProbeReturn.OK,
        )
        for count in range(3):
            signs.clear()
            eventually(lambda: sum(signs) > 2)
            assert stats_of(line["camera"]) == {"connected": True, "frames": count, "dropped": 0}
            line["camera"].emit("trigger")
            eventually(lambda: stats_of(line["camera"])["frames"] > count)
            if count == 1:
                line["camera"].emit("reopen")
        line.end_soon()
        with pytest.warns(UserWarning, match="no longer answers"):
            eventually(line.has_ended)
    assert [one["records"][0]["type"] for one in lines_in(tmp_path / "r")] == [
        "camera",
        "camera",
        "camera-lost",
        "camera",
    ]


@pytest.mark.needs("aravis")
def test_a_lost_camera_is_an_error_if_it_is_not_to_be_waited_for():
    with (
        keen.Pipeline(f"{camera()} reconnect=false ! fakesink") as line,
        pytest.raises(keen.Error, match="no longer"),
    ):
        line["camera"].emit("reopen")
        eventually(line.has_ended)


@pytest.mark.parametrize(
    "features, cause",
    [
        ("Exposure=3", "no feature Exposure"),
        ("Width=wide", "Width must be a number"),
        ("Width=99999", "Width"),
        ("TriggerMode=Maybe", "one of Off, On"),
        ("PixelFormat=Mono7", "Mono8"),
    ],
)
@pytest.mark.needs("aravis")
def test_camera_names_what_it_refuses(features, cause):
    with pytest.raises(keen.Error, match=cause):
        keen.report(camera(features, 1))
