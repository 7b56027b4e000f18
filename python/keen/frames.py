"""The pixels of GStreamer's buffers as arrays, with no copy."""

import ctypes

import numpy as np

from ._native import Error
from .filters import Array
from .pipeline import Gst, copy_of

# By the type of a sample and the channels. The first of each is the default.
LAYOUTS = {
    ("uint8", 1): ["GRAY8"],
    ("uint16", 1): ["GRAY16_LE"],
    ("uint8", 3): ["RGB", "BGR"],
    ("uint8", 4): ["RGBA", "BGRA", "ARGB", "ABGR", "RGBx", "BGRx", "xRGB", "xBGR"],
    ("uint16", 4): ["RGBA64_LE"],
}

# PyGObject would copy a frame, and gives only a copy of a meta's structure. An object's hash is its address.
library = ctypes.CDLL("libgstreamer-1.0.so.0")
library.gst_custom_meta_get_structure.restype = ctypes.c_void_p


class _MapInfo(ctypes.Structure):
    _fields_ = [
        ("memory", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("data", ctypes.c_void_p),
        ("size", ctypes.c_size_t),
        ("rest", ctypes.c_void_p * 9),
    ]


class Mapped:
    """A buffer's bytes, for np.asarray. It stays mapped until this is closed, or has no array left."""

    def __init__(self, buffer: Gst.Buffer, flags: Gst.MapFlags) -> None:
        self._buffer, self._info, self._unmap = None, _MapInfo(), library.gst_buffer_unmap
        self._arguments = ctypes.c_void_p(hash(buffer)), ctypes.byref(self._info)
        if not library.gst_buffer_map(*self._arguments, int(flags)):
            raise Error("the frame's memory cannot be reached")
        self._buffer = buffer
        self.__array_interface__ = {
            "version": 3,
            "typestr": "|u1",
            "shape": (self._info.size,),
            "data": (self._info.data, False),
        }

    def close(self) -> None:
        if self._buffer is not None:
            self._unmap(*self._arguments)
        self._buffer = None

    def __del__(self) -> None:
        self.close()


def array_of(sample: Gst.Sample) -> Array:
    """It shares the sample's memory. Its rows lie whole words apart."""
    caps = sample.get_caps()
    fields = copy_of(caps.get_structure(0))
    layout, width, height = (fields.get_value(name) for name in ("format", "width", "height"))
    for (kind, channels), layouts in LAYOUTS.items():
        if layout in layouts:
            rows = np.asarray(Mapped(sample.get_buffer(), Gst.MapFlags.READ)).view(kind).reshape(height, -1)
            shape = (height, width, channels) if channels > 1 else (height, width)
            return rows[:, :width * channels].reshape(shape)
    raise Error(f"the chain gives {layout}, which is no plain array; end it with videoconvert and a format")
