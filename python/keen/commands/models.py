"""Says where the pretrained weights are, and checks that they are whole."""

import argparse
from pathlib import Path

from .. import _native, weights
from .terminal import Outcome

OWN_FOLDER = "~/.local/share/gst-keen/models"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--fetch", action="store_true", help=f"download them into {OWN_FOLDER} first")


def run(given: argparse.Namespace) -> Outcome:
    [model] = weights.MODELS
    if given.fetch:
        weights.fetch(Path(OWN_FOLDER).expanduser(), *model)
    path = Path(_native.check_weights()).resolve()
    return Outcome(f"{model[0]}, for features: {path}", {"models": [{"name": model[0], "path": str(path)}]})
