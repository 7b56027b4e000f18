"""The command `keen`. Each of its commands is a module with `add_arguments` and `run`."""

import argparse
import importlib
import json
import sys

from .._native import VERSION
from .terminal import Outcome, run_script

COMMANDS = {
    "teach": "make a recipe from good pictures, or add false rejects to one",
    "show": "describe a recipe",
    "quality": "measure how well labelled pictures are sorted",
    "review": "turn reports into a page, and suggest a threshold",
    "station": "run a line: camera, gate, archive and page",
    "video": "hide or mark faces, show tracks, or stabilise",
    "models": "check or fetch the pretrained weights",
}
STATUSES = "exit status: 0 done, 1 bad input or a failure, 2 wrong usage, 3 a check or a request was not met"


def _run() -> int:
    layout = argparse.RawDescriptionHelpFormatter
    listing = "\n".join(f"  {name:9}{job}" for name, job in COMMANDS.items())
    top = argparse.ArgumentParser(
        "keen", "keen COMMAND [--help] ...", f"commands:\n{listing}", STATUSES, formatter_class=layout
    )
    top.add_argument("--version", action="version", version=f"gst-keen {VERSION}")
    top.add_argument("command", choices=COMMANDS, help=argparse.SUPPRESS)
    if len(sys.argv) < 2:
        top.exit(2, top.format_help())
    name = top.parse_args(sys.argv[1:2]).command
    command = importlib.import_module(f".{name}", __name__)
    parser = argparse.ArgumentParser(f"keen {name}", None, command.__doc__, STATUSES, formatter_class=layout)
    command.add_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.set_defaults(refuse=parser.error)
    given = parser.parse_intermixed_args(sys.argv[2:])
    outcome: Outcome = command.run(given)
    print(json.dumps(outcome.facts, indent=1) if given.json else outcome.text, flush=True)
    if outcome.unmet:
        print(outcome.unmet, file=sys.stderr)
    return 3 if outcome.unmet else 0


def main() -> int:
    return run_script(_run)
