"""Reads the log that keenreport writes: a file for each day, and a line for each frame."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ..pipeline import Line

# Far more than a line takes.
TAIL_BYTES = 4 << 20


class Place(NamedTuple):
    file: str = ""
    offset: int = 0


def parse(text: bytes) -> Line:
    """Empty for a line that a power cut has spoilt. Its frame then leaves a gap in the numbers."""
    try:
        line = json.loads(text)
    except ValueError:
        return {}
    return line if isinstance(line, dict) else {}


def fields_of(line: Line, kind: str | None = None) -> dict[str, Any]:
    """Those of its other records, or of the ones of a type."""
    records = (one["fields"] for one in line.get("records", []) if kind in (None, one["type"]))
    return {key: value for fields in records for key, value in fields.items()}


class Log:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def _files(self) -> list[Path]:
        return sorted(self.folder.glob("parts-*.jsonl"))

    def lines_from(self, start: Place) -> Iterator[tuple[Place, Place, bytes]]:
        """Each whole line, after where it starts and ends."""
        for path in (path for path in self._files() if path.name >= start.file):
            offset = start.offset if path.name == start.file and start.offset <= path.stat().st_size else 0
            with path.open("rb") as file:
                file.seek(offset)
                for text in file:
                    if not text.endswith(b"\n"):
                        break
                    yield Place(path.name, offset), Place(path.name, offset := offset + len(text)), text

    def line_at(self, place: Place) -> Line:
        """Empty if its file has been removed."""
        try:
            with (self.folder / place.file).open("rb") as file:
                file.seek(place.offset)
                return parse(file.readline())
        except FileNotFoundError:
            return {}

    def end(self) -> Place:
        return next((Place(path.name, path.stat().st_size) for path in reversed(self._files())), Place())

    def web_position(self) -> int:
        """The first line of the web that has not been reported on, if the end of the log tells; else 0."""
        for path in [path for path in self._files() if path.stat().st_size][-1:]:
            with path.open("rb") as file:
                file.seek(max(0, path.stat().st_size - TAIL_BYTES))
                for text in reversed(file.readlines()):
                    if "inspected-through" in (inspection := parse(text).get("inspection", {})):
                        return int(inspection["inspected-through"])
        return 0
