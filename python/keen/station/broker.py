"""Publishes the log to an MQTT broker: each line at least once, in order, through outages of either."""

import collections
import itertools
import json
import secrets
import threading
from collections.abc import Callable
from typing import Any

from paho.mqtt import client as mqtt  # type: ignore[import]
from paho.mqtt.reasoncodes import ReasonCodes  # type: ignore[import]

from .config import Table
from .log import Log, Place
from .state import State

LINES_AT_A_TIME, ALARMS_WAITING = 200, 20
IDLE_SECONDS, RETRY_SECONDS, KEEP_ALIVE_SECONDS = 0.02, 2, 10
FIRST_FAILURE_CODE = 0x80


class _Client(mqtt.Client):  # type: ignore[misc]
    """paho 1.6 keeps to itself that the broker has refused a message."""

    on_refusal: Callable[[int], None]

    def _handle_pubackcomp(self, command: str) -> Any:
        # The reason follows the message's id.
        if (code := (*self._in_packet["packet"], 0)[2]) >= FIRST_FAILURE_CODE:
            self.on_refusal(code)
        return super()._handle_pubackcomp(command)


class Broker:
    def __init__(
        self, settings: Table, name: str, log: Log, state: State, alarm: Callable[[str], None]
    ) -> None:
        self._topic, self._log, self._state, self._alarm = f"{settings['topic']}/{name}", log, state, alarm
        self._where = f"the broker at {settings['host']}:{settings['port']}"
        self._ending, self._has_caught_up = threading.Event(), threading.Event()
        state.set(published=state.get("published", log.end()))
        # A broker throws out a client when another comes with its id.
        state.set(client=state.get("client", f"keen-{secrets.token_hex(8)}"))
        calls = [mqtt.CallbackAPIVersion.VERSION1] if hasattr(mqtt, "CallbackAPIVersion") else []
        protocol = mqtt.MQTTv5 if settings["version"] == 5 else mqtt.MQTTv311
        client = self._client = _Client(*calls, client_id=state.get("client"), protocol=protocol)
        if settings["username"]:
            client.username_pw_set(settings["username"], settings["password"])
        if settings["tls"] or settings["ca-file"]:
            client.tls_set(settings["ca-file"] or None)
        client.will_set(f"{self._topic}/status", "offline", 1, True)
        client.reconnect_delay_set(1, RETRY_SECONDS)
        client.on_connect, client.on_disconnect = self._on_connect, self._on_disconnect
        client.on_refusal = self._on_refusal
        client.on_connect_fail = lambda *_: alarm(f"{self._where} cannot be reached")
        client.connect_async(settings["host"], settings["port"], KEEP_ALIVE_SECONDS)
        self.is_connected = self._was_refused = False
        self._alarms: collections.deque[dict[str, str]] = collections.deque(maxlen=ALARMS_WAITING)
        self._thread = threading.Thread(target=self._follow_log, daemon=True)

    def __enter__(self) -> "Broker":
        self._client.loop_start()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._has_caught_up.clear()
        if not (self.is_connected and self._has_caught_up.wait(RETRY_SECONDS)):
            self._alarm(f"{self._where} has not taken all results; the rest are sent at the next start")
        self._ending.set()
        self._thread.join()
        if (
            sent := self._client.publish(f"{self._topic}/status", "offline", 1, True)
        ).rc == mqtt.MQTT_ERR_SUCCESS:
            sent.wait_for_publish(RETRY_SECONDS)
        self._client.disconnect()

    def tell(self, alarm: dict[str, str]) -> None:
        """It is sent later, since the client's own thread raises alarms too, and would wait for itself."""
        self._alarms.append(alarm)

    def _on_refusal(self, code: int) -> None:
        self._was_refused = True
        reason = ReasonCodes(mqtt.PUBACK >> 4, identifier=code)
        self._alarm(f"{self._where} refuses messages to {self._topic}: {reason}")

    def _on_connect(self, _: object, __: object, ___: object, code: Any, *____: object) -> None:
        self.is_connected = code == 0
        if self.is_connected:
            self._client.publish(f"{self._topic}/status", "online", 1, True)
        else:
            cause = mqtt.connack_string(code) if type(code) is int else code
            self._alarm(f"{self._where} refuses the connection: {cause}")

    def _on_disconnect(self, *_: object) -> None:
        if self.is_connected and not self._ending.is_set():
            self._alarm(f"{self._where} has gone; results are sent when it is back")
        self.is_connected = False

    def _follow_log(self) -> None:
        while not self._ending.is_set():
            while self._alarms and self.is_connected:
                self._client.publish(f"{self._topic}/alarm", json.dumps(self._alarms.popleft()), 1)
            start = Place(*self._state.get("published"))
            lines = list(itertools.islice(self._log.lines_from(start), LINES_AT_A_TIME))
            if not lines and not self._alarms:
                self._has_caught_up.set()
            if not lines or not self.is_connected:
                self._ending.wait(IDLE_SECONDS if self.is_connected else RETRY_SECONDS / 4)
            elif self._publish([text.rstrip() for *_, text in lines]):
                self._state.set(published=lines[-1][1])
            else:
                self._ending.wait(RETRY_SECONDS)

    def _publish(self, lines: list[bytes]) -> bool:
        """True once the broker has taken them all. The client sends them again after an outage."""
        self._was_refused = False
        for sent in [self._client.publish(f"{self._topic}/result", text, 1) for text in lines]:
            sent.rc = mqtt.MQTT_ERR_SUCCESS  # or it would not be waited for, if it was only queued
            while not sent.is_published():
                if self._ending.is_set():
                    return False
                sent.wait_for_publish(RETRY_SECONDS / 4)
        return not self._was_refused
