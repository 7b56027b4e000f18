import os
import socket
import struct
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image
from support import Gst, Playing, ffmpeg, field, launch, pixels, report

NOISE = np.random.default_rng(1).integers(0, 65536, (24, 32), dtype=np.uint16)
GREY = (NOISE >> 8).astype(np.uint8)
MS = 1_000_000
STILLS = "png jpg tif bmp pgm ppm pbm pam pfm webp jp2 jls gif tga exr dpx qoi".split()


def encode(path, samples, pixel_format, *options):
    ffmpeg("-f rawvideo -pix_fmt", pixel_format, "-s 32x24 -i -", *options, path, data=samples.tobytes())
    return path


def video(path, *options):
    ffmpeg("-f lavfi -i testsrc2=s=176x144:r=25:d=4 -c:v libx264 -g 30 -bf 2", *options, path)
    return path


def only_frame(path, chain="identity"):
    with Playing(path, chain) as playing:
        [sample] = playing.all()
        return sample


@pytest.mark.parametrize("name", ["a.tif", "a.png", "a.pgm"])
def test_sixteen_bit_stills_keep_every_bit(tmp_path, name):
    sample = only_frame(encode(tmp_path / name, NOISE, "gray16le"))
    assert field(sample, "format") == "GRAY16_LE"
    assert (pixels(sample, np.uint16) == NOISE.ravel()).all()


def test_sixteen_bit_colour_keeps_every_bit_into_an_analyser(tmp_path):
    colour = np.dstack([NOISE, NOISE[::-1], ~NOISE])
    sample = only_frame(encode(tmp_path / "a.tif", colour, "rgb48le"), "keeninspect")
    assert (pixels(sample, np.uint16).reshape(24, 32, 4)[..., :3] == colour).all()


def test_twelve_bit_ffv1_keeps_every_bit(tmp_path):
    sample = only_frame(encode(tmp_path / "a.mkv", NOISE >> 4, "gray12le", "-c:v ffv1"))
    assert (pixels(sample, np.uint16) >> 4 == NOISE.ravel() >> 4).all()


def test_bmp_is_grey_or_colour_as_saved(tmp_path):
    Image.fromarray(GREY).save(tmp_path / "grey.bmp")
    assert (pixels(only_frame(tmp_path / "grey.bmp")) == GREY.ravel()).all()
    colour = np.dstack([GREY, GREY[::-1], ~GREY])
    Image.fromarray(colour).save(tmp_path / "colour.bmp")
    assert (pixels(only_frame(tmp_path / "colour.bmp", "video/x-raw,format=RGB")) == colour.ravel()).all()


def test_stills_go_in_natural_order_and_are_named(tmp_path):
    folder = tmp_path / "run [1]"
    folder.mkdir()
    names = ["a%d*.png", "img2.PNG", "IMG9.Bmp", "img10.png", "z\udcff.png"]
    for index, name in enumerate(names):
        Image.fromarray(GREY[:, : 10 + index]).save(folder / name)
    (folder / "notes.txt").write_text("not a picture")
    (folder / "._img2.png").write_text("nor this")
    lines = report(f"keensrc 'location={folder}'")
    shown = [name.replace("\udcff", "\\xFF") for name in names]
    assert [(line["source"], line["width"], line["pts"]) for line in lines] == [
        (f"{folder}/{name}", 10 + index, 40 * MS * index) for index, name in enumerate(shown)
    ]
    assert [line["width"] for line in report(f"keensrc 'location={folder}/img*.png'")] == [11, 13]


@pytest.mark.parametrize("name", [f"b.{kind}" for kind in STILLS])
@pytest.mark.parametrize("share", [0, 0.6])
def test_a_damaged_still_is_an_error_that_names_it(tmp_path, name, share):
    Image.fromarray(np.tile(GREY, (4, 4))).save(tmp_path / "a.png")
    ffmpeg("-i", tmp_path / "a.png", tmp_path / name)
    assert len(report(f"keensrc location={tmp_path}")) == 2
    os.truncate(tmp_path / name, int(share * os.path.getsize(tmp_path / name)))
    run = launch(f"keensrc location={tmp_path} ! keenreport ! fakesink")
    assert run.returncode and name in run.stderr
    assert "a.png" in run.stdout and name not in run.stdout


