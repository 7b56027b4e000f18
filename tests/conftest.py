"""Skips the tests of what the build has left out."""

import keen
import pytest

# For each option of the build, a source file that only it compiles.
SOURCES = {
    "ffmpeg": "gst/av/src.cpp",
    "aravis": "gst/line/camera.cpp",
    "modbus": "gst/line/gate.cpp",
    "onnx": "kernels/network/onnx.cpp",
}


def pytest_configure(config):
    config.addinivalue_line("markers", "needs(*options): it is skipped in a build without one of them")


def pytest_collection_modifyitems(items):
    """Meson's record is asked, and not GStreamer, so that a plugin that does not load fails its tests."""
    record = keen._PLUGINS.with_name("compile_commands.json")
    if not record.exists():
        return
    compiled = record.read_text()
    left_out = {option for option, source in SOURCES.items() if source not in compiled}
    for item in items:
        needs = {option for mark in item.iter_markers("needs") for option in mark.args}
        # Nearly all of these read their pictures with keensrc.
        needs |= {"ffmpeg"} if item.path.parent.name == "elements" else set()
        if lacks := needs & left_out:
            item.add_marker(pytest.mark.skip(reason=f"this build has no {' or '.join(sorted(lacks))}"))
