"""The contact sheet of an anonymised video or folder."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from PIL import Image, ImageDraw  # type: ignore[import]

from .boxes import Hidden, grown, scaled

COLUMNS, MAX_TILES = 6, 48
TILE, CAPTION, GAP = (320, 240), 14, 4
Item = TypeVar("Item")


def spread_over(items: Sequence[Item], count: int = MAX_TILES) -> list[Item]:
    return (
        list(items)
        if len(items) <= count
        else [items[i * (len(items) - 1) // (count - 1)] for i in range(count)]
    )


def tile_of(picture: Image.Image, frame: Hidden, caption: str) -> Image.Image:
    """The places in doubt are outlined."""
    picture = picture.convert("RGB")
    picture.thumbnail(TILE)
    tile = Image.new("RGB", (TILE[0], TILE[1] + CAPTION))
    tile.paste(picture, (0, CAPTION))
    drawing = ImageDraw.Draw(tile)
    for place in filter(None, (place for _, place in frame.doubts)):
        x, y, width, height = grown(scaled(place, frame.size, picture.size), 3)
        drawing.rectangle((x, y + CAPTION, x + width, y + height + CAPTION), outline="red")
    drawing.text((2, 1), caption.encode("ascii", "replace").decode(), "red" if frame.doubts else "white")
    return tile


def write_sheet(tiles: Sequence[Image.Image], target: Path) -> None:
    across, down = TILE[0] + GAP, TILE[1] + CAPTION + GAP
    sheet = Image.new("RGB", (COLUMNS * across, math.ceil(len(tiles) / COLUMNS) * down))
    for index, tile in enumerate(tiles):
        sheet.paste(tile, (index % COLUMNS * across, index // COLUMNS * down))
    sheet.save(target, "PNG")
