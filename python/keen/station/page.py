"""Serves the station's page.

The token travels in a header and never in a cookie, so a request that another site makes does not have it.
"""

import asyncio
import contextlib
import functools
import hmac
import ipaddress
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from aiohttp import web

from .._native import Error
from ..pipeline import Line
from . import parts, views
from .metrics import Metrics
from .service import NICENESS, Station

FILES = {"/": ("page.html", "text/html"), "/page.js": ("page.js", "text/javascript")}
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; img-src blob:; "
    "style-src 'unsafe-inline'; frame-ancestors 'none'; form-action 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Real-IP")
SHORTEST_TOKEN, LONGEST_LOT, DAYS_OF_SHIFTS = 16, 200, 7
# However many browsers ask, the live frame is drawn no more often.
LIVE_SECONDS = 0.25


def _is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


class Page:
    def __init__(self, station: Station) -> None:
        self._station, self._metrics = station, Metrics(station)
        self._marks = station.config.data / "marks"
        self._token = station.token_file.read_text("utf-8-sig").strip().encode()
        if len(self._token) < SHORTEST_TOKEN:
            raise Error(
                f"{station.token_file} must hold {SHORTEST_TOKEN} characters; remove it for a new one"
            )
        # One at a time, which bounds what browsers can take of the processor.
        self._worker = ThreadPoolExecutor(1)
        self._drawn: tuple[int, bytes] = (-1, b"")
        self._actions: dict[tuple[str, str], Callable[..., Any]] = {
            ("GET", "/metrics"): self._metrics.text,
            ("GET", "/api/state"): self._state,
            ("GET", "/api/shifts"): lambda: station.index.shifts(station.config.shifts, DAYS_OF_SHIFTS),
            ("GET", "/api/parts"): lambda id: self._described(station.index.find(id.strip())),
            ("GET", "/api/job"): self._job,
            ("GET", "/live.jpg"): self._live,
            ("GET", "/part.jpg"): lambda key: views.kept(parts.picture_of(self._line(key))),
            ("GET", "/taught.jpg"): lambda file: self._taught(file)[0],
            ("POST", "/api/job"): station.set_job,
            ("POST", "/api/lot"): self._set_lot,
            ("POST", "/api/zones"): self._save_zones,
            ("POST", "/api/mark"): lambda key, mark: parts.set_mark(self._marks, self._line(key), mark),
        }

    def _is_allowed(self, request: Any) -> bool:
        if hmac.compare_digest(
            request.headers.get("Authorization", "").encode(errors="replace"), b"Bearer " + self._token
        ):
            return True
        if self._station.config.page["always-token"]:
            return False
        # Another site can make its own name lead to this machine, but the Host then gives it away.
        is_local = _is_loopback(request.remote) and _is_loopback(request.url.host)
        is_direct = not any(name in request.headers for name in PROXY_HEADERS)
        is_own = (
            request.headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin") or request.path == "/"
        )
        return request.method == "GET" and is_local and is_direct and is_own

    async def _answer(self, request: Any) -> Any:
        is_allowed = self._is_allowed(request)
        if request.method == "GET" and request.path in FILES:
            # They hold no data, and are what asks for the token.
            name, kind = FILES[request.path]
            status = 200 if is_allowed or request.path != "/" else 401
            return web.Response(
                body=(Path(__file__).parent / name).read_bytes(), content_type=kind, status=status
            )
        if not is_allowed:
            return web.Response(status=401, text="This needs the station's token.")
        if not (action := self._actions.get((request.method, request.path))):
            return web.Response(status=404, text="There is no such thing here.")
        try:
            given = await request.json() if request.method == "POST" else request.query
            made = await asyncio.wrap_future(self._worker.submit(action, **given))
        except (Error, TypeError, ValueError, AttributeError, OverflowError) as error:
            return web.Response(
                status=400,
                body=str(error).encode(errors="replace"),
                content_type="text/plain",
                charset="utf-8",
            )
        except (OSError, sqlite3.Error) as error:
            return web.Response(status=503, text=str(error))
        if isinstance(made, bytes):
            return web.Response(
                body=made, content_type="image/jpeg" if request.path.endswith(".jpg") else "text/plain"
            )
        return web.json_response(made)

    def _present_job(self) -> dict[str, Any]:
        with contextlib.suppress(Error, OSError):
            return self._station.jobs.read(self._station.job_file())
        return {}

    def _described(self, lines: list[tuple[int, Line]]) -> list[dict[str, Any]]:
        job = self._present_job()
        return [parts.describe(key, line, self._marks, job) for key, line in lines]

    def _line(self, key: str) -> Line:
        if not (line := self._station.index.line_of(int(key))):
            raise Error("that part is no longer in the log")
        return line

    def _state(self) -> dict[str, Any]:
        station = self._station
        state = {
            "name": station.config.name,
            "mode": "stopped" if not station.is_running else "replaying" if station.replay else "running",
            "job": station.job_file(),
            "job_name": self._present_job().get("name"),
            "jobs": station.jobs.files(),
            "lot": station.state.get("lot", ""),
            "stats": station.stats(),
            "alarms": list(station.alarms),
        }
        # The alarms must show even while the index cannot be opened.
        with contextlib.suppress(sqlite3.Error):
            state |= {
                "totals": station.index.summary(),
                "rejects": self._described(station.index.last_rejects()),
            }
        return state

    def _job(self, file: str) -> dict[str, Any]:
        job, place = self._station.jobs.read(file), None
        with contextlib.suppress(Error):
            place = [job.get("roi-x", 0), job.get("roi-y", 0), *self._taught(file)[1:]]
        sample = self._station.last_sample()
        return {
            "id": job["id"],
            "zones": job["zones"],
            "taught": place,
            "frame": sample and views.size_of(sample),
        }

    def _taught(self, file: str) -> tuple[bytes, int, int]:
        recipe = self._station.jobs.recipe_of(self._station.jobs.read(file))
        return _taught_at(recipe, recipe.stat().st_mtime_ns if recipe and recipe.exists() else 0)

    def _live(self) -> bytes:
        if (moment := int(time.monotonic() / LIVE_SECONDS)) != self._drawn[0] and (
            sample := self._station.last_sample()
        ):
            self._drawn = moment, views.live(sample)
        if not self._drawn[1]:
            raise Error("no frame has come yet")
        return self._drawn[1]

    def _set_lot(self, lot: str) -> None:
        if len(lot) > LONGEST_LOT or not lot.isprintable():
            raise Error(f"a lot is up to {LONGEST_LOT} printable characters")
        self._station.set_lot(lot.strip())

    def _save_zones(self, file: str, id: str, zones: list[dict[str, Any]]) -> None:
        self._station.jobs.save_zones(file, id, zones)
        if file == self._station.job_file():
            self._station.set_job(file)

    @contextlib.contextmanager
    def serving(self) -> Iterator[str]:
        """On a thread of its own. Gives its address."""

        async def answer(request: Any) -> Any:
            response = await self._answer(request)
            response.headers.update(HEADERS)
            return response

        def serve() -> None:
            os.nice(NICENESS)
            loop.run_forever()
            # This keeps the loop. Were it freed, each open connection would print a traceback.
            threading.Event().wait()

        loop, application = asyncio.new_event_loop(), web.Application()
        application.router.add_route("*", "/{path:.*}", answer)
        runner, place = web.AppRunner(application, access_log=None), self._station.config.page
        loop.run_until_complete(runner.setup())
        loop.run_until_complete(web.TCPSite(runner, place["host"], place["port"]).start())
        # A browser that is stuck must not keep the station from ending.
        threading.Thread(target=serve, daemon=True).start()
        host, port = runner.addresses[0][:2]
        try:
            yield f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
        finally:
            loop.call_soon_threadsafe(loop.stop)
            self._worker.shutdown(cancel_futures=True)


@functools.lru_cache(4)
def _taught_at(recipe: Path | None, _changed: int) -> tuple[bytes, int, int]:
    return views.taught(recipe)
