import gzip
import io
import resource
import signal
import struct

import mrcfile
import numpy as np
import pytest
from support import launch


def volume(dtype, shape=(5, 6, 7)):
    low = 0 if np.dtype(dtype).kind == "u" else -120
    return np.random.default_rng(1).uniform(low, 120, shape).astype(dtype)


def copy(source, target, *between, **options):
    return launch(f"keenmrcsrc location={source} !", *between, f"keenmrcsink location={target}", **options)


@pytest.mark.parametrize("compression", [None, "gzip"])
@pytest.mark.parametrize("dtype", ["i1", "<i2", ">i2", "<f4", ">f4", "<u2", ">u2", "<f2", ">f2"])
def test_every_mode_keeps_its_values_and_its_place(tmp_path, dtype, compression):
    data = volume(dtype)
    if "f2" in dtype:
        data[0, 0, :3] = [6e-8, -0.0, 65504]
    with mrcfile.new(tmp_path / "in", data, compression) as made:
        made.set_extended_header(np.zeros(123, "V1"))
        made.voxel_size = (1.1, 2.2, 3.3)
        made.header.origin = (4.5, -6, 7)
        made.header.mapc, made.header.mapr, made.header.maps, made.header.nystart = 3, 1, 2, -9
        header = made.header.copy()
    assert copy(tmp_path / "in", tmp_path / "out").returncode == 0
    assert mrcfile.validate(tmp_path / "out", io.StringIO())
    with mrcfile.open(tmp_path / "out") as out:
        assert np.array_equal(out.data, data)
        for field in "cella cellb origin mx my mz mapc mapr maps nystart ispg".split():
            assert out.header[field].tolist() == header[field].tolist(), field


@pytest.mark.parametrize(
    "data",
    [
        np.zeros((2, 3, 4), "f4"),
        np.full((40, 30, 30), 0.1, "f4"),
        volume("f4", (40, 30, 30)) - volume("f4", (40, 30, 30)).mean(),
    ],
)
def test_statistics_validate_where_rounding_rules_them(tmp_path, data):
    mrcfile.new(tmp_path / "in", data).close()
    assert copy(tmp_path / "in", tmp_path / "out").returncode == 0
    assert mrcfile.validate(tmp_path / "out")


@pytest.mark.parametrize("order, labels", [("<", 2), (">", 10)])
def test_labels_and_the_extended_header_are_carried_over(tmp_path, order, labels):
    tilts = np.arange(10, dtype=f"{order}f4")
    with mrcfile.new(tmp_path / "in", volume(f"{order}f4")) as made:
        made.set_extended_header(tilts)
        made.header.exttyp = b"AGAR"
        made.header.label[:labels], made.header.nlabl = [f"step {i}" for i in range(labels)], labels
    with open(tmp_path / "in", "r+b") as file:
        file.seek(128)
        file.write(struct.pack(f"{order}2h", 0, 2))
    copy(tmp_path / "in", tmp_path / "once", "keendiffuse iterations=1 !", check=True)
    copy(tmp_path / "once", tmp_path / "out", check=True)
    assert mrcfile.validate(tmp_path / "out")
    with mrcfile.open(tmp_path / "out") as out:
        assert out.header.exttyp == b"AGAR" and out.extended_header.tobytes() == tilts.astype("<f4").tobytes()
        assert [label.decode().strip() for label in out.header.label[:out.header.nlabl]] == [
            *(f"step {i}" for i in range(labels)),
            "Written by gst-keen",
        ][:10]
    assert struct.unpack_from("<2h", (tmp_path / "out").read_bytes(), 128) == (0, 2)


def test_a_file_with_no_tag_or_stamp_reads(tmp_path):
    with mrcfile.new(tmp_path / "in", volume(">i2")) as made:
        made.header.map, made.header.machst = b"", 0
    assert copy(tmp_path / "in", tmp_path / "out", "keenreport !").returncode == 0
    assert np.array_equal(mrcfile.read(tmp_path / "out"), volume("i2"))


@pytest.mark.parametrize("layout, white", [("GRAY8", 255), ("GRAY16_LE", 65535)])
def test_grey_slices_span_the_range(tmp_path, layout, white):
    data = volume("f4")
    mrcfile.new(tmp_path / "in", data).close()
    run = copy(tmp_path / "in", tmp_path / "out", f"video/x-raw,format={layout} !")
    assert run.returncode == 0
    assert np.allclose(mrcfile.read(tmp_path / "out"), (data - data.min()) / np.ptp(data) * white, atol=0.51)


def with_words(offset, *words):
    return (
        lambda data: data[:offset] + struct.pack(f"<{len(words)}i", *words) + data[offset + 4 * len(words):]
    )


