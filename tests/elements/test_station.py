"""`keen station`, with a controller, a broker and a browser."""

import datetime
import itertools
import json
import os
import re
import socket
import subprocess
import time
import urllib.parse

import numpy as np
import pytest
from board import JOB, board, teach_board
from controller import ACKNOWLEDGE, Controller
from plant import Broker, Station
from selenium.webdriver import ActionChains
from selenium.webdriver.support.select import Select
from support import command, eventually, facts_of, film, save_all

STATION = 'job = "jobs/board.toml"\n[page]\nport = 0\n'
GATE = '[gate]\nhost = "127.0.0.1"\nport = {}\nhold = 100\ntimeout = 30\ndwell = 0\nsilence = 100\n'.format
MQTT = '[mqtt]\nhost = "127.0.0.1"\nport = {}\n'.format
CAMERA = '[camera]\nfake = true\ncamera-features = "Width=256 Height=192 {}"\n'.format
NEEDS_CAMERA = pytest.mark.needs("aravis")
MARKS = [[], [(210, 60)], [(60, 60)], [(60, 60, 14)], [(160, 60)], [(60, 150, 4, 25)]]
PASSES = [True, False, True, False, True, False]


@pytest.fixture
def file(tmp_path):
    teach_board(tmp_path / "jobs")
    save_all(tmp_path / "belt", [board(*marks) for marks in MARKS])
    (tmp_path / "line1.toml").write_text(STATION)
    return tmp_path / "line1.toml"


def replaying(file, rate=100, **options):
    return Station(file, "--replay", file.with_name("belt"), f"--rate {rate} --stay", **options)


class Operator:
    def __init__(self, browser, station):
        self.browser = browser
        browser.get(station.address)
        self.enter("token", station.token)

    def __getitem__(self, name):
        return self.browser.find_element("id", name)

    def enter(self, name, text):
        self[name].clear()
        self[name].send_keys(text + "\n")

    def sees(self, name, text):
        return eventually(lambda: text in self[name].text)

    def presses(self, name, text):
        self[name].find_element("xpath", f".//button[.='{text}']").click()


@pytest.mark.needs("modbus")
def test_a_belt_is_commissioned(file, browser):
    with Controller() as controller, Broker(file.parent) as broker:
        broker.subscribe()
        file.write_text(STATION + GATE(controller.port) + MQTT(broker.port))
        with replaying(file) as station:
            operator = Operator(browser, station)
            operator.sees("totals", "of 6 parts; 3 rejected, 0 lost")
            assert broker.results(6) == station.log() and controller.accepted() == PASSES
            operator.sees("rejects", "1.40 mm long, in body, which tolerates length-mm 1, count 2")
            assert operator["yield"].text == "50.00%" and re.search(
                r"01: fail.*\n.*over 6.5", operator["rejects"].text
            )
            eventually(
                lambda: [one.get_property("naturalWidth") for one in browser.find_elements("tag name", "img")]
                == [256] * 4
            )
            eventually(
                lambda: [
                    one.get_property("width")
                    for one in operator["rejects"].find_elements("tag name", "canvas")
                ]
                == [256] * 3
            )
            operator.sees("shifts", "board 6 3 3 0 50.00%")
            assert b'keen_parts_total{outcome="fail",product="board"} 3.0' in station.ask("metrics")[1]

            for part, mark in (("05", "False reject"), ("01", "True reject")):
                operator.enter("wanted", part)
                operator.sees("found", f"{part}: fail")
                operator.presses("found", mark)
                eventually(lambda: station.get(f"parts?id={part}")[0]["mark"])
            command("teach -o jobs/part.recipe --add line1-data/marks/board", cwd=file.parent)

            operator["edit"].click()
            operator.sees("zones", "Remove")
            browser.execute_script("arguments[0].scrollIntoView()", operator["drawing"])
            for x, y in ((195, 45), (230, 45), (230, 80), (195, 80)):
                ActionChains(browser).move_to_element_with_offset(
                    operator["drawing"], x - 128, y - 96
                ).click().perform()
            operator["add"].click()
            operator["zones"].find_elements("name", "area")[-1].send_keys("40")
            operator["save"].click()
            eventually(lambda: not operator["editor"].is_displayed())
            assert not operator["notice"].text and station.process.poll() is None
        assert (
            station.process.returncode == 0
            and "# as the log calls it" in (file.parent / "jobs/board.toml").read_text()
        )
        assert [path.read_text() for path in file.parent.glob("jobs/earlier/*")] == [JOB]
        totals = facts_of("station", file, "--rate 100 --replay", file.with_name("belt"))
    assert controller.accepted()[6:] == [True, True, True, False, True, True] and totals["parts"] == 12


