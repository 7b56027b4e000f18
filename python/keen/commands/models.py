"""Says where the pretrained weights are, and checks that they are whole."""

import argparse
import warnings
from pathlib import Path

import numpy as np

import keen

from .. import _native, weights
from .terminal import Outcome

OWN_FOLDER = "~/.local/share/gst-keen/models"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--fetch", action="store_true", help=f"download them into {OWN_FOLDER} first")


def run(given: argparse.Namespace) -> Outcome:
    lines, found = [], []
    for model in weights.MODELS:
        try:
            if given.fetch:
                weights.fetch(Path(OWN_FOLDER).expanduser(), model)
            path = Path(_native.check_weights(model.repository)).resolve()
            if model == weights.YUNET:
                # It has no checksum, since another export may stand in for it.
                with keen.Chain("keenfaces") as chain:
                    chain.analyse(np.zeros((1, 1), np.uint8))
            lines.append(f"{model.repository}, for {model.use}: {path}")
            found.append({"name": model.repository, "path": str(path)})
        except (_native.Error, OSError) as lack:
            # An inspection line has no use for the face detector.
            if model == weights.DINOV2:
                raise
            warnings.warn(str(lack))
    return Outcome("\n".join(lines), {"models": found})
