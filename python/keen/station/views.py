"""The page's pictures, as JPEG."""

import contextlib
import io
import re
from pathlib import Path

import numpy as np
from PIL import Image  # type: ignore[import]

from .._native import Error
from ..feed import Feed
from ..filters import Array
from ..frames import Mapped, array_of
from ..pipeline import Gst, copy_of, element, samples
from ..recipe import Recipe

LONGEST_SIDE = 1024
RGB = "videoconvert ! video/x-raw,format=RGB"


def jpeg(picture: Array) -> bytes:
    image, file = Image.fromarray(picture), io.BytesIO()
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    image.save(file, "jpeg", quality=85)
    return file.getvalue()


def _bytes_of(samples_: Array) -> Array:
    """Deep samples are taken to have the fewest bits that hold them."""
    return (samples_ >> max(int(samples_.max()).bit_length() - 8, 0)).astype(np.uint8)


def size_of(sample: Gst.Sample) -> tuple[int, int]:
    fields = copy_of(sample.get_caps().get_structure(0))
    return fields.get_value("width"), fields.get_value("height")


def _as_video(sample: Gst.Sample) -> Gst.Sample:
    """Stock elements know no sensor's formats, nor that 16 bits may hold fewer. Those are shown in grey."""
    fields, buffer = copy_of(sample.get_caps().get_structure(0)), sample.get_buffer()
    name, (width, height) = fields.get_value("format"), size_of(sample)
    if fields.has_name("video/x-raw") and name != "GRAY16_LE":
        return sample
    rows = np.asarray(Mapped(buffer, Gst.MapFlags.READ)).reshape(height, -1)
    x = np.arange(width)
    if packing := re.search(r"(1[02])(p|Packed)$", name):
        top = (x + 1) * int(packing[1]) - 8  # the first of its highest eight bits
        pairs = rows[:, top // 8] | rows[:, np.minimum(top // 8 + 1, rows.shape[1] - 1)].astype(int) << 8
        grey = rows[:, x // 2 * 3 + x % 2 * 2] if packing[2] == "Packed" else pairs >> top % 8
    elif re.search(r"1[0246]", name):
        grey = _bytes_of(np.ascontiguousarray(rows[:, : 2 * width]).view("<u2"))
    else:
        # Of a colour camera's padded rows, the luma or the green.
        step = rows.shape[1] // width
        grey = rows[:, x * step + (step > 2 or bool(re.search("UYVY|CbY|422Packed", name)))]
    made = Gst.Buffer.new_wrapped(np.pad(grey.astype(np.uint8), [(0, 0), (0, -width % 4)]).tobytes())
    return Gst.Sample.new(
        made,
        Gst.Caps.from_string(f"video/x-raw,format=GRAY8,width={width},height={height},framerate=0/1"),
        None,
        None,
    )


def live(sample: Gst.Sample) -> bytes:
    """With its zones, its heat map and its defects."""
    with Feed(f"{RGB} ! keenoverlay ! appsink name=out sync=false async=false wait-on-eos=false") as feed:
        feed.forward(_as_video(sample), {}, results_of=sample.get_buffer())
        return jpeg(array_of(feed["out"].emit("try-pull-sample", 0)))


def kept(path: Path) -> bytes:
    """A picture of the archive."""
    if not path.is_file():
        raise Error("its picture was lost, or has been removed")
    source = element("keensrc", [f"location={path}"])
    with contextlib.closing(samples(f"{source} ! video/x-raw,format={{RGB,GRAY8,GRAY16_LE}}")) as frames:
        return jpeg(_bytes_of(array_of(next(frames))))


def taught(recipe: Path | None) -> tuple[bytes, int, int]:
    """With its width and height."""
    if not recipe or (part := Recipe(recipe).part) is None:
        raise Error("this job has no taught picture")
    return jpeg(part), part.shape[1], part.shape[0]