@pytest.mark.needs("modbus")
def test_a_web_is_commissioned_and_keeps_its_position(tmp_path, browser):
    web = np.vstack([film(seed) for seed in range(10)])
    web[700:704, 80:84] += 60
    save_all(tmp_path / "belt", np.split(web, 4))
    (tmp_path / "film.toml").write_text('line-scan = true\nmethod = "texture"\npixel-size = 0.5')
    with Controller() as controller, Broker(tmp_path) as broker:
        broker.subscribe()
        text = STATION.replace("jobs/board", "film") + GATE(controller.port) + MQTT(broker.port)
        (file := tmp_path / "web.toml").write_text(text)
        for runs in (1, 2):
            with replaying(file) as station:
                operator = Operator(browser, station)
                operator.sees("totals", f"{runs} rejected")
                eventually(lambda: station.get()["mode"] == "stopped")
                operator.sees("rejects", "spot, 2.00 mm long")
                assert station.get()["rejects"][0]["boxes"] == [[80, 100, 4, 4, False]]
        assert broker.results(len(station.log())) == station.log()
    assert [one["web-line"] for line in station.log() for one in line["defects"]] == [700, 1900]
    assert controller.accepted() == [line["inspection"]["verdict"] == "pass" for line in station.log()]


@pytest.mark.parametrize("layout", ["Mono8", "Mono16", "BayerRG8"])
@pytest.mark.needs("aravis")
def test_the_job_the_lot_and_the_counts_survive_a_kill(file, browser, layout):
    nasty = '<img src=x onerror="document.title=1"> é'
    (file.parent / "jobs/ramp.toml").write_text('method = "texture"')
    file.write_text(
        STATION + CAMERA(f"PixelFormat={layout}") + "[inspect]\nbit-depth = 16\n" * (layout == "Mono16")
    )
    if layout == "BayerRG8":
        file.write_text(file.read_text().replace("board", "first"))
        (file.parent / "jobs/first.toml").write_text("threshold = 9")
    with Station(file) as station:
        operator = Operator(browser, station)
        operator.sees("jobs", "ramp.toml")
        Select(operator["jobs"]).select_by_value("ramp.toml")
        operator.presses("choose", "Change job")
        operator.enter("lot", nasty)
        operator.sees("shifts", f"ramp {nasty}")
        eventually(lambda: operator["live"].get_property("naturalWidth") == 256)
        assert "another station" in command("station", file, status=1).stderr
        station.process.kill()
        operator.sees("links", "does not answer")
    count = len(station.log())
    with Station(file) as station:
        station.wait_for_parts(count + 3)
        assert "cut off" in station.get()["alarms"][-1]["text"]
    log = station.log()
    assert (log[-1]["inspection"]["job"], log[-1]["lot"]) == ("ramp", nasty) and browser.title == "line1"
    assert log[-1]["frame"] - len(log) in (-1, 0) and station.process.returncode == 0


def test_a_replay_that_is_killed_goes_on_where_it_was(file):
    with replaying(file, 1) as station:
        station.wait_for_parts(1)
        station.process.kill()
    totals = facts_of("station", file, "--replay", file.with_name("belt"), "--rate 30")
    assert totals["parts"] == 6 and totals["lost"] == 6 - len(station.log())
    assert all(line["source"].endswith(f"{line['frame']:02}.png") for line in station.log())


