"""The station file. docs/reference/station.md gives its keys."""

import re
import tomllib
from dataclasses import dataclass
from datetime import time
from pathlib import Path
from typing import Any

from .._native import Error
from ..pipeline import Pipeline, element
from ..text import plain_key, read_text

Table = dict[str, Any]

# These hold an element's properties, which it checks itself.
ELEMENTS = {"camera": "keencamerasrc", "inspect": "keeninspect", "gate": "keengate", "archive": "keenarchive"}
DEFAULTS: dict[str, Table] = {
    "": {"name": "", "job": "", "data": "", "shifts": ["06:00", "14:00", "22:00"]},
    "page": {"host": "127.0.0.1", "port": 8080, "always-token": False},
    "mqtt": {
        "host": "",
        "port": 1883,
        "topic": "keen",
        "username": "",
        "password": "",
        "tls": False,
        "ca-file": "",
        "version": 5,
    },
}
KINDS = {str: "text in quotes", int: "a whole number", bool: "true or false", list: "a list"}


@dataclass
class Config:
    path: Path
    name: str
    job: Path
    data: Path
    shifts: list[time]
    page: Table
    mqtt: Table | None
    elements: dict[str, list[str]]  # PROPERTY=VALUE, for each table that the file has


def _line_of(text: str, table: str, key: str) -> int:
    current = ""
    for number, line in enumerate(plain_key(text).splitlines(), 1):
        if heading := re.match(r"\s*\[+\s*([^]\s]+)", line):
            current = heading[1]
        if (heading and current == key) or (
            current == table and re.match(rf'\s*"?{re.escape(key)}"?\s*=', line)
        ):
            return number
    return _line_of(text, "", table) if table else 1


def read_config(path: Path) -> Config:
    text = read_text(path)

    def refusal(table: str, key: str, cause: str) -> Error:
        return Error(f"{path}, line {_line_of(text, table, key)}: {cause}")

    def checked(table: str, given: Any) -> Table:
        if not isinstance(given, dict):
            raise refusal("", table, f"{table} must be a table, as [{table}]")
        values = {plain_key(key): value for key, value in given.items()}
        for key, value in values.items():
            if table in ELEMENTS or (not table and (key in DEFAULTS or key in ELEMENTS)):
                continue
            if key not in DEFAULTS[table]:
                raise refusal(table, key, f'{table or "a station"} has no key "{key}"')
            if type(value) is not (kind := type(DEFAULTS[table][key])):
                raise refusal(table, key, f"{key} must be {KINDS[kind]}")
            if key == "port" and not 0 <= value <= 65535 or key == "version" and value not in (3, 5):
                raise refusal(table, key, f"{key} cannot be {value}")
        return DEFAULTS.get(table, {}) | values

    def beside(name: str) -> Path:
        return path.absolute().parent / name.replace("\\", "/")

    def settings_of(table: str) -> list[str]:
        settings = []
        for key, value in checked(table, top[table]).items():
            if table == "inspect" and (key in ("job", "recipe", "mask") or key.startswith("teach")):
                raise refusal(table, key, f"{key} cannot be set here; a job names the recipe and the mask")
            value = beside(str(value)) if key.endswith("location") else value
            settings.append(f"{key}={str(value).lower() if isinstance(value, bool) else value}")
            try:
                Pipeline(f"{element(ELEMENTS[table], settings[-1:])} fakesink")
            except Error as error:
                raise refusal(table, key, str(error)) from None
        return settings

    try:
        top = checked("", tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise Error(f"{path}: {error}") from None
    name, mqtt = top["name"] or path.stem, checked("mqtt", top["mqtt"]) if "mqtt" in top else None
    if not top["job"]:
        raise Error(f"{path}: job must name the first job's file")
    if re.search("[/+#\0]", name):
        raise refusal("", "name", "name cannot hold /, + or #, since it is part of a topic")
    if mqtt and (not mqtt["host"] or not re.fullmatch("[^+#\0]+", mqtt["topic"])):
        raise refusal("", "mqtt", "mqtt needs a host, and a topic with no + or #")
    if mqtt and mqtt["ca-file"]:
        mqtt["ca-file"] = str(beside(mqtt["ca-file"]))
    try:
        shifts = sorted({time.fromisoformat(str(start).zfill(5)) for start in top["shifts"] or ["00:00"]})
    except (ValueError, TypeError):
        raise refusal(
            "", "shifts", 'shifts must be the times at which they start, as ["06:00", "14:00"]'
        ) from None
    data = beside(top["data"] or f"{path.stem}-data")
    elements = {table: settings_of(table) for table in ELEMENTS if table in top}
    return Config(
        path, name, beside(top["job"]), data, shifts, checked("page", top.get("page", {})), mqtt, elements
    )
