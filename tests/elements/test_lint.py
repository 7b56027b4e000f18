"""The project's own check of includes."""

import subprocess

import pytest
from support import ROOT


@pytest.mark.parametrize(
    "includes, said",
    [
        ({"gst/a.h": "kernels/blur/a.h", "kernels/inspect/group/a.h": "kernels/inspect/score/scorer.h"}, ""),
        ({"common/a.h": "kernels/blur/a.h"}, "common must not include"),
        ({"kernels/lattice/a.h": "kernels/inspect/base/a.h"}, "kernels/lattice must not include"),
        ({"kernels/inspect/group/a.h": "kernels/inspect/score/pitch/a.h"}, "group must not include"),
        ({"kernels/blur/a.h": "kernels/luma/a.h", "kernels/luma/b.h": "kernels/blur/a.h"}, "each other"),
    ],
)
def test_an_include_that_points_the_wrong_way_is_refused(tmp_path, includes, said):
    for path, included in includes.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(f'#include "{included}"\n')
    command = [ROOT / "scripts/check-includes.py", *includes]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == bool(said) and said in run.stderr
