"""Runs a command while Aravis's simulated GigE Vision camera answers at 127.0.0.1.

    gige_camera.py SHARE_OF_PACKETS_LOST COMMAND...
"""

import subprocess
import sys

import gi

gi.require_version("Aravis", "0.8")
from gi.repository import Aravis  # noqa: E402

subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
camera = Aravis.GvFakeCamera.new("127.0.0.1", "GV01")
camera.set_property("gvsp-lost-ratio", float(sys.argv[1]))
sys.exit(subprocess.run(sys.argv[2:], timeout=60).returncode)
