"""What a station remembers besides its log."""

import json
import os
import threading
from pathlib import Path
from typing import Any

from .._native import Error


def replace_file(path: Path, data: bytes, mode: int = 0o666) -> None:
    """A crash or a full disk leaves the old file whole."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode), "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


class State:
    """For any thread."""

    def __init__(self, path: Path) -> None:
        self._path, self._turn, self._is_saved = path, threading.RLock(), True
        try:
            self._values: dict[str, Any] = dict(json.loads(path.read_bytes())) if path.exists() else {}
        except (ValueError, TypeError):
            raise Error(f"{path} is damaged; remove it to start with the station file's job") from None

    def get(self, key: str, otherwise: Any = None) -> Any:
        return self._values.get(key, otherwise)

    def set(self, **values: Any) -> None:
        """They hold at once, and are on the disk after the next `save` that works."""
        with self._turn:
            self._is_saved &= values.items() <= self._values.items()
            self._values.update(values)

    def save(self) -> None:
        with self._turn:
            if not self._is_saved:
                replace_file(self._path, json.dumps(self._values, indent=1).encode())
            self._is_saved = True
