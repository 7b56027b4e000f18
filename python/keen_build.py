"""The build back end for pip: meson-python, on the whole checkout."""

import os
import pathlib

from mesonpy import *  # type: ignore[import]  # noqa: F401, F403

os.chdir(pathlib.Path(__file__).resolve().parents[1])
