#!/usr/bin/python3
"""Makes the manual's pictures in docs/pictures/, by running the guides' commands on generated data.

  GST_PLUGIN_PATH=$PWD/build/gst PYTHONPATH=$PWD/python scripts/pictures.py [GUIDE...]

It needs YuNet's weights, and the packages of `scripts/install-packages.sh test`.
"""

import argparse
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from typing import Any

import mrcfile  # type: ignore[import]
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont  # type: ignore[import]
from samples import scenery, view, write_samples

ROOT = Path(__file__).resolve().parents[1]
KEEN = [sys.executable, "-m", "keen"]
AS_RGB = "videoconvert ! video/x-raw,format=RGB"


def blocks_of(guide: str, language: str = "sh") -> str:
    page = (ROOT / f"docs/guide/{guide}.md").read_text()
    return "".join(re.findall(f"```{language}\n(.*?)```", page, re.DOTALL))


def shell(script: str) -> None:
    script = f'keen() {{ {shlex.join(KEEN)} "$@"; }}\n' + script.replace("autovideosink", "fakesink")
    subprocess.run(["bash", "-euo", "pipefail", "-c", script], check=True, stdout=subprocess.DEVNULL)


def frames_of(line: str) -> list[NDArray[np.uint8]]:
    with tempfile.TemporaryDirectory() as folder:
        shell(f"gst-launch-1.0 -q {line} ! {AS_RGB} ! pngenc ! multifilesink location={folder}/%03d.png")
        return [np.asarray(Image.open(path)) for path in sorted(Path(folder).iterdir())]


def save(name: str, picture: Any) -> None:
    """A palette keeps the files small."""
    small = picture.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    small.save(ROOT / f"docs/pictures/{name}.png", optimize=True)


def save_row(name: str, panels: dict[str, NDArray[Any]], zoom: float = 1) -> None:
    """Side by side, each under its caption."""
    gap, top = 6, 24
    height, width = (round(zoom * side) for side in next(iter(panels.values())).shape[:2])
    row = Image.new("RGB", (len(panels) * (width + gap) - gap, top + height), "white")
    font = ImageFont.truetype("DejaVuSans.ttf", 14)
    resampling = Image.Resampling.NEAREST if zoom > 1 else Image.Resampling.LANCZOS
    for index, (caption, pixels) in enumerate(panels.items()):
        panel = Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).resize((width, height), resampling)
        row.paste(panel, (index * (width + gap), top))
        ImageDraw.Draw(row).text((index * (width + gap) + 2, 3), caption, "black", font)
    save(name, row)


def save_page(name: str, address: str, height: int) -> None:
    sys.path.insert(0, str(ROOT / "tests/elements"))
    from conftest import headless_chromium  # type: ignore[import]

    with headless_chromium() as browser:
        browser.set_window_size(1100, height + 200)
        browser.get(address)
        time.sleep(3)  # the station's page fetches its contents
        browser.save_screenshot("page.png")
    page = Image.open("page.png")
    save(name, page.crop((0, 0, page.width, min(height, page.height))))


def first_inspection() -> None:
    shell(blocks_of("first-inspection"))
    save("marked", Image.open("marked.png"))
    save_page("teaching", Path("part.html").resolve().as_uri(), 608)
    save_page("review", Path("review.html").resolve().as_uri(), 778)
    panel = "keenpanelsrc num-buffers=1 angle=8 defects=5 strength=16 seed=11"
    marking = f"video/x-raw,width=900,height=420 ! keeninspect ! {AS_RGB} ! keenoverlay"
    save("panel", Image.fromarray(frames_of(f"{panel} ! {marking}")[0]))


def line() -> None:
    setting_up, _, arguments = blocks_of("line").replace("8080", "0").rpartition("keen station")
    shell(setting_up)
    words = [*KEEN, "station", *arguments.split()]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as station:
        try:
            assert station.stderr
            address = next(found[1] for said in station.stderr if (found := re.search(r"at (\S+),", said)))
            time.sleep(6)  # the replay takes four seconds
            save_page("station", address, 850)
        finally:
            station.terminate()


def anonymise() -> None:
    shell(blocks_of("anonymise"))
    clips = {name: frames_of(f"keensrc location={name}") for name in ("people.mp4", "hidden.mp4")}
    save_row("anonymise", {name: frames[6] for name, frames in clips.items()})


def follow() -> None:
    shell(blocks_of("follow").replace("autovideosink", "pngenc ! multifilesink location=shown%d.png"))
    save_row("follow", {f"frame {n}": np.asarray(Image.open(f"shown{n}.png")) for n in (0, 14, 28)})
    for step in range(10):
        view(scenery(1).rotate(step, Image.Resampling.BICUBIC, fillcolor="grey")).save(f"turning{step}.png")
    tracking = "keensrc location='turning*.png' ! keentrack max-features=80 min-distance=20 ! keenoverlay"
    save("tracks", Image.fromarray(frames_of(tracking)[-1]))


def stabilise() -> None:
    shell(blocks_of("stabilise"))
    clips = {name: frames_of(f"keensrc location={name}") for name in ("shaky.mp4", "steady.mp4")}
    save_row("stabilise", {name: np.mean(frames[10:30], 0) for name, frames in clips.items()})


def denoise() -> None:
    shell(blocks_of("denoise"))
    clips = {name: frames_of(f"keensrc location={name}") for name in ("noisy.mp4", "clean.mp4")}
    save_row("denoise-video", {name: frames[6] for name, frames in clips.items()})
    slices = {name: 60 + 140 * mrcfile.read(name)[12] for name in ("noisy.mrc", "clean.mrc")}
    save_row("denoise-volume", slices, zoom=4)


def python() -> None:
    shell(blocks_of("first-inspection"))
    made: dict[str, Any] = {}
    exec(blocks_of("python", "python"), made)
    save_row("filters", {name: made[name][:240, :240] for name in ("array", "smooth", "soft", "edges")})


GUIDES: dict[str, Callable[[], None]] = {
    make.__name__.replace("_", "-"): make
    for make in (first_inspection, line, anonymise, follow, stabilise, denoise, python)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("guides", nargs="*", metavar="GUIDE", help=f"of {', '.join(GUIDES)}; by default all")
    guides = parser.parse_args().guides or GUIDES
    if unknown := set(guides) - set(GUIDES):
        parser.error(f"there is no guide {min(unknown)}")
    for guide in guides:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            write_samples(Path(folder))
            GUIDES[guide]()


if __name__ == "__main__":
    main()
