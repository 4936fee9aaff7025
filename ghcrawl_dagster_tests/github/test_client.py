"""The way to GitHub: real TLS and a real proxy, all on loopback."""

import os
import select
import socket
import ssl
import threading
from contextlib import ExitStack, closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from ghcrawl_dagster.clock import Clock
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.github.objects.repositories import Search
from ghcrawl_dagster.github.transport import client
from ghcrawl_dagster.github.transport.responses import Fault
from ghcrawl_dagster_tests.servers import certificate, free_port

BEHIND_PROXY = "https://github.invalid/graphql"
HEARD = "HTTP 200: heard"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        with suppress(OSError):
            self.wfile.write(self.server.opening)
            while self.server.endless and not self.server.done.wait(0.01):
                self.wfile.write(self.server.endless)

    def do_CONNECT(self):
        self.send_response(self.server.status)
        self.end_headers()
        if self.server.status != 200:
            return
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.server.upstream)) as upstream:
            other = {upstream: self.connection, self.connection: upstream}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(2**16):
                other[ready].sendall(data)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def plain_network(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith(("_proxy", "_ca_bundle")) or name.startswith("SSL_CERT_"):
            monkeypatch.delenv(name)
    monkeypatch.setattr(client, "_proven_routes", set())


@pytest.fixture
def serve(tmp_path):
    def serve(tls=False, **behaviour):
        server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        usual = {"opening": b'HTTP/1.0 200 OK\r\n\r\n{"message": "heard"}', "endless": b"", "status": 200}
        vars(server).update(usual | behaviour, done=threading.Event())
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(serve.pem, key)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        server.url = f"http{'s' * tls}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        stack.callback(server.shutdown)
        stack.callback(server.done.set)
        return server

    serve.pem, key = certificate(tmp_path)
    with ExitStack() as stack:
        yield serve


def send(endpoint):
    with closing(client.Client(endpoint, "token", Clock())) as github:
        return github.send([Search("stars:>1")])


@pytest.mark.parametrize("name", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"])
def test_a_companys_certificate_is_refused_until_it_is_named(serve, monkeypatch, name):
    github = serve(tls=True)
    with pytest.raises(GhcrawlError, match=r"certificate of 127.0.0.1 is not trusted.*SSL_CERT_FILE"):
        send(github.url)
    for wrong, cause in (("/no/such.pem", "No such file"), (__file__, "no PEM certificate")):
        monkeypatch.setenv(name, wrong)
        with pytest.raises(GhcrawlError, match=f"{name}.*{cause}"):
            send(github.url)
    monkeypatch.setenv(name, str(serve.pem))
    assert send(github.url).status == HEARD
    with pytest.raises(GhcrawlError, match="mismatch"):
        send(github.url.replace("127.0.0.1", "localhost"))


def test_a_port_without_tls_is_named(serve):
    with pytest.raises(GhcrawlError, match="does not answer in TLS"):
        send(serve().url.replace("http:", "https:"))


@pytest.mark.parametrize("tls", [False, True])
def test_a_proxy_that_refuses_is_named_unless_it_has_worked(serve, monkeypatch, tls):
    proxy = serve(tls, upstream=serve(tls=True).server_port, status=407)
    monkeypatch.setenv("SSL_CERT_FILE", str(serve.pem))
    monkeypatch.setenv("HTTPS_PROXY", proxy.url.replace("//", "//me:se%23cret@"))
    with pytest.raises(GhcrawlError, match=r"Cannot use the proxy 127.0.0.1:\d+; check HTTPS_PROXY.*407"):
        send(BEHIND_PROXY)
    proxy.status = 503
    assert send(BEHIND_PROXY).fault is Fault.CONNECTION
    proxy.status = 200
    assert send(BEHIND_PROXY).status == HEARD
    proxy.status = 407
    assert send(BEHIND_PROXY).fault is Fault.CONNECTION


@pytest.mark.parametrize(
    "proxy",
    [
        "http://me:secret@{}",
        "me:secret@{}",
        "http://me:secret#x@{}",
        "http://me:secret/x@{}",
        "http://me:secret?x@{}",
        "http://me:secret\\x@{}",
        "http://me:secret[x@{}",
        "http://me:secret@x@{}",
        "http://me:secret\u20ac@{}",
        "ftp://me:secret@{}",
        "socks5://me:secret@{}",
    ],
)
def test_a_dead_or_unusable_proxy_is_named_without_its_password(monkeypatch, proxy):
    monkeypatch.setenv("HTTPS_PROXY", proxy.format(f"127.0.0.1:{free_port()}"))
    with pytest.raises(GhcrawlError, match="HTTPS_PROXY") as raised:
        send(BEHIND_PROXY)
    assert "secret" not in str(raised.value)


def test_a_silent_proxy_is_named(monkeypatch):
    monkeypatch.setattr(client, "CONNECT_TIMEOUT_S", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("HTTPS_PROXY", f"127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(GhcrawlError, match="Cannot use the proxy"):
            send(BEHIND_PROXY)


def test_a_crawl_stops_at_once_and_stores_no_password(rig):
    rig.set(GITHUB_GRAPHQL_URL=BEHIND_PROXY, HTTPS_PROXY=f"http://me:secret@127.0.0.1:{free_port()}")
    with pytest.raises(GhcrawlError, match="Cannot use the proxy"):
        rig.crawl()
    assert "secret" not in str(rig.sql("select * from crawls"))


@pytest.mark.parametrize("opening", [b"HTTP/1.0 200 OK\r\n\r\n", b"HTTP/1.0 200 OK\r\nX-Slow: "])
def test_an_answer_that_trickles_is_a_timeout(serve, monkeypatch, opening):
    monkeypatch.setattr(client, "DEADLINE_S", 0.2)
    assert send(serve(opening=opening, endless=b" ").url).fault is Fault.TIMEOUT


@pytest.mark.parametrize("opening", [b"HTTP/1.0 200 OK\r\n\r\n", b"HTTP/1.0 302 Found\r\nLocation: /\r\n\r\n"])
def test_an_answer_without_end_is_cut_off(serve, opening):
    response = send(serve(opening=opening, endless=b" " * 2**23).url)
    assert response.fault == Fault.RESOURCE_LIMIT
    assert response.status == "an answer of over 128 MiB"
