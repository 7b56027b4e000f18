#!/usr/bin/env python3
"""Times YuNet's network alone at 1080p on one core, in ONNX Runtime and in OpenVINO, where each is installed.

    tests/bench/yunet_peers.py MODEL.onnx

The model must take any size. `bench-pipelines --faces` gives the time of keenfaces.
"""

import importlib.util
import statistics
import sys
import timeit

import numpy as np

PICTURE = np.random.default_rng(1).uniform(0, 255, (1, 3, 1088, 1920)).astype(np.float32)


def in_onnx_runtime(path):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    return lambda: session.run(None, {"input": PICTURE})


def in_openvino(path, precision):
    import openvino

    core = openvino.Core()
    model = core.read_model(path)
    model.reshape(list(PICTURE.shape))
    settings = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": precision}
    request = core.compile_model(model, "CPU", settings).create_infer_request()
    return lambda: request.infer([PICTURE], share_inputs=True)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    peers = [
        ("onnxruntime", in_onnx_runtime),
        ("openvino", in_openvino, "f32"),
        ("openvino", in_openvino, "bf16"),
    ]
    for name, make, *precision in peers:
        if importlib.util.find_spec(name):
            times = timeit.repeat(make(sys.argv[1], *precision), number=1, repeat=15)
            print(name, *precision, f"{1e3 * statistics.median(times):.0f} ms")
