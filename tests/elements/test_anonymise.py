"""`keen video anonymise`."""

import json
import os
import signal
import subprocess

import numpy as np
import pytest
from keen.commands.video import anonymise, faces
from PIL import Image
from support import (
    KEEN,
    command,
    eventually,
    facts_of,
    ffmpeg,
    needs_yunet,
    portrait,
    report,
    save_all,
    texture,
)

DETECTORS = [pytest.param("", marks=needs_yunet, id="yunet"), "--detector cascade"]


def save_video(path, frames):
    size = "{1}x{0}".format(*frames[0].shape)
    ffmpeg(
        f"-f rawvideo -pix_fmt gray -s {size} -i - -pix_fmt yuv420p", path, data=np.array(frames).tobytes()
    )


def faces_in(path, turns="0"):
    return [len(line["objects"]) for line in report(f"keensrc location={path} ! keencascade turns={turns}")]


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize("detector", DETECTORS)
def test_a_face_is_hidden_from_its_first_frame(tmp_path, detector):
    """It lies on its side, which is not searched in the first frames."""
    save_video(tmp_path / "in.mp4", [np.rot90(portrait(100 + i)) for i in range(16)])
    facts = facts_of("video anonymise in.mp4 out.mp4 --save-boxes boxes.jsonl", detector, cwd=tmp_path)
    assert facts == {"frames": 16, "to-check": []} and Image.open(tmp_path / "out.sheet.png").width > 1000
    assert faces_in(tmp_path / "in.mp4", -90) == [1] * 16 and faces_in(tmp_path / "out.mp4", -90) == [0] * 16
    assert all(
        (line["width"], line["height"]) == (240, 320) and line["objects"]
        for line in lines_of(tmp_path / "boxes.jsonl")
    )


@pytest.mark.needs("onnx")
def test_there_is_no_silent_fallback(tmp_path):
    save_video(tmp_path / "in.mp4", [portrait()] * 2)
    (tmp_path / "face_detection_yunet_2023mar.onnx").write_text("broken")
    run = command(
        "video anonymise in.mp4 out.mp4", cwd=tmp_path, status=1, env={**os.environ, "KEEN_MODELS": tmp_path}
    )
    assert "cannot be used" in run.stderr and not (tmp_path / "out.mp4").exists()


