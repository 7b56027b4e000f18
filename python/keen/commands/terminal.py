"""How commands speak and end."""

import io
import signal
import sqlite3
import sys
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NoReturn, TypeVar

from .._native import Error

Item = TypeVar("Item")


@dataclass
class Outcome:
    text: str
    facts: dict[str, Any]  # for --json
    unmet: str = ""  # the check or the request that was not met


def progress(items: Iterable[Item], label: str, total: int | None = None) -> Iterable[Item]:
    """With a bar, if standard error is a terminal."""
    if not sys.stderr.isatty():
        return items
    from tqdm import tqdm  # type: ignore[import]

    shown: Iterable[Item] = tqdm(items, label, total, leave=False, unit=" frames")
    return shown


def _unwind(number: int, _: object) -> NoReturn:
    sys.exit(128 + number)


def _show_warning(message: object, *_: object, **__: object) -> None:
    start = "\r\033[K" if sys.stderr.isatty() else ""  # over a progress bar
    print(f"{start}warning: {message}", file=sys.stderr)


def run_script(main: Callable[[], Item]) -> Item:
    """Ends a command with a plain message in place of a traceback, and with its temporary files removed."""
    for stop in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(stop) == signal.SIG_DFL:  # nohup must still work
            signal.signal(stop, _unwind)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a file's name need not be UTF-8
    warnings.showwarning = _show_warning
    try:
        return main()
    except OSError as refusal:
        sys.exit(f'"{refusal.filename}": {refusal.strerror}' if refusal.filename else str(refusal))
    except (Error, sqlite3.Error) as refusal:
        sys.exit(str(refusal))
    except KeyboardInterrupt:
        sys.exit(130)
