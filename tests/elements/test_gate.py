"""keengate, against a controller on loopback."""

import contextlib
import json
import socket
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import keen
import numpy as np
import pytest
from board import JOB, board, teach_board
from controller import ACKNOWLEDGE, ACTIVE_JOB, COUNTER, ID_HIGH, ID_LOW, READY, Controller
from controller import JOB as WANTED_JOB
from support import Gst, eventually, free_port, stats_of

pytestmark = pytest.mark.needs("modbus")
PATIENT = "host=127.0.0.1 hold=100 silence=100 timeout=30 dwell=0"
FRAME = np.zeros((4, 4), np.uint8)


class Gate(keen.Feed):
    """Its frames carry the verdicts that a test gives them."""

    def __init__(self, port, settings="", before="identity", after="identity"):
        gate = f"keengate name=gate {PATIENT} port={port} {settings}"
        super().__init__(f"{before} ! {gate} ! {after} ! fakesink sync=false async=false", live=True)
        self.said = []

    def __enter__(self):
        super().__enter__()
        self.set_caps("video/x-raw,format=GRAY8,width=4,height=4,framerate=0/1")
        return self

    def __exit__(self, *failure):
        with self.listening():
            super().__exit__(*failure)

    @contextlib.contextmanager
    def listening(self):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            yield
        self.said += [str(warning.message) for warning in caught]

    def judge(self, *verdicts, **header):
        for verdict in verdicts:
            self.send(FRAME, 4, {"keeninspect": {"verdict": verdict}} if verdict else {}, **header)

    def show(self, frame):
        self.set_caps(
            f"video/x-raw,format=GRAY8,width={frame.shape[1]},height={frame.shape[0]},framerate=0/1"
        )
        self.send(frame, frame.shape[1], {})

    def live_on(self):
        self._pad.push_event(
            Gst.Event.new_custom(Gst.EventType.CUSTOM_DOWNSTREAM, Gst.Structure.new_empty("KeenAlive"))
        )

    def has_said(self, words):
        with self.listening():
            self.has_ended()
        return any(words in text for text in self.said)

    def stats(self):
        return stats_of(self["gate"])


@pytest.fixture
def controller():
    with Controller() as running:
        yield running


def test_only_a_pass_is_accepted_and_each_lost_frame_counts(controller):
    others = ["fail", "no-pattern", "pending", "incomplete", "teaching", "unheard-of", None]
    with Gate(controller.port, "coil=5") as gate:
        for verdict in others:
            gate.judge("pass", verdict)
        gate.judge("pass")
        gate.announce("keeninspect-totals", {})
        gate.announce("dropped-frames", {"count": 3})
        gate.announce("keeninspect", {"verdict": "pass"})
    assert controller.accepted() == [True, False] * len(others) + [True, False, False, False, True]
    assert controller.writes[0][1:] == (5, False, False, False) and not controller.writes[-1][2]
    assert gate.stats() == {"connected": True, "accepted": 9, "rejected": 10, "late": 0, "undelivered": 0}
    assert not gate.said


def test_a_frames_age_counts_from_its_capture(controller, tmp_path):
    with Gate(controller.port, after=f"keenreport location={tmp_path}/report") as gate:
        gate["gate"].set_base_time(gate["gate"].get_base_time() - 1000 * Gst.SECOND)
        for taken in (999, 920, 890):
            gate.judge("pass", pts=taken * Gst.SECOND)
    assert (
        controller.accepted() == [True, True, False]
        and gate.has_said("close to hold")
        and gate.has_said("are late")
    )
    assert json.loads((tmp_path / "report").read_text().splitlines()[2])["records"][0]["fields"] == {
        "rejected": "late"
    }


def test_a_pass_does_not_cut_a_reject_short(controller):
    with Gate(controller.port, "dwell=0.3") as gate:
        gate.judge("pass", "fail", "pass", "fail")
    _, (rejected, _), (passed, _), _ = controller.verdicts()
    assert controller.accepted() == [True, False, True, False] and passed - rejected > 0.1


def test_a_pass_that_grows_old_on_its_way_never_turns_accept_on_and_the_report_is_amended(
    controller, tmp_path
):
    with Gate(controller.port, "registers=0 hold=1", after=f"keenreport location={tmp_path}/report") as gate:
        with controller.written:  # which keeps the registers from being written
            gate.judge("pass", pts=10_000 * Gst.SECOND)
            time.sleep(1.2)
    assert controller.accepted() == [False] and not any(write[2] for write in controller.writes)
    [record] = json.loads((tmp_path / "report").read_text().splitlines()[-1])["records"]
    assert (record["type"], record["fields"]) == (
        "gate-amendment",
        {"rejected": "late", "pts": 10_000 * Gst.SECOND},
    )


def test_no_pass_gets_another_parts_id(controller):
    random, registers = np.random.default_rng(1), controller.registers
    with Gate(controller.port, "registers=0") as gate:
        for number in range(1, 61):
            registers.values[ID_LOW] = number
            time.sleep(random.uniform(0, 0.02))
            gate.judge("pass")
    outcomes = [result[1:] for result in registers.results]
    assert all(outcome in ((number, 1, 0), (0, 2, 104)) for number, outcome in enumerate(outcomes, 1))
    assert len(outcomes) == 60