def test_a_miss_is_mended_with_boxes(tmp_path):
    save_video(tmp_path / "in.mp4", [texture() // 8] * 3)
    run = command(
        "video anonymise in.mp4 out.mp4 --detector cascade --save-boxes b.jsonl", cwd=tmp_path, status=1
    )
    assert "no face" in run.stderr and not (tmp_path / "out.mp4").exists()
    lines = lines_of(tmp_path / "b.jsonl")
    lines[1] = {"width": 160, "height": 120, "objects": [{"x": 50, "y": 30, "width": 40.5, "height": 40}]}
    (tmp_path / "b.jsonl").write_text("\r\n".join(map(json.dumps, lines)) + "\r\n\r\n", "utf-8-sig")
    save_video(tmp_path / "in.mp4", [portrait()] * 3)
    command("video anonymise in.mp4 out.mp4 --boxes b.jsonl --mask solid", cwd=tmp_path)
    assert faces_in(tmp_path / "out.mp4") == [1, 0, 1]


@pytest.mark.parametrize(
    "lines, cause",
    [
        (['{"width":320,"height":240,"objects":[]}'] * 2, "boxes for 2 frames, and the input has more"),
        (['{"width":320,"height":240,"objects":[]}'] * 4, "the input has only 3"),
        (['{"width":240,"height":320,"objects":[]}'] * 3, "a picture of 240x320"),
        (['{"width":320,"height":240}'], "line 1: 'objects' is missing"),
        (['{"width":320,"height":240,"objects":[{"x":1,"y":1,"width":"9","height":9}]}'], "must be numbers"),
        (['{"frame":1,"width":320,"height":240,"objects":[]}'], "that of frame 0"),
        (['{"width":320,"height":240,"objects":[{"x":320,"y":1,"width":9,"height":9}]}'], "outside"),
        (["[1]"], "line 1"),
        (["{"], "line 1, column 2: this is not valid JSON"),
        ([], "no line"),
    ],
)
def test_boxes_that_do_not_fit_are_refused(tmp_path, lines, cause):
    save_video(tmp_path / "in.mp4", [portrait()] * 3)
    (tmp_path / "b").write_text("\n".join(lines))
    assert cause in command("video anonymise in.mp4 out.mp4 --boxes b", cwd=tmp_path, status=1).stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["b", "in.mp4"]


@pytest.mark.parametrize(
    "words",
    [
        "in out --save-boxes in/a.png",
        "in/a.png out.png --save-boxes out.png",
        "in/a.png b --boxes b",
        "in/a.png out.png --boxes b --save-boxes b",
        "in out --boxes out.sheet.png",
        "in .",
    ],
)
def test_no_file_takes_the_place_of_another(tmp_path, words):
    save_all(tmp_path / "in", [portrait()])
    (tmp_path / "in/00.png").rename(tmp_path / "in/a.png")
    run = command("video anonymise", words, cwd=tmp_path, status=1)
    assert ("would replace" in run.stderr or "lies in the other" in run.stderr) and os.listdir(tmp_path) == [
        "in"
    ]


def test_in_a_photo_something_unsure_is_listed():
    items = [
        {"x": 99 * i, "y": 0, "width": 90, "height": 90, "turn": 180, "confidence": (0.6, 0.5, 0.4)[i]}
        for i in range(3)
    ]
    photo = faces.hidden_in_photo({"width": 300, "height": 99, "objects": items})
    assert len(photo.boxes) == 1 and photo.doubts == [(faces.UNSURE, (99, 0, 90, 90))]


def test_the_default_mask_keeps_nothing_of_a_cell_but_its_mean(tmp_path):
    """So no sharpening can tell two such pictures apart."""
    other = portrait()
    other[80:100, 120:140] = other[80:100, 120:140][::-1].copy()
    (tmp_path / "b").write_text(
        '{"width":320,"height":240,"objects":[{"x":100,"y":60,"width":80,"height":80}]}'
    )
    for name, picture in ("a", portrait()), ("b", other):
        Image.fromarray(picture).save(tmp_path / f"{name}.png")
        command(f"video anonymise {name}.png {name}-out.png --boxes b", cwd=tmp_path)
    assert (tmp_path / "a-out.png").read_bytes() == (tmp_path / "b-out.png").read_bytes()


@pytest.mark.parametrize("detector", DETECTORS)
def test_a_folder_is_anonymised_and_loses_its_tags(tmp_path, detector):
    (tmp_path / "in/day 1").mkdir(parents=True)
    tags = Image.Exif()
    tags[274], tags[270] = 6, "secret"
    Image.fromarray(np.rot90(portrait())).save(tmp_path / "in/day 1/A.JPG", exif=tags, comment="secret")
    Image.fromarray(texture() * 0).save(tmp_path / "in/empty.png")
    save_video(tmp_path / "in/film.mov", [portrait()] * 3)
    preview = [Image.fromarray(portrait()[::2, ::2])]
    Image.fromarray(portrait()).save(tmp_path / "in/two.jpg", "MPO", save_all=True, append_images=preview)
    Image.fromarray(portrait()).save(tmp_path / "in/still.gif")
    (tmp_path / "in/loop").symlink_to(".")
    (tmp_path / "in/broken.png").write_text("secret")
    (tmp_path / "in/notes.txt").write_text("secret")
    run = command("video anonymise in out --save-boxes b", detector, cwd=tmp_path, status=3)
    assert (
        "Check empty.png: no face" in run.stdout
        and "notes.txt" in run.stderr
        and "broken.png was left out" in run.stderr
    )
    made = {str(path.relative_to(tmp_path / "out")): path for path in (tmp_path / "out").rglob("*.*")}
    assert (
        sorted(made) == ["day 1/A.JPG", "empty.png", "film.mov.mp4", "still.gif", "two.jpg"]
        and (tmp_path / "out.sheet.png").exists()
    )
    assert Image.open(made["day 1/A.JPG"]).size == (320, 240)
    assert not any(b"secret" in path.read_bytes() or any(faces_in(f"'{path}'")) for path in made.values())
    command("video anonymise in again --boxes b", cwd=tmp_path, status=3)
    assert (tmp_path / "again/day 1/A.JPG").read_bytes() == made["day 1/A.JPG"].read_bytes()
    assert (
        "lies in the other" in command("video anonymise in in/out", detector, cwd=tmp_path, status=1).stderr
    )


def test_a_sound_track_that_cannot_be_decoded_is_left_out_with_the_place_and_the_cover(tmp_path):
    save_video(tmp_path / "a.mp4", [portrait()] * 10)
    Image.fromarray(portrait()).save(tmp_path / "cover.png")
    streams = "-map 0 -map 1 -map 1 -map 2 -c:v copy -c:a:0 alac -c:a:1 aac -disposition:v:1 attached_pic"
    ffmpeg(
        "-i",
        tmp_path / "a.mp4",
        "-f lavfi -i sine=d=0.4 -i",
        tmp_path / "cover.png",
        streams,
        "-metadata location=+48.8+002.2/",
        tmp_path / "in.mp4",
    )
    (tmp_path / "in.mp4").write_bytes((tmp_path / "in.mp4").read_bytes().replace(b"alac", b"zzzz"))
    assert (
        "sound track 1 (zzzz)"
        in command("video anonymise in.mp4 out.mp4 --detector cascade", cwd=tmp_path).stderr
    )
    assert not any(mark in (tmp_path / "out.mp4").read_bytes() for mark in (b"loci", b"\xa9xyz", b"PNG"))
    assert len(ffmpeg("-i", tmp_path / "out.mp4", "-vn -ar 1000 -f u8 -")) > 350


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_no_copy_of_the_input_is_left_however_it_is_stopped(tmp_path, stop):
    words = [
        "env",
        "--default-signal",
        *KEEN,
        *"video anonymise /dev/stdin out.mp4 --detector cascade".split(),
    ]
    with subprocess.Popen(words, cwd=tmp_path, stdin=subprocess.PIPE) as process:
        process.stdin.write(bytes(1 << 20))  # more than a pipe holds, so the copy has begun
        process.send_signal(stop)
        eventually(process.poll)
    assert process.returncode in (128 + stop, -signal.SIGKILL) and not list(tmp_path.iterdir())


def frames_of(*followed, confidence=0.9, cut=None):
    return [
        faces.Frame(
            0,
            (200, 200),
            {n: faces.Detection(box, confidence, confidence > 0.7) for n, box in own.items()},
            own,
            i == cut,
        )
        for i, own in enumerate(followed)
    ]


def doubts_of(frames):
    return {i: frame.doubts[0][0] for i, frame in enumerate(faces.hidden_in_video(frames)) if frame.doubts}


def test_only_a_face_that_vanishes_inside_the_picture_is_listed():
    one, other = {1: (20, 20, 9, 9)}, {2: (90, 90, 9, 9)}
    assert doubts_of(frames_of(*[one | other] * 3, *[one] * 5)) == {3: faces.LOST, 4: faces.LOST}
    assert doubts_of(frames_of(one, *[one | other] * 3)) == {0: faces.NOT_YET}
    assert not doubts_of(frames_of(*({3: (0, 50, width, 9)} for width in (9, 7, 4)), {}, {}))
    assert doubts_of(frames_of(*[{3: (0, 50, 9, 9)}] * 3, {})) == {3: faces.LOST}
    assert doubts_of(frames_of(*[{1: (9, 9, 99, 99)}] * 3, {2: (40, 40, 9, 9)})) == {3: faces.LOST}
    assert not doubts_of(frames_of(*[one] * 3, *[other] * 3, cut=3))


def test_a_face_is_hidden_on_its_way_through_a_gap():
    hidden = faces.hidden_in_video(
        frames_of(*[{1: (20, 0, 10, 10)}] * 3, {}, {}, {}, *[{2: (28, 0, 10, 10)}] * 3)
    )
    assert [frame.boxes[0][0] for frame in hidden[2:7]] == [19, 21, 23, 25, 27]
    assert not any(frame.doubts for frame in hidden)


def test_something_large_and_unsure_is_listed_and_if_it_lasts_hidden():
    large = {1: (20, 20, 90, 90)}
    assert doubts_of(frames_of({}, large, {}, confidence=0.6)) == {1: faces.UNSURE}
    assert all(frame.boxes for frame in faces.hidden_in_video(frames_of(*[large] * 4, confidence=0.6)))


def test_a_doubt_in_a_photo_is_given_with_its_place():
    photo = faces.Hidden((320, 240), [], doubts=[(faces.UNSURE, (12, 34, 20, 20))])
    assert "Check the picture near x,y = 12,34: " in anonymise.account_of({"": [photo]}, True).text
