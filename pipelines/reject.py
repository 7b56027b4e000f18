#!/usr/bin/python3
"""Drives a reject gate over Modbus TCP, from the JSON lines of keenreport on standard input.

    camera.py --camera NAME --recipe part.recipe --alive | tee shift.jsonl | reject.py HOST

It writes three coils in one request:

  accept     on for --hold seconds after a `pass`. Any other verdict, or a dropped frame, turns it off.
  verdict    changes with each verdict, so that the controller can count them
  heartbeat  changes ten times a second, for as long as lines come

The controller must reject unless accept is on and the heartbeat changes. The exit status is 1 if a verdict
was not delivered. It needs Debian's python3-pymodbus and python3-serial-asyncio.
"""

import argparse
import json
import logging
import math
import os
import queue
import signal
import socket
import struct
import sys
import threading
import time
from dataclasses import dataclass
from datetime import datetime

from pymodbus.client import ModbusTcpClient  # type: ignore[import]
from pymodbus.exceptions import ModbusException  # type: ignore[import]

BEAT_SECONDS = 0.1
RETRY_SECONDS = 0.25


@dataclass
class Line:
    written: float  # by time.monotonic
    passed: bool | None  # None if it is only a sign of life


def tell(text: str) -> None:
    print(f"{datetime.now().isoformat(' ', 'seconds')} {text}", file=sys.stderr, flush=True)


def line_of(text: bytes) -> Line:
    now = time.monotonic()
    try:
        fields = json.loads(text)
        # A line may have waited in the pipe.
        if "time" in fields:
            now -= max(0, time.time() - datetime.fromisoformat(fields["time"]).timestamp())
        if "inspection" in fields:
            return Line(now, fields["inspection"]["verdict"] == "pass")
        dropped = any(record["type"] == "dropped-frames" for record in fields.get("records", []))
        if "totals" in fields or (fields["frame"] is None and not dropped):
            return Line(now, None)
    except (ValueError, TypeError, LookupError, AttributeError):
        tell(f"rejecting, as this is no line of a JSON report: {text[:60]!r}")
    return Line(now, False)


def read_lines(lines: "queue.SimpleQueue[Line | None]") -> None:
    """On a thread of its own, so that a slow controller never holds up the camera."""
    try:
        with open(sys.stdin.fileno(), "rb", closefd=False) as stream:
            for text in stream:
                if text.strip():
                    lines.put(line_of(text))
    finally:
        lines.put(None)


class Coils:
    """The connection. It tells when that is lost, and when it is back."""

    def __init__(self, given: argparse.Namespace) -> None:
        self.given = given
        self.client = ModbusTcpClient(given.host, given.port, retries=0)
        self.client.params.timeout = given.timeout  # the constructor would cut it to whole seconds
        self.connected_at = math.inf
        self.next_try = 0.0

    def send(self, values: list[bool]) -> str:
        """Gives the reason if it fails."""
        try:
            if not self.client.socket:
                self.client.socket = link = socket.create_connection(
                    (self.given.host, self.given.port), self.given.timeout
                )
                link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                # Closing then discards a request that is still waiting to be sent.
                link.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            answer = self.client.write_coils(self.given.coil, values, slave=self.given.unit)
            if not answer.isError():
                return ""
            problem = str(answer)
        except (ModbusException, OSError) as error:
            problem = str(error)
        self.client.close()
        return problem

    def start(self) -> None:
        if problem := self.send([False] * 3):
            sys.exit(f"cannot write the coils of {self.given.host}:{self.given.port}: {problem}")
        self.connected_at = -math.inf

    def write(self, values: list[bool]) -> bool:
        if self.connected_at < math.inf:
            if not (problem := self.send(values)):
                return True
            tell(f"the connection is lost, and verdicts are dropped until it is back: {problem}")
            self.connected_at = math.inf
        elif time.monotonic() >= self.next_try:
            if not self.send([False, *values[1:]]):
                tell("the connection is back")
                self.connected_at = time.monotonic()
            self.next_try = time.monotonic() + RETRY_SECONDS
        return False


