"""A line under stress: refused frames, interrupted teaching, restarts and slips of the hand."""

import json
import shutil
import time

import numpy as np
import pytest
from PIL import Image
from support import Fed, Gst, feed, launch, mesh


def film(seed, width=160, channels=()):
    return np.random.default_rng(seed).normal(130, 3, (128, width, *channels)).round().astype(np.uint8)


def inspections(path):
    return [json.loads(line)["inspection"] for line in path.read_text().splitlines()]


def verdicts(fed):
    return [line["inspection"]["verdict"] for line in fed.lines()]


def step(fed, frame, **changes):
    for name, value in changes.items():
        fed["it"].set_property(name, value)
    fed.push(frame)
    assert fed.done.acquire(timeout=60)


def wait_for(happened):
    deadline = time.monotonic() + 60
    while not happened():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def recipe(tmp_path):
    feed(f"keeninspect teach=-1 recipe={tmp_path}/film.recipe", tmp_path, map(film, range(6))).lines()
    return tmp_path / "film.recipe"


@pytest.mark.parametrize("refused, layout", [(film(9), "GRAY8"), (film(9, 120, [3]), "RGB")])
def test_the_web_before_a_refused_frame_is_judged_and_the_rest_is_not(tmp_path, refused, layout):
    scan = f"keeninspect name=it line-scan=true recipe={tmp_path}/web"
    frames = [film(seed, channels=[3]) for seed in range(14)]
    feed(f"{scan} teach=-1", tmp_path, frames[:10], layout="RGB").lines()
    frames[-1][40:46, 100:106] = 40
    with Fed(scan, tmp_path) as fed:
        for frame in frames[10:]:
            fed.push(frame, "RGB")
        fed.push(refused, layout)
        wait_for(lambda: fed["out"].get_static_pad("sink").flags & Gst.PadFlags.EOS)
    *_, before, last = inspections(fed.path)
    assert "web" in fed.error
    assert (before["verdict"], before["inspected-through"]) == ("fail", 512)
    assert (last["verdict"], last["gap"], last["inspected-through"]) == ("incomplete", "error", 512)
