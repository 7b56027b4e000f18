"""gst-keen from Python: its filters on arrays, and any of its elements in a chain.

    smooth = keen.median(array, size=5)

    with keen.Chain("keeninspect recipe=part.recipe") as inspector:
        verdict = inspector.analyse(array, part_id="A1")["inspection"]["verdict"]
"""

import importlib
import os
import pathlib
from typing import TYPE_CHECKING, Any

# In a checkout, the compiled parts lie in the build folder.
_PLUGINS = pathlib.Path(__file__).parent / "plugins"
if ((_root := pathlib.Path(__file__).resolve().parents[2]) / "gst/plugin.cpp").is_file():
    _build = _root / os.environ.get("KEEN_BUILD", "build")
    if not (_build / "python/_native.abi3.so").is_file():
        raise ImportError(f"keen is not built yet; run {_root}/scripts/build.sh")
    __path__.append(str(_build / "python"))
    _PLUGINS = _build / "gst"

from ._native import VERSION, Error  # noqa: E402
from .filters import Array, blur, convolve, median, pitch  # noqa: E402

if TYPE_CHECKING:
    from .chain import Chain, Result
    from .feed import Box, Boxes, Feed, Fields
    from .frames import array_of
    from .pipeline import Line, Pipeline, element, report, samples

__version__ = VERSION
__all__ = ["Array", "Box", "Boxes", "Chain", "Error", "Feed", "Fields", "Line", "Pipeline", "Result"]
__all__ += ["array_of", "blur", "convolve", "element", "median", "pitch", "report", "samples"]


def __getattr__(name: str) -> Any:
    """What needs GStreamer is loaded on first use, since the filters work without it."""
    for module in ("pipeline", "frames", "feed", "chain") if name in __all__ else ():
        if found := getattr(importlib.import_module(f".{module}", __name__), name, None):
            globals()[name] = found
            return found
    raise AttributeError(f"module 'keen' has no attribute {name!r}")
