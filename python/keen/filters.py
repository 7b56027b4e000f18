"""The filters as functions, with the elements' properties and the elements' bytes.

A picture is uint8 or uint16, of height x width or of height x width x 1 to 4 channels. It is a NumPy array,
or a CUDA tensor that has DLPack. The result is of the same kind, and is `out` if that is given.

Each also takes `roi_x`, `roi_y`, `roi_width`, `roi_height`, `threads` and `backend`.
"""

import functools
import os
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._native import Error

Array = NDArray[Any]

DLPACK_CUDA = 2
# Each holds its weights, and perhaps working memory of a frame's size.
FILTERS_KEPT = 16


def median(array: Any, out: Any = None, *, size: int = 3, **common: Any) -> Any:
    """The exact median of each odd window of size x size."""
    return _apply(_filter(_native.median, size, **common), array, out)


def blur(
    array: Any, out: Any = None, *, type: str = "gaussian", size: int = 0, sigma: float = 0, **common: Any
) -> Any:
    """A "gaussian" or "box" blur. Either of size and sigma follows the other; with neither, size is 5."""
    return _apply(_filter(_native.blur, type, size, sigma, **common), array, out)


def convolve(
    array: Any,
    out: Any = None,
    *,
    kernel: ArrayLike | None = None,
    kernel_file: str | os.PathLike[str] | None = None,
    preset: str = "none",
    divisor: float = 0,
    offset: float = 0,
    absolute: bool = False,
    **common: Any,
) -> Any:
    """As OpenCV's filter2D, but divided by `divisor`, which by default is the sum of the weights.

    `kernel` is an array, or text such as "1 2 1; 2 4 2; 1 2 1". A fourth channel is alpha, and is kept.
    """
    if (kernel is not None) + (kernel_file is not None) + (preset != "none") != 1:
        raise Error("give one of kernel, kernel_file and preset")
    if kernel is not None and not isinstance(kernel, str):
        try:
            weights = np.asarray(kernel, np.float64)
        except (TypeError, ValueError):
            raise Error("kernel must be text, or rows of numbers that are all of one length") from None
        kernel = _kernel_text(weights.shape, weights.tobytes())
    if kernel == "":
        raise Error("kernel holds no numbers")
    settings = kernel or "", os.fsencode(kernel_file or ""), preset, divisor, offset, absolute
    if kernel_file is None:
        made = _filter(_native.convolve, *settings, **common)
    else:  # it may have changed since the last call
        made = _filter.__wrapped__(_native.convolve, *settings, **common)
    return _apply(made, array, out)


def pitch(array: Any, out: Any = None, *, pitch_x: float = 0, pitch_y: float = 0, **common: Any) -> Any:
    """How far each pixel lies from the mean of those a pitch to either side. A fourth channel is kept."""
    return _apply(_filter(_native.pitch, pitch_x, pitch_y, **common), array, out)


@functools.lru_cache(FILTERS_KEPT)
def _kernel_text(shape: tuple[int, ...], weights: bytes) -> str:
    if len(shape) not in (1, 2) or not weights:
        raise Error(f"kernel must have rows and columns, and this has the shape {shape}")
    return "; ".join(
        " ".join(map(repr, row)) for row in np.frombuffer(weights).reshape(-1, shape[-1]).tolist()
    )


@functools.lru_cache(FILTERS_KEPT, typed=True)
def _filter(
    make: Callable[..., "_native.Filter"],
    /,
    *settings: object,
    roi_x: int = 0,
    roi_y: int = 0,
    roi_width: int = 0,
    roi_height: int = 0,
    backend: str = "auto",
    threads: int = 0,
    **unknown: object,
) -> "_native.Filter":
    if unknown:
        raise Error(f"keen.{make.__name__} has no property {', '.join(unknown)}")
    try:
        return make((roi_x, roi_y, roi_width, roi_height, backend, threads), *settings)
    except (TypeError, ValueError, OverflowError) as error:
        raise Error(f"keen.{make.__name__} has been given a property of the wrong kind: {error}") from None


def _apply(made: "_native.Filter", array: Any, out: Any) -> Any:
    if type(array) is not np.ndarray:
        if (gpu := _gpu_of(array)) is not None:
            return _apply_on_gpu(made, array, out, gpu)
        array = np.asarray(array)
    if out is None:
        out = target = np.empty(array.shape, array.dtype)
    else:
        target = _writable(out, array)
    if not _native.run(made, array, target):
        # Pixels that lie apart, rows that run upwards, or another order of bytes.
        plain = np.require(array, array.dtype.newbyteorder("="), ["C", "A"])
        if not _native.run(made, plain, target):
            _native.run(made, plain, result := np.empty_like(plain))
            target[...] = result
    return out


def _writable(out: Any, array: Array) -> Array:
    if _gpu_of(out) is not None or not hasattr(out, "shape"):
        raise Error(
            "the second argument is out, which must be an array that lies where the picture does"
        )
    target = np.asarray(out)
    if not target.flags.writeable or (target.shape, target.dtype.name) != (array.shape, array.dtype.name):
        raise Error(f"out must be a writable array of {array.dtype.name}, with the shape {array.shape}")
    return target


def _gpu_of(array: Any) -> int | None:
    if isinstance(array, np.ndarray) or not hasattr(array, "__dlpack_device__"):
        return None
    kind, number = array.__dlpack_device__()
    return int(number) if kind == DLPACK_CUDA else None


def _apply_on_gpu(made: "_native.Filter", array: Any, out: Any, gpu: int) -> Any:
    if out is not None and (_gpu_of(out) != gpu or tuple(out.shape) != tuple(array.shape)):
        raise Error(f"out must lie on the picture's GPU, and have the shape {tuple(array.shape)}")
    library = sys.modules[type(array).__module__.partition(".")[0]]
    result = library.empty_like(array) if out is None else out
    if _native.run_on_gpu(made, array, result, gpu):
        return result
    plain = array.contiguous() if hasattr(array, "contiguous") else library.ascontiguousarray(array)
    _native.run_on_gpu(made, plain, result := library.empty_like(plain), gpu)
    if out is None:
        return result
    out[...] = result
    return out
