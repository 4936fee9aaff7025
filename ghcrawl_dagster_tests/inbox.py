"""A loopback server that receives what Apprise sends to a json:// address."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SECRET = "s3cret-hook"


class Inbox(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.messages = []
        self.status = 200
        self.address = f"json://127.0.0.1:{self.server_port}/{SECRET}"

    @property
    def titles(self):
        return [message["title"] for message in self.messages]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.status == 200:
            self.server.messages.append(message)
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write(self.path.encode())  # Services repeat the secret in their errors.

    def log_message(self, *_):
        pass


@contextmanager
def open_inbox():
    with Inbox() as inbox:
        threading.Thread(target=inbox.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
        yield inbox
        inbox.shutdown()