def test_only_the_token_allows_a_change_or_a_visit_from_elsewhere(file):
    with replaying(file) as station:
        assert (
            station.address.startswith("http://127.0.0.1:")
            and os.stat(station.data / "token").st_mode & 0o077 == 0
        )
        elsewhere = [
            {"Host": "example.test"},
            {"X_Forwarded_For": "192.0.2.1"},
            {"Sec_Fetch_Site": "cross-site"},
        ]
        for path in ("api/state", "metrics", "api/parts?id=01"):
            assert [station.ask(path, **headers)[0] for headers in [{}, *elsewhere]] == [200, 401, 401, 401]
            assert station.ask(path, Host="example.test", Authorization=f"Bearer {station.token}")[0] == 200
        for headers in (
            {},
            {"Authorization": "Bearer "},
            {"Authorization": "Bearer wrong"},
            {"Cookie": station.token},
        ):
            assert station.ask("api/lot", {"lot": "x"}, **headers)[0] == 401
        assert station.get()["lot"] == "" and station.post("lot", lot="x")[0] == 200


def test_a_bad_change_is_refused_and_nothing_is_lost(file):
    (file.parent / "jobs/bad.toml").write_text("treshold = 3")
    with replaying(file) as station:
        station.wait_for_parts(6)
        job_id, square = station.get("job?file=board.toml")["id"], [[0, 0], [9, 0], [9, 9]]
        for path, change, cause in (
            ("job", {"file": "bad.toml"}, "treshold"),
            ("job", {"file": "../line1.toml"}, "no job"),
            ("zones", {"file": "board.toml", "id": "old", "zones": []}, "changed meanwhile"),
            (
                "zones",
                {"file": "board.toml", "id": job_id, "zones": [{"name": "a", "polygon": square[:2]}]},
                "corners",
            ),
            ("zones", {"file": "board.toml", "id": job_id, "zones": [7]}, ""),
            ("lot", {"lot": "a\0b"}, "printable"),
            ("mark", {"key": 1, "mark": "true"}, "no picture"),
            ("mark", {"key": 99, "mark": "true"}, "no longer"),
        ):
            status, text = station.post(path, **change)
            assert status == 400 and cause in text.decode(), change
        assert station.get()["job"] == "board.toml" and (file.parent / "jobs/board.toml").read_text() == JOB


def test_the_token_can_be_asked_of_everyone(file):
    file.write_text(STATION + "always-token = true")
    with replaying(file) as station:
        assert [
            station.ask("metrics", Authorization=f"Bearer {token}")[0] for token in ("", station.token)
        ] == [401, 200]


def test_a_chosen_job_that_turns_out_bad_does_not_keep_the_station_from_starting(file):
    (file.parent / "jobs/narrow.toml").write_text('recipe = "part.recipe"\nroi-width = 200')
    with replaying(file) as station:
        station.wait_for_end(6)
        assert station.post("job", file="narrow.toml")[0] == 200
    for count in (12, 18):
        with replaying(file) as station:
            station.wait_for_end(count)
            assert station.get()["totals"]["passed"] == 3 and "frames fail" in station.said()
        (file.parent / "jobs/narrow.toml").unlink(missing_ok=True)


@pytest.mark.needs("modbus")
def test_a_pass_that_the_gate_turns_down_later_counts_as_rejected(file):
    with Controller() as controller:
        controller.registers.acknowledges = False
        file.write_text(STATION + GATE(controller.port).replace("hold = 100", "hold = 2") + "registers = 0")
        with replaying(file) as station:
            station.wait_for_parts(6)
            time.sleep(2)
            controller.registers.acknowledges, controller.registers.values[ACKNOWLEDGE] = True, 1
            eventually(lambda: station.get()["mode"] == "stopped")
            station.wait_for_parts(6)
            eventually(lambda: station.get()["totals"]["passed"] == sum(controller.accepted()) <= 1)
            assert station.get("parts?id=04")[0]["outcome"] == "late"


def test_browsers_that_are_stuck_hold_nothing_up(file):
    with replaying(file, 4) as station:
        place = urllib.parse.urlsplit(station.address)
        stuck = [socket.create_connection((place.hostname, place.port)) for _ in range(20)]
        for number, link in enumerate(stuck):
            link.sendall(
                b"GET /page.js HTTP/1.1\r\nHost: localhost\r\n\r\n" * 500 if number % 2 else b"GET /live"
            )
        station.wait_for_parts(6)
    assert station.process.returncode == 0


