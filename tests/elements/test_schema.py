"""Real reports against docs/report.schema.json."""

import json
import re
import time

import keen
import pytest
from board import board, teach_board
from controller import ID_LOW, Controller
from jsonschema import Draft202012Validator
from support import (
    ROOT,
    Fed,
    Gst,
    eventually,
    launch,
    mesh,
    needs_yunet,
    portrait,
    report,
    save_all,
    stats_of,
    texture,
)
from test_gate import Gate

TEXT = (ROOT / "docs/report.schema.json").read_text()


def closed(part):
    """The schema lets later releases add keys. This release must write only those that it names."""
    is_object = part.get("type") == "object" and "properties" in part
    return {**part, "additionalProperties": False} if is_object else part


SCHEMA = json.loads(TEXT)
STRICT = Draft202012Validator(json.loads(TEXT, object_hook=closed))


def keys_in(value):
    if isinstance(value, dict):
        return set(value).union(keys_in(list(value.values())))
    return set().union(*map(keys_in, value)) if isinstance(value, list) else set()


def check(lines, expected):
    """`expected` are the keys that this report is there to show."""
    for line in lines:
        STRICT.validate(line)
    assert set(expected.split()) <= keys_in(lines)


def lines_of(text):
    return [json.loads(line) for line in text.splitlines()]


def types_in(lines):
    return {record["type"] for line in lines for record in line.get("records", [])}


def test_the_schema_is_one():
    Draft202012Validator.check_schema(SCHEMA)


def test_the_stored_report():
    check(lines_of((ROOT / "tests/contract/stored/report-1.jsonl").read_text()), "inspection planted totals")


def test_the_manuals_examples():
    examples = re.findall("```json\n(.*?)```", (ROOT / "docs/results.md").read_text(), re.DOTALL)
    check([json.loads(example) for example in examples], "inspection records")


@pytest.mark.parametrize(
    "array, field", [("kVerdictNames", "verdict"), ("kReasonNames", "reason")], ids=["verdicts", "reasons"]
)
def test_it_has_all_names_of_the_code(array, field):
    names = re.search(array + r"\[\] = \{(.*?)\}", (ROOT / "common/results.h").read_text(), re.DOTALL)[1]
    assert re.findall(r'"([\w-]+)"', names) == SCHEMA["$defs"]["inspection"]["properties"][field]["enum"]


@pytest.mark.parametrize(
    "good, bad",
    [
        ('"verdict":"fail"', '"verdict":"failed"'),
        ('"area":21', '"area":"21"'),
        ('"polarity":"dark"', '"darkness":true'),
        ('"frame":0,', ""),
        ("[[24.3025,0.0001]", "[[24.3025]"),
        ('"panel":', '"records":[{"element":"g","type":"gate","fields":{"rejected":"never"}}],"panel":'),
    ],
)
def test_a_wrong_line_is_refused(good, bad):
    line = (ROOT / "tests/contract/stored/report-1.jsonl").read_text().splitlines()[0]
    validator = Draft202012Validator(SCHEMA)
    assert validator.is_valid(json.loads(line))
    assert not validator.is_valid(json.loads(line.replace(good, bad)))


def test_an_inspection(tmp_path):
    run = launch(
        "keenpanelsrc num-buffers=2 ! keeninspect pixel-size=0.1 heat-map=true crop-location=crops !",
        "keenarchive ! keenreport lot=A totals=true ! fakesink",
        cwd=tmp_path,
        check=True,
    )
    check(lines_of(run.stdout), "panel planted lot totals archive crop area-mm2 found-by fails-up-to")


