"""Text files, as people save them."""

from pathlib import Path


def read_text(path: Path) -> str:
    data = path.read_bytes()
    return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace")


def plain_key(key: str) -> str:
    return key.lower().replace("_", "-")
