"""The guard before a small application, over real HTTP. `defs/test_ui.py` has it before Dagster."""

import socket
import threading

import pytest
import requests
import uvicorn
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Route, WebSocketRoute
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from ghcrawl_dagster.cli.ui_host.guard import Guard

SECRET = "0123abcd"


async def greet(websocket):
    await websocket.accept()
    await websocket.send_text("inside")
    await websocket.close()


@pytest.fixture(scope="module")
def host():
    page = Route("/{path:path}", lambda _: PlainTextResponse("inside"), methods=["GET", "POST"])
    app = Guard(Starlette(routes=[WebSocketRoute("/graphql", greet), page]), SECRET)
    server = uvicorn.Server(uvicorn.Config(app, lifespan="off", log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        yield f"127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()


def log_in(host, seen_as=None):
    """Returns the header that a browser would send from then on."""
    response = requests.get(f"http://{host}/?token={SECRET}", headers={"Host": seen_as}, allow_redirects=False)
    return {"Cookie": response.headers["Set-Cookie"].partition(";")[0]}


def test_the_address_with_the_secret_sets_a_cookie_and_leads_to_the_page_without_it(host):
    with requests.Session() as browser:
        response = browser.get(f"http://{host}/runs?view=all&token={SECRET}")
        assert response.url == f"http://{host}/runs?view=all"
        assert response.text == "inside"
        assert "HttpOnly" in response.history[0].headers["Set-Cookie"]
        assert browser.post(f"http://{host}/graphql", headers={"Origin": f"http://{host}"}).text == "inside"


def test_a_script_may_put_the_secret_in_each_request(host):
    assert requests.post(f"http://{host}/graphql?token={SECRET}").text == "inside"


@pytest.mark.parametrize("path", ["/", "/graphql", "/favicon.png", "/?token=", "/?token=0123", "/?token=%ff%c3%a9"])
def test_nothing_is_served_without_the_secret(host, path):
    wrong_cookie = {"Cookie": log_in(host)["Cookie"] + "0"}
    for method in ("GET", "POST", "OPTIONS"):
        for headers in ({}, wrong_cookie):
            response = requests.request(method, f"http://{host}{path}", headers=headers)
            assert response.status_code == 403
            assert "`ghcrawl ui` printed" in response.text


@pytest.mark.parametrize("name", ["site.example", "localhost.site.example", "127.0.0.1.site.example", "a@localhost"])
def test_a_foreign_host_is_refused_even_with_the_secret(host, name):
    headers = {"Host": host.replace("127.0.0.1", name), **log_in(host)}
    assert requests.post(f"http://{host}/graphql?token={SECRET}", headers=headers).status_code == 403


@pytest.mark.parametrize("tunnel", ["localhost:8123", "127.0.0.1:8123", "[::1]:8123", "localhost"])
def test_a_tunnel_on_another_port_works_and_has_a_cookie_of_its_own(host, tunnel):
    cookie = log_in(host, seen_as=tunnel)
    headers = {"Host": tunnel, "Origin": f"http://{tunnel}", **cookie}
    assert requests.post(f"http://{host}/graphql", headers=headers).text == "inside"
    assert cookie != log_in(host)


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        ("/graphql", {"Origin": "https://site.example"}, 403),
        ("/graphql", {"Origin": "http://127.0.0.1:1"}, 403),
        ("/graphql", {"Origin": "null"}, 403),
        ("/graphql", {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "image"}, 403),
        ("/graphql", {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 403),
        ("/runs", {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"}, 403),
        ("/runs", {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 200),
    ],
)
def test_another_site_may_only_link_to_a_page(host, path, headers, status):
    assert requests.get(f"http://{host}{path}", headers=headers | log_in(host)).status_code == status


def test_a_websocket_needs_the_cookie_and_our_own_origin(host):
    def receive(origin, headers):
        with connect(f"ws://{host}/graphql", origin=origin, additional_headers=headers, proxy=None) as websocket:
            return websocket.recv()

    assert receive(f"http://{host}", log_in(host)) == "inside"
    with pytest.raises(InvalidStatus, match="403"):
        receive(f"http://{host}", {})
    with pytest.raises(InvalidStatus, match="403"):
        receive("http://127.0.0.1:1", log_in(host))
