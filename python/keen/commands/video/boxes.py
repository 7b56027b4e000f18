"""What is hidden in each frame, and the file that lists it."""

import json
import math
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import keen

from ...text import read_text

Size = tuple[int, int]
FIELDS = "x", "y", "width", "height"
MAX_SIDE = 65536


@dataclass
class Hidden:
    """Of one frame."""

    size: Size
    boxes: list[keen.Box]
    seconds: float = 0
    doubts: list[tuple[str, keen.Box | None]] = field(
        default_factory=list
    )  # why a person must check it, and where

    def boxes_at(self, size: Size) -> list[keen.Box]:
        """In the same picture at another size."""
        (width, height), (own_width, own_height) = size, self.size
        if abs(width * own_height - height * own_width) > 2 * max(width, height, own_width, own_height):
            raise keen.Error(
                f"the boxes are for a picture of {own_width}x{own_height}, which {width}x{height} is not like"
            )
        return [scaled(box, self.size, size) for box in self.boxes]


def box_of(item: keen.Line) -> keen.Box:
    return item["x"], item["y"], item["width"], item["height"]


def scaled(box: Sequence[float], size: Size, to: Size) -> keen.Box:
    """It covers all that it did."""
    left, top = (math.floor(box[i] * to[i] / size[i]) for i in (0, 1))
    right, bottom = (math.ceil((box[i] + box[i + 2]) * to[i] / size[i]) for i in (0, 1))
    return left, top, right - left, bottom - top


def grown(box: keen.Box, by: int) -> keen.Box:
    return box[0] - by, box[1] - by, box[2] + 2 * by, box[3] + 2 * by


def covers(box: keen.Box, place: keen.Box) -> bool:
    """Half of it or more."""
    across, down = (
        max(0, min(box[i] + box[i + 2], place[i] + place[i + 2]) - max(box[i], place[i])) for i in (0, 1)
    )
    return 2 * across * down >= place[2] * place[3]


def write_boxes(path: Path, files: Mapping[str, Sequence[Hidden]]) -> None:
    """Each file is named as it is in its folder. A file alone has no name."""
    partial = path.with_name(f".{path.name}.partial")
    with open(partial, "w") as lines:
        for name, frames in files.items():
            for number, frame in enumerate(frames):
                objects = [dict(zip(FIELDS, box)) for box in frame.boxes]
                line = {"frame": number, "width": frame.size[0], "height": frame.size[1], "objects": objects}
                print(json.dumps({"source": name, **line} if name else line), file=lines)
    os.replace(partial, path)


def _frame_of(line: keen.Line) -> Hidden:
    size, boxes = (line["width"], line["height"]), [box_of(item) for item in line["objects"]]
    for numbers in ((0, 0, *size), *boxes):
        if not all(type(number) in (int, float) and abs(number) <= MAX_SIDE for number in numbers):
            raise ValueError(f"x, y, width and height must be numbers up to {MAX_SIDE}")
        if min(numbers[2:]) <= 0:
            raise ValueError("a width and a height must be over 0")
    if any(x >= size[0] or y >= size[1] or min(x + width, y + height) <= 0 for x, y, width, height in boxes):
        raise ValueError("a box lies outside the picture")
    return Hidden(size, [scaled(box, size, size) for box in boxes])


def read_boxes(path: Path, by_name: bool) -> dict[str, list[Hidden]]:
    files: dict[str, list[Hidden]] = defaultdict(list)
    for number, text in enumerate(read_text(path).split("\n"), 1):
        try:
            if not text.strip() or "totals" in (line := json.loads(text)):
                continue
            frames = files[str(line["source"]) if by_name else ""]
            if line.get("frame", len(frames)) != len(frames):
                raise ValueError(f"it should be that of frame {len(frames)}")
            frames.append(_frame_of(line))
        except KeyError as lack:
            raise keen.Error(f"{path}, line {number}: {lack} is missing") from None
        except (TypeError, AttributeError, RecursionError):
            raise keen.Error(
                f"{path}, line {number}: it must have width, height and a list of objects"
            ) from None
        except json.JSONDecodeError as fault:
            raise keen.Error(f"{path}, line {number}, column {fault.colno}: this is not valid JSON") from None
        except ValueError as fault:
            raise keen.Error(f"{path}, line {number}: {fault}") from None
    return files
