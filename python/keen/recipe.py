"""What a recipe holds."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from . import _native
from .filters import Array

ID_DIGITS = 16
FULL_WEIGHT = 32767


def id_of(path: Path) -> str:
    """As `recipe-id` in a report."""
    return hashlib.sha256(path.read_bytes()).hexdigest()[:ID_DIGITS]


class Recipe:
    def __init__(self, path: Path) -> None:
        facts, part, weights, width = _native.describe_recipe(os.fsencode(path))
        self.facts: dict[str, Any] = {"id": id_of(path), **json.loads(facts)}
        shape = self.facts["height"], self.facts["width"], 3
        self.part: Array | None = np.frombuffer(part, np.uint8).reshape(shape) if part else None
        # From 0 to 1. A side of 1 stands for any length.
        self.weights: Array = np.frombuffer(weights, np.int16).reshape(-1, width) / FULL_WEIGHT