@pytest.mark.parametrize(
    "damage, cause",
    [
        (lambda data: data[:-1], "cut short"),
        (lambda data: data[:100], "too short"),
        (lambda data: gzip.compress(data[:-1]), "cut short"),
        (lambda data: gzip.compress(data)[:-9], "unexpected end"),
        (lambda data: gzip.compress(with_words(0, 30000, 30000, 9000)(data)), "cut short"),
        (with_words(0, 30000, 30000, 9000), "cut short"),
        (with_words(0, 70000), "limits"),
        (with_words(8, -1), "limits"),
        (with_words(12, 4), "mode is 4"),
        (with_words(92, 2**31 - 1), "cut short"),
    ],
)
def test_damage_is_named_and_the_old_output_stays(tmp_path, damage, cause):
    mrcfile.new(tmp_path / "in", volume("f4")).close()
    (tmp_path / "in").write_bytes(damage((tmp_path / "in").read_bytes()))
    (tmp_path / "out").write_text("old")
    run = copy(tmp_path / "in", tmp_path / "out")
    assert run.returncode != 0 and cause in run.stderr
    assert (tmp_path / "out").read_text() == "old" and len(list(tmp_path.iterdir())) == 2


def small_disk():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1500, 1500))


@pytest.mark.parametrize(
    "between, options, cause",
    [(["identity", "eos-after=3", "!"], {}, "of 5 slices"), ([], {"preexec_fn": small_disk}, "too large")],
)
def test_half_a_volume_is_never_written(tmp_path, between, options, cause):
    mrcfile.new(tmp_path / "in", volume("f4")).close()
    run = copy(tmp_path / "in", tmp_path / "out", *between, **options)
    assert run.returncode != 0 and cause in run.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


IMOD = 1146047817


def patched(path, data, **words):
    """`words` are 32-bit fields of the header, named by "at" and their offset."""
    mrcfile.new(path, data, overwrite=True).close()
    content = bytearray(path.read_bytes())
    for name, value in words.items():
        kind = {float: "<f", int: "<i", bytes: "4s"}[type(value)]
        struct.pack_into(kind, content, int(name[2:]), value)
    path.write_bytes(content)
    assert copy(path, path.with_name("out")).returncode == 0
    return path.with_name("out").read_bytes()


@pytest.mark.parametrize(
    "words, dtype",
    [
        ({"at152": IMOD, "at156": 0}, "u1"),
        ({"at152": IMOD, "at156": 1, "at76": 0.0, "at80": 255.0}, "i1"),
        ({"at108": 0, "at76": 0.0, "at80": 255.0}, "u1"),
        ({"at108": 0}, "i1"),
    ],
)
def test_bytes_are_unsigned_where_the_header_says_so(tmp_path, words, dtype):
    out = patched(tmp_path / "in", volume("i1"), **words)
    assert np.array_equal(np.frombuffer(out, "<f4", offset=1024), volume("i1").view(dtype).ravel())


@pytest.mark.parametrize("flags, version, origin", [(4, 0, 7), (4, 20140, 7), (0, 0, -7)])
def test_the_origin_keeps_its_meaning_for_imod(tmp_path, flags, version, origin):
    out = patched(tmp_path / "in", volume("f4"), at152=IMOD, at156=flags, at108=version, at196=7.0)
    assert struct.unpack_from("<2i", out, 152) == (IMOD, 4) and struct.unpack_from("<f", out, 196) == (
        origin,
    )
    assert mrcfile.validate(tmp_path / "out")


def test_a_flip_is_still_stated(tmp_path):
    assert struct.unpack_from("<3i", patched(tmp_path / "in", volume("f4"), at68=-2), 64) == (1, -2, 3)
    assert patched(tmp_path / "in", volume("f4"), at104=b"FEI2")[104:108] == b"FEI2"
    assert mrcfile.validate(tmp_path / "out") and np.array_equal(mrcfile.read(tmp_path / "out"), volume("f4"))
    assert patched(tmp_path / "in", volume("f4"), at104=b"FEI2", at108=0)[104:108] == bytes(4)


@pytest.mark.parametrize("shape", [(4, 24, 24), (4, 3, 24, 24)], ids=["images", "volumes"])
def test_the_items_of_a_stack_are_diffused_apart(tmp_path, shape):
    means = np.array([0, 10, 0, 10])
    stack = np.stack([np.random.default_rng(1).normal(mean, 5, shape[1:]) for mean in means]).astype("f4")
    with mrcfile.new(tmp_path / "in", stack) as made:
        if len(shape) == 3:
            made.set_image_stack()

    def drift(options):
        run = copy(tmp_path / "in", tmp_path / "out", f"keendiffuse iterations=9 {options} !", quiet=False)
        out = mrcfile.read(tmp_path / "out")
        assert out.shape == shape and out[0].std() < 0.8 * stack[0].std()
        return np.abs((out - stack).reshape(4, -1).mean(1)).max(), "is a stack" in run.stdout + run.stderr

    assert drift("") == (pytest.approx(0, abs=1e-3), True)
    assert drift("depth=0")[0] > 0.2
