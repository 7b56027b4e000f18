"""Counts the log's parts, and says where each one's line is. It can be made again from the log alone."""

import itertools
import json
import sqlite3
import threading
from collections import Counter, defaultdict
from datetime import datetime, time, timedelta
from pathlib import Path, PurePath
from typing import Any

from ..pipeline import Line
from .log import Log, Place, fields_of, parse

SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS progress (only INTEGER PRIMARY KEY, file TEXT, offset INT, next_frame INT);
CREATE TABLE IF NOT EXISTS parts (key INTEGER PRIMARY KEY, frame INT, id TEXT, rejected INT,
                                  file TEXT, offset INT, pts INT, amendment TEXT);
CREATE INDEX IF NOT EXISTS by_frame ON parts (frame);
CREATE INDEX IF NOT EXISTS by_id ON parts (id) WHERE id IS NOT NULL;
CREATE INDEX IF NOT EXISTS rejects ON parts (key) WHERE rejected;
CREATE TABLE IF NOT EXISTS minutes (minute INT, job TEXT, lot TEXT, outcome TEXT, count INT,
                                    PRIMARY KEY (minute, job, lot, outcome));
CREATE TABLE IF NOT EXISTS totals (job TEXT, outcome TEXT, count INT, PRIMARY KEY (job, outcome));
"""
# So that a question waits for a fraction of a second, even while a long log is being read.
LINES_AT_A_TIME = 2000
MOST_LISTED = 12
# Of the gate's verdicts, so an amendment is for one of so many parts.
MOST_WAITING = 1 << 16
LOST, NOT_JUDGED = ("dropped", "unlogged"), ("pending", "teaching")

Key = tuple[int, str, str, str]  # the minute, the job, the lot and the outcome


def outcome_of(line: Line) -> str:
    """Its verdict, or why the gate did not accept a pass."""
    verdict = line["inspection"]["verdict"]
    return str(fields_of(line, "gate").get("rejected", verdict) if verdict == "pass" else verdict)


def amended(line: Line, fields: dict[str, Any]) -> Line:
    """With the gate's later word in place of its first."""
    others = [record for record in line.get("records", []) if record["type"] != "gate"]
    return {**line, "records": [*others, {"type": "gate", "fields": fields}]} if fields else line


def id_of(line: Line) -> str | None:
    """The controller's, or that of a picture that is replayed."""
    given = fields_of(line).get("part-id")
    return str(given) if given is not None else PurePath(line["source"]).stem if line.get("source") else None


def summed(counts: dict[str, int]) -> dict[str, int]:
    passed, lost = counts.get("pass", 0), sum(counts.get(name, 0) for name in LOST)
    parts = sum(count for outcome, count in counts.items() if outcome not in NOT_JUDGED)
    return {"parts": parts, "passed": passed, "rejected": parts - passed - lost, "lost": lost}


