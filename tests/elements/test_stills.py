"""Stills as cameras, microscopes and editors write them, made with tifffile, Pillow and tiffcp."""

import os
import struct
import subprocess
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps
from support import Gst, Playing, ffmpeg, field, launch, pixels, report

RANDOM = np.random.default_rng(2)
SHAPE = (40, 52)  # no multiple of a tile
DEEP = RANDOM.integers(0, 65536, (*SHAPE, 4), dtype=np.uint16)
BYTES = (DEEP >> 8).astype(np.uint8)
RAMP = np.add.outer(np.arange(40) * 4, np.arange(52)).astype(np.uint8)
LAYOUTS = {
    "GRAY8": np.uint8,
    "GRAY16_LE": np.uint16,
    "RGB": np.uint8,
    "RGBA": np.uint8,
    "RGBA64_LE": np.uint16,
}
MS = 1_000_000


def read(path, chain="identity", options=""):
    """The frames, their format and the warnings."""
    with Playing(path, chain, options) as playing:
        samples = playing.all()
        bus = playing.pipeline.get_bus()
        messages = list(iter(lambda: bus.pop_filtered(Gst.MessageType.WARNING | Gst.MessageType.ERROR), None))
    assert samples and all(message.type == Gst.MessageType.WARNING for message in messages)
    frames = [
        pixels(s, LAYOUTS[field(s, "format")]).reshape(field(s, "height"), field(s, "width"), -1).squeeze()
        for s in samples
    ]
    return np.array(frames), field(samples[0], "format"), [m.parse_warning()[0].message for m in messages]


def tiff(folder, data, **options):
    tifffile.imwrite(folder / "a.tif", data, **options)
    return folder / "a.tif"


def refusal(path):
    run = launch(f"keensrc location={path} ! fakesink")
    assert run.returncode and path.name in run.stderr
    return run.stderr


@pytest.mark.parametrize("samples", [BYTES, DEEP], ids=["8", "16"])
@pytest.mark.parametrize("channels", [1, 4])
@pytest.mark.parametrize(
    "options",
    [
        {"tile": (16, 32)},
        {"tile": (64, 64), "compression": "zlib", "bigtiff": True},
        {"rowsperstrip": 7, "byteorder": ">"},
        {"rowsperstrip": 3, "compression": "zlib", "predictor": True},
        {"planarconfig": "separate", "tile": (16, 16)},
        {"planarconfig": "separate", "rowsperstrip": 9},
    ],
    ids=str,
)
def test_every_arrangement_of_a_tiff_keeps_every_bit(tmp_path, samples, channels, options):
    truth = samples[..., :channels].squeeze()
    stored = np.moveaxis(truth, 2, 0) if channels > 1 and "planarconfig" in options else truth
    frames, _, warnings = read(tiff(tmp_path, stored, photometric="rgb" if channels > 1 else None, **options))
    assert np.array_equal(frames, [truth]) and not warnings


@pytest.mark.parametrize("compression, error", [("lzw", 0), ("zstd", 0), ("packbits", 0), ("jpeg:95", 6)])
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_compressed_tiffs(tmp_path, compression, error, mode):
    picture = Image.fromarray(np.dstack([RAMP, RAMP[::-1], ~RAMP])).convert(mode)
    picture.save(tmp_path / "plain.tif")
    subprocess.run(["tiffcp", "-c", compression, "-r", "16", "plain.tif", "a.tif"], cwd=tmp_path, check=True)
    [frame], _, _ = read(tmp_path / "a.tif")
    assert np.abs(frame.astype(int) - np.array(picture)).max() <= error * (2 if mode == "RGB" else 1)


@pytest.mark.parametrize("mode", ["1", "P", "LA", "CMYK", "YCbCr"])
def test_other_kinds_of_tiff_pixel(tmp_path, mode):
    picture = Image.fromarray(BYTES[..., :3]).convert(mode)
    picture.save(tmp_path / "a.tif")
    [frame], _, _ = read(tmp_path / "a.tif", "video/x-raw,format=RGBA")
    assert np.abs(frame.astype(int) - np.array(picture.convert("RGBA"))).max() <= (
        2 if mode == "YCbCr" else 0
    )