def test_accept_and_the_heartbeat_stop_when_the_frames_do(controller):
    with Gate(controller.port, "hold=0.5 silence=1") as gate:
        controller.wait_for(lambda: len(controller.writes) > 2)
        assert not any(write[4] for write in controller.writes)
        gate.judge("pass")
        eventually(lambda: gate.has_said("heartbeat has stopped"))
        known = len(controller.writes)
        controller.wait_for(lambda: len(controller.writes) > known + 4)
        assert any(write[2] for write in controller.writes) and any(write[4] for write in controller.writes)
        assert (
            len({write[2:] for write in controller.writes[known + 1:]}) == 1 and not controller.writes[-1][2]
        )
        gate.live_on()
        controller.wait_for(lambda: len({write[4] for write in controller.writes[known + 1:]}) == 2)


def test_a_restart_counts_no_part_that_there_was_not(controller):
    for _ in range(3):
        with Gate(controller.port, "registers=0") as gate:
            gate.judge("pass")
    assert controller.accepted() == [True] * 3 and [result[0] for result in controller.registers.results] == [
        1,
        2,
        3,
    ]


def test_the_timeout_is_for_a_whole_answer():
    """libmodbus by itself starts to wait anew with each byte."""

    def answer_slowly():
        with server.accept()[0] as link, contextlib.suppress(OSError):
            link.recv(100)
            for _ in range(20):
                link.send(b"\0")
                time.sleep(0.1)

    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor() as threads:
        server.settimeout(60)
        threads.submit(answer_slowly)
        with Gate(server.getsockname()[1], "timeout=0.4") as gate:
            eventually(lambda: gate.has_said(""))
    assert "timed out" in gate.said[0]


def test_it_waits_for_a_controller_that_is_down_at_the_start():
    with Gate(port := free_port()) as gate:
        gate.judge("pass")
        assert gate.has_said("refused")
        with Controller(port) as controller:
            eventually(lambda: gate.stats()["connected"])
            gate.judge("fail", "pass")
            eventually(lambda: gate.stats()["accepted"])
            assert controller.accepted() == [False, True]
    assert gate.stats()["undelivered"] == 1 and gate.has_said("verdicts were not delivered")


@pytest.mark.parametrize("hangs", [False, True])
def test_no_verdict_outlives_a_lost_connection(hangs):
    with contextlib.ExitStack() as serving:
        controller = serving.enter_context(Controller())
        with Gate(controller.port, "timeout=0.5") as gate:
            gate.judge("pass")
            eventually(lambda: gate.stats()["accepted"])
            controller.answering.clear() if hangs else serving.close()
            eventually(lambda: gate.has_said("not delivered until"))
            gate.judge("pass", "pass")
            controller.writes.clear()
            controller.answering.set() if hangs else serving.enter_context(controller)
            controller.wait_for(lambda: len(controller.writes) > 3)
            assert not any(write[2] for write in controller.writes)
            gate.judge("pass")
    assert controller.accepted() == [True] and gate.stats()["undelivered"] == 2


def test_addresses_that_the_controller_lacks_are_named(controller):
    for settings in ("coil=15", "registers=9"):
        with Gate(controller.port, settings) as gate:
            eventually(lambda: gate.has_said("Illegal data address"))
    for settings, cause in (('host=""', "host"), ("unit=250", "unit")):
        with pytest.raises(keen.Error, match=cause), Gate(controller.port, settings):
            pass


def test_a_result_waits_until_the_one_before_is_acknowledged(controller):
    registers = controller.registers
    registers.acknowledges, registers.values[COUNTER] = False, 65534
    with Gate(controller.port, "registers=0 timeout=1") as gate:
        gate.judge("pass", "no-pattern")
        gate.announce("dropped-frames", {"count": 1})
        eventually(lambda: gate.has_said("has not acknowledged result 65535"))
        assert len(registers.results) == len(controller.accepted()) == 1
        registers.acknowledges, registers.values[ACKNOWLEDGE] = True, 65535
    assert registers.results == [(65535, 0, 1, 0), (1, 0, 3, 0), (2, 0, 2, 100)]


def test_the_controller_chooses_the_job_and_names_the_part(controller, tmp_path):
    job, registers = teach_board(tmp_path), controller.registers
    job.with_name("strict.toml").write_text(JOB.replace("number = 7", "number = 8").partition("[[")[0])

    def ask_for(number, until):
        registers.values[WANTED_JOB] = number
        reads = registers.reads
        eventually(lambda: gate.live_on() or (until() and registers.reads > reads + 2))

    report = f"keenreport location={tmp_path}/report"
    with Gate(controller.port, "registers=0", f"keeninspect job={job} post-messages=false", report) as gate:
        for number in (7, 8):
            registers.values[ID_HIGH], registers.values[ID_LOW] = 1, number
            ask_for(number, lambda: (registers.values[READY], registers.values[ACTIVE_JOB]) == (1, number))
            gate.show(board((60, 60)))
            controller.wait_for(lambda: len(registers.results) == number - 6)
        registers.values[ID_HIGH] = 0
        ask_for(9, lambda: gate.has_said("0 jobs in") and not registers.values[READY])
        gate.show(board())
    assert [result[1:] for result in registers.results] == [(65543, 1, 0), (65544, 2, 0), (8, 2, 102)]
    first = json.loads((tmp_path / "report").read_text().splitlines()[0])
    assert first["records"][0]["fields"] == {"part-id": 65543} and controller.accepted() == [
        True,
        False,
        False,
    ]
