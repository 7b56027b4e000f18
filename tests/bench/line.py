#!/usr/bin/python3
"""Times the way from a frame to a coil on loopback, and the review of a long shift in headless Chromium."""

import json
import pathlib
import subprocess
import sys
import tempfile
import time

ROOT = pathlib.Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "tests/elements")]

import keen  # noqa: E402
import numpy as np  # noqa: E402
from conftest import headless_chromium  # noqa: E402
from controller import Controller  # noqa: E402
from support import KEEN, Gst, mesh  # noqa: E402


def time_gate():
    frame, sent, judged = mesh(1920, 1080), [], []
    with Controller() as controller:
        gate = f"keengate host=127.0.0.1 port={controller.port}"
        line = f"keeninspect name=it threads=1 post-messages=false ! {gate} ! fakesink sync=false async=false"
        with keen.Feed(line) as feed:
            feed["it"].get_static_pad("src").add_probe(
                Gst.PadProbeType.BUFFER, lambda *_: judged.append(time.monotonic()) or Gst.PadProbeReturn.OK
            )
            feed.set_caps("video/x-raw,format=GRAY8,width=1920,height=1080,framerate=0/1")
            for _ in range(1000):
                sent.append(time.monotonic())
                feed.send(frame, 1920, {})
                time.sleep(0.01)
    arrived = np.array([moment for moment, _ in controller.verdicts()])
    for name, start in (("1080p frame", sent), ("verdict", judged)):
        middle, high = np.percentile(1000 * (arrived - start)[1:], [50, 99])
        print(f"{name} to coil: p50 {middle:.2f} ms, p99 {high:.2f} ms")


def time_review(folder):
    with keen.Chain(f"keeninspect crop-location={folder}") as chain:
        good, bad = (json.dumps(chain.analyse(mesh(faults=faults))) for faults in ([], [(50, 50, 4, 4)]))
    random = np.random.default_rng(1)
    with open(f"{folder}/shift.jsonl", "w") as report:
        for number in range(100_000):
            line = {**json.loads(good if number % 10 else bad), "frame": number}
            line["inspection"]["score"] *= random.uniform(0.7, 1.3)
            for defect in line["defects"]:
                defect.update(x=random.uniform(0, 320), y=random.uniform(0, 240))
            print(json.dumps(line), file=report)
    start = time.monotonic()
    subprocess.run([*KEEN, "review", f"{folder}/shift.jsonl"], check=True)
    print(f"writing the page: {time.monotonic() - start:.1f} s")
    with headless_chromium() as browser:
        start = time.monotonic()
        browser.get(f"file://{folder}/shift.html")
        browser.get_screenshot_as_png()
        print(f"opening it: {time.monotonic() - start:.1f} s;", browser.find_element("id", "summary").text)


time_gate()
with tempfile.TemporaryDirectory() as scratch:
    time_review(scratch)