class Index:
    """For any thread. Each call raises sqlite3.Error if the disk is full, and may be tried again."""

    def __init__(self, path: Path, log: Log) -> None:
        self._path, self._log, self._turn = path, log, threading.RLock()
        self._opened: sqlite3.Connection | None = None
        self._job = ""  # of the latest line, for parts that have none

    def _run(self, statement: str, *values: object) -> list[Any]:
        with self._turn:
            if not self._opened:
                opened = sqlite3.connect(self._path, check_same_thread=False)
                opened.executescript(SCHEMA)
                self._opened = opened
            return self._opened.execute(statement, values).fetchall()

    def catch_up(self, frames_counted: int = 0) -> bool:
        """True if it has. Once the pipeline has stopped, `frames_counted` tells of its last lost lines."""
        with self._turn:
            [(file, offset, next_frame)] = self._run("SELECT file, offset, next_frame FROM progress") or [
                ("", 0, None)
            ]
            lines = list(itertools.islice(self._log.lines_from(Place(file, offset)), LINES_AT_A_TIME))
            is_all, counts = len(lines) < LINES_AT_A_TIME, Counter[Key]()
            assert self._opened
            with self._opened:
                for place, (file, offset), text in lines:
                    next_frame = self._add(parse(text), place, next_frame, counts)
                if is_all and frames_counted > (next_frame or 0):
                    counts[self._key({}, "unlogged")] += frames_counted - (next_frame or 0)
                    next_frame = frames_counted
                for key, count in counts.items():
                    more = "ON CONFLICT DO UPDATE SET count = count + excluded.count"
                    self._run(f"INSERT INTO minutes VALUES (?, ?, ?, ?, ?) {more}", *key, count)
                    self._run(f"INSERT INTO totals VALUES (?, ?, ?) {more}", key[1], key[3], count)
                if lines or counts:
                    self._run("REPLACE INTO progress VALUES (1, ?, ?, ?)", file, offset, next_frame)
            return is_all

    def _key(self, line: Line, outcome: str) -> Key:
        when = datetime.fromisoformat(line["time"]) if "time" in line else datetime.now()
        job = line["inspection"].get("job", "") if "inspection" in line else self._job
        return int(when.timestamp()) // 60, job, line.get("lot", ""), outcome

    def _add(self, line: Line, place: Place, next_frame: int | None, counts: Counter[Key]) -> int | None:
        if dropped := fields_of(line, "dropped-frames").get("count"):
            counts[self._key(line, "dropped")] += dropped
        if amendment := fields_of(line, "gate-amendment"):
            self._amend(amendment, counts)
        if "inspection" not in line:
            return next_frame
        self._job, outcome, frame = line["inspection"].get("job", ""), outcome_of(line), line["frame"]
        counts[self._key(line, outcome)] += 1
        if frame is not None and next_frame is not None and frame > next_frame:
            counts[self._key(line, "unlogged")] += frame - next_frame
        rejected = outcome not in ("pass", *NOT_JUDGED)
        values = frame, id_of(line), rejected, *place, line.get("pts")
        self._run("INSERT INTO parts VALUES (NULL, ?, ?, ?, ?, ?, ?, NULL)", *values)
        return next_frame if frame is None else frame + 1

    def _amend(self, fields: dict[str, Any], counts: Counter[Key]) -> None:
        recent = "key > (SELECT max(key) FROM parts) - ?"
        for key, line in self._lines(f"{recent} AND pts = ?", MOST_WAITING, fields["pts"], most=1):
            counts[self._key(line, outcome_of(line))] -= 1
            outcome = outcome_of(line := amended(line, fields))
            counts[self._key(line, outcome)] += 1
            values = id_of(line), outcome not in ("pass", *NOT_JUDGED), json.dumps(fields), key
            self._run("UPDATE parts SET id = ?, rejected = ?, amendment = ? WHERE key = ?", *values)

    def _lines(self, condition: str, *values: object, most: int = MOST_LISTED) -> list[tuple[int, Line]]:
        question = (
            f"SELECT key, amendment, file, offset FROM parts WHERE {condition} ORDER BY key DESC LIMIT ?"
        )
        lines = (
            (key, amended(self._log.line_at(Place(*place)), json.loads(amendment or "{}")))
            for key, amendment, *place in self._run(question, *values, most)
        )
        return [(key, line) for key, line in lines if "inspection" in line]

    def last_rejects(self) -> list[tuple[int, Line]]:
        return self._lines("rejected")

    def find(self, name: str) -> list[tuple[int, Line]]:
        """By a part's id, or failing that by its frame's number."""
        return self._lines("id = ?", name) or self._lines("frame = ?", name)

    def line_of(self, key: int) -> Line:
        return next((line for _, line in self._lines("key = ?", key)), {})

    def totals(self) -> list[tuple[str, str, int]]:
        """By job and outcome."""
        return self._run("SELECT job, outcome, count FROM totals")

    def summary(self) -> dict[str, int]:
        return summed(dict(self._run("SELECT outcome, sum(count) FROM totals GROUP BY outcome")))

    def shifts(self, starts: list[time], days: int) -> list[dict[str, Any]]:
        """By job and lot, the latest first. Times are local."""

        def shift_at(moment: datetime) -> datetime:
            begun = (
                datetime.combine(moment.date() - timedelta(back), start)
                for back in (0, 1)
                for start in starts
            )
            return max(one for one in begun if one <= moment)

        rows: dict[tuple[datetime, str, str], Counter[str]] = defaultdict(Counter)
        first = int(shift_at(datetime.now() - timedelta(days)).timestamp()) // 60
        for minute, job, lot, outcome, count in self._run("SELECT * FROM minutes WHERE minute >= ?", first):
            rows[shift_at(datetime.fromtimestamp(60 * minute)), job, lot][outcome] += count
        return [
            {"shift": f"{start:%Y-%m-%d %H:%M}", "job": job, "lot": lot, **summed(counts)}
            for (start, job, lot), counts in sorted(rows.items(), reverse=True)
        ]