@pytest.mark.parametrize(
    "location, cause",
    [
        ("none.png", "No such file"),
        ("*.png", "no file matches"),
        (".", "holds no pictures"),
        ("file://a.png", "names no file"),
        ("a.txt", "holds no video"),
    ],
)
def test_nothing_to_read_is_an_error(tmp_path, location, cause):
    (tmp_path / "a.txt").write_text("Some notes on the line.\n" * 200)
    assert cause in launch(f"keensrc location={location} ! fakesink", cwd=tmp_path).stderr


def test_a_file_that_is_no_picture_fails_the_change_of_state(tmp_path):
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(99))
    playing = Playing(tmp_path / "a.png")
    assert playing.pipeline.set_state(Gst.State.PAUSED) == Gst.StateChangeReturn.FAILURE
    assert "a.png" in playing.pipeline.get_bus().pop_filtered(Gst.MessageType.ERROR).parse_error()[0].message
    playing.pipeline.set_state(Gst.State.NULL)


def test_more_threads_give_the_same_frames(tmp_path):
    path = video(tmp_path / "a.mp4")
    with Playing(path) as one, Playing(path, options="threads=3") as three:
        assert [pixels(s).tobytes() for s in one.all()] == [pixels(s).tobytes() for s in three.all()]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_video_has_right_times_pixels_and_seeks(tmp_path, name):
    path = video(tmp_path / name)
    truth = np.frombuffer(ffmpeg("-i", path, "-f rawvideo -"), np.uint8).reshape(100, -1)
    with Playing(path) as playing:
        samples = playing.all()
        assert [s.get_buffer().pts for s in samples] == [40 * MS * i for i in range(100)]
        assert (np.array([pixels(s) for s in samples]) == truth).all()
        assert playing.pipeline.query_duration(Gst.Format.TIME)[1] == pytest.approx(4000 * MS, abs=50 * MS)
        for index in (77, 31, 0, 99, 59):
            playing.seek(40 * MS * index + MS)
            sample = playing.pull()
            assert sample.get_buffer().pts == 40 * MS * index
            assert (pixels(sample) == truth[index]).all()


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_a_seek_may_cut_another_short(tmp_path, name):
    with Playing(video(tmp_path / name)) as playing:
        assert playing.pull()
        for round_ in range(40):
            playing.seek(40 * MS * 59)
            time.sleep(round_ % 8 / 2000)
            # In MPEG-TS this lands after the last key frame.
            playing.seek(40 * MS * 99)
            assert [s.get_buffer().pts for s in playing.all()] == [40 * MS * 99]
        assert not playing.pipeline.get_bus().pop_filtered(Gst.MessageType.ERROR | Gst.MessageType.WARNING)


def test_a_decoder_writes_into_the_pool_and_is_safe_from_writers(tmp_path):
    path = video(tmp_path / "a.mp4")
    chain = "keeninspect roi-width=4 ! keenoverlay ! keenpitch pitch-x=3"
    with Playing(path, chain) as direct, Playing(path, "identity drop-allocation=true ! " + chain) as copied:
        assert [pixels(s).tobytes() for s in direct.all()] == [pixels(s).tobytes() for s in copied.all()]
        assert direct.source.get_property("stats").get_value("direct-frames") > 80


@pytest.mark.skipif(not Gst.ElementFactory.find("avdec_h264"), reason="it needs gst-libav")
def test_avdec_writes_into_keen_memory(tmp_path):
    path = video(tmp_path / "a.h264")
    pipeline = Gst.parse_launch(
        f"filesrc location={video(tmp_path / 'a.mp4')} ! qtdemux ! avdec_h264 ! "
        "keenpitch name=f pitch-x=3 ! appsink name=out sync=false"
    )
    kinds = []
    pipeline.get_by_name("f").sinkpads[0].add_probe(
        Gst.PadProbeType.BUFFER,
        lambda _, info: kinds.append(info.get_buffer().peek_memory(0).is_type("KeenMemory")) or 1,
    )
    pipeline.set_state(Gst.State.PLAYING)
    sink = pipeline.get_by_name("out")
    frames = [pixels(s).tobytes() for s in iter(lambda: sink.emit("pull-sample"), None)]
    pipeline.set_state(Gst.State.NULL)
    with Playing(path, "keenpitch pitch-x=3") as playing:
        assert frames == [pixels(s).tobytes() for s in playing.all()]
    assert sum(kinds) > 90


