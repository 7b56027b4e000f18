"""Reads and writes photos. Of their tags, only the colour profile is carried over."""

import contextlib
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image  # type: ignore[import]

import keen

from ..._native import STILL_EXTENSIONS
from .clip import in_plain_words, source_of

QUALITY = 95


def is_photo(path: Path) -> bool:
    """A GIF that moves is a video."""
    if path.suffix.lower() != ".gif":
        return path.suffix.lower() in STILL_EXTENSIONS.split()
    with contextlib.suppress(OSError, Image.DecompressionBombError), Image.open(path) as image:
        return not getattr(image, "is_animated", False)
    return False


def format_of(target: Path) -> str:
    """Empty if no picture can be written under that name."""
    name = Image.registered_extensions().get(target.suffix.lower(), "")
    return str(name) if name in Image.SAVE and target.suffix.lower() in STILL_EXTENSIONS.split() else ""


def read_pages(source: Path, allow_damage: bool) -> list[keen.Array]:
    """Upright, in RGBA."""
    with open(source, "rb") as opened, in_plain_words(f'"{source.name}"'):
        line = f"{source_of(opened.fileno(), allow_damage)} ! videoconvert ! video/x-raw,format=RGBA"
        pages = [np.array(keen.array_of(sample)) for sample in keen.samples(line)]
    # What follows a JPEG's first picture is a preview of it, or a map of its depth or gain.
    return pages[:1] if format_of(source) in ("JPEG", "MPO") else pages


def profile_of(source: Path) -> bytes | None:
    with contextlib.suppress(OSError, Image.DecompressionBombError), Image.open(source) as image:
        return image.info.get("icc_profile") if image.mode in ("RGB", "RGBA") else None
    return None


def write_pages(pages: Sequence[keen.Array], source: Path, target: Path) -> None:
    if not (kind := format_of(target)):
        raise keen.Error(
            f"a photo cannot be written as {target.name}; end its name in .jpg, .png, .tif or .webp"
        )
    if len(pages) > 1 and kind not in Image.SAVE_ALL:
        raise keen.Error(
            f"the picture has {len(pages)} pages, which {target.name} cannot hold; end its name in .tif"
        )
    channels = 4 if kind != "JPEG" and any(page[..., 3].min() < 255 for page in pages) else 3
    first, *others = (Image.fromarray(page[..., :channels]) for page in pages)
    options = {"save_all": True, "append_images": others} if others else {}
    options |= {"quality": QUALITY} if kind in ("JPEG", "WEBP") else {}
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        first.save(f"{folder}/out", kind, icc_profile=profile_of(source), **options)
        os.replace(f"{folder}/out", target)
