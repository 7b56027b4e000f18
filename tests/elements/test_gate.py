"""reject.py, against a controller on loopback."""

import contextlib
import json
import signal
import subprocess

import pytest
from controller import Controller
from support import ROOT, free_port

PATIENT = ["--hold", "100", "--silence", "100", "--timeout", "30"]


@contextlib.contextmanager
def gate(controller, *options):
    words = [ROOT / "pipelines/reject.py", "127.0.0.1", "--port", str(controller.port), *PATIENT, *options]
    with subprocess.Popen(
        words, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True, bufsize=1
    ) as process:
        try:
            controller.wait_for(lambda: controller.writes)
            yield process
        finally:
            process.kill()


def verdict(name, **fields):
    return json.dumps({"frame": 0, "inspection": {"verdict": name}, **fields})


def say(process, *lines):
    process.stdin.write("".join(f"{line}\n" for line in lines))


def accepted(controller):
    return [accept for _, accept in controller.verdicts()]


def test_only_a_fresh_pass_is_accepted():
    others = [
        *map(verdict, ["fail", "no-pattern", "pending", "incomplete", "teaching"]),
        verdict("pass", time="2020-01-01T00:00:00.000000Z"),
        json.dumps({"frame": None, "records": [{"type": "dropped-frames"}]}),
        json.dumps({"frame": 3}),
        verdict("pass")[:-1],
        "[]",
    ]
    no_verdicts = ['{"totals":{}}', '{"frame":null,"records":[{"type":"alive"}]}', ""]
    with Controller() as controller, gate(controller, "--dwell", "0", "--coil", "5") as process:
        for line in others:
            say(process, verdict("pass"), *no_verdicts, line)
        say(process, verdict("pass"))
        errors = process.communicate(timeout=60)[1]
    assert accepted(controller) == [True, False] * len(others) + [True]
    assert controller.writes[0][1:] == (5, False, False, False) and not controller.writes[-1][2]
    assert process.returncode == 1 and "late" in errors and "no line of a JSON report" in errors


def test_a_pass_does_not_cut_a_reject_short():
    with Controller() as controller, gate(controller, "--dwell", "100") as process:
        say(process, *map(verdict, ["pass", "fail", "pass"]))
        process.communicate(timeout=60)
    assert accepted(controller) == [True, False, False] and process.returncode == 0


def test_accept_and_the_heartbeat_stop_when_the_lines_do():
    with Controller() as controller, gate(controller, "--hold", "0.5", "--silence", "1") as process:
        controller.wait_for(lambda: len(controller.writes) > 2)
        assert not any(write[4] for write in controller.writes)
        say(process, verdict("pass"))
        assert any("heartbeat has stopped" in line for line in process.stderr)
        known = len(controller.writes)
        controller.wait_for(lambda: len(controller.writes) > known + 4)
    assert any(write[2] for write in controller.writes) and any(write[4] for write in controller.writes)
    assert len({write[2:] for write in controller.writes[known + 1:]}) == 1 and not controller.writes[-1][2]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_turns_accept_off(stop):
    with Controller() as controller, gate(controller) as process:
        say(process, verdict("pass"))
        controller.wait_for(controller.verdicts)
        process.send_signal(stop)
        assert process.wait(60) == 0 and not controller.writes[-1][2]


@pytest.mark.parametrize("hangs", [False, True])
def test_no_verdict_outlives_a_lost_connection(hangs):
    with contextlib.ExitStack() as serving:
        controller = serving.enter_context(Controller())
        with gate(controller, "--timeout", "0.5") as process:
            say(process, verdict("pass"))
            controller.wait_for(controller.verdicts)
            controller.answering.clear() if hangs else serving.close()
            assert any("connection is lost" in line for line in process.stderr)
            say(process, verdict("pass"), "not JSON")
            assert any("no line" in line for line in process.stderr)
            controller.writes.clear()
            controller.answering.set() if hangs else serving.enter_context(controller)
            assert any("connection is back" in line for line in process.stderr)
            controller.wait_for(lambda: len(controller.writes) > 3)
            assert not any(write[2] for write in controller.writes)
            say(process, verdict("pass"))
            errors = process.communicate(timeout=60)[1]
    assert accepted(controller) == [True]
    assert process.returncode == 1 and "2 verdicts were not delivered" in errors


def test_it_does_not_start_without_its_coils():
    with Controller() as controller:
        for words, cause in (([free_port()], "refused"), ([controller.port, "--coil", 15], "IllegalAddress")):
            words = [ROOT / "pipelines/reject.py", "127.0.0.1", "--port", *map(str, words)]
            run = subprocess.run(words, input="", capture_output=True, text=True, timeout=60)
            assert run.returncode == 1 and cause in run.stderr
