"""The examples in pipelines/."""

import shutil
import subprocess
import sys

import pytest
from support import BUILD, ROOT


@pytest.mark.parametrize("program", [[sys.executable, ROOT / "pipelines/embed.py"], [BUILD / "tests/embed"]])
def test_embedding(program):
    assert subprocess.run(
        program, check=True, capture_output=True, text=True, timeout=60
    ).stdout == (
        "frame 0: fail\n  defect at 50,100\nframe 1: fail\n  defect at 60,100\nframe 2: pass\nframe 3: pass\n"
    )


def test_a_setting_out_of_range_is_refused():
    words = [ROOT / "pipelines/denoise.sh", "in.mrc", "out.mrc", "iterations=-2"]
    run = subprocess.run(words, capture_output=True, text=True, timeout=120)
    assert run.returncode and "iterations" in run.stderr and not run.stdout


def test_the_demo_runs_away_from_the_source_tree(tmp_path):
    shutil.copytree(ROOT / "pipelines", tmp_path / "recipes")
    run = subprocess.run(["recipes/demo.sh"], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert [part.count("defect at") for part in run.stdout.split("Teaching")] == [5, 2]
