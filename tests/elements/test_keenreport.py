import csv
import json
import os
import resource
import signal
import subprocess
import time

import pytest
from PIL import Image
from support import ROOT, Fed, Playing, launch, mesh, report

SOURCE = "keenpanelsrc strength=20 num-buffers=2 ! video/x-raw,width=320,height=240"
PANEL = SOURCE + " ! keeninspect"
DEMO = ROOT / "pipelines/demo.sh"


def findings(items):
    return sorted((item["x"], item["y"], item["width"], item["height"], item["polarity"]) for item in items)


def write(*options, **extra):
    return launch(PANEL, "! keenreport", *options, "! fakesink", **extra)


def save_panel(path):
    launch(SOURCE, f"! pngenc snapshot=true ! filesink location={path.parent}/plain.png")
    (path.parent / "plain.png").rename(path)


def test_a_line_a_frame_with_a_key_for_each_analyser():
    first, second = report(PANEL)
    assert (second["frame"], second["pts"], second["width"], second["height"]) == (1, 33333334, 320, 240)
    assert first["inspection"]["verdict"] == "fail" and first["inspection"]["truncated"] is False
    assert findings(first["defects"]) == findings(first["planted"])
    assert "time" not in first
    [blank] = report("videotestsrc pattern=black is-live=true num-buffers=1 ! keeninspect")
    assert (blank["inspection"]["verdict"], blank["defects"]) == ("no-pattern", [])
    assert blank["time"].endswith("Z")
    assert "defects" not in report("videotestsrc num-buffers=1")[0]


def test_the_worst_of_two_inspectors_stands():
    line = report(PANEL, "name=strict ! keeninspect name=lax threshold=500")[0]
    assert line["inspection"]["verdict"] == "fail"
    assert line["inspection"]["elements"]["lax"]["verdict"] == "pass"
    assert {defect["element"] for defect in line["defects"]} == {"strict"}


def test_csv_keeps_names_as_text(tmp_path):
    name = '=1+1,"x".png'
    save_panel(tmp_path / name)
    run = launch("keensrc location=*.png ! keeninspect ! keenreport format=csv ! fakesink", cwd=tmp_path)
    rows = list(csv.DictReader(run.stdout.splitlines()))
    expected = ("'" + name, "defect", "fail")
    assert [(row["source"], row["kind"], row["verdict"]) for row in rows] == [expected] * 3


def test_append_and_rotate(tmp_path):
    path = tmp_path / "r.jsonl"
    path.write_text("old")
    write(f"location={path} append=true")
    assert path.read_text().splitlines()[0] == "old" and len(path.read_text().splitlines()) == 3
    write(f"location={path}")
    assert len(path.read_text().splitlines()) == 2
    launch(
        "videotestsrc is-live=true num-buffers=45 ! keenreport location=s.jsonl rotate=-%s ! fakesink",
        cwd=tmp_path,
    )
    parts = sorted(tmp_path.glob("s-*.jsonl"))
    assert len(parts) > 1
    lines = [line for part in parts for line in part.read_text().splitlines()]
    assert [json.loads(line)["frame"] for line in lines] == list(range(45))


def test_a_full_disk_is_an_error_and_leaves_whole_lines(tmp_path):
    assert "No space left" in write("location=/dev/full").stderr
    assert "No such file" in write(f"location={tmp_path}/none/r").stderr

    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1200, 1200))

    assert write(f"location={tmp_path}/r", preexec_fn=limit_files).returncode
    assert json.loads((tmp_path / "r").read_text())["frame"] == 0


def test_a_kill_leaves_whole_lines(tmp_path):
    path = tmp_path / "r"
    line = f"gst-launch-1.0 -q videotestsrc ! keenreport location={path} ! fakesink"
    with subprocess.Popen(line.split()) as run:
        for _ in range(600):
            if path.exists() and path.stat().st_size > 20000:
                break
            time.sleep(0.05)
        run.kill()
    frames = [json.loads(line)["frame"] for line in path.read_text().splitlines()]
    assert frames and frames == list(range(len(frames)))


def test_python_reads_the_meta(tmp_path):
    save_panel(tmp_path / "a.png")
    with Playing(tmp_path, "keeninspect name=i") as playing:
        sample = playing.pull()
        buffer = sample.get_buffer()
        meta = buffer.get_custom_meta("KeenResults")
        results = meta.get_structure()
        record = results.get_value("i")
        assert record.get_string("verdict") == "fail"
        assert record.get_array("defects")[1].n_values == 3


def test_the_demo_marks_a_generated_panel_or_a_file(tmp_path):
    def demo(*words):
        return subprocess.run([DEMO, *words], cwd=tmp_path, capture_output=True, text=True, check=True).stdout

    assert [part.count("defect at") for part in demo().split("Teaching")] == [5, 2]
    name = 'my "panel" ! 1%\\.png'
    save_panel(tmp_path / name)
    assert demo(name).count("defect at") == 3
    assert (255, 26, 26) in [colour for _, colour in Image.open(tmp_path / "marked0.png").getcolors(1 << 24)]


