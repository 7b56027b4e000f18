"""The installed plugins and the package, used from elsewhere."""

import json
import os
import pathlib
import shutil
import subprocess
import sys

import pytest
from support import BUILD, ROOT, film, save_all

pytestmark = pytest.mark.skipif("KEEN_PYTHON" in os.environ, reason="it needs the system's Python")


def output_of(*words, **options):
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True, **options).stdout.strip()


def check_main_job(root):
    """`root` stands for /, so its plugins must lie where GStreamer looks by itself."""
    stock = output_of("pkg-config", "--variable=pluginsdir", "gstreamer-1.0")
    environment = {
        "PATH": os.environ["PATH"],
        "GST_PLUGIN_SYSTEM_PATH": f"{root}{stock}:{stock}",
        "GST_REGISTRY": f"{root}/registry",
    }
    assert f"{root}{stock}" in output_of("gst-inspect-1.0", "keensrc", env=environment)
    line = output_of(
        *"gst-launch-1.0 -q keenpanelsrc num-buffers=1 ! keeninspect ! keenreport ! fakesink".split(),
        env=environment,
        cwd=root,
    )
    assert len(json.loads(line)["defects"]) == 3
    module = next(root.glob("usr/**/dist-packages/keen"))
    assert f"/{module.parent.relative_to(root)}" in sys.path
    source = ROOT / "python/keen"
    for file in source.rglob("*"):
        assert "__pycache__" in file.parts or (module / file.relative_to(source)).exists()
    environment["PYTHONPATH"] = str(module.parent)
    save_all(root / "good", map(film, range(5)))
    program = next(root.glob("usr/**/bin/keen"))
    told = output_of(
        program, *"teach good -o part.recipe --report part.html".split(), env=environment, cwd=root
    )
    assert "Methods: texture" in told


def test_meson_install(tmp_path):
    output_of("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", tmp_path)
    check_main_job(tmp_path)


@pytest.mark.skipif(not shutil.which("dpkg-deb"), reason="this is not a Debian system")
def test_the_package(tmp_path):
    environment = {**os.environ, "KEEN_BUILD": str(BUILD)}
    package = pathlib.Path(output_of(ROOT / "scripts/package.sh", env=environment))
    needs = output_of("dpkg-deb", "--field", package, "Depends")
    assert all(
        name in needs for name in ("libgstreamer1.0-0", "libavcodec", "libtbb", "python3-gi", "opencv-data")
    )
    assert "libopencv" not in needs and "cuda" not in needs
    output_of("dpkg-deb", "--extract", package, tmp_path)
    manual = tmp_path / "usr/share/doc/gst-keen"
    assert all((manual / page.relative_to(ROOT)).exists() for page in (ROOT / "docs").rglob("*"))
    check_main_job(tmp_path)
