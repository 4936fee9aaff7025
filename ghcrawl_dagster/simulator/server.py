"""Serves the simulator over HTTP on loopback, and provides a clock with which nothing has to wait."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from ghcrawl_dagster.clock import Clock
from ghcrawl_dagster.simulator.api import Api, Response

_SHUTDOWN_POLL_S = 0.02


class SimulatedClock(Clock):
    """A clock that runs with real time, but jumps forward instead of sleeping."""

    def __init__(self) -> None:
        self._ahead_s = 0.0

    def now(self) -> float:
        return time.time() + self._ahead_s

    def advance(self, seconds: float) -> None:
        self._ahead_s += seconds

    def sleep_until(self, moment: float, interrupt: threading.Event) -> None:
        # A moment that has already passed does not set the clock back.
        self._ahead_s = max(self._ahead_s, moment - time.time())


@contextmanager
def serving(api: Api) -> Iterator[str]:
    """Serves the API on a free port in a background thread, and yields the URL of its GraphQL endpoint."""
    with _Server(api) as server:
        threading.Thread(target=server.serve_forever, args=[_SHUTDOWN_POLL_S], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/graphql"
        finally:
            server.shutdown()


class _Server(ThreadingHTTPServer):
    def __init__(self, api: Api) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.api = api


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"  # This keeps a connection open for the next request.
    disable_nagle_algorithm = True  # Otherwise TCP would hold back each small response for a moment.

    def handle(self) -> None:
        # A crawler that is stopped drops its connection in the middle of a request.
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self) -> None:
        self._respond({"path": self.path})

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self._respond(json.loads(body))

    def _respond(self, request: dict[str, object]) -> None:
        started = time.perf_counter()
        request_headers = {name.lower(): text for name, text in self.headers.items()}
        response = self.server.api.answer(request, request_headers)
        body = response.body if isinstance(response.body, bytes) else json.dumps(response.body).encode()

        # The time that it took to build the response counts as part of the simulated latency.
        remaining_s = started + response.seconds - time.perf_counter()
        time.sleep(max(remaining_s, 0))

        if response.status == 0:
            self.close_connection = True
        else:
            self._send(response, body)

    def _send(self, response: Response, body: bytes) -> None:
        headers = {
            "Content-Length": len(body),
            "Date": formatdate(self.server.api.clock.now(), usegmt=True),
            **response.headers,
        }
        # A test cuts a response short by giving it a wrong length. The client sees that once the connection closes.
        self.close_connection = headers["Content-Length"] != len(body)
        self.send_response_only(response.status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)
