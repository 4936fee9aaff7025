"""The simulator over HTTP, and a clock for it that never waits."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from ghcrawl_dagster.clock import Clock
from ghcrawl_dagster.simulator.api import Api


class SimulatedClock(Clock):
    """Runs with real time, but jumps instead of sleeping."""

    def __init__(self) -> None:
        self._ahead = 0.0

    def now(self) -> float:
        return time.time() + self._ahead

    def advance(self, seconds: float) -> None:
        self._ahead += seconds

    def sleep_until(self, moment: float, interrupt: threading.Event) -> None:
        self._ahead = max(self._ahead, moment - time.time())


@contextmanager
def serving(api: Api) -> Iterator[str]:
    """Yields the endpoint's URL."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def handle(self) -> None:
            with suppress(ConnectionError):  # the crawler was stopped
                super().handle()

        def do_GET(self) -> None:
            self.respond({"path": self.path})

        def do_POST(self) -> None:
            self.respond(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

        def respond(self, request: dict[str, object]) -> None:
            started = time.perf_counter()
            response = api.answer(request, {name.lower(): text for name, text in self.headers.items()})
            body = response.body if isinstance(response.body, bytes) else json.dumps(response.body).encode()
            time.sleep(max(started + response.seconds - time.perf_counter(), 0))
            headers = {
                "Content-Length": len(body),
                "Date": formatdate(api.clock.now(), usegmt=True),
                **response.headers,
            }
            self.close_connection = not response.status or headers["Content-Length"] != len(body)
            if response.status:
                self.send_response_only(response.status)
                for name, value in headers.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/graphql"
        finally:
            server.shutdown()
