#!/usr/bin/python3
"""Prints docs/properties.md from what gst-inspect-1.0 says of the plugins on the path."""

import os
import re
import subprocess

PLUGINS = ["keen", "keenav", "keenline"]
INHERITED = {"name", "parent", "qos", "blocksize", "do-timestamp", "num-buffers", "typefind", "automatic-eos"}
WIDEST = {"2147483647", "4294967295", "18446744073709551615"}


def inspect(name: str) -> str:
    return subprocess.run(
        ["gst-inspect-1.0", name],
        check=True,
        capture_output=True,
        text=True,
        env={**os.environ, "LC_ALL": "C.UTF-8", "GST_INSPECT_NO_COLORS": "1"},
    ).stdout


def properties_of(element: str) -> dict[str, str]:
    """Each property's row of a table."""
    rows = {}
    text = inspect(element).split("Element Properties:")[1]
    for name, blurb, details in re.findall(
        r"^  ([a-z][\w-]*) *: (.*)\n((?: {3,}.*\n|\n)*)", text, re.MULTILINE
    ):
        limits = re.search(r"Range: +(\S+) - +(\S+)", details)
        found = re.search(r'Default: +(?:\d+, "(.*)"|(\S+))', details)
        default = (found[1] or found[2]).strip('"') if found else ""
        values = ", ".join(re.findall(r"\(\d+\): (\S+)", details))
        if limits:
            values = f"from {limits[1]}" if limits[2] in WIDEST else f"{limits[1]} to {limits[2]}"
        if "writable" not in details:
            values, default = "read-only", ""
        if "only in NULL or READY" in details:
            blurb += " (read at the start)"
        rows[name] = f"| `{name}` | {values} | {default} | {blurb} |"
    return rows


def table(title: str, rows: list[str]) -> str:
    return "\n".join(
        [f"## {title}", "", "| property | values | default | meaning |", "|---|---|---|---|", *rows]
    )


def main() -> None:
    names = sorted(re.findall(r"^  (keen\w+):", "".join(map(inspect, PLUGINS)), re.MULTILINE))
    elements = {name: properties_of(name) for name in names}
    shared = {
        name: row
        for name, row in elements["keenpitch"].items()
        if name not in INHERITED and elements["keeninspect"].get(name) == row
    }
    of_sinks = set(properties_of("filesink")) - {"location"}
    print(
        "# Properties\n\nMade by `scripts/reference.py > docs/properties.md`; a test keeps it true. "
        "[The reference](reference/index.md) says more.\nEvery number that is not read at the start is "
        "[controllable](reference/elements.md#changing-settings-while-playing).\n"
    )
    print(table("Filters and analysers", list(shared.values())))
    print("\n`keendiffuse` has all of these but the region.")
    for element, rows in elements.items():
        hidden = of_sinks if element.endswith("sink") else INHERITED
        print(
            "\n"
            + table(
                element, [row for name, row in rows.items() if name not in hidden and row != shared.get(name)]
            )
        )


if __name__ == "__main__":
    main()
