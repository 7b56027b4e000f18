"""keenarchive, and a report that goes on through a restart and a full disk."""

import json
import pathlib

import keen
import numpy as np
import pytest
from board import board, teach_board
from keen.commands import pictures
from PIL import Image
from support import Fed, feed, film, launch, mesh, report, stats_of
from test_camera import packed, reports_of


def kept(lines):
    return [line.get("archive", {}).get("picture") for line in lines]


@pytest.mark.parametrize(
    "layout",
    "GRAY8 GRAY16_LE GRAY16_BE RGB BGRx ARGB RGBA64_LE I420 YV12 NV12 Y42B Y444 YUY2 UYVY I420_10LE".split(),
)
def test_a_reject_is_kept_whole_and_scores_the_same_again(tmp_path, layout):
    source = "keenpanelsrc num-buffers=1 ! video/x-raw,width=322,height=240"
    source += f" ! videoconvert ! video/x-raw,format={layout}"
    [line] = report(source, f"! keeninspect ! keenarchive location={tmp_path}")
    [again] = report(f"keensrc location={line['archive']['picture']} ! keeninspect")
    assert line["defects"] and (again["inspection"], again["defects"]) == (
        line["inspection"],
        line["defects"],
    )


@pytest.mark.parametrize("name", ["Mono12p", "BayerGB10Packed", "BayerRG12"])
def test_a_sensors_samples_are_kept_as_they_are(tmp_path, name):
    samples = (
        mesh(322 + 2 * name.endswith("p"), faults=[(90, 70, 5, 5)]).astype("<u2")
        << (2 if "10" in name else 4)
    ) + 1
    caps = f"video/x-genicam,format={name},width={samples.shape[1]},height=240"
    [line] = reports_of(tmp_path, caps, [packed(samples, name)], f"! keenarchive location={tmp_path}")
    picture = pathlib.Path(line["archive"]["picture"])
    assert np.array_equal(np.array(Image.open(picture)), samples)
    assert pictures.inspect(picture, [])["defects"] == line["defects"]


@pytest.mark.parametrize(
    "settings, kinds",
    [
        ("", [None, "reject", None, "reject", None]),
        ("keep=near-misses", [None, "reject", "near-miss", "reject", None]),
        ("pass-interval=3", [None, "reject", None, "reject", "pass"]),
        ("keep=all", ["pass", "reject", "near-miss", "reject", "pass"]),
    ],
)
def test_which_frames_are_kept(tmp_path, settings, kinds):
    frames = [board(), board((210, 60)), board((60, 60)), board() // 5, board()]
    chain = f"keeninspect job={teach_board(tmp_path)} ! keenarchive location={tmp_path}/kept {settings}"
    paths = kept(feed(chain, tmp_path, frames).lines())
    assert [path and path.rpartition("Z-")[2].removesuffix(".png") for path in paths] == kinds
    assert all(np.array_equal(Image.open(path), frame) for path, frame in zip(paths, frames) if path)


def test_of_a_web_the_frames_that_hold_the_defect_are_kept(tmp_path):
    web = np.vstack([film(seed) for seed in range(10)])
    web[398:404, 80:84] += 60
    web[1150:1154, 80:84] += 60
    chain = f"keeninspect line-scan=true method=texture ! keenarchive location={tmp_path}/kept"
    archives = [
        line["archive"] for line in feed(chain, tmp_path, np.split(web, 30)).lines() if "archive" in line
    ]
    for archive, (top, bottom) in zip(archives, [(398, 404), (1150, 1154)], strict=True):
        first = archive["pieces"][0]["first-line"]
        lines = np.vstack([Image.open(piece["picture"]) for piece in archive["pieces"]])
        assert (
            first <= top
            and bottom <= first + len(lines)
            and np.array_equal(lines, web[first:first + len(lines)])
        )
        assert np.array_equal(Image.open(archive["picture"]), web[top // 40 * 40:][:40])


def test_the_cap_removes_only_its_own_oldest_files(tmp_path):
    (folder := tmp_path / "kept").mkdir()
    others = {folder / name for name in ("a.png", "keen-20200101T000000.000000Z-reject.png.bak")}
    for path in others:
        path.write_bytes(bytes(99_999))
    chain = f"keenarchive keep=all location={folder} max-size=50000"
    paths = [path for _ in range(2) for path in kept(feed(chain, tmp_path, map(film, range(4))).lines())]
    own = sorted(map(str, set(folder.iterdir()) - others))
    assert all(map(pathlib.Path.exists, others)) and own == paths[-len(own):] and 2 < len(own) < 8
    assert sum(pathlib.Path(path).stat().st_size for path in own) <= 50000


def test_a_picture_that_cannot_be_written_is_an_alarm_and_the_line_goes_on(tmp_path):
    with Fed(f"keenarchive name=it keep=all location={tmp_path}/kept", tmp_path) as fed:
        (tmp_path / "kept").rmdir()
        (tmp_path / "kept").write_text("in the way")
        for seed in range(3):
            fed.push(film(seed))
    lost = [one["fields"]["picture"] for line in fed.lines() for one in line.get("records", [])]
    assert lost == list(filter(None, kept(fed.lines()))) and len(lost) == stats_of(fed["it"])["lost"] == 3
    run = launch(
        f"keenpanelsrc num-buffers=1 ! keenarchive keep=all max-size=9 location={tmp_path} ! fakesink",
        quiet=False,
    )
    assert run.returncode == 0 and "1 pictures have been lost" in run.stdout + run.stderr


def test_what_cannot_work_is_refused(tmp_path):
    assert "no verdict" in feed(f"keenarchive location={tmp_path}", tmp_path, [film(1)]).error
    assert "cannot write" in launch("keenpanelsrc ! keenarchive location=/dev/null/kept ! fakesink").stderr


def test_a_report_counts_on_after_a_restart_and_lost_lines_leave_a_gap(tmp_path):
    for location in ("report", "/dev/full", "report"):
        settings = f"location={location} append=true counter=counter skip-when-full=true lot=A7"
        run = launch(
            f"keenpanelsrc num-buffers=2 ! keenreport {settings} ! fakesink",
            cwd=tmp_path,
            quiet=False,
            check=True,
        )
        assert ("lines are lost" in run.stdout + run.stderr) == (location == "/dev/full")
    lines = map(json.loads, (tmp_path / "report").read_text().splitlines())
    assert [(line["frame"], line["lot"]) for line in lines] == [(frame, "A7") for frame in (0, 1, 4, 5)]
    with pytest.raises(keen.Error, match="other than a number"):
        keen.report(f"keenpanelsrc ! keenreport counter={tmp_path}/report")
