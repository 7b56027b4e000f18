"""YuNet's reference against ONNX Runtime."""

import os
import pathlib
import subprocess

import numpy as np
import pytest
from keen import Error, _native

onnxruntime = pytest.importorskip("onnxruntime")
PROGRAM = pathlib.Path(__file__).parents[2] / os.environ.get("KEEN_BUILD", "build") / "tests/yunet-outputs"
pytestmark = pytest.mark.needs("onnx")


def model_of(which, folder):
    if which != "installed":
        (path := folder / "random.onnx").write_bytes(subprocess.check_output([PROGRAM, which]))
        return str(path)
    try:
        return _native.check_weights("opencv/face_detection_yunet")
    except Error:
        pytest.skip("YuNet is missing")


def pictures(width, height):
    y, x = np.mgrid[:height, :width][..., None]
    noise = np.random.default_rng(1).normal(0, 1, (height, width, 3))
    yield 120 + 50 * np.sin(x / [9, 14, 23]) * np.cos(y / [17, 7, 11]) + 60 * (
        np.hypot(x - 90, y - 70) < 40
    ) + 4 * noise
    # Neither may overflow 16 bits.
    yield 255 * (noise > 0)
    yield 255 * ((x // [2, 4, 8] + y // [2, 4, 8]) % 2)


@pytest.mark.parametrize("which", ["1", "2", "installed"])
def test_the_outputs_agree_with_onnx_runtime(tmp_path, which):
    model = model_of(which, tmp_path)
    session = onnxruntime.InferenceSession(model)
    declared = session.get_inputs()[0].shape[2:]
    height, width = declared if declared and isinstance(declared[0], int) else (160, 224)
    names = sorted(output.name for output in session.get_outputs())
    for picture in pictures(width - 5, height - 9):
        rgbx = np.pad(picture.clip(0, 255).astype(np.uint8), ((0, 0), (0, 0), (0, 1)))
        words = [PROGRAM, model, str(width - 5), str(height - 9)]
        ours = np.frombuffer(subprocess.check_output(words, input=rgbx.tobytes()), "<f4")
        bgr = np.pad(rgbx[..., 2::-1], ((0, 9), (0, 5), (0, 0))).transpose(2, 0, 1)
        for name, exact in zip(names, session.run(names, {"input": np.float32(bgr[None])})):
            own, ours = np.split(ours, [exact.size])
            if name[:3] in ("cls", "obj"):
                own = 1 / (1 + np.exp(-own))
            assert np.abs(own - exact.ravel()).max() < (0.02 if name[:3] in ("cls", "obj") else 0.1), name
        assert ours.size == 0
