#!/usr/bin/python3
"""Writes the generated videos, photos and volume that the guides in docs/guide/ work on.

  scripts/samples.py FOLDER

It needs Debian's ffmpeg and python3-mrcfile.
"""

import argparse
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import mrcfile  # type: ignore[import]
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter  # type: ignore[import]

WIDTH, HEIGHT = 320, 240
MARGIN = 16  # of the scenery round a frame, for the camera to move in


def scenery(blur: float) -> Any:
    random = np.random.default_rng(1)
    picture = Image.new("RGB", (WIDTH + 2 * MARGIN, HEIGHT + 2 * MARGIN), (110, 130, 140))
    for _ in range(160):
        (x, y), (width, height) = random.integers(-20, picture.size), random.integers(8, 50, 2)
        colour = random.integers(50, 170) + random.integers(0, (25, 45, 60))
        ImageDraw.Draw(picture).rectangle((x, y, x + width, y + height), tuple(colour))
    return picture.filter(ImageFilter.GaussianBlur(blur))


def view(picture: Any, x: int = 0, y: int = 0) -> Any:
    return picture.crop((MARGIN + x, MARGIN + y, MARGIN + x + WIDTH, MARGIN + y + HEIGHT))


def face(side: int, skin: tuple[int, int, int]) -> Any:
    """A shaded oval with eyes, brows, a nose and a mouth."""
    v, u = np.mgrid[:side, :side] / side
    u = abs(u - 0.5)
    oval = np.hypot(u / 0.4, (v - 0.5) / 0.5)
    light = 1 - 0.35 * oval**4
    for depth, x, y, width, height in (
        (0.75, 0.17, 0.41, 0.07, 0.035),
        (0.45, 0.17, 0.32, 0.1, 0.02),
        (0.35, 0.04, 0.62, 0.05, 0.025),
        (0.55, 0, 0.76, 0.13, 0.03),
    ):
        light -= depth * np.exp(-(((u - x) / width) ** 2) - ((v - y) / height) ** 2)
    channels = np.dstack([light[..., None] * skin, 255 * (1 - oval) * 20])
    return Image.fromarray(channels.clip(0, 255).astype(np.uint8))


def people(step: int) -> Any:
    frame = view(scenery(6))
    for head, place in (
        (face(96, (235, 190, 160)), (40 + step, 50)),
        (face(72, (190, 140, 105)), (210 - step, 100)),
    ):
        frame.paste(head, place, head)
    return frame


def moving_disc(step: int) -> Any:
    frame = view(scenery(1))
    x, y = 20 + 7 * step, 90 + round(50 * np.sin(step / 5))
    for sector, colour in enumerate(("white", "firebrick", "gold", "black", "white", "navy")):
        ImageDraw.Draw(frame).pieslice((x, y, x + 55, y + 55), 60 * sector, 60 * sector + 60, colour)
    return frame


def phantom(side: int = 80) -> NDArray[np.float32]:
    """Two spheres and a sheet, of contrast 1."""
    z, y, x = np.mgrid[-12:12, :side, :side]
    spheres = (np.hypot(np.hypot(x - 52, y - 50), z) < 14) | (np.hypot(np.hypot(x - 20, y - 62), z) < 5)
    return np.asarray(spheres | (abs(x + 0.7 * y + 0.2 * z - 36) < 3), np.float32)


def save_video(path: Path, frames: Iterable[Any]) -> None:
    source = f"-f rawvideo -pix_fmt rgb24 -s {WIDTH}x{HEIGHT} -i -"
    subprocess.run(
        [*f"ffmpeg -v error -y {source} -pix_fmt yuv420p -preset veryfast -crf 10".split(), path.absolute()],
        input=b"".join(frame.tobytes() for frame in frames),
        check=True,
    )


def write_samples(folder: Path) -> None:
    random = np.random.default_rng(2)
    (folder / "holiday").mkdir(parents=True, exist_ok=True)
    save_video(folder / "people.mp4", map(people, range(12)))
    for step, name in enumerate(("photo.jpg", "holiday/1.jpg", "holiday/2.jpg")):
        people(10 * step).save(folder / name)
    save_video(folder / "object.mp4", map(moving_disc, range(30)))
    scene = scenery(0.6)
    save_video(folder / "shaky.mp4", (view(scene, *random.integers(-5, 6, 2)) for _ in range(40)))
    pan = (np.asarray(view(scene, step)) + random.normal(0, 14, (HEIGHT, WIDTH, 1)) for step in range(12))
    save_video(folder / "noisy.mp4", (frame.clip(0, 255).astype(np.uint8) for frame in pan))
    clean = phantom()
    noisy = (clean + random.normal(0, 0.4, clean.shape)).astype(np.float32)
    mrcfile.new(folder / "noisy.mrc", noisy, overwrite=True).close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    write_samples(parser.parse_args().folder)