def test_frames_that_are_not_judged_as_usual(tmp_path):
    folder = save_all(tmp_path / "in", [mesh(), mesh().T.copy(), mesh() // 4, mesh() * 0])
    lines = report(f"keensrc location={folder} ! keeninspect name=a ! keeninspect name=b relearn=auto")
    check(lines, "reason relearned elements")
    check(report(f"keensrc location={folder}/00.png ! keeninspect teach=1"), "inspection")


def test_a_job_with_zones(tmp_path):
    job, folder = teach_board(tmp_path / "jobs"), save_all(tmp_path / "in", [board((60, 60))])
    lines = report(f"keensrc location={folder} ! keeninspect job={job} pixel-size-y=0.2")
    check(lines, "job job-id job-number recipe-id pose scale pixel-aspect zone tolerated")


def test_a_web(tmp_path):
    web = mesh(height=1600, faults=[(100, top, 4, 4) for top in range(100, 1600, 200)])
    chain = f"keeninspect line-scan=true pixel-size=0.1 ! keenarchive location={tmp_path}/rejects"
    with Fed(chain, tmp_path) as fed:
        for top in range(0, 1600, 100):
            fed.push(web[top:top + 100], flags=Gst.BufferFlags.DISCONT if top == 1400 else 0)
    check(fed.lines(), "inspected-through gap gap-line web-line continues repeat-lines repeat-mm pieces")
    assert fed.lines()[-1]["frame"] is None


@pytest.mark.parametrize(
    "detector, keys",
    [("keencascade", "detection neighbors"), pytest.param("keenfaces", "faces", marks=needs_yunet)],
)
def test_a_detector_and_its_follower(tmp_path, detector, keys):
    source = f"keensrc location={save_all(tmp_path / 'in', [portrait(), portrait(102)])}"
    check(report(f"{source} ! {detector} 'turns=0 90'"), f"{keys} turn")
    check(report(f"{source} ! {detector} ! keenfollow from=face"), "following id unconfirmed element type")


def test_tracks_and_one_object(tmp_path):
    source = f"keensrc location={save_all(tmp_path / 'in', [texture(), texture(shift=2)])}"
    check(report(f"{source} ! keentrack max-features=30 ! keenfollow 'box=60 60 40 40'"), "motion cut")


def test_a_record_of_another_frame_size():
    scaled = "videoscale ! video/x-raw,width=320,height=240"
    lines = report(f"keenpanelsrc num-buffers=1 ! video/x-raw,width=640,height=480 ! keeninspect ! {scaled}")
    check(lines, "inspection")
    assert (lines[0]["width"], lines[0]["inspection"]["width"]) == (320, 640)


@pytest.mark.needs("aravis")
def test_a_camera_that_is_lost(tmp_path):
    source = "keencamerasrc name=camera fake=true camera-features=Height=64"
    with keen.Pipeline(f"{source} ! keenreport location={tmp_path}/r ! fakesink async=false") as pipeline:
        eventually(lambda: stats_of(pipeline["camera"])["frames"])
        pipeline["camera"].emit("reopen")
        eventually(lambda: "camera-lost" in (tmp_path / "r").read_text())
        pipeline.end_soon()
        with pytest.warns(UserWarning, match="no longer answers"):
            eventually(pipeline.has_ended)
    check(lines_of((tmp_path / "r").read_text()), "time frame-id")


@pytest.mark.needs("modbus")
def test_a_gate(tmp_path):
    """The controller holds the first pass up until it is late, and has gone before the second."""
    reporting = f"keenreport location={tmp_path}/r append=true"
    with Controller() as controller:
        controller.registers.values[ID_LOW] = 7
        with Gate(controller.port, "registers=0 hold=1", after=reporting) as gate:
            eventually(lambda: controller.registers.reads > 100)  # the part id must stand still
            with controller.written:
                gate.judge("pass", pts=10_000 * Gst.SECOND)
                time.sleep(1.2)
    with Gate(controller.port, after=reporting) as gate:
        gate.judge("pass")
    # The verdicts are the test's own, and lack the inspector's other fields.
    lines = lines_of((tmp_path / "r").read_text())
    check([{key: line[key] for key in line if key != "inspection"} for line in lines], "rejected part-id")
    assert types_in(lines) == {"gate", "gate-amendment"}


def test_a_lost_picture(tmp_path):
    folder = tmp_path / "rejects"
    with Fed(f"keenarchive keep=all location={folder}", tmp_path) as fed:
        eventually(folder.exists)
        folder.rmdir()
        folder.write_text("in the way")
        fed.push(mesh())
    check(fed.lines(), "picture cause")
    assert types_in(fed.lines()) == {"lost-picture"}


def test_an_applications_own_record():
    with keen.Chain("keeninspect") as chain:
        check([chain.analyse(mesh(), part_id="A1")], "records fields")
