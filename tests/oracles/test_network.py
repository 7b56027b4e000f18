"""The network's reference against PyTorch in floating point, block by block."""

import json
import os
import pathlib
import subprocess

import numpy as np
import pytest

torch = pytest.importorskip("torch")
F = torch.nn.functional
BUILD = pathlib.Path(__file__).parents[2] / os.environ.get("KEEN_BUILD", "build")
WEIGHTS = BUILD / "models/facebook/dinov2-small/model.safetensors"
COLUMNS, ROWS = 14, 10


def read_weights():
    data = WEIGHTS.read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    return {
        name: torch.tensor(np.frombuffer(memoryview(data)[start:][slice(*entry["data_offsets"])], "<f4")
                           ).view(entry["shape"])
        for name, entry in json.loads(data[8:start]).items() if "shape" in entry
    }


def embedded(weights, picture):
    means, deviations = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
    pixels = (torch.tensor(picture) / 255 - means) / deviations
    layer = (weights[f"embeddings.patch_embeddings.projection.{part}"] for part in ("weight", "bias"))
    places = weights["embeddings.position_embeddings"][0]
    grid = F.interpolate(places[1:].T.reshape(1, 384, 37, 37), (ROWS, COLUMNS), mode="bicubic")
    patches = (F.conv2d(pixels.permute(2, 0, 1)[None], *layer, 14) + grid)[0].flatten(1).T
    return torch.cat([patches, weights["embeddings.cls_token"][0] + places[:1]])


def block(weights, index, tokens):
    def layer(name):
        return [weights[f"encoder.layer.{index}.{name}.{part}"] for part in ("weight", "bias")]

    normal = F.layer_norm(tokens, [384], *layer("norm1"), 1e-6)
    queries, keys, values = (
        F.linear(normal, *layer(f"attention.attention.{name}")).view(-1, 6, 64).transpose(0, 1)
        for name in ("query", "key", "value")
    )
    attended = ((queries @ keys.transpose(1, 2) / 8).softmax(2) @ values).transpose(0, 1).flatten(1)
    gains = [weights[f"encoder.layer.{index}.layer_scale{number}.lambda1"] for number in (1, 2)]
    tokens = tokens + gains[0] * F.linear(attended, *layer("attention.output.dense"))
    hidden = F.gelu(F.linear(F.layer_norm(tokens, [384], *layer("norm2"), 1e-6), *layer("mlp.fc1")))
    return tokens + gains[1] * F.linear(hidden, *layer("mlp.fc2"))


def error(ours, exact):
    """Our tokens have no mean."""
    exact = exact - exact.mean(1, keepdim=True)
    return float(((ours - exact).norm(dim=1) / exact.norm(dim=1)).mean())


@pytest.mark.skipif(not WEIGHTS.exists(), reason="the weights are missing")
def test_each_block_agrees_with_pytorch():
    y, x = np.mgrid[:14 * ROWS, :14 * COLUMNS][..., None]
    picture = 120 + 50 * np.sin(x / [9, 14, 23]) * np.cos(y / [17, 7, 11])
    picture += 60 * (np.hypot(x - 90, y - 70) < 40)
    picture = (picture + np.random.default_rng(1).normal(0, 4, picture.shape)).clip(0, 255).astype(np.uint8)
    patches = picture.reshape(ROWS, 14, COLUMNS, 14, 3).transpose(0, 2, 4, 1, 3).tobytes()
    command = [BUILD / "tests/network-blocks", str(COLUMNS), str(ROWS)]
    output = subprocess.run(command, input=patches, stdout=subprocess.PIPE, check=True).stdout
    ours = torch.tensor(np.frombuffer(output, "<f4")).view(7, -1, 384)
    weights = read_weights()
    exact = embedded(weights, picture)
    assert error(ours[0], exact) < 0.06
    for index in range(6):
        exact = block(weights, index, exact)
        # The first block has a few very large gains, which 8 bits follow least well.
        assert error(ours[index + 1], block(weights, index, ours[index])) < (0.1 if index else 0.2)
        assert error(ours[index + 1], exact) < 0.25