def test_white_may_be_zero(tmp_path):
    assert np.array_equal(read(tiff(tmp_path, DEEP[..., 0], photometric="miniswhite"))[0], [~DEEP[..., 0]])


@pytest.mark.parametrize("bits", [2, 4, 6, 10, 12, 14])
def test_packed_samples_come_back_by_a_shift(tmp_path, bits):
    values = DEEP[..., 0] >> (16 - bits)
    values[0, 0] = 2**bits - 1
    rows = np.packbits((values[..., None] >> np.arange(bits)[::-1] & 1).reshape(len(values), -1), axis=1)
    with tifffile.TiffFile(tiff(tmp_path, rows), mode="r+b") as file:
        file.pages[0].tags["ImageWidth"].overwrite(SHAPE[1])
        file.pages[0].tags["BitsPerSample"].overwrite(bits)
    [frame], _, _ = read(tmp_path / "a.tif")
    assert np.array_equal(frame >> (8 * frame.itemsize - bits), values)
    assert frame[0, 0] == np.iinfo(frame.dtype).max


@pytest.mark.parametrize("samples", [BYTES[..., 0], DEEP[..., 0]], ids=["8", "16"])
def test_signed_samples_are_moved_up_by_half_the_scale(tmp_path, samples):
    signed = (samples.astype(int) - 2 ** (8 * samples.itemsize - 1)).astype(f"i{samples.itemsize}")
    assert np.array_equal(read(tiff(tmp_path, signed))[0], [samples])


def write_wide(folder, kind, values):
    if kind == "pfm":
        (folder / "a.pfm").write_bytes(b"Pf\n52 40\n-1.0\n" + values[::-1].astype("<f4").tobytes())
    elif kind == "exr":
        ffmpeg(
            "-f rawvideo -pix_fmt grayf32le -s 52x40 -i -",
            folder / "a.exr",
            data=values.astype("<f4").tobytes(),
        )
    else:
        return tiff(folder, values.astype(kind))
    return folder / f"a.{kind}"


@pytest.mark.parametrize("kind", ["f2", "f4", ">f4", "f8", "pfm", "exr"])
def test_floats_fill_the_scale_and_are_never_clipped(tmp_path, kind):
    shares = BYTES[..., 0] / 256
    [frame], _, warnings = read(write_wide(tmp_path, kind, shares))
    assert np.array_equal(frame, np.rint(shares * 65535)) and not warnings
    shares[0, :2] = 0, 1
    [frame], _, [warning] = read(write_wide(tmp_path, kind, shares * 8 - 2))
    assert np.array_equal(frame, np.rint(shares * 65535)) and "-2 is read as black and 6 as white" in warning


def test_what_is_no_number_is_named(tmp_path):
    values = np.full(SHAPE, 0.5, "f4")
    values[0, :3] = np.nan, -np.inf, np.inf
    [frame], _, [warning] = read(tiff(tmp_path, values))
    assert frame[0, :4].tolist() == [0, 0, 65535, 32768] and "NaN" in warning


def test_integers_of_32_bits_keep_their_values_if_they_fit(tmp_path):
    frames, _, warnings = read(tiff(tmp_path, DEEP[..., 0].astype("i4")))
    assert np.array_equal(frames, [DEEP[..., 0]]) and not warnings
    [frame], _, [warning] = read(tiff(tmp_path, np.array([[0, 1, 3, 3]] * 2, "u4") * 100_000))
    assert frame[0].tolist() == [0, 21845, 65535, 65535] and "300000 as white" in warning


