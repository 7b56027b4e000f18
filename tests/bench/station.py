#!/usr/bin/python3
"""Replays a belt while the station, the controller and the broker are killed, and the disk fills.

    sudo unshare --mount tests/bench/station.py [PARTS]

It mounts a small file system of its own, for the station's data.
"""

import contextlib
import json
import pathlib
import subprocess
import sys
import tempfile
import time

sys.path.append(str(pathlib.Path(__file__).resolve().parents[1] / "elements"))

import numpy as np  # noqa: E402
from board import board, teach_board  # noqa: E402
from controller import Controller  # noqa: E402
from plant import Broker, Station  # noqa: E402
from support import eventually, save_all  # noqa: E402

PARTS, RATE = int(sys.argv[1]) if sys.argv[1:] else 20_000, 100
# At these shares of the belt, something happens.
EVENTS = {
    0.1: "station",
    0.2: "controller",
    0.3: "broker",
    0.4: "fill",
    0.43: "station",
    0.46: "empty",
    0.55: "controller",
    0.6: "station",
}


def lay_out_belt(folder):
    """Gives which parts are faulty."""
    faulty = np.random.default_rng(1).random(PARTS) < 0.1
    kinds = [
        save_all(folder / name, [board(*marks, seed=100 + n) for n in range(20)])
        for name, marks in (("good", []), ("bad", [(210, 60)]))
    ]
    (folder / "belt").mkdir()
    for number, is_faulty in enumerate(faulty):
        (folder / f"belt/{number}.png").hardlink_to(kinds[int(is_faulty)] / f"{number % 20:02}.png")
    return faulty


def resident_mebibytes(process):
    return int(pathlib.Path(f"/proc/{process.pid}/statm").read_text().split()[1]) / 256


def run(folder, controller, broker):
    """Gives the log, the station's totals, and its memory since it was last killed."""
    (file := folder / "line1.toml").write_text(
        'job = "jobs/board.toml"\n[page]\nport = 0\n[archive]\nmax-size = 10_000_000\n'
        f'[gate]\nhost = "127.0.0.1"\nport = {controller.port}\ndwell = 0\n'
        f'[mqtt]\nhost = "127.0.0.1"\nport = {broker.port}\n'
    )
    station = Station(file, "--replay", folder / "belt", f"--rate {RATE} --stay").__enter__()
    counter, events, memory = station.data / "replay/counter", dict(EVENTS), []
    eventually(counter.exists)
    while (done := int(counter.read_text() or 0)) < PARTS:
        assert station.process.poll() is None, station.said()
        event = events.pop(next((share for share in events if share * PARTS <= done), None), None)
        if event == "station":
            station.process.kill()
            station.process.wait()
            print(station.said(), end="")
            station.__enter__()
            memory.clear()
        elif event in ("controller", "broker"):
            victim = controller if event == "controller" else broker
            victim.__exit__()
            time.sleep(2)
            victim.__enter__()
        elif event == "fill":
            subprocess.run(
                ["dd", "if=/dev/zero", f"of={station.data}/filler", "bs=4k"], stderr=subprocess.DEVNULL
            )
        elif event == "empty":
            (station.data / "filler").unlink()
        for path in ("api/state", "live.jpg"):
            station.ask(path)
        memory.append(resident_mebibytes(station.process))
        time.sleep(0.25)
    eventually(lambda: station.get()["mode"] == "stopped")
    totals = station.get()["totals"]
    station.__exit__()
    print(station.said(), end="")
    return station.log(), totals, memory


def main(folder):
    teach_board(folder / "jobs")
    faulty = lay_out_belt(folder)
    with Controller() as controller, Broker(folder) as broker:
        broker.subscribe()
        log, totals, memory = run(folder, controller, broker)
        published = subprocess.run([*broker.reader, "-W", "10"], capture_output=True).stdout.splitlines()
    lines = [line for line in log if "inspection" in line]
    numbers = [int(pathlib.Path(line["source"]).stem) for line in lines]
    print(f"{PARTS} parts, of which {faulty.sum()} are faulty. The station counts {totals}.")
    print(f"in the log: {len(set(numbers))}; more than once: {len(numbers) - len(set(numbers))}")
    print(
        "faulty parts that passed:",
        sum(faulty[n] and line["inspection"]["verdict"] == "pass" for n, line in zip(numbers, lines)),
    )
    print(f"faulty parts that the controller accepted: {accepted_faults(controller, faulty)}")
    frames = [line["frame"] for line in map(json.loads, published) if "inspection" in line]
    print(f"published: {len(set(frames))}; more than once: {len(frames) - len(set(frames))}")
    quarters = [f"{np.median(part):.1f}" for part in np.array_split(memory, 4)]
    print(f"resident MiB, in each quarter of the last {len(memory) / 4:.0f} s or so: {', '.join(quarters)}")


def accepted_faults(controller, faulty):
    """It knows no part's name, so each stretch of its verdicts between two outages is found on the belt."""
    times, accepts = map(np.array, zip(*controller.verdicts()))
    count = 0
    for stretch in np.split(accepts, np.flatnonzero(np.diff(times) > 0.3) + 1):
        # Where the fewest disagree.
        first = np.argmax(np.correlate(1 - 2 * faulty, 2 * stretch - 1 - np.mean(2 * stretch - 1)))
        own = faulty[first:first + len(stretch)]
        print(
            f"  from part {first} on: {len(stretch)} verdicts, {np.sum(~stretch & ~own)} good parts rejected"
        )
        count += np.sum(stretch & own)
    return f"{count}, of {len(accepts)} verdicts"


with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as stack:
    (data := pathlib.Path(scratch, "line1-data")).mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", data], check=True)
    stack.callback(subprocess.run, ["umount", "--lazy", data])
    main(pathlib.Path(scratch))
