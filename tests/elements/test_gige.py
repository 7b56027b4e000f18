"""keencamerasrc over GigE Vision. Aravis looks for a camera by broadcast, so both ends run in a network
namespace that has only loopback."""

import os
import subprocess
import sys

import gi
import pytest
from support import ROOT, words_of
from test_schema import check, lines_of

pytestmark = pytest.mark.needs("aravis")
LAST_ID = 65535
FRAMES = 200  # the camera's first id is 65401, so these cross the last


def records_from_camera(packets_lost):
    apart = ["unshare", "--net", *["--map-root-user"] * (os.getuid() != 0)]
    if subprocess.run([*apart, "true"], capture_output=True).returncode:
        pytest.skip("it needs a network namespace")
    try:
        gi.require_version("Aravis", "0.8")
    except ValueError:
        pytest.skip("it needs Aravis's typelib")
    camera = [sys.executable, "-B", ROOT / "tests/elements/gige_camera.py", str(packets_lost)]
    line = (
        f"gst-launch-1.0 -q keencamerasrc camera=127.0.0.1 num-buffers={FRAMES}",
        "'camera-features=Width=128 Height=64 AcquisitionFrameRate=200' ! keenreport ! fakesink sync=false",
    )
    run = subprocess.run([*apart, *camera, *words_of(line)], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    check(lines := lines_of(run.stdout), "frame-id")
    return [line["records"][0] for line in lines]


@pytest.mark.parametrize("packets_lost", [0, 0.02])
def test_each_frame_is_given_or_counted_as_lost(packets_lost):
    records = records_from_camera(packets_lost)
    whole = [at for at, record in enumerate(records) if record["type"] == "camera"]
    assert len(whole) == FRAMES
    assert all(record["fields"]["frame-id"] == 0 for record in records[:whole[0]])
    ids = [record["fields"]["frame-id"] for record in records[whole[0]:]]
    counts = [record["fields"].get("count", 1) for record in records[whole[0]:]]
    assert ids[1:] == [(first + count - 1) % LAST_ID + 1 for first, count in zip(ids[:-1], counts)]
    assert ids[-1] < ids[0]
    if packets_lost:
        assert "missing-packets" in {record["fields"].get("cause") for record in records}