def test_pages_are_frames_and_thumbnails_are_not(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as writer:
        for page in range(3):
            writer.write(BYTES[::4, ::4, page], subfiletype=1)
            writer.write(DEEP[..., page])
    assert np.array_equal(read(tmp_path / "a.tif")[0], np.moveaxis(DEEP, 2, 0)[:3])
    stream = (tmp_path / "a.tif").read_bytes().decode("latin-1")
    run = launch("keensrc location=/dev/stdin ! keenreport ! fakesink", input=stream, encoding="latin-1")
    assert (run.returncode, len(run.stdout.splitlines())) == (0, 3)


def test_pages_in_a_folder_play_seek_and_loop(tmp_path):
    levels = iter(range(8))
    for name, count in [("a.tif", 3), ("b.png", 1), ("c.TIFF", 2), ("d.tif", 2)]:
        first, *rest = (Image.new("L", (8, 8), next(levels)) for _ in range(count))
        first.save(tmp_path / name, save_all=bool(rest), append_images=rest)
    with Playing(tmp_path) as playing:
        playing.pull()
        for index in (7, 2, 3, 5, 0):
            playing.seek(40 * MS * index + MS)
            sample = playing.pull()
            assert (pixels(sample)[0], sample.get_buffer().pts) == (index, 40 * MS * index)
        assert [pixels(sample)[0] for sample in playing.all()] == list(range(1, 8))
        assert playing.pipeline.query_duration(Gst.Format.TIME)[1] == 8 * 40 * MS
    lines = report(f"keensrc location={tmp_path} loop=true num-buffers=12")
    assert [line["pts"] for line in lines] == [40 * MS * i for i in range(12)]
    assert "".join(os.path.basename(line["source"])[0] for line in lines) == "aaabccddaaab"


def test_a_cut_stack_gives_its_whole_pages_and_then_an_error(tmp_path):
    first, *rest = (Image.fromarray(BYTES[..., page]) for page in range(4))
    first.save(tmp_path / "a.tif", save_all=True, append_images=rest)
    whole = (tmp_path / "a.tif").read_bytes()
    for share in (0.51, 0.6, 0.75):
        (tmp_path / "a.tif").write_bytes(whole[: int(share * len(whole))])
        run = launch(f"keensrc location={tmp_path}/a.tif ! keenreport ! fakesink")
        assert run.returncode and "a.tif" in run.stderr and 2 <= len(run.stdout.splitlines()) <= 3


def test_damage_inside_a_jpeg_tiff_is_an_error(tmp_path):
    Image.fromarray(BYTES[..., 0]).save(tmp_path / "a.tif", compression="jpeg")
    whole = (tmp_path / "a.tif").read_bytes()
    (tmp_path / "a.tif").write_bytes(whole[:300] + b"\xff\xd9" + whole[302:])
    assert "JPEG" in refusal(tmp_path / "a.tif")


@pytest.mark.parametrize(
    "data, options, cause",
    [
        (np.zeros(SHAPE, "c8"), {}, "complex numbers"),
        (np.zeros(SHAPE, "i8"), {}, "integers of 64 bits"),
        (BYTES[..., :3], {"photometric": "minisblack", "planarconfig": "contig"}, "3 channels"),
        (
            np.zeros((3, *SHAPE), "u1"),
            {"imagej": True, "truncate": True, "metadata": {"axes": "ZYX"}},
            "ImageJ",
        ),
        (BYTES[..., 0], {"photometric": "cfa"}, "colour filter arrays"),
    ],
)
def test_a_rare_tiff_is_refused_by_name(tmp_path, data, options, cause):
    assert cause in refusal(tiff(tmp_path, data, **options))


def test_a_picture_past_the_limit_is_refused_with_its_size(tmp_path):
    header = b"IHDR" + struct.pack(">2I5B", 17000, 17000, 8, 0, 0, 0, 0)
    (tmp_path / "a.png").write_bytes(
        b"\x89PNG\r\n\x1a\n\0\0\0\r" + header + struct.pack(">I", zlib.crc32(header))
    )
    assert "17000x17000; keensrc reads" in refusal(tmp_path / "a.png")
    with tifffile.TiffFile(tiff(tmp_path, RAMP), mode="r+b") as file:
        file.pages[0].tags["ImageWidth"].overwrite(70000)
    assert "70000x40; keensrc reads" in refusal(tmp_path / "a.tif")


@pytest.mark.parametrize("kind", ["tif", "png", "webp", "jpg"])
@pytest.mark.parametrize("value", range(1, 9))
def test_a_still_is_seen_as_a_viewer_sees_it(tmp_path, kind, value):
    picture = Image.fromarray(RAMP).convert("RGB")
    exif = picture.getexif()
    exif[274] = value
    picture.save(
        tmp_path / f"a.{kind}", exif=exif, lossless=True, **({} if kind == "tif" else {"quality": 99})
    )
    rgb = "videoconvert ! video/x-raw,format=RGB"
    flip = f"videoconvert ! videoflip video-direction=auto ! {rgb}"
    upright = np.array(ImageOps.exif_transpose(picture))
    for chain, options, expected in (
        (rgb, "", upright),
        (flip, "", upright),
        (flip, "upright=false", upright),
        (rgb, "upright=false", np.array(picture)),
    ):
        [frame], _, _ = read(tmp_path / f"a.{kind}", chain, options)
        assert np.abs(frame.astype(int) - expected).max() <= 4, (chain, options)


@pytest.mark.parametrize("mode", ["P", "LA"])
def test_alpha_survives(tmp_path, mode):
    Image.fromarray(BYTES).convert(mode).save(tmp_path / "a.png")
    [frame], layout, _ = read(tmp_path / "a.png")
    assert layout == "RGBA" and np.array_equal(frame, Image.open(tmp_path / "a.png").convert("RGBA"))


def test_deep_grey_keeps_its_alpha(tmp_path):
    [frame], _, _ = read(tiff(tmp_path, DEEP[..., :2], planarconfig="contig", extrasamples=["unassalpha"]))
    assert np.array_equal(frame, DEEP[..., [0, 0, 0, 1]])


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_may_have_a_trailer_but_may_not_be_cut(tmp_path, progressive):
    Image.fromarray(np.tile(BYTES[..., :3], (3, 3, 1))).save(tmp_path / "a.jpg", progressive=progressive)
    whole = (tmp_path / "a.jpg").read_bytes()
    (tmp_path / "a.jpg").write_bytes(whole + b"a video follows \xff\xda in some photographs")
    assert len(report(f"keensrc location={tmp_path}/a.jpg")) == 1
    scans = [at for at in range(len(whole)) if whole.startswith((b"\xff\xda", b"\xff\xc4"), at)]
    for length in [*range(700, len(whole) - 3, len(whole) // 23), *scans, len(whole) - 6]:
        (tmp_path / "a.jpg").write_bytes(whole[:length])
        playing = Playing(tmp_path / "a.jpg")
        assert playing.pipeline.set_state(Gst.State.PAUSED) == Gst.StateChangeReturn.FAILURE, length
        playing.pipeline.set_state(Gst.State.NULL)


@pytest.mark.parametrize("threads", [1, 4])
def test_stills_that_are_decoded_ahead_come_in_order_up_to_a_damaged_one(tmp_path, threads):
    for index in range(20):
        size = (900 if index % 5 == 0 else 16, 16 + index // 8)
        Image.new("L", size, index).save(tmp_path / f"{index:02}.png")
    (tmp_path / "17.png").write_bytes((tmp_path / "17.png").read_bytes()[:50])
    with Playing(tmp_path, options=f"threads={threads}") as playing:
        assert [pixels(playing.pull())[0] for _ in range(4)] == [0, 1, 2, 3]
        playing.seek(0)
        assert [pixels(playing.pull())[0] for _ in range(17)] == list(range(17))
        error = playing.pipeline.get_bus().timed_pop_filtered(30 * Gst.SECOND, Gst.MessageType.ERROR)
        assert "17.png" in error.parse_error()[0].message
