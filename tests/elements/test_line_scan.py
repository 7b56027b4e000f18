import csv
import json
import signal
import subprocess

import numpy as np
import pytest
from support import Fed, Gst, eventually, feed, mesh

SCAN = "keeninspect name=inspect line-scan=true"
FAULTS = [(40, 0, 2, 2), (100, 262, 2, 20), (200, 599, 3, 2), (300, 999, 1, 1)]
WEB = mesh(320, 1000, FAULTS)


def web_boxes(lines):
    return sorted((d["x"], d["web-line"], d["width"], d["height"]) for line in lines for d in line["defects"])


def pieces(height, web=WEB):
    return [web[top:top + height] for top in range(0, len(web), height)]


@pytest.mark.parametrize("height", [1, 7, 100, 600, 1000])
def test_any_cutting_gives_the_same_defects_and_the_end_is_judged(tmp_path, height):
    fed = feed(SCAN, tmp_path, pieces(height))
    lines = fed.lines()
    assert web_boxes(lines) == FAULTS
    through = [line["inspection"]["inspected-through"] for line in lines]
    assert through == sorted(through) and through[-1] == 1000
    assert lines[-1]["frame"] is None and lines[-1]["inspection"]["verdict"] == "fail"
    assert (lines[0]["inspection"]["verdict"] == "pending") == (height < 288)
    assert fed.messages[-1].get_value("web-lines") == 1000


@pytest.mark.parametrize("cause", ["discont", "offset", "interval", "gap-event"])
def test_a_gap_is_reported_and_not_compared_across(tmp_path, cause):
    web = mesh(320, 900)
    with Fed(SCAN + " max-frame-interval=5000", tmp_path) as fed:
        for i, piece in enumerate(pieces(100, web[:400])):
            fed.push(piece, offset=i)
        if cause == "gap-event":
            fed.wait()
            fed["inspect"].get_static_pad("sink").send_event(Gst.Event.new_gap(3500, 100))
        for i, piece in enumerate(pieces(100, web[405:805]), 4):
            fed.push(
                piece,
                offset=i + (cause == "offset"),
                pts=1000 * i + 9000 * (cause == "interval"),
                flags=Gst.BufferFlags.DISCONT if (cause, i) == ("discont", 4) else 0,
            )
    lines = fed.lines()
    gaps = [
        (line["frame"], found["verdict"], found["gap"], found["gap-line"])
        for line in lines
        if "gap" in (found := line["inspection"])
    ]
    assert gaps == [(4, "incomplete", cause, 400)]
    assert web_boxes(lines) == [] and lines[-1]["inspection"]["verdict"] == "pass"


def test_an_endless_streak_is_reported_while_it_lasts(tmp_path):
    lines = feed(SCAN, tmp_path, pieces(250, mesh(320, 6000, [(150, 500, 2, 5500)]))).lines()
    parts = [defect for line in lines for defect in line["defects"]]
    assert [part["continues"] for part in parts] == [True, True, False]
    assert sum(part["height"] for part in parts) == 5500


def test_csv_has_the_last_lines_too(tmp_path):
    fed = feed(SCAN, tmp_path, pieces(100), "format=csv")
    rows = csv.DictReader(fed.path.read_text().splitlines())
    assert sorted(int(row["web-line"]) for row in rows) == [fault[1] for fault in FAULTS]


def test_a_web_too_short_to_judge_does_not_pass(tmp_path):
    lines = feed(SCAN, tmp_path, [WEB[:2]]).lines()
    assert [line["inspection"]["verdict"] for line in lines] == ["pending", "no-pattern"]


def test_a_missing_web_does_not_pass(tmp_path):
    lines = feed(
        SCAN, tmp_path, pieces(256, np.vstack([mesh(320, 512), np.zeros((1024, 320), np.uint8)]))
    ).lines()
    found = [line["inspection"] for line in lines]
    assert "pass" not in [part["verdict"] for part in found[2:]]
    assert all(part["inspected-through"] <= 512 for part in found if part["verdict"] == "pass")
    assert found[-1]["verdict"] == "no-pattern"


@pytest.mark.parametrize(
    "times, duration, gaps",
    [
        ([0, 10, 20, 30, 50, 60, 80, 90], None, [4, 6]),
        ([0, 20, 30, 40], 10, [1]),
        ([0, 10, 30, 40, 60, 70, 90, 100, 120, 130], 10, [2, 4, 6, 8]),
        ([0, 11, 20, 31, 39, 52, 60, 70], 10, []),
        ([0, 10, 23, 40, 64, 100, 160, 300], None, []),
    ],
)
def test_timestamps_show_lost_lines_by_default(tmp_path, times, duration, gaps):
    with Fed(SCAN, tmp_path) as fed:
        for piece, time in zip(pieces(100), times):
            stated = {"duration": duration * Gst.MSECOND} if duration else {}
            fed.push(piece, pts=time * Gst.MSECOND, **stated)
    assert [line["frame"] for line in fed.lines() if line["inspection"].get("gap") == "interval"] == gaps


def test_sigterm_lets_the_end_of_the_web_be_judged(tmp_path):
    source = "fdsrc blocksize=32000 ! rawvideoparse width=320 height=100 format=gray8"
    line = f"{source} ! {SCAN} ! queue ! keenreport location=report ! fakesink"
    words = f"env --default-signal gst-launch-1.0 -q {line}"
    report = tmp_path / "report"
    with subprocess.Popen(words.split(), cwd=tmp_path, stdin=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(WEB.tobytes())
        eventually(lambda: report.exists() and report.read_text().count("\n") == 10)
        process.terminate()
        assert process.wait(60) == -signal.SIGTERM
    lines = [json.loads(line) for line in report.read_text().splitlines()]
    assert web_boxes(lines) == FAULTS and lines[-1]["inspection"]["inspected-through"] == 1000
