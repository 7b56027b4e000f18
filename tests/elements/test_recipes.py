"""The recipes of pipelines/, against a broker on loopback."""

import json
import os
import shutil
import subprocess

import pytest
from support import ROOT, free_port


def recipe(name, *words, **options):
    return subprocess.run(
        [ROOT / "pipelines" / name, *map(str, words)], capture_output=True, text=True, timeout=120, **options
    )


@pytest.fixture
def broker(tmp_path):
    port = free_port()
    (tmp_path / "broker.conf").write_text(f"listener {port} 127.0.0.1\nallow_anonymous true\n")
    program = shutil.which("mosquitto") or "/usr/sbin/mosquitto"
    with subprocess.Popen(
        [program, "-c", tmp_path / "broker.conf"], stderr=subprocess.PIPE, text=True
    ) as server:
        assert any("running" in line for line in server.stderr)
        yield port, server
        server.terminate()


PANELS = ["keenpanelsrc", "num-buffers=5", "strength=20"]


def test_mqtt_gets_every_line(broker):
    port, _ = broker
    # A lasting session holds the messages until they are fetched.
    subscribe = f"mosquitto_sub -h 127.0.0.1 -p {port} -t line/1 -q 1 -c -i t".split()
    subprocess.run([*subscribe, "-E"], check=True, timeout=30)
    run = recipe("mqtt.sh", f"mqtt://127.0.0.1:{port}/line/1", *PANELS)
    assert run.returncode == 0, run.stderr
    text = subprocess.run([*subscribe, "-C", "6"], check=True, timeout=30, capture_output=True).stdout
    *frames, last = map(json.loads, text.splitlines())
    assert [(line["frame"], len(line["defects"])) for line in frames] == [(i, 3) for i in range(5)]
    assert last["totals"]["defects"] == 15


def test_mqtt_with_no_broker_fails_at_once():
    run = recipe("mqtt.sh", f"mqtt://127.0.0.1:{free_port()}/line/1", "keenpanelsrc")
    assert run.returncode != 0 and "refused" in run.stderr


def test_mqtt_says_when_the_broker_has_gone(broker):
    port, server = broker
    source = ["videotestsrc", "is-live=true", "num-buffers=45", "pattern=checkers-8"]
    with subprocess.Popen(
        [ROOT / "pipelines/mqtt.sh", f"mqtt://me:secret@127.0.0.1:{port}/t", *source],
        stderr=subprocess.PIPE,
        text=True,
    ) as run:
        for _ in range(2):
            assert any("New client" in line for line in server.stderr)
        server.kill()
        assert run.wait(60) != 0 and "secret" not in run.stderr.read()


@pytest.mark.parametrize("program", ["pipelines/embed.py", "build/tests/embed"])
def test_embedding(program):
    assert subprocess.run(
        [ROOT / program], check=True, capture_output=True, text=True, timeout=60
    ).stdout == (
        "frame 0: fail\n  defect at 50,100\nframe 1: fail\n  defect at 60,100\nframe 2: pass\nframe 3: pass\n"
    )


def test_a_setting_out_of_range_is_refused():
    run = recipe(
        "mqtt.sh", "mqtt://127.0.0.1:1/t", *PANELS, env={**os.environ, "KEEN_INSPECT": "threshold=0.5"}
    )
    assert run.returncode and "threshold" in run.stderr and not run.stdout


def test_the_demo_runs_away_from_the_source_tree(tmp_path):
    shutil.copytree(ROOT / "pipelines", tmp_path / "recipes")
    run = subprocess.run(["recipes/demo.sh"], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert [part.count("defect at") for part in run.stdout.split("Teaching")] == [5, 2]
