"""keensrc's video against FFmpeg's own decoding."""

import random

import numpy as np
import pytest
from support import Gst, Playing, ffmpeg, field, launch, pixels

PLANAR = ["yuv420p", "yuv422p", "yuv444p"]
DEEP = [layout + "10le" for layout in PLANAR]
CODECS = {
    "libx264 -preset veryfast": [*PLANAR, *DEEP],
    "libx265 -preset ultrafast -x265-params log-level=none": [*PLANAR, *DEEP, "gray"],
    "libvpx-vp9 -deadline realtime -cpu-used 8": [*PLANAR, *DEEP],
    "libvpx -deadline realtime": PLANAR[:1],
    "mpeg2video -bf 2": PLANAR[:2],
    "mpeg4 -bf 1": PLANAR[:1],
    "ffv1": [*DEEP, "gray16le"],
    "prores": DEEP[1:2],
}
FRAMES = 12


def drawn_cases():
    """Rows are whole words long in every plane, so that GStreamer's layout is FFmpeg's raw one."""
    draw = random.Random(3)
    widths = [320, 960, 1080, 1440]
    for codec, layouts in CODECS.items():
        for layout in layouts:
            width = draw.choice([*widths, 8 * draw.randint(8, 150), 8 * draw.randint(8, 150)])
            yield codec, layout, width, 2 * draw.randint(32, 50), draw.choice([1, 3])
    for width, layout in zip(widths, [DEEP[0], PLANAR[2], DEEP[1], DEEP[2]]):
        yield next(iter(CODECS)), layout, width, 64, 1


@pytest.mark.parametrize("codec, layout, width, height, threads", list(drawn_cases()))
def test_frames_decoded_into_the_pool_are_exact(tmp_path, codec, layout, width, height, threads):
    path = tmp_path / "a.mkv"
    ffmpeg(f"-f lavfi -i testsrc2=s={width}x{height} -frames:v {FRAMES} -pix_fmt {layout} -c:v {codec}", path)
    options = f"threads={threads} loop=true num-buffers={2 * FRAMES}"
    with Playing(path, "keenconvolve kernel=1", options) as playing:
        got = b"".join(pixels(sample).tobytes() for sample in playing.all())
        assert playing.source.get_property("stats").get_value("direct-frames") >= FRAMES
    is_exact = got == 2 * ffmpeg("-i", path, "-f rawvideo -")
    assert is_exact


@pytest.mark.parametrize("layout", ["420p10", "444p10", "420p12", "422p12"])
@pytest.mark.parametrize("colour_range, black, white", [("pc", 0, 1), ("tv", 16 / 256, 235 / 256)])
@pytest.mark.parametrize("grey, dtype", [("GRAY8", np.uint8), ("GRAY16_LE", np.uint16)])
def test_deep_video_keeps_its_greys(tmp_path, layout, colour_range, black, white, grey, dtype):
    levels = 2 ** int(layout[-2:])
    shares = np.tile(np.linspace(0, 1, 64), 16)
    luma = np.minimum((black + shares * (white - black)) * levels, levels - 1).round()
    chroma = np.full(
        luma.size // {"420": 2, "422": 1, "444": 1}[layout[:3]] * (1 + ("444" in layout)), levels / 2
    )
    ffmpeg(
        f"-f rawvideo -pix_fmt yuv{layout}le -color_range {colour_range} -s 64x16 -i - -c:v ffv1",
        f"-color_range {colour_range}",
        tmp_path / "a.mkv",
        data=np.concatenate([luma, chroma]).astype("<u2").tobytes(),
    )
    with Playing(tmp_path / "a.mkv", f"video/x-raw,format={grey}") as playing:
        assert np.abs(pixels(playing.pull(), dtype) / np.iinfo(dtype).max - shares).max() < 1.5 / 255


@pytest.mark.parametrize("top_first", [0, 1])
def test_fields_are_announced(tmp_path, top_first):
    interlaced, top_field_first = Gst.BufferFlags.LAST, Gst.BufferFlags.LAST << 1
    ffmpeg(
        "-f lavfi -i testsrc2=s=64x50:d=0.4 -c:v mpeg2video -flags +ilme+ildct",
        "-vf setfield=" + ("tff" if top_first else "bff"),
        tmp_path / "a.ts",
    )
    with Playing(tmp_path / "a.ts", "keenconvolve kernel=1") as playing:
        samples = playing.all()
    assert len(samples) == 10
    for sample in samples:
        assert field(sample, "interlace-mode") == "mixed"
        flags = sample.get_buffer().mini_object.flags & (interlaced | top_field_first)
        assert flags == interlaced | top_field_first * top_first
    run = launch(
        f"keensrc location={tmp_path}/a.ts ! video/x-raw,interlace-mode=progressive ! fakesink", quiet=False
    )
    assert run.returncode == 0 and "add deinterlace" in run.stdout + run.stderr


def test_deep_bayer_keeps_its_depth(tmp_path):
    form = "-f rawvideo -pix_fmt bayer_rggb16le -s 32x16 -i - -c copy"
    ffmpeg(form, tmp_path / "a.nut", data=np.full(32 * 16, 0x1234, "<u2").tobytes())
    with Playing(tmp_path / "a.nut") as playing:
        sample = playing.pull()
    assert (
        field(sample, "format") == "RGBA64_LE"
        and (pixels(sample, np.uint16).reshape(-1, 4)[:, :3] == 0x1234).all()
    )