def test_loop_keeps_time_rising(tmp_path):
    for path in (video(tmp_path / "a.mp4", "-frames:v 7"), encode(tmp_path / "a.png", GREY, "gray")):
        lines = report(f"keensrc location={path} loop=true num-buffers=20")
        assert [line["pts"] for line in lines] == [40 * MS * i for i in range(20)]


@pytest.mark.parametrize("colour_range, expected", [("pc", "1:3:5:1"), ("tv", "bt709")])
def test_colour_range_reaches_the_caps(tmp_path, colour_range, expected):
    path = video(
        tmp_path / "a.mp4",
        "-frames:v 1 -color_range",
        colour_range,
        "-colorspace bt709 -vf setparams=color_primaries=bt709:color_trc=bt709",
    )
    assert field(only_frame(path), "colorimetry") == expected


@pytest.mark.parametrize(
    "matrix",
    [
        (0, 1, -1, 0),
        (-1, 0, 0, -1),
        (0, -1, 1, 0),
        (-1, 0, 0, 1),
        (1, 0, 0, -1),
        (0, 1, 1, 0),
        (0, -1, -1, 0),
    ],
)
def test_the_rotation_tag_turns_the_picture_as_its_matrix_says(tmp_path, matrix):
    path = encode(tmp_path / "a.mov", GREY, "gray", "-c:v png")
    data = bytearray(path.read_bytes())
    a, b, c, d = matrix
    struct.pack_into(">5i", data, data.index(b"tkhd") + 44, *(v << 16 for v in (a, b, 0, c, d)))
    path.write_bytes(data)
    expected = GREY.T[::b, ::c] if b else GREY[::d, ::a]
    assert (pixels(only_frame(path, "videoflip video-direction=auto")) == expected.ravel()).all()


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4", "a.h264", "a.y4m", "a.mjpeg"])
def test_a_cut_video_gives_its_frames_and_then_an_error(tmp_path, name):
    codec = {"a.y4m": "wrapped_avframe", "a.mjpeg": "mjpeg -bf 0"}.get(name, "libx264")
    path = video(tmp_path / name, f"-movflags faststart -c:v {codec}")
    assert len(report(f"keensrc location={path}")) == 100
    os.truncate(path, os.path.getsize(path) // 2 + 100)
    run = launch(f"keensrc location={path} ! keenreport ! fakesink")
    assert run.returncode and f'{name}" is damaged' in run.stderr
    assert len(run.stdout.splitlines()) > 30


@pytest.mark.parametrize("missing", [1, 2, 300, 30000])
def test_a_cut_gif_gives_its_frames_and_then_an_error(tmp_path, missing):
    ffmpeg("-f lavfi -i testsrc2=s=176x144:r=25:d=1", path := tmp_path / "a.gif")
    whole = path.read_bytes()
    for tail in (b"", bytes(9)):
        path.write_bytes(whole + tail)
        assert len(report(f"keensrc location={path}")) == 25
    path.write_bytes(whole[:-missing])
    run = launch(f"keensrc location={path} ! keenreport ! fakesink")
    assert run.returncode and 'a.gif" is damaged' in run.stderr
    frames = len(run.stdout.splitlines())
    assert frames == 25 if missing == 1 else 5 < frames < 25


def test_ffmpeg_writes_to_the_debug_log_and_not_to_stderr(tmp_path):
    Image.fromarray(np.dstack([GREY] * 3)).save(tmp_path / "a.jpg")
    line = f"keensrc location={tmp_path}/a.jpg ! video/x-raw,format=RGB ! fakesink"
    assert launch(line, check=True).stderr == ""
    assert "[mjpeg @" in launch(line, check=True, env={**os.environ, "GST_DEBUG": "keenav:5"}).stderr


def test_blocked_reads_can_be_interrupted(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for location in (tmp_path / "pipe", f"http://127.0.0.1:{silent.getsockname()[1]}/a.mp4"):
            with Playing(location) as playing:
                time.sleep(0.3)
            assert playing.pipeline.get_state(0)[1] == Gst.State.NULL
            assert playing.pipeline.get_bus().pop_filtered(Gst.MessageType.ERROR) is None


def test_a_pipe_is_read(tmp_path):
    stream = video(tmp_path / "a.ts").read_bytes().decode("latin-1")
    run = launch("keensrc location=/dev/stdin ! keenreport ! fakesink", input=stream, encoding="latin-1")
    assert len(run.stdout.splitlines()) == 100


def test_stopping_around_the_first_frame_never_hangs(tmp_path):
    path = video(tmp_path / "a.mp4", "-frames:v 3")
    for cycle in range(300):
        with Playing(path) as playing:
            time.sleep(cycle * 2e-5)
        assert playing.pipeline.get_state(0)[1] == Gst.State.NULL


def test_a_reverse_seek_is_refused_and_playing_goes_on(tmp_path):
    with Playing(video(tmp_path / "a.mp4")) as playing:
        playing.pull()
        assert not playing.pipeline.seek(
            -1, Gst.Format.TIME, Gst.SeekFlags.FLUSH, Gst.SeekType.SET, 0, Gst.SeekType.SET, 2000 * MS
        )
        assert len(playing.all()) == 99


def test_a_server_that_never_answers_is_an_error():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        run = launch(f"keensrc timeout=1 location=http://127.0.0.1:{silent.getsockname()[1]}/a.ts ! fakesink")
    assert run.returncode and "nothing came for 1 s" in run.stderr


def test_a_stream_that_stalls_gives_its_frames_and_then_an_error(tmp_path):
    stream = video(tmp_path / "a.mkv").read_bytes()
    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor() as background:
        address = f"tcp://127.0.0.1:{server.getsockname()[1]}"
        running = background.submit(launch, f"keensrc timeout=2 location={address} ! keenreport ! fakesink")
        with server.accept()[0] as connection:
            connection.sendall(stream[: len(stream) * 3 // 4])
            run = running.result()
    assert run.returncode and "broke off: nothing came for 2 s" in run.stderr
    assert len(run.stdout.splitlines()) > 50


def test_concealed_damage_is_reported(tmp_path):
    whole = video(tmp_path / "a.mp4", "-movflags faststart").read_bytes()
    reported = 0
    for at in range(len(whole) // 4, len(whole) - 100, len(whole) // 20):
        (tmp_path / "b.mp4").write_bytes(whole[:at] + bytes(40) + whole[at + 40:])
        line = f"ffmpeg -threads 1 -i {tmp_path}/b.mp4 -f null -"
        if b"concealing" in subprocess.run(line.split(), capture_output=True).stderr:
            run = launch(f"keensrc location={tmp_path}/b.mp4 ! fakesink")
            assert run.returncode and "is damaged" in run.stderr, at
            reported += 1
    assert reported > 5


@pytest.mark.parametrize("kind, copies", [("jpg", 3), ("png", 3), ("pgm", 3), ("bmp", 1), ("tif", 1)])
def test_stills_are_read_from_a_pipe(tmp_path, kind, copies):
    Image.fromarray(np.tile(GREY, (9, 9))).save(tmp_path / f"a.{kind}")
    stream = (tmp_path / f"a.{kind}").read_bytes().decode("latin-1") * copies
    run = launch("keensrc location=/dev/stdin ! keenreport ! fakesink", input=stream, encoding="latin-1")
    assert (run.returncode, len(run.stdout.splitlines())) == (0, copies), run.stderr


@pytest.mark.parametrize("name, options, frames", [("a.ts", "", 100), ("a.png", "-c:v png -frames:v 1", 1)])
def test_an_http_answer_needs_no_length(tmp_path, name, options, frames):
    body = video(tmp_path / name, options).read_bytes()
    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor() as background:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/{name}"
        lines = background.submit(report, f"keensrc location={address}")
        with server.accept()[0] as connection:
            connection.recv(4096)
            connection.sendall(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n" + body)
        assert len(lines.result()) == frames


def test_bare_jpegs_go_on_past_a_cut_one(tmp_path):
    Image.fromarray(np.tile(GREY, (4, 4))).save(tmp_path / "a.jpg")
    whole = (tmp_path / "a.jpg").read_bytes()
    (tmp_path / "a.mjpeg").write_bytes(whole * 5 + whole[: len(whole) // 2] + whole * 5)
    run = launch(f"keensrc location={tmp_path}/a.mjpeg ! keenreport ! fakesink")
    assert run.returncode and "is damaged" in run.stderr and len(run.stdout.splitlines()) >= 10


def test_a_seek_past_the_end_is_no_damage(tmp_path):
    with Playing(video(tmp_path / "a.y4m", "-c:v wrapped_avframe")) as playing:
        playing.pull()
        playing.seek(4500 * MS)
        assert playing.all() == [] and playing.pipeline.get_bus().pop_filtered(Gst.MessageType.ERROR) is None
