"""The folder of jobs, as the page shows and changes it. The inspector alone says whether a job is right."""

import os
import tempfile
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import tomlkit

from .._native import Error
from ..pipeline import Pipeline, element
from ..recipe import id_of
from ..text import plain_key, read_text
from .state import replace_file


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {plain_key(key): _plain(item) for key, item in value.items()}
    return list(map(_plain, value)) if isinstance(value, list) else value


def _document(path: Path) -> Any:
    try:
        return tomlkit.parse(read_text(path))
    except tomlkit.exceptions.TOMLKitError as error:
        raise Error(f"{path}: {error}") from None


def check(path: Path) -> None:
    """Raises what the inspector would, as far as it can tell with no frame."""
    with Pipeline(f"appsrc ! {element('keeninspect', [f'job={path}', 'backend=cpu'])} ! fakesink"):
        pass


class Jobs:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def files(self) -> list[str]:
        return sorted(
            name for name in os.listdir(self.folder) if name.lower().endswith(".toml") and name[0] != "."
        )

    def path_of(self, file: str) -> Path:
        if file not in self.files():
            raise Error(f"there is no job {file}")
        return self.folder / file

    def read(self, file: str) -> dict[str, Any]:
        path = self.path_of(file)
        return {
            "name": path.stem,
            "zones": [],
            **_plain(_document(path).unwrap()),
            "id": id_of(path),
            "file": file,
        }

    def recipe_of(self, job: dict[str, Any]) -> Path | None:
        return self.folder / str(job["recipe"]).replace("\\", "/") if job.get("recipe") else None

    def save_zones(self, file: str, job_id: str, zones: list[dict[str, Any]]) -> None:
        """The rest of the file stays as it is, and the old one is kept, so that its id still leads to it."""
        path = self.path_of(file)
        if id_of(path) != job_id:
            raise Error("the job has been changed meanwhile; load it again")
        document, tables = _document(path), tomlkit.aot()
        for key in [key for key in document if plain_key(key) == "zones"]:
            del document[key]
        for zone in zones:
            table = tomlkit.table()
            for key, value in zone.items():
                if isinstance(value, dict):
                    limits, value = value, tomlkit.inline_table()
                    value.update(limits)
                table[key] = value
            tables.append(table)
        text = tomlkit.dumps(document).rstrip() + "\n\n" + tomlkit.dumps({"zones": tables} if zones else {})
        with tempfile.NamedTemporaryFile(dir=self.folder, prefix=".", suffix=".toml", buffering=0) as trial:
            trial.write(text.encode())
            try:
                check(Path(trial.name))
            except Error as error:
                raise Error(str(error).replace(trial.name, file)) from None
        (earlier := self.folder / "earlier").mkdir(exist_ok=True)
        replace_file(
            earlier / f"{path.stem}.{datetime.now(timezone.utc):%Y%m%dT%H%M%SZ}.{job_id}.toml",
            path.read_bytes(),
        )
        replace_file(path.resolve(), text.encode(), path.stat().st_mode & 0o777)
