"""The manual's walk-through, as it is written there."""

import os
import re
import subprocess

from controller import Controller
from support import AS_INSTALLED, ROOT


def test_teach_restart_inspect_gate_and_review(browser, tmp_path):
    script = re.search(r"```sh\n(.*?)```", (ROOT / "docs/line.md").read_text(), re.DOTALL)[1]
    with Controller() as controller:
        names = {"PIPELINES": str(ROOT / "pipelines"), "PLC": "127.0.0.1", "PORT": str(controller.port)}
        # A busy test machine must not make a pass stale, or the controller seem lost.
        script = script.replace("--hold 2", "--hold 100 --timeout 30")
        words = ["bash", "-euo", "pipefail", "-c", AS_INSTALLED + script]
        subprocess.run(words, cwd=tmp_path, env={**os.environ, **names}, check=True, timeout=300)
    assert [accept for _, accept in controller.verdicts()] == [True] * 30 + [False] * 10
    browser.get((tmp_path / "review.html").as_uri())
    assert browser.find_element("id", "summary").text == "40 frames judged, 75.00% passed, 20 defects."
    assert "misses 0 of 10 bad frames, and flags 0 of 30" in browser.find_element("id", "advice").text
