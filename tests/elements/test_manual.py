"""What the README, the manual and the elements' own headings say must run, and be true."""

import json
import os
import re
import subprocess
import sys

import mrcfile
import numpy as np
import pytest
from PIL import Image
from support import AS_INSTALLED, ROOT, ffmpeg, free_port, has_yunet, mesh, needs_yunet, report

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
GUIDE = ROOT / "docs/guide"


def launch_lines():
    """A guide's commands depend on each other, so each guide has a test of its own."""
    texts = [page.read_text().replace("\\\n", " ") for page in PAGES if page.parent != GUIDE]
    texts += [
        source.read_text().partition("\n#")[0].replace("\n//   ", " ").replace("// ", "")
        for source in sorted(ROOT.glob("gst/**/*.cpp"))
    ]
    pattern = re.compile(r"^ *(gst-launch-1.0 .*)$", re.MULTILINE)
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


def with_its_needs(line):
    options = {"keencamerasrc": "aravis", "keengate": "modbus"}
    return pytest.param(line, marks=pytest.mark.needs(*(options[name] for name in options if name in line)))


@pytest.mark.parametrize("line", [with_its_needs(line) for line in launch_lines()])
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


@pytest.mark.parametrize(
    "page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: str(page.relative_to(ROOT))
)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


def targets_of(*pages):
    return {
        (page.parent / path).resolve()
        for page in pages
        for path in re.findall(r"\]\(([^)#]+)", page.read_text())
    }


def test_every_page_is_in_an_index_and_every_picture_on_a_page():
    docs = (ROOT / "docs").resolve()
    listed = targets_of(docs / "index.md", docs / "reference/index.md")
    assert set(docs.rglob("*.md")) - listed == {docs / "index.md"}
    assert set(docs.rglob("*.png")) <= targets_of(*PAGES)


def test_the_index_lists_every_element():
    elements = re.findall(r"^## (keen\w+)", (ROOT / "docs/properties.md").read_text(), re.MULTILINE)
    assert set(elements) == set(re.findall(r"`(keen\w+)`", (ROOT / "docs/reference/index.md").read_text()))


def blocks_of(page, language):
    return "".join(re.findall(f"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL))


def output_of(words, folder):
    run = subprocess.run(words, cwd=folder, capture_output=True, text=True, timeout=300)
    assert run.returncode == 0 and "WARNING" not in run.stderr, run.stdout + run.stderr
    return run.stdout


def follow_guide(name, folder):
    """Runs its shell commands in order. Nothing opens a window, stays, or takes a port that may be in use."""
    script = blocks_of(f"guide/{name}.md", "sh").replace("autovideosink", "fakesink")
    script = script.replace(" --stay", "").replace("8080", str(free_port()))
    return output_of(["bash", "-euo", "pipefail", "-c", AS_INSTALLED + script], folder)


def frames_of(path):
    data = ffmpeg("-i", path, "-f rawvideo -pix_fmt gray -")
    return np.frombuffer(data, np.uint8).reshape(-1, 240, 320).astype(float)


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    subprocess.run([ROOT / "scripts/samples.py", folder], check=True)
    return folder


@pytest.fixture(scope="module")
def first_inspection(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first-inspection")
    return folder, follow_guide("first-inspection", folder)


def test_every_guide_has_a_test_and_a_picture():
    for page in GUIDE.glob("*.md"):
        assert f"test_the_guide_to_{page.stem.replace('-', '_')}" in globals() and "![" in page.read_text()


def test_the_guide_to_first_inspection(first_inspection):
    folder, said = first_inspection
    for fact in ("flagged: 10 of 10", "flagged: 0 of 10", "misses 0 of 10", "pass: 0 of 10; 0 did before"):
        assert fact in said
    taught, untaught = (json.loads(line) for line in said.splitlines() if line.startswith("{"))
    assert len(taught["defects"]) == 2 and len(untaught["inspection"]["lattice"]) == 2
    assert Image.open(folder / "marked.png").mode == "RGB"


@pytest.mark.needs("aravis", "modbus")
def test_the_guide_to_line(tmp_path):
    assert follow_guide("line", tmp_path).endswith("20 parts so far: 15 passed, 5 rejected, 0 lost\n")


@needs_yunet
def test_the_guide_to_anonymise(samples):
    follow_guide("anonymise", samples)

    def faces_in(name):
        return {len(line["objects"]) for line in report(f"keensrc location={samples / name} ! keenfaces")}

    assert all(faces_in(name) == {2} for name in ("people.mp4", "photo.jpg", "holiday"))
    assert all(faces_in(name) == {0} for name in ("hidden.mp4", "mended.mp4", "hidden.jpg", "anonymous"))
    assert (samples / "hidden.sheet.png").exists()


def test_the_guide_to_follow(samples):
    frame, x, y, _ = np.loadtxt(follow_guide("follow", samples).splitlines()).T
    assert list(frame) == list(range(30)) and Image.open(samples / "first.png").size == (320, 240)
    assert np.hypot(x - (20 + 7 * frame), y - (90 + 50 * np.sin(frame / 5))).max() < 8


def test_the_guide_to_stabilise(samples):
    follow_guide("stabilise", samples)
    before, after = (abs(np.diff(frames_of(samples / f"{name}.mp4"), axis=0)) for name in ("shaky", "steady"))
    assert after.mean() < before.mean() / 3


def test_the_guide_to_denoise(samples):
    follow_guide("denoise", samples)

    def roughness(data):
        return np.median(abs(np.diff(data)))

    assert roughness(frames_of(samples / "clean.mp4")) < roughness(frames_of(samples / "noisy.mp4")) / 3
    for name in ("clean.mrc", "closed.mrc"):
        assert roughness(mrcfile.read(samples / name)) < roughness(mrcfile.read(samples / "noisy.mrc")) / 3


def test_the_guide_to_python(first_inspection):
    said = output_of([sys.executable, "-c", blocks_of("guide/python.md", "python")], first_inspection[0])
    assert said.startswith("fail 2\npass\n(480, 720) ")


def test_the_example_with_plain_pygobject(tmp_path):
    said = output_of([sys.executable, "-c", blocks_of("reference/python.md", "python")], tmp_path)
    assert said.count("box:") == 3