class Gate:
    """Says what the coils should be."""

    def __init__(self, given: argparse.Namespace, coils: Coils) -> None:
        self.given, self.coils = given, coils
        self.accept_from = self.accept_until = self.alive_until = self.next_beat = 0.0
        self.verdict = self.heartbeat = self.silent = False
        self.undelivered = 0

    def take(self, line: Line) -> None:
        self.alive_until, self.silent = line.written + self.given.silence, False
        if line.passed is None:
            return
        now = time.monotonic()
        if line.written < self.coils.connected_at:
            self.undelivered += 1
            return
        late = now > line.written + self.given.hold
        if late and line.passed:
            tell(f"rejecting, as a pass has come {now - line.written:.2f} s late")
        self.accept_until = line.written + self.given.hold if line.passed else 0
        if not line.passed or late:
            self.accept_from = now + self.given.dwell
        self.verdict = not self.verdict
        self.undelivered += not self.update() or (late and line.passed)

    def update(self) -> bool:
        now = time.monotonic()
        if now >= self.next_beat:
            self.heartbeat ^= now < self.alive_until
            self.next_beat = now + BEAT_SECONDS
        if 0 < self.alive_until <= now and not self.silent:
            tell(f"no line has come for {self.given.silence:g} s, so the heartbeat has stopped")
            self.silent = True
        if self.coils.write([self.accept_from <= now < self.accept_until, self.verdict, self.heartbeat]):
            return True
        self.accept_until = 0
        return False

    def seconds_to_next_change(self) -> float:
        now = time.monotonic()
        ahead = [moment for moment in (self.accept_from, self.accept_until) if moment > now]
        return max(0, min([self.next_beat, *ahead]) - now)


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("host")
    options = {
        "port": (502, 1, 65535, "the controller's"),
        "unit": (1, 1, 255, "its Modbus unit id"),
        "coil": (0, 0, 65533, "the address of accept, from 0; the other two follow it"),
        "hold": (0.2, 0.001, 3600, "seconds for which a pass is valid; less than lie between two parts"),
        "dwell": (0.02, 0, 3600, "the fewest seconds that a reject lasts; more than the controller's cycle"),
        "silence": (1.0, 0.001, 86400, "seconds with no line after which the heartbeat stops"),
        "timeout": (0.5, 0.001, 60, "seconds with no answer after which the connection is lost"),
    }
    for name, (default, _, _, text) in options.items():
        parser.add_argument(f"--{name}", type=type(default), default=default, help=f"{text} ({default})")
    given = parser.parse_args()
    for name, (_, least, most, _) in options.items():
        if not least <= vars(given)[name] <= most:
            parser.error(f"--{name} must be from {least} to {most}")
    return given


def main() -> None:
    given = arguments()
    logging.getLogger("pymodbus").setLevel(logging.CRITICAL)
    lines: "queue.SimpleQueue[Line | None]" = queue.SimpleQueue()
    threading.Thread(target=read_lines, args=[lines], daemon=True).start()
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, lambda *_: lines.put(None))
    coils = Coils(given)
    coils.start()
    gate = Gate(given, coils)
    try:
        while True:
            try:
                line = lines.get(timeout=gate.seconds_to_next_change())
            except queue.Empty:
                gate.update()
                continue
            if not line:
                break
            gate.take(line)
            if line.passed is None or coils.connected_at == math.inf:
                gate.update()
    finally:
        gate.accept_until = gate.alive_until = 0
        closed = gate.update()
    if gate.undelivered or not closed:
        tell(
            f"{gate.undelivered} verdicts were not delivered" + ("" if closed else "; accept may still be on")
        )
    # The reader may still be waiting for input.
    os._exit(bool(gate.undelivered) or not closed)


if __name__ == "__main__":
    main()
