"""Frames as cameras give them, and camera.py with Aravis's Fake camera in the process."""

import argparse
import json
import signal
import subprocess

import camera
import keen
import numpy as np
import pytest
from PIL import Image
from support import ROOT, boxes, launch, mesh, report

SCRIPT = [ROOT / "pipelines/camera.py", "--fake"]


def run_camera(*words):
    return subprocess.run([*SCRIPT, *map(str, words)], capture_output=True, text=True, timeout=120)


def lines_from(*words):
    run = run_camera(*words)
    assert run.returncode == 0, run.stderr
    return [json.loads(line) for line in run.stdout.splitlines()]


def reports_of(folder, caps, frames, settings=""):
    (folder / "raw").write_bytes(b"".join(frame.tobytes() for frame in frames))
    source = f"filesrc location={folder}/raw blocksize={frames[0].nbytes} ! {caps},framerate=0/1"
    return report(source, f"! keeninspect {settings}")


def packed(samples, name):
    if name.endswith("Packed"):
        first, second = samples[:, 0::2], samples[:, 1::2]
        return np.stack([first >> 4, first & 15 | (second & 15) << 4, second >> 4], 2).astype(np.uint8)
    bits = samples[..., None] >> np.arange(int(name[-3:-1])) & 1
    return np.packbits(bits.reshape(len(samples), -1), 1, "little")


@pytest.mark.parametrize("name", ["Mono10p", "Mono12p", "Mono12Packed", "BayerGB12p"])
def test_packed_frames_are_judged_as_unpacked_ones(tmp_path, name):
    pixels = camera.PixelFormat.named(name)
    plain = camera.PixelFormat.named(name.rstrip("p").removesuffix("Packed"))
    low = np.random.default_rng(1).integers(0, 1 << pixels.depth - 8, (240, 324))
    frames = [
        (mesh(324, faults=faults).astype(int) << pixels.depth - 8 | low).astype("<u2")
        for faults in ([], [(90, 70, 5, 5)])
    ]
    size = ",width=324,height=240"
    found = reports_of(tmp_path, pixels.caps + size, [packed(frame, name) for frame in frames])
    assert [len(line["defects"]) for line in found] == [0, 1]
    assert found == reports_of(tmp_path, plain.caps + size, frames, f"bit-depth={pixels.depth}")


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
        ("video/x-bayer,format=rggb,width=2,height=8", "3 px"),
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


@pytest.mark.parametrize("layout", ["GRAY8", "GRAY16_LE", "bayerrg8", "RGB8"])
def test_camera(layout):
    lines = lines_from("--frames", 3, "--format", layout, "--width", 130)
    assert [line["frame"] for line in lines] == list(range(3))
    assert all("time" in line and (line["width"], line["height"]) == (130, 512) for line in lines)
    assert np.diff([line["records"][0]["fields"]["frame-id"] for line in lines]).tolist() == [1, 1]


def test_line_camera():
    lines = lines_from("--frames", 6, "--feature", "Height=128", "line-scan=true")
    assert lines[-1]["inspection"]["inspected-through"] == 6 * 128


def test_teaching_and_a_restart(tmp_path):
    words = ["--width", 96, "--height", 96, "--recipe", tmp_path / 'a "b" \\ ! c']
    taught = lines_from(*words, "--teach", 2, "--frames", 3, "method=texture")
    assert [line["inspection"]["verdict"] == "teaching" for line in taught] == [True, True, False]
    assert lines_from(*words, "--frames", 1)[0]["inspection"]["method"] == "texture"


def test_it_waits_for_a_frame_and_ends_cleanly():
    """The Fake camera ignores its trigger, so it is slowed down."""
    words = "--alive --totals --feature AcquisitionFrameRate=0.5".split()
    with subprocess.Popen([*SCRIPT, *words], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        kinds = (json.loads(line)["records"][0]["type"] for line in process.stdout)
        assert "alive" in kinds and "camera" in kinds
        process.send_signal(signal.SIGINT)
        rest, errors = process.communicate(timeout=60)
    assert process.returncode == 0 and b"totals" in rest and not errors


def test_a_trigger_is_left_as_it_is_set(monkeypatch):
    monkeypatch.setattr("sys.argv", "camera.py --fake --feature TriggerMode=On".split())
    assert camera.open_camera(camera.arguments()).get_string("TriggerMode") == "On"


@pytest.mark.parametrize(
    "words, cause",
    [
        ("thresold=3", "thresold"),
        ("threshold=0.5", "threshold"),
        ("--feature Exposure=3", "no feature Exposure"),
        ("--feature Width=wide", "Width"),
        ("--width 99999", "Width"),
        ("--feature TriggerMode=Maybe", "TriggerMode"),
        ("--format Mono7", "Mono8"),
    ],
)
def test_camera_names_what_it_refuses(words, cause):
    run = run_camera("--frames", 1, *words.split())
    assert run.returncode == 1 and cause in run.stderr and "Traceback" not in run.stderr and not run.stdout


def test_dropped_frames_are_named_and_the_rest_go_through_the_pool(tmp_path):
    fake = camera.open_camera(argparse.Namespace(fake=True, feature=[], format=None, width=128, height=64))
    line = f"keeninspect line-scan=true ! keenreport location={tmp_path}/report"
    line += " ! appsink name=out sync=false async=false"
    with keen.Feed(line + " wait-on-eos=false") as feed:
        acquisition = camera.Acquisition(fake, camera.PixelFormat.named("Mono8"), feed)
        fake.start_acquisition()
        buffers = [acquisition.stream.pop_buffer() for _ in range(4)]
        acquisition.stream.stop_thread(False)
        for buffer in buffers[::3]:
            acquisition.take(buffer)
        sample = feed["out"].emit("pull-sample")
        frame = sample.get_buffer()
        assert (
            frame.peek_memory(0).is_type("KeenMemory") and frame.extract_dup(0, 8192) == buffers[0].get_data()
        )
    _, loss, after, _ = map(json.loads, (tmp_path / "report").read_text().splitlines())
    assert loss["records"][0]["fields"] == {
        "frame-id": buffers[1].get_frame_id(),
        "count": 2,
        "cause": "never-arrived",
    }
    assert after["inspection"]["verdict"] == "incomplete"


def test_frame_ids_wrap():
    steps = [(7, 8), (65535, 1), (65534, 1), (65535, 3), (2**40, 2**40 + 3), (0, 0), (500, 1)]
    assert [camera.ids_between(*step)[1] for step in steps] == [0, 0, 1, 2, 2, 0, 0]
    assert camera.ids_between(65535, 3)[0] == 1
