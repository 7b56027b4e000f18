"""Runs an inspection line from a station file: camera, inspector, gate, archive, log and page.

keen station line1.toml                   runs until Ctrl-C or SIGTERM
keen station line1.toml --replay FOLDER   takes the folder's pictures in place of the camera's
"""

import argparse
import signal
import sys
from pathlib import Path

from ..station.config import read_config
from ..station.page import Page
from ..station.service import Replay, Station
from .terminal import Outcome


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="STATION.toml")
    parser.add_argument(
        "--replay", type=Path, metavar="FOLDER", help="one that was cut off goes on where it was"
    )
    parser.add_argument("--rate", type=int, default=5, metavar="N", help="pictures a second in a replay (5)")
    parser.add_argument("--stay", action="store_true", help="serve the page on, after the replay has ended")


def run(given: argparse.Namespace) -> Outcome:
    if given.rate < 1:
        given.refuse("--rate must be 1 or more")
    station = Station(read_config(given.file), given.replay and Replay(given.replay.absolute(), given.rate))
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda *_: station.stop())
    with Page(station).serving() as address:
        print(
            f"The page is at {address}, and its token is in {station.token_file}", file=sys.stderr, flush=True
        )
        station.run(given.stay)
    totals = station.index.summary()
    text = "{parts} parts so far: {passed} passed, {rejected} rejected, {lost} lost".format(**totals)
    return Outcome(text, {**totals, **station.stats()})
