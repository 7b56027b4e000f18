"""What the set-up says where something is missing."""

import json
import os
import subprocess
import sys

import pytest
from support import BUILD, ROOT, free_port


def run(*words, **more):
    return subprocess.run(words, capture_output=True, text=True, env={**os.environ, **more})


def test_with_no_hub_it_says_at_once_what_to_copy_where(tmp_path):
    if not (BUILD / "hub-client").exists():
        pytest.skip("the build has not installed the hub's client")
    (tmp_path / "hub-client").symlink_to(BUILD / "hub-client")
    away = {"HF_ENDPOINT": f"http://127.0.0.1:{free_port()}", "HF_HOME": str(tmp_path)}
    done = run(sys.executable, "-B", ROOT / "scripts/fetch-models.py", tmp_path, **away)
    assert done.returncode == 0 and "Retrying" not in done.stderr
    assert f"copy it to {tmp_path}/models/facebook/dinov2-small/model.safetensors" in done.stderr


@pytest.mark.parametrize(
    "gstreamer, words, analytics",
    [("1.20.3-1", "are too old", False), ("1.22.0-2", "Installing g++", False), ("1.26.2-2", "", True)],
)
def test_the_packages_suit_the_systems_gstreamer(tmp_path, gstreamer, words, analytics):
    if not os.path.exists("/usr/bin/dpkg"):
        pytest.skip("this is not a Debian system")
    stand_ins = {
        "dpkg-query": "exit 1",
        "apt-cache": f"echo '  Candidate: {gstreamer}'",
        "apt-get": 'echo "apt-get $*"',
        "sudo": '"$@"',
    }
    for name, text in stand_ins.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / name).chmod(0o755)
    path = f"{tmp_path}:{os.environ['PATH']}"
    done = run(ROOT / "scripts/install-packages.sh", "build", PATH=path, KEEN_PACKAGES="")
    said, installs, installed = done.stderr.partition("apt-get install")
    assert words in said and bool(installs) == (done.returncode == 0) == (gstreamer > "1.22")
    assert ("plugins-bad1.0-dev" in said) == ("plugins-bad1.0-dev" in installed) == analytics


def test_the_summary_says_what_is_left_out_and_why(tmp_path):
    (nvcc := tmp_path / "nvcc").write_text("#!/bin/sh\necho 'Cuda, release 11.8, V11.8.89'\n")
    nvcc.chmod(0o755)
    options = [f"-D{name}=disabled" for name in ("ffmpeg", "onnx", "aravis", "python")]
    done = run("meson", "setup", tmp_path / "build", ROOT, *options, PATH=f"{tmp_path}:{os.environ['PATH']}")
    assert done.returncode == 0, done.stdout
    summary = " ".join(done.stdout.partition("What is built")[2].split())
    assert "CUDA back end : no: it needs nvcc 12.4 or later, and this is 11.8" in summary
    assert "keensrc : no: -Dffmpeg=disabled" in summary and "keenfaces : no: -Donnx=disabled" in summary
    sources = [entry["file"] for entry in json.loads((tmp_path / "build/compile_commands.json").read_text())]
    assert not [name for name in sources if "gst/av/" in name or name.endswith(("/onnx.cpp", "/camera.cpp"))]
