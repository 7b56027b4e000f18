"""A broker and a station, each a process of its own, on loopback."""

import json
import re
import shutil
import subprocess
import urllib.error
import urllib.request

import pytest
from support import KEEN, eventually, free_port, words_of


class Broker:
    """It keeps what comes for a reader who is away, also through a restart."""

    def __init__(self, folder, settings="allow_anonymous true"):
        self.port, self.file = free_port(), folder / "broker.conf"
        stored = f"persistence true\npersistence_location {folder}/\nmax_queued_messages 0\nuser root"
        self.file.write_text(f"listener {self.port} 127.0.0.1\n{stored}\n{settings}\n")
        self.reader = (
            f"mosquitto_sub -h 127.0.0.1 -p {self.port} -t keen/+/result -q 1 -c -i reader -W 60".split()
        )

    def __enter__(self):
        if not (program := shutil.which("mosquitto") or shutil.which("/usr/sbin/mosquitto")):
            pytest.skip("it needs Mosquitto")
        log = self.file.with_suffix(".log")
        with log.open("w") as file:
            self.process = subprocess.Popen([program, "-c", self.file], stderr=file)
        eventually(lambda: "running" in log.read_text())
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()

    def subscribe(self):
        subprocess.run([*self.reader, "-E"], check=True, timeout=30)

    def results(self, count):
        text = subprocess.run(
            [*self.reader, "-C", str(count)], check=True, timeout=60, capture_output=True
        ).stdout
        return [json.loads(line) for line in text.splitlines()]


class Station:
    def __init__(self, file, *words, **options):
        self.file, self.words, self.options = file, [*KEEN, "station", file, *words_of(words)], options
        self.data = file.with_name(f"{file.stem}-data")

    def __enter__(self):
        self.errors = self.file.with_suffix(".errors")
        with self.errors.open("w") as file:
            self.process = subprocess.Popen(
                self.words, stderr=file, stdout=subprocess.PIPE, text=True, **self.options
            )
        eventually(lambda: "token" in self.said() or self.process.poll() is not None)
        assert (found := re.search(r"at (\S+), and its token is in (.*)", self.said())), self.said()
        self.address, self.token = found[1], open(found[2]).read().strip()
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.communicate(timeout=60)
        assert "Traceback" not in self.said(), self.said()

    def said(self):
        return self.errors.read_text()

    def ask(self, path, change=None, **headers):
        """Gives the status and the body."""
        data = None if change is None else json.dumps(change).encode()
        request = urllib.request.Request(
            self.address + path, data, {key.replace("_", "-"): value for key, value in headers.items()}
        )
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                request, timeout=60
            ) as response:
                return response.status, response.read()
        except urllib.error.HTTPError as refusal:
            return refusal.code, refusal.read()

    def get(self, path="state"):
        return json.loads(self.ask(f"api/{path}")[1])

    def post(self, path, **change):
        return self.ask(f"api/{path}", change, Authorization=f"Bearer {self.token}")

    def wait_for_parts(self, count):
        eventually(lambda: self.get().get("totals", {"parts": 0})["parts"] >= count)

    def wait_for_end(self, count):
        self.wait_for_parts(count)
        eventually(lambda: self.get()["mode"] == "stopped")

    def log(self):
        return [json.loads(line) for path in sorted(self.data.rglob("parts-*.jsonl")) for line in path.open()]
