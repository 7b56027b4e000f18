"""keencascade and keentrack, as applications see them."""

import csv
import json
import os
import subprocess

import numpy as np
import pytest
from PIL import Image
from support import KEEN, Fed, Gst, Playing, feed, ffmpeg, launch, pixels, portrait, report, texture


@pytest.mark.filterwarnings("ignore:GObject.ValueArray")
def test_a_face_is_reported_with_the_fields_of_facedetect(tmp_path):
    fed = feed("keencascade roi-x=40", tmp_path, [portrait(), texture() * 0])
    [face], none = (line["objects"] for line in fed.lines())
    assert none == [] and face["label"] == "face" and face["neighbors"] > 3
    assert abs(face["x"] + face["width"] / 2 - 140) < 6 and abs(face["y"] + face["height"] / 2 - 100) < 10
    message = fed.messages[0]
    assert message.get_name() == "keencascade"
    assert all(
        message.get_uint64(name)[0] for name in ("timestamp", "stream-time", "running-time", "duration")
    )
    faces = message.get_list("faces")[1]
    first = faces.get_nth(0)
    assert first.get_name() == "face" and all(
        first.get_uint(key)[1] == face[key] for key in ("x", "y", "width")
    )


@pytest.mark.parametrize(
    "updates, frames",
    [("every_frame", [0, 1, 2, 3, 4]), ("on_change", [1, 3]), ("on_face", [1, 2]), ("none", [])],
)
def test_updates(tmp_path, updates, frames):
    blank = texture() * 0
    fed = feed(f"keencascade updates={updates}", tmp_path, [blank, portrait(), portrait(150), blank, blank])
    assert [message.get_uint64("timestamp")[1] // 1000 for message in fed.messages] == frames
    assert [len(line["objects"]) for line in fed.lines()] == [0, 1, 1, 0, 0]


@pytest.mark.parametrize("text", [None, "", "<opencv_storage><cascade><stages>"])
def test_no_frame_passes_without_a_model(tmp_path, text):
    if text is not None:
        (tmp_path / "model.xml").write_text(text)
    run = launch(
        f"videotestsrc num-buffers=1 ! keencascade profile={tmp_path}/model.xml ! keenblur regions=face",
        "! fdsink",
    )
    assert run.returncode != 0 and "model.xml" in run.stderr and run.stdout == ""


def test_a_model_that_breaks_while_playing_stops_the_stream(tmp_path):
    with Fed("keencascade name=find", tmp_path) as fed:
        fed.push(portrait())
        fed.wait()
        fed["find"].set_property("profile", "/nowhere.xml")
        fed.push(portrait())
    assert "nowhere.xml" in fed.error and len(fed.path.read_text().splitlines()) == 1


def test_tracks_in_reports_and_packed_in_messages(tmp_path):
    frames = [texture(shift=1.25 * i) for i in range(3)]
    assert feed("keentrack", tmp_path, frames).messages == []
    fed = feed("keentrack post-messages=true max-features=50", tmp_path, frames)
    first, _, last = fed.lines()
    assert {track["age"] for track in first["tracks"]} == {0} and "motion" not in first["tracking"]
    assert last["tracking"]["motion"]["dx"] == pytest.approx(1.25, abs=0.02)
    layout = [
        ("id", "u8"),
        ("x", "f4"),
        ("y", "f4"),
        ("dx", "f4"),
        ("dy", "f4"),
        ("residual", "f4"),
        ("age", "u4"),
    ]
    packed = np.frombuffer(fed.messages[2].get_value("tracks").get_data(), layout)
    for name, _ in layout:
        assert packed[name] == pytest.approx([track[name] for track in last["tracks"]], abs=1e-3)
    table = feed("keentrack max-features=50 ! keencascade", tmp_path, [portrait()] * 2, "format=csv").path
    kinds = [row["kind"] for row in csv.DictReader(table.open()) if row["frame"] == "1"]
    assert kinds == ["motion"] + ["track"] * 50 + ["object"]


def test_a_seek_starts_new_tracks(tmp_path):
    for i in range(30):
        Image.fromarray(texture(96, 64, shift=i / 4)).save(tmp_path / f"{i}.png")
    with Playing(tmp_path, f"keentrack ! keenreport location={tmp_path}/tracks") as playing:
        playing.pull()
        playing.seek(Gst.SECOND)
        playing.all()
    lines = [json.loads(line) for line in (tmp_path / "tracks").open()]
    before, after = lines[0]["tracks"], lines[-5]["tracks"]
    assert {track["age"] for track in after} == {0} and after[0]["id"] > before[-1]["id"]


@pytest.mark.parametrize("analyser", ["keencascade", "keentrack max-features=9"])
def test_the_overlay_marks_what_was_found_and_little_else(tmp_path, analyser):
    Image.fromarray(portrait()).save(tmp_path / "a.png")
    with Playing(tmp_path / "a.png", f"{analyser} ! keenoverlay labels=false") as playing:
        rows, columns = np.nonzero(pixels(playing.pull()).reshape(240, 320) != portrait())
    [line] = report(f"keensrc location={tmp_path}/a.png ! {analyser}")
    assert 0 < len(rows) < 3000
    for item in line.get("objects") or line["tracks"]:
        assert np.hypot(columns - item["x"], rows - item["y"]).min() < 7


@pytest.mark.parametrize(
    "job, audio", [("anonymise", True), ("faces", False), ("tracks", True), ("stabilize", True)]
)
def test_video_recipes(tmp_path, job, audio):
    frames = b"".join(portrait(100 + i).tobytes() for i in range(10))
    ffmpeg(
        "-f rawvideo -pix_fmt gray -s 320x240 -i -",
        "-f lavfi -i sine=duration=0.4" if audio else "",
        "-metadata title=secret -pix_fmt yuv420p",
        tmp_path / "in.mp4",
        data=frames,
    )
    subprocess.run(
        [*KEEN, "video", job, "in.mp4", "o ut.mp4", *["--detector=cascade"] * (job == "anonymise")],
        cwd=tmp_path,
        check=True,
        timeout=120,
    )
    out = tmp_path / "o ut.mp4"
    assert b"secret" not in out.read_bytes()
    lines = report(f"keensrc 'location={out}' ! keencascade")
    assert len(lines) == 10
    if job == "anonymise":
        assert not any(line["objects"] for line in lines)
    if audio:
        assert np.frombuffer(ffmpeg("-i", out, "-f s16le -"), np.int16).std() > 1000


def test_a_video_that_is_cut_short_is_not_converted(tmp_path):
    ffmpeg("-f lavfi -i testsrc2=size=64x48:duration=4 -movflags faststart", tmp_path / "in.mp4")
    os.truncate(tmp_path / "in.mp4", os.path.getsize(tmp_path / "in.mp4") * 2 // 3)
    run = subprocess.run(
        [*KEEN, "video", "tracks", "in.mp4", "out.mp4"],
        cwd=tmp_path,
        capture_output=True,
        timeout=120,
    )
    assert run.returncode != 0 and b"is damaged" in run.stderr and not (tmp_path / "out.mp4").exists()
    run = subprocess.run([*run.args, "--damaged"], cwd=tmp_path, check=True, capture_output=True, timeout=120)
    assert b"the input is damaged" in run.stderr and b"/dev/fd" not in run.stderr
    tiny = "-fps_mode passthrough -s 2x2 -pix_fmt gray -f rawvideo -"
    decodable = ffmpeg("-i", tmp_path / "in.mp4", tiny)
    assert len(report(f"keensrc location={tmp_path}/out.mp4")) == len(decodable) // 4


@pytest.mark.parametrize("name, warned", [("out.mkv", True), ("OUT.MP4", False)])
def test_a_name_that_promises_another_format_gets_a_warning(tmp_path, name, warned):
    ffmpeg("-f lavfi -i testsrc2=size=64x48:duration=0.2", tmp_path / "in.mp4")
    words = [*KEEN, "video", "tracks", "in.mp4", name]
    run = subprocess.run(words, cwd=tmp_path, check=True, capture_output=True, timeout=120)
    assert (b"will be an MP4 file" in run.stderr) == warned


@pytest.mark.parametrize("name", ["in.mkv", "in.ts", "in.mp4"])
def test_video_that_starts_after_its_audio_stays_in_step_through_a_pipe(tmp_path, name):
    ffmpeg(
        "-itsoffset 1 -f lavfi -i testsrc2=size=64x48:duration=1 -f lavfi -i sine=duration=2",
        "-c:v libx264 -c:a aac -fps_mode passthrough",
        tmp_path / name,
    )
    command = [*KEEN, "video", "tracks", "/dev/stdin", "out.mp4"]
    subprocess.run(command, input=(tmp_path / name).read_bytes(), cwd=tmp_path, check=True, timeout=120)
    line = f"ffprobe -v error -show_entries stream=start_time,duration -of csv=p=0 {tmp_path}/out.mp4"
    video, audio = np.loadtxt(subprocess.check_output(line.split(), text=True).split(), delimiter=",")
    assert video.sum() == pytest.approx(audio.sum(), abs=0.1)
    assert len(report(f"keensrc location={tmp_path}/out.mp4")) == 25


def converted(path, stream, entries):
    """ffprobe's facts about the stream in the file, and in what `keen video` makes of it."""
    out = path.with_name("out.mp4")
    subprocess.run([*KEEN, "video", "tracks", path, out], check=True, timeout=120)
    line = (
        f"ffprobe -v error -select_streams {stream} -count_frames -show_entries stream={entries} -of csv=p=0"
    )
    return [subprocess.check_output([*line.split(), file], text=True).strip() for file in (path, out)]


def test_all_of_a_trimmed_video_is_converted(tmp_path):
    ffmpeg(
        "-f lavfi -i testsrc2=size=64x48:duration=3 -f lavfi -i sine=duration=3 -g 50", tmp_path / "whole.mp4"
    )
    ffmpeg("-ss 1.3 -i", tmp_path / "whole.mp4", "-c copy", tmp_path / "in.mp4")
    assert converted(tmp_path / "in.mp4", "v", "nb_read_frames") == ["42", "42"]
    assert len(ffmpeg("-i", tmp_path / "out.mp4", "-vn -ar 1000 -f u8 -")) == pytest.approx(1700, abs=50)


def test_the_end_of_a_variable_rate_is_converted(tmp_path):
    thinned = r"-vf 'select=lt(n\,20)+not(mod(n\,7))' -fps_mode vfr -bf 0"
    ffmpeg("-f lavfi -i testsrc2=size=64x48:duration=3", thinned, tmp_path / "in.mp4")
    assert converted(tmp_path / "in.mp4", "v", "nb_read_frames") == ["28", "28"]


@pytest.mark.parametrize("transfer", ["smpte2084", "arib-std-b67"])
def test_hdr_stays_hdr(tmp_path, transfer):
    colours = "-pix_fmt yuv420p10le -colorspace bt2020nc"
    colours += f" -vf setparams=color_primaries=bt2020:color_trc={transfer}"
    ffmpeg("-f lavfi -i testsrc2=size=64x48:duration=0.2", colours, tmp_path / "in.mp4")
    facts = converted(tmp_path / "in.mp4", "v", "pix_fmt,color_space,color_transfer,color_primaries")
    assert facts == [f"yuv420p10le,bt2020nc,{transfer},bt2020"] * 2


def test_interlaced_video_of_any_height_is_converted(tmp_path):
    ffmpeg(
        "-f lavfi -i testsrc2=size=64x54:duration=0.2 -vf setfield=tff -flags +ilme+ildct -c:v mpeg2video",
        tmp_path / "in.ts",
    )
    assert converted(tmp_path / "in.ts", "v", "nb_read_frames")[1] == "5"


def test_frames_of_another_shape_get_borders(tmp_path):
    parts = (
        ffmpeg(f"-f lavfi -i color=white:size={size}:duration=0.2 -c:v libx264 -f mpegts -")
        for size in ("96x48", "48x96")
    )
    (tmp_path / "in.ts").write_bytes(b"".join(parts))
    subprocess.run([*KEEN, "video", "tracks", "in.ts", "out.mp4"], cwd=tmp_path, check=True, timeout=120)
    frames = np.frombuffer(
        ffmpeg("-i", tmp_path / "out.mp4", "-pix_fmt gray -f rawvideo -"), np.uint8
    ).reshape(-1, 48, 96)
    assert [np.count_nonzero(frame[-1] > 128) for frame in frames[[0, -1]]] == [96, 24]
