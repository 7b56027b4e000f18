"""Pages that need no server or network."""

import base64
import io
import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

from .._native import Error
from ..filters import Array

# Of a picture in a page, in pixels.
LONGEST_SIDE = 1280


def part_of_page(name: str) -> str:
    return (Path(__file__).parent / name).read_text(encoding="utf-8")


def png_address(png: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(png).decode()


def picture_address(picture: Array) -> str:
    from PIL import Image  # type: ignore[import]

    image, png = Image.fromarray(picture), io.BytesIO()
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    image.save(png, "png", compress_level=1)
    return png_address(png.getvalue())


def check_page_path(target: Path, inputs: Iterable[Path]) -> None:
    if not target.parent.is_dir():
        raise Error(f"there is no folder {target.parent}")
    for path in inputs:
        if target.resolve() == path.resolve() or (
            target.exists() and path.exists() and target.samefile(path)
        ):
            raise Error(f"the page would replace {path}; give it another name")
    if target.exists() and target.suffix.lower() not in (".html", ".htm"):
        with target.open("rb") as old:
            if old.read(1) not in b"<":
                raise Error(f"the page would replace {target}, which is no page; give it another name")


def write_page(target: Path, page: str) -> None:
    """The file appears only once it is whole."""
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        Path(folder, "page").write_text(page, encoding="utf-8", errors="replace")
        os.replace(Path(folder, "page"), target)