def test_shifts_are_in_local_time(file):
    file.write_text('shifts = ["7:30", "19:30"]\n' + STATION)
    (log := file.parent / "line1-data/replay/log").mkdir(parents=True)
    day = datetime.date.today() - datetime.timedelta(2)
    lines = [
        {
            "frame": frame,
            "time": f"{day}T{time}:00Z",
            "lot": "A",
            "inspection": {"verdict": "pass", "job": "old"},
        }
        for frame, time in ((0, "01:59"), (1, "02:00"), (4, "13:59"))
    ]
    (log / f"parts-{day}.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    with replaying(file, env={**os.environ, "TZ": "IST-5:30"}) as station:
        station.wait_for_parts(11)
        rows = [
            (row["shift"], row["passed"], row["lost"]) for row in station.get("shifts") if row["job"] == "old"
        ]
    assert rows == [(f"{day} 07:30", 2, 2), (f"{day - datetime.timedelta(1)} 19:30", 1, 0)]


def test_results_wait_for_a_broker_that_is_away_and_stations_share_one(file):
    with Broker(file.parent) as broker:
        broker.subscribe()
    other = file.with_name("line2.toml")
    for path in (file, other):
        path.write_text(STATION + MQTT(broker.port))
    assert (
        "sent at the next start"
        in command("station", file, "--rate 100 --replay", file.with_name("belt")).stderr
    )
    with broker, replaying(file) as first, replaying(other) as second:
        results = broker.results(18)
    assert sorted(map(json.dumps, results)) == sorted(map(json.dumps, first.log() + second.log()))


def test_a_broker_that_goes_and_comes_back_gets_every_result(file):
    with Broker(file.parent) as broker:
        broker.subscribe()
        file.write_text(STATION + MQTT(broker.port))
        with replaying(file, 2) as station:
            station.wait_for_parts(1)
            broker.__exit__()
            eventually(lambda: "has gone" in station.said())
            station.wait_for_parts(6)
            broker.__enter__()
            # One that was on its way may come twice.
            with subprocess.Popen(broker.reader, stdout=subprocess.PIPE) as reader:
                frames = (json.loads(line)["frame"] for line in reader.stdout)
                assert set(itertools.takewhile(lambda frame: frame < 5, frames)) == set(range(5))
                reader.kill()
        assert "has not taken" not in station.said()


@pytest.mark.parametrize("allows, words", [("false", "refuses the connection"), ("true", "refuses messages")])
def test_a_broker_that_refuses_is_told_of(file, allows, words):
    (rules := file.with_name("rules")).write_text("topic read #\n")
    with Broker(file.parent, f"allow_anonymous {allows}\nacl_file {rules}") as broker:
        file.write_text(STATION + MQTT(broker.port))
        with replaying(file) as station:
            eventually(lambda: re.search(f"{words}.*Not authorized", station.said()))


@pytest.mark.parametrize(
    "text, cause",
    [
        ('jbo = "a"', 'line 1: a station has no key "jbo"'),
        (STATION + "[gate]\n\nhots = 'a'", 'line 6: no property "hots"'),
        (STATION + "[gate]\nhold = -1", "line 5: hold must be from"),
        (STATION + "[mqqt]\nhost = 'a'", "line 4"),
        (STATION + "[mqtt]\nport = 'a'", "line 5: port must be a whole number"),
        ("shifts = ['noon']\n" + STATION, "line 1: shifts"),
        ("name = 'a/b'\n" + STATION, "line 1: name"),
        ("job = ", "line1.toml"),
        ("", "job must name"),
        (STATION, "has no [camera]"),
        pytest.param(STATION.replace("board", "missing") + CAMERA(""), "missing.toml", marks=NEEDS_CAMERA),
        pytest.param(STATION + CAMERA("Gaim=2"), "no feature Gaim", marks=NEEDS_CAMERA),
    ],
)
def test_a_bad_station_file_is_refused(tmp_path, text, cause):
    (tmp_path / "jobs").mkdir()
    (tmp_path / "jobs/board.toml").write_text("threshold = 7")
    (file := tmp_path / "line1.toml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert cause in command("station", file, status=1).stderr
