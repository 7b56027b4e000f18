"""What the README, the manual and the elements' own headings say must run, and be true."""

import os
import re
import subprocess
import sys

import mrcfile
import numpy as np
import pytest
from PIL import Image
from support import AS_INSTALLED, ROOT, ffmpeg, has_yunet, mesh

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def launch_lines():
    texts = [page.read_text().replace("\\\n", " ") for page in PAGES]
    texts += [
        source.read_text().partition("\n#")[0].replace("\n//   ", " ").replace("// ", "")
        for source in sorted(ROOT.glob("gst/**/*.cpp"))
    ]
    # Lines with shell variables belong to the walk-through, which test_line.py runs.
    pattern = re.compile(r"^ *(gst-launch-1.0 [^$\n]*)$", re.MULTILINE)
    return sorted({line for text in texts for line in pattern.findall(text)})


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    for name in ("part.png", "pictures/a.png", "good/a.png"):
        (folder / name).parent.mkdir(exist_ok=True)
        Image.fromarray(mesh()).save(folder / name)
    teach = "gst-launch-1.0 -q keensrc location=good ! keeninspect teach=-1 recipe=part.recipe ! fakesink"
    subprocess.run(teach.split(), cwd=folder, check=True)
    ffmpeg("-f lavfi -i testsrc=size=96x64:duration=0.4 -pix_fmt yuv420p", folder / "in.mp4")
    for name, compression in (("in.mrc", None), ("in.map.gz", "gzip")):
        mrcfile.new(
            folder / name, np.random.default_rng(1).random((9, 24, 32), np.float32), compression
        ).close()
    return folder


@pytest.mark.parametrize("line", launch_lines())
def test_launch_line(inputs, line):
    if "nvh264dec" in line and subprocess.run(["gst-inspect-1.0", "--exists", "nvh264dec"]).returncode:
        pytest.skip("it needs a GPU")
    if "keenfaces" in line and not has_yunet():
        pytest.skip("YuNet is missing")
    line = re.sub(r"(videotestsrc|keenpanelsrc)(?! num-buffers)", r"\1 num-buffers=3", line)
    run = subprocess.run(
        line.replace("autovideosink", "fakesink"),
        shell=True,
        cwd=inputs,
        capture_output=True,
        text=True,
        timeout=120,
        env={**os.environ, "LC_ALL": "C"},
    )
    assert run.returncode == 0 and "Got EOS" in run.stdout and "WARNING" not in run.stderr, run.stderr


@pytest.mark.needs("aravis", "modbus")
def test_the_property_reference_is_what_gst_inspect_says():
    made = subprocess.run([ROOT / "scripts/reference.py"], check=True, capture_output=True, text=True).stdout
    assert made == (ROOT / "docs/properties.md").read_text()


def test_the_manual_names_only_real_properties():
    known = set(re.findall(r"^\| `([\w-]+)`", (ROOT / "docs/properties.md").read_text(), re.MULTILINE))
    for page in PAGES:
        for rows in re.findall(r"^\| property \|.*\n((?:\|.*\n)+)", page.read_text(), re.MULTILINE):
            assert {
                name for row in rows.splitlines() for name in re.findall("`(.*?)`", row.split("|")[1])
            } <= known


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


def blocks_of(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_from_pictures_to_a_checked_recipe(tmp_path):
    words = ["bash", "-euo", "pipefail", "-c", AS_INSTALLED + blocks_of("command.md", "sh")[0]]
    said = subprocess.run(
        words, cwd=tmp_path, check=True, stdout=subprocess.PIPE, text=True, timeout=300
    ).stdout
    for fact in ("flagged: 10 of 10", "flagged: 0 of 10", "misses 0 of 10", "pass: 0 of 10; 0 did before"):
        assert fact in said


def test_the_python_examples(inputs):
    script = "from PIL import Image\nimport numpy\narray = numpy.array(Image.open('part.png'))\n"
    words = [sys.executable, "-c", script + "".join(blocks_of("python.md", "python"))]
    said = subprocess.run(
        words, cwd=inputs, check=True, stdout=subprocess.PIPE, text=True, timeout=120
    ).stdout
    assert said.startswith("pass []") and said.count("box:") == 3