def test_a_stalled_reader_does_not_prevent_stopping(tmp_path):
    save_panel(tmp_path / "a.png")
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    with Playing(tmp_path / "a.png", f"keenreport location={tmp_path}/pipe", "loop=true") as playing:
        while playing.sink.emit("try-pull-sample", 500_000_000):
            pass
    assert os.read(reader, 1 << 20).endswith(b"}\n")
    os.close(reader)


def test_rotation_makes_the_folders_that_it_names(tmp_path):
    assert write("rotate=logs/%Y/%m/day.jsonl", cwd=tmp_path).returncode == 0
    assert sum(len(path.read_text().splitlines()) for path in tmp_path.glob("logs/*/*/day.jsonl")) == 2


def test_the_totals_after_a_failure_to_open_are_no_crash(tmp_path):
    with Fed("keeninspect", tmp_path, "totals=true") as fed:
        fed.push(mesh())
        fed.wait()
        fed["report"].set_property("location", "/dev/null/report")
        fed.push(mesh())
    assert "could not open the report" in fed.error and len(fed.path.read_text().splitlines()) == 1


def test_a_reader_that_goes_away_is_an_error_and_no_signal():
    line = "gst-launch-1.0 -q videotestsrc ! keenreport ! fakesink"
    with subprocess.Popen(line.split(), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
        assert json.loads(run.stdout.readline())["frame"] == 0
        run.stdout.close()
        assert "Broken pipe" in run.stderr.read() and run.wait(60) == 1


@pytest.mark.parametrize(
    "disturb", [os.remove, lambda path: path.rename(f"{path}.1"), lambda path: os.truncate(path, 0)]
)
def test_a_file_that_a_log_rotator_took_is_begun_again(tmp_path, disturb):
    with Fed("keeninspect", tmp_path, "format=csv") as fed:
        fed.push(mesh(faults=[(40, 50, 3, 2)]))
        fed.wait()
        disturb(fed.path)
        fed.push(mesh(faults=[(40, 50, 3, 2)]))
    assert [row["frame"] for row in csv.DictReader(fed.path.read_text().splitlines())] == ["1"]


def test_going_back_to_a_file_keeps_its_lines(tmp_path):
    with Fed("identity", tmp_path) as fed:
        for path in (fed.path, tmp_path / "other", fed.path):
            fed["report"].set_property("location", str(path))
            fed.push(mesh())
            assert fed.done.acquire(timeout=60)
    assert [line["frame"] for line in fed.lines()] == [0, 2]


def test_a_folder_that_was_moved_away_is_made_again(tmp_path):
    (tmp_path / "logs").mkdir()
    with Fed("identity", tmp_path / "logs") as fed:
        fed.push(mesh())
        fed.wait()
        (tmp_path / "logs").rename(tmp_path / "old")
        fed.push(mesh())
    assert [line["frame"] for line in fed.lines()] == [1]


@pytest.mark.parametrize(
    "header, row",
    [
        (b"frame,kind,x\n", "0,defect,40\n"),
        (b'\xef\xbb\xbf"X";Checked by; Frame\r\n', "40;;0\r\n"),
        (b"y\tverdict", "\n50\tfail\n"),
    ],
)
def test_appending_keeps_to_the_columns_of_the_file(tmp_path, header, row):
    Image.fromarray(mesh(faults=[(40, 50, 3, 2)])).save(tmp_path / "a.png")
    (tmp_path / "r").write_bytes(header)
    line = "keensrc location=a.png ! keeninspect ! keenreport location=r format=csv append=true ! fakesink"
    launch(line, cwd=tmp_path, check=True)
    assert (tmp_path / "r").read_bytes() == header + row.encode()


def test_appending_to_a_file_with_no_header_adds_one(tmp_path):
    (tmp_path / "r").write_text("Shift 2\n")
    write(f"location={tmp_path}/r format=csv append=true", check=True)
    title, *lines = (tmp_path / "r").read_text().splitlines()
    assert title == "Shift 2" and len(list(csv.DictReader(lines))) == 12


@pytest.mark.parametrize("options", ["totals=true", "format=csv"])
@pytest.mark.parametrize("source", ["missing.png", "tcp://127.0.0.1:1"])
def test_an_old_report_stays_until_a_frame_comes(tmp_path, options, source):
    (tmp_path / "r").write_text("old\n")
    rest = f"! keeninspect ! keenreport location=r {options} ! fakesink"
    assert launch(f"keensrc location={source}", rest, cwd=tmp_path).returncode
    assert (tmp_path / "r").read_text() == "old\n"
    launch(SOURCE, rest, cwd=tmp_path, check=True)
    assert "old\n" not in (tmp_path / "r").read_text() and len((tmp_path / "r").read_text().splitlines()) > 2
