"""The running station: its pipeline, its folder of data, and its alarms."""

import collections
import contextlib
import fcntl
import os
import secrets
import sqlite3
import sys
import threading
import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from .._native import Error
from ..pipeline import Pipeline, element
from . import jobs
from .broker import Broker
from .config import Config
from .index import Index
from .log import Log
from .state import State, replace_file

TICK_SECONDS, SAVE_SECONDS = 0.05, 1
# An alarm that lasts is told again after so long.
QUIET_SECONDS, ALARMS_KEPT = 60, 20
ENDING_SECONDS = 30
# The page, the index and the broker give way to the pipeline's threads.
NICENESS = 10


@dataclass
class Replay:
    folder: Path
    rate: int


class Station:
    def __init__(self, config: Config, replay: Replay | None) -> None:
        """A replay has data of its own, so that it never counts as production."""
        self.config, self.replay = config, replay
        self.data = config.data / "replay" if replay else config.data
        (self.data / "log").mkdir(parents=True, exist_ok=True)
        self._lock = os.open(self.data, os.O_RDONLY)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Error(f"another station is using {self.data}") from None
        self.token_file = config.data / "token"
        if not self.token_file.exists():
            replace_file(self.token_file, f"{secrets.token_urlsafe(24)}\n".encode(), 0o600)
        self.state, self.log = State(self.data / "state.json"), Log(self.data / "log")
        self.index, self.jobs = Index(self.data / "index.sqlite", self.log), jobs.Jobs(config.job.parent)
        self.alarms: collections.deque[dict[str, str]] = collections.deque(maxlen=ALARMS_KEPT)
        self.alarm_count, self.is_running = 0, False
        self._final_sample = None
        self._told: dict[str, float] = {}
        self._turn, self._stopping = threading.RLock(), threading.Event()
        self.broker = (
            Broker(config.mqtt, config.name, self.log, self.state, self.alarm) if config.mqtt else None
        )
        # Whoever writes another job into the station file means that one.
        if self.state.get("first_job") != config.job.name:
            self.state.set(first_job=config.job.name, job=config.job.name)
        if self.state.get("job") == config.job.name:
            jobs.check(config.job)
        self._first_line = max(self.state.get("web_position", 0), self.log.web_position())
        self.pipeline = Pipeline(self._launch_line())

    def _frames_counted(self) -> int:
        counter = self.data / "counter"
        return int(text) if counter.exists() and (text := counter.read_text().strip()).isdigit() else 0

    def _source(self) -> str:
        if not self.replay:
            if "camera" not in self.config.elements:
                raise Error(f"{self.config.path} has no [camera]; add one, or use --replay")
            return element("keencamerasrc", ["name=camera", *self.config.elements["camera"]])
        folder, first = self.state.get("replay") or ("", 0)
        if folder != str(self.replay.folder):
            self.state.set(replay=[str(self.replay.folder), first := self._frames_counted()])
        done = self._frames_counted() - first
        start = -(-done * 10**9 // self.replay.rate)
        settings = [f"location={self.replay.folder}", f"still-rate={self.replay.rate}", f"start-time={start}"]
        return element("keensrc", [*settings, "live=true"])

    def _launch_line(self) -> str:
        given = self.config.elements
        inspect = ["heat-map=true", *given.get("inspect", []), "post-messages=false"]
        log = [f"location={self.log.folder}/parts-.jsonl", "rotate=%Y-%m-%d", f"counter={self.data}/counter"]
        elements = [
            self._source(),
            element("keeninspect", [*inspect, f"first-line={self._first_line}", "name=inspect"]),
            *([element("keengate", [*given["gate"], "name=gate"])] if "gate" in given else []),
            element(
                "keenarchive", [f"location={self.data}/rejects", *given.get("archive", []), "name=archive"]
            ),
            element(
                "keenreport", [*log, f"lot={self.state.get('lot', '')}", "skip-when-full=true", "name=log"]
            ),
            "fakesink name=out sync=false async=false",
        ]
        return " ! ".join(elements)

    def alarm(self, text: str) -> None:
        """From any thread."""
        with self._turn:
            now = time.monotonic()
            self._told = {old: when for old, when in self._told.items() if when > now - QUIET_SECONDS}
            if self._told.setdefault(text, now) != now:
                return
            self.alarms.appendleft(alarm := {"time": f"{datetime.now():%Y-%m-%d %H:%M:%S}", "text": text})
            self.alarm_count += 1
        with contextlib.suppress(OSError):  # its own disk may be the full one
            print(f"{alarm['time']} alarm: {text}", file=sys.stderr, flush=True)
        if self.broker:
            self.broker.tell(alarm)

    @contextlib.contextmanager
    def _alarm_if_failing(self, work: str) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            self.alarm(f"{work} fails for now: {error}")

    def _keep_books(self, frames_counted: int = 0) -> bool:
        """False if there is more to do."""
        with self._alarm_if_failing("counting the parts"):
            return self.index.catch_up(frames_counted)
        return True

    def _save(self) -> None:
        with self._alarm_if_failing("saving the job and the lot"):
            self.state.save()

    def job_file(self) -> str:
        """The controller may have changed it."""
        return Path(self.pipeline["inspect"].get_property("job") or self.state.get("job")).name

    def last_sample(self) -> Any:
        """The latest frame, or None."""
        return self.pipeline["out"].get_property("last-sample") or self._final_sample

    def set_job(self, file: str) -> None:
        jobs.check(path := self.jobs.path_of(file))
        self.state.set(job=file)
        self.pipeline["inspect"].set_property("job", str(path))
        self._save()

    def set_lot(self, lot: str) -> None:
        self.pipeline["log"].set_property("lot", lot)
        self.state.set(lot=lot)
        self._save()

    def stats(self) -> dict[str, dict[str, Any]]:
        """Of the camera, the gate, the archive and the broker, since the start."""
        found = {
            name: own.get_property("stats")
            for name in ("camera", "gate", "archive")
            if (own := self.pipeline.gst.get_by_name(name))
        }
        stats = {
            name: {key: own.get_value(key) for key in map(own.nth_field_name, range(own.n_fields()))}
            for name, own in found.items()
        }
        return stats | ({"broker": {"connected": self.broker.is_connected}} if self.broker else {})

    def stop(self) -> None:
        """From any thread, or a signal's handler."""
        self._stopping.set()

    def run(self, stay: bool) -> None:
        """Until it is stopped, or a replay ends and it is not to stay. Raises the pipeline's error."""
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = lambda message, *_, **__: self.alarm(str(message))
        with self.broker or contextlib.nullcontext():
            if self.state.get("running"):
                self.alarm(
                    "the station was cut off, and has started again; what passed meanwhile was not inspected"
                )
            self.state.set(running=True)
            self._save()
            try:
                # Set once the inspector has started, a job that turns out bad rejects, and the page stays up.
                self.pipeline.pause()
                self.pipeline["inspect"].set_property("job", str(self.jobs.folder / self.state.get("job")))
                with self.pipeline:
                    self.is_running = True
                    self._follow_pipeline()
                    self._note_progress()
                    self._final_sample = self.last_sample()
                self.state.set(running=False, **({} if self._stopping.is_set() else {"replay": None}))
            except Error as error:
                self.alarm(f"the station has stopped: {error}")
                self.state.set(running=False)
                raise
            finally:
                self.is_running = False
                while not self._keep_books(self._frames_counted()):
                    pass
            self._save()
            if stay:
                self._stopping.wait()
        self._save()

    def _note_progress(self) -> None:
        lines = self.pipeline["inspect"].get_property("totals").get_value("web-lines")
        self.state.set(job=self.job_file(), web_position=self._first_line + lines)

    def _follow_pipeline(self) -> None:
        os.nice(NICENESS)  # on Linux, of this thread alone
        next_save, deadline = 0.0, None
        while not self.pipeline.has_ended():
            if self._stopping.is_set() and not deadline:
                self.pipeline.end_soon()
                deadline = time.monotonic() + ENDING_SECONDS
            if deadline and time.monotonic() > deadline:
                raise Error(f"the pipeline did not end within {ENDING_SECONDS} s")
            self._note_progress()
            if time.monotonic() > next_save:
                self._save()
                next_save = time.monotonic() + SAVE_SECONDS
            if self._keep_books():
                time.sleep(TICK_SECONDS)
