"""Names are only names, and files are only files."""

import csv
import ctypes
import json
import os
import shutil
import socket

import mrcfile
import numpy as np
import pytest
from PIL import Image
from support import Gst, ffmpeg, launch, mesh, report

NAMES = [b"a b", b"100%d %s", b'it\'s "q"', b"[x] {y} *?", b"=1+1,;\\", b"caf\xe9 \xff", "näme-日本".encode()]


def run(*elements):
    """Each element is a description and its paths. Those are set through C; PyGObject takes only text."""
    pipeline = Gst.parse_launch(" ! ".join(f"{line} name=e{i}" for i, (line, _) in enumerate(elements)))
    set_text = ctypes.CDLL("libgobject-2.0.so.0").g_object_set
    for i, (_, paths) in enumerate(elements):
        element = pipeline.get_by_name(f"e{i}")
        for name, path in paths.items():
            set_text(ctypes.c_void_p(hash(element)), name.encode(), os.fsencode(path), None)
    pipeline.set_state(Gst.State.PLAYING)
    message = pipeline.get_bus().timed_pop_filtered(
        60 * Gst.SECOND, Gst.MessageType.EOS | Gst.MessageType.ERROR
    )
    pipeline.set_state(Gst.State.NULL)
    assert message.type == Gst.MessageType.EOS, message.parse_error()


@pytest.mark.parametrize("name", NAMES)
def test_every_path_property_takes_any_name(tmp_path, name):
    folder = tmp_path / os.fsdecode(name)
    folder.mkdir()
    part, mask, kernel, profile, lines, table, volume, copy = (
        folder / (folder.name + end)
        for end in (".png", "m.png", ".txt", ".xml", ".jsonl", ".csv", ".mrc", "2.mrc")
    )
    Image.fromarray(mesh(faults=[(100, 100, 3, 3)])).save(part)
    Image.new("L", (320, 240)).save(mask)
    kernel.write_text("1")
    shutil.copy("/usr/share/opencv4/lbpcascades/lbpcascade_frontalface.xml", profile)
    run(
        ("keensrc", {"location": part}),
        ("keenconvolve", {"kernel-file": kernel}),
        ("keeninspect", {"mask": mask, "crop-location": folder}),
        ("keencascade", {"profile": profile}),
        ("keenreport", {"location": lines}),
        ("keenreport format=csv", {"location": table}),
        ("keenmrcsink", {"location": volume}),
    )
    run(("keenmrcsrc", {"location": volume}), ("keenmrcsink", {"location": copy}))
    line = json.loads(lines.read_bytes().decode())
    shown = (
        os.fsencode(part)
        .decode(errors="backslashreplace")
        .replace("\\xe9", "\\xE9")
        .replace("\\xff", "\\xFF")
    )
    assert line["source"] == shown and len(line["defects"]) == 1
    assert [row["source"] for row in csv.DictReader(table.read_bytes().decode().splitlines())] == [shown]
    assert len(list(folder.glob("*.png"))) == 3
    assert np.array_equal(mrcfile.read(copy).squeeze(), Image.open(part))


PLAYLISTS = {
    "a.m3u8": "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nhttp://{0}/a.ts\n#EXT-X-ENDLIST\n",
    "b.m3u8": "#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1\nhttp://{0}/b.m3u8\n",
    "key.m3u8": '#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXT-X-KEY:METHOD=AES-128,URI="http://{0}/k"\n#EXTINF:1,\n'
    "real.ts\n#EXT-X-ENDLIST\n",
    "100%d.mp4": "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nhttp://{0}/a.ts\n#EXT-X-ENDLIST\n",
    "a.ffconcat": "ffconcat version 1.0\nfile 'http://{0}/a.mp4'\n",
    "a.mpd": '<MPD xmlns="urn:mpeg:dash:schema:mpd:2011" '
    'profiles="urn:mpeg:dash:profile:isoff-on-demand:2011" '
    'type="static"><Period><AdaptationSet mimeType="video/mp4"><Representation id="1" bandwidth="1">'
    "<BaseURL>http://{0}/a.mp4</BaseURL></Representation></AdaptationSet></Period></MPD>",
}


@pytest.mark.parametrize("name", PLAYLISTS)
def test_a_playlist_does_not_reach_the_network(tmp_path, name):
    ffmpeg("-f lavfi -i testsrc=size=64x48:duration=0.2", tmp_path / "real.ts")
    with socket.create_server(("127.0.0.1", 0)) as server:
        (tmp_path / name).write_text(PLAYLISTS[name].format(f"127.0.0.1:{server.getsockname()[1]}"))
        run = launch(f"keensrc location={tmp_path}/{name} ! fakesink")
        assert run.returncode and name in run.stderr
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize("stem", ["a[1]", "a%d", "a{x}", "a*"])
def test_a_format_that_is_told_by_its_extension_reads_under_any_name(tmp_path, stem):
    Image.fromarray(mesh()).save(tmp_path / f"{stem}.tga")
    ffmpeg("-f lavfi -i testsrc=size=64x48:duration=0.2 -c:v libx264", tmp_path / "a.m3u8")
    (tmp_path / "a.m3u8").rename(tmp_path / f"{stem}.m3u8")
    assert [len(report(f"keensrc location={tmp_path}/{stem}.{kind}")) for kind in ("tga", "m3u8")] == [1, 5]


def test_a_refused_playlist_says_why(tmp_path):
    (tmp_path / "a.m3u8").write_text(PLAYLISTS["a.m3u8"].format("127.0.0.1:1"))
    assert "may name only files" in launch(f"keensrc location={tmp_path}/a.m3u8 ! fakesink").stderr
