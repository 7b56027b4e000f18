"""Live streams from servers on loopback, and recordings in pieces."""

import contextlib
import functools
import http.server
import os
import re
import socket
import subprocess
import sys
import threading
import time

import gi
import pytest
from support import ROOT, Gst, Playing, ffmpeg, free_port, launch, report

MS = 1_000_000


@contextlib.contextmanager
def running(*words):
    with subprocess.Popen(list(map(str, words)), stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def camera(port, transport="tcp"):
    try:
        gi.require_version("GstRtspServer", "1.0")
    except ValueError:
        pytest.skip("it needs GStreamer's RTSP server")
    with running(sys.executable, "-B", ROOT / "tests/elements/rtsp_camera.py", port, transport) as server:
        assert server.stdout.readline() == "ready\n"
        yield f"rtsp://127.0.0.1:{port}/camera"


@contextlib.contextmanager
def serving(folder, stated=lambda size: size):
    """The server cannot seek. `stated` gives the length that it promises, or None."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def send_header(self, name, value):
            if (value := stated(int(value)) if name == "Content-Length" else value) is not None:
                super().send_header(name, str(value))

    handler = functools.partial(Handler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def messages(playing, kind):
    found = iter(lambda: playing.pipeline.get_bus().pop_filtered(kind), None)
    return [
        (m.parse_error() if kind == Gst.MessageType.ERROR else m.parse_warning())[0].message for m in found
    ]


@pytest.mark.parametrize("transport, other", [("udp", "tcp"), ("tcp", "udp")])
def test_rtsp_plays_over_the_transport_that_is_chosen(transport, other):
    with camera(free_port(), transport) as url:
        for choice in (transport, "auto"):
            lines = report(f"keensrc location={url} rtsp-transport={choice} num-buffers=5")
            assert [(line["width"], "time" in line) for line in lines] == [(160, True)] * 5
        run = launch(f"keensrc location={url} rtsp-transport={other} timeout=5 ! fakesink")
    assert run.returncode and url in run.stderr


def test_a_camera_that_goes_away_is_an_error():
    with contextlib.ExitStack() as stack:
        with camera(free_port()) as url:
            playing = stack.enter_context(Playing(url, options="timeout=3"))
            assert playing.pull()
        playing.all()
        assert "broke off" in messages(playing, Gst.MessageType.ERROR)[0]


def test_reconnect_marks_the_gap_and_can_be_stopped():
    port = free_port()
    with contextlib.ExitStack() as stack:
        with camera(port) as url:
            playing = stack.enter_context(
                Playing(url.replace("//", "//me:secret@"), options="reconnect=true timeout=3")
            )
            buffers = [playing.pull().get_buffer() for _ in range(3)]
        with camera(port):
            while not buffers[-1].has_flags(Gst.BufferFlags.DISCONT):
                buffers.append(playing.pull().get_buffer())
            buffers.append(playing.pull().get_buffer())
        assert [b.has_flags(Gst.BufferFlags.DISCONT) for b in buffers[1:]] == [False] * (len(buffers) - 3) + [
            True,
            False,
        ]
        assert [b.pts for b in buffers] == sorted(b.pts for b in buffers)
        while playing.sink.emit("try-pull-sample", 500 * MS):
            pass
        warnings = messages(playing, Gst.MessageType.WARNING)
        assert "connecting again" in str(warnings) and "secret" not in str(warnings)
    assert playing.pipeline.get_state(0)[1] == Gst.State.NULL


def test_reconnect_keeps_time_rising_where_the_stream_has_the_clock(tmp_path):
    stream = ffmpeg("-f lavfi -i testsrc2=s=64x48:d=0.4 -c:v mpeg2video -f mpegts -")
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(30)
        with Playing(f"tcp://127.0.0.1:{server.getsockname()[1]}", options="reconnect=true") as playing:
            buffers = []
            for _ in range(2):
                with server.accept()[0] as connection:
                    connection.sendall(stream)
                buffers += [playing.pull().get_buffer() for _ in range(10)]
    assert [b.pts for b in buffers] == [40 * MS * i for i in range(20)]
    assert [i for i, b in enumerate(buffers) if b.has_flags(Gst.BufferFlags.DISCONT)] == [0, 10]


def test_a_live_url_that_never_answers_is_an_error_even_with_reconnect():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        port = silent.getsockname()[1]
        for url in (f"rtsp://127.0.0.1:{port}/camera", f"udp://127.0.0.1:{port}?localaddr=127.0.0.1"):
            run = launch(f"keensrc location={url} timeout=1 reconnect=true ! fakesink")
            assert run.returncode and "nothing came for 1 s" in run.stderr


def test_udp_plays():
    url = f"udp://127.0.0.1:{free_port()}"
    sender = "ffmpeg -nostdin -v error -re -f lavfi -i testsrc2=s=64x48 -c:v mpeg2video -g 5 -f mpegts"
    with running(*sender.split(), url + "?pkt_size=1316"):
        assert len(report(f"keensrc location={url}?localaddr=127.0.0.1 num-buffers=5")) == 5


def test_a_live_source_does_not_preroll():
    playing = Playing(f"udp://127.0.0.1:{free_port()}?localaddr=127.0.0.1")
    assert playing.pipeline.set_state(Gst.State.PAUSED) == Gst.StateChangeReturn.NO_PREROLL
    time.sleep(0.1)
    assert playing.pipeline.set_state(Gst.State.NULL) == Gst.StateChangeReturn.SUCCESS


def segments(folder, codec):
    source = "-f lavfi -i testsrc2=s=160x120:d=4 -f lavfi -i sine=d=4"
    ffmpeg(f"{source} -c:v {codec} -g 25 -sc_threshold 0 -f segment -segment_time 1", folder / "piece%d.ts")
    return [path.read_bytes() for path in sorted(folder.glob("piece*.ts"))]


def play(path, content):
    """The times of the frames, those that are marked DISCONT, the warnings and the errors."""
    path.write_bytes(content)
    with Playing(path) as playing:
        buffers = [sample.get_buffer() for sample in playing.all()]
        bus = playing.pipeline.get_bus()
        found = list(iter(lambda: bus.pop_filtered(Gst.MessageType.WARNING | Gst.MessageType.ERROR), None))
    gaps = [i for i, b in enumerate(buffers) if i and b.has_flags(Gst.BufferFlags.DISCONT)]
    said = [m.parse_warning()[0].message if m.type == Gst.MessageType.WARNING else "error" for m in found]
    return [b.pts // MS for b in buffers], gaps, said


@pytest.mark.parametrize("codec", ["libx264", "libx264 -bf 0", "mpeg2video"])
def test_joined_segments_play_as_one(tmp_path, codec):
    pieces = segments(tmp_path, codec)
    assert play(tmp_path / "a.ts", b"".join(pieces)) == (list(range(0, 4000, 40)), [], [])
    assert play(tmp_path / "a.ts", b"".join(pieces * 2)) == (list(range(0, 8000, 40)), [100], [])
    times, gaps, [warning] = play(tmp_path / "a.ts", b"".join(pieces[:2] + pieces[3:]))
    assert (len(times), gaps) == (75, [50]) and "no frames for 1000 ms" in warning


def test_a_seek_finds_its_frame_after_a_restart_has_been_met(tmp_path):
    (tmp_path / "a.ts").write_bytes(b"".join(segments(tmp_path, "libx264") * 2))
    with Playing(tmp_path / "a.ts") as playing:
        assert len(playing.all()) == 200
        playing.seek(6001 * MS)
        assert [sample.get_buffer().pts // MS for sample in playing.all()] == list(range(6000, 8000, 40))


def test_lost_packets_are_still_damage(tmp_path):
    whole = ffmpeg("-f lavfi -i testsrc2=s=160x120:d=4 -c:v libx264 -g 50 -f mpegts -")
    for share in (0.2, 0.4, 0.7):
        at = int(len(whole) * share) // 188 * 188
        assert "error" in play(tmp_path / "a.ts", whole[:at] + whole[at + 5 * 188:])[2]


@pytest.mark.parametrize("name, codec", [("a.mkv", "mjpeg"), ("a.mkv", "libx264"), ("a.webm", "libvpx")])
def test_matroska_that_lost_its_end_is_damaged(tmp_path, name, codec):
    ffmpeg(f"-f lavfi -i testsrc2=s=160x120:d=2 -c:v {codec}", tmp_path / name)
    whole = (tmp_path / name).read_bytes()
    assert play(tmp_path / name, whole)[2] == []
    for share in (0.82, 0.99):
        assert "error" in play(tmp_path / name, whole[: int(len(whole) * share)])[2]
    live = ffmpeg(f"-f lavfi -i testsrc2=s=160x120:d=2 -c:v {codec} -f matroska -")
    assert play(tmp_path / name, live)[2] == []


@pytest.mark.parametrize("name", ["a.gif", "a.mkv"])
@pytest.mark.parametrize("way", ["pipe", "url"])
def test_a_file_that_streams_in_is_whole_or_an_error(tmp_path, name, way):
    """The GIF is larger than FFmpeg's buffer, in which it could have gone back to the start."""
    ffmpeg("-f lavfi -i testsrc2=s=320x240:r=25:d=2", path := tmp_path / name)
    whole = path.read_bytes()

    def play(content):
        path.write_bytes(content)
        with serving(tmp_path) as url:
            location = "/dev/stdin" if way == "pipe" else f"{url}/{name}"
            piped = content.decode("latin-1") if way == "pipe" else None
            line = f"keensrc location={location} ! keenreport ! fakesink"
            run = launch(line, input=piped, encoding="latin-1")
        return len(run.stdout.splitlines()), "is damaged" in run.stderr or "broke off" in run.stderr

    assert play(whole) == (50, False)
    frames, is_error = play(whole[:-3000])
    assert is_error and 30 < frames < 50


def test_a_gif_whose_download_breaks_off_gives_its_frames_first(tmp_path):
    ffmpeg("-f lavfi -i testsrc2=s=320x240:r=25:d=2", path := tmp_path / "a.gif")
    os.truncate(path, path.stat().st_size - 3000)
    with serving(tmp_path, lambda size: size + 3000) as url:
        run = launch(f"keensrc location={url}/a.gif ! keenreport ! fakesink")
    assert run.returncode and "broke off" in run.stderr and 40 < len(run.stdout.splitlines()) < 50


@pytest.mark.parametrize("name, has_length", [("a.jpg", False), ("a.jpg", True), ("a.tga", True)])
@pytest.mark.parametrize("query", ["", "?size=1"])
def test_a_snapshot_is_read(tmp_path, name, has_length, query):
    ffmpeg("-f lavfi -i testsrc2=s=320x240 -frames:v 1", tmp_path / name)
    with serving(tmp_path, lambda size: size if has_length else None) as url:
        assert [line["width"] for line in report(f"keensrc location={url}/{name}{query}")] == [320]


@pytest.mark.parametrize(
    "playlist, options, pattern",
    [
        ("a.m3u8", "-hls_time 1 -hls_list_size 0 -output_ts_offset 1000", "*.ts"),
        ("a.mpd", "-seg_duration 1", "chunk*"),
    ],
)
def test_a_missing_segment_is_noticed(tmp_path, playlist, options, pattern):
    ffmpeg(f"-f lavfi -i testsrc2=s=160x120:r=25:d=6 -g 25 {options}", tmp_path / playlist)
    segments = sorted(tmp_path.glob(pattern))

    def play():
        with serving(tmp_path) as url:
            run = launch(f"keensrc location={url}/{playlist}?key=1 ! keenreport ! fakesink", quiet=False)
        said = run.stdout + run.stderr
        return said.count('{"frame"'), "has no frames for 1000 ms" in said, run.returncode != 0

    assert play() == (150, False, False)
    segments[2].unlink()
    assert play() == (125, True, False)
    segments[5].unlink()
    assert play() == (100, True, True)


@pytest.mark.parametrize("password", ["hidden", "hid/den", "hid?den", "hid@den"])
def test_no_message_or_log_shows_a_password(tmp_path, password):
    """The user is named after the server, since FFmpeg takes it for the host if the URL is not valid."""
    ffmpeg("-f lavfi -i testsrc2=s=160x120:r=25:d=2 -g 25 -hls_time 1", tmp_path / "a.m3u8")
    with serving(tmp_path) as url:
        address = url.replace("//", f"//127.0.0.1:{password}@") + "/a.m3u8?token=hidden"
        logging = {**os.environ, "GST_DEBUG": "keen*:4"}
        run = launch(f"keensrc location={address} ! keenreport ! fakesink", env=logging)
    assert f"{url}/a.m3u8" in run.stdout + run.stderr
    assert not re.search("hid|den", run.stdout + run.stderr)
