"""One HTTP connection to the endpoint. It never raises for what GitHub or the network does."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast
from urllib.parse import urlsplit

import requests

from ghcrawl_dagster import __version__
from ghcrawl_dagster.clock import Clock
from ghcrawl_dagster.errors import one_line
from ghcrawl_dagster.github.asks import Ask, FieldAsk, RestAsk, request_body
from ghcrawl_dagster.github.responses import Fault, Response, read_response
from ghcrawl_dagster.settings.github import is_loopback

_TIMEOUT_S = (10, 30)  # to connect, and to answer; GitHub itself gives up after 10 s


class Client:
    def __init__(self, endpoint: str, token: str, clock: Clock) -> None:
        self._endpoint, self._token, self._clock = endpoint, token, clock
        self._session = requests.Session()
        self._session.headers.update({"User-Agent": f"ghcrawl/{__version__}", "X-Github-Next-Global-ID": "1"})
        self._session.auth = self._authorize  # as a header, a ~/.netrc entry would replace it
        self._session.trust_env = not is_loopback(endpoint)  # a proxy must never see the token in plain HTTP

    def send(self, asks: Sequence[Ask[Any]]) -> Response:
        if isinstance(asks[0], RestAsk):
            method, url, body = "GET", rest_root(self._endpoint) + asks[0].path(), None
        else:
            method, url, body = "POST", self._endpoint, request_body(cast(Sequence[FieldAsk[Any]], asks))
        try:
            http = self._session.request(method, url, json=body, timeout=_TIMEOUT_S, allow_redirects=False)
        except requests.RequestException as error:
            fault = Fault.TIMEOUT if isinstance(error, requests.ReadTimeout) else Fault.CONNECTION
            response = Response([None] * len(asks), fault, f"no answer from {self._endpoint}: {_root_cause(error)}")
        else:
            response = read_response(asks, http.status_code, http.headers, http.content, self._clock.now())
        return replace(response, status=one_line(response.status, self._token))

    def close(self) -> None:
        self._session.close()

    def _authorize(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request


def rest_root(endpoint: str) -> str:
    """On Enterprise Server, /api/graphql stands beside /api/v3."""
    root = endpoint.rstrip("/").removesuffix("/graphql")
    return f"{root}/v3" if urlsplit(root).path.endswith("/api") else root


def _root_cause(error: BaseException) -> BaseException:
    cause = error.__cause__ or error.__context__
    return _root_cause(cause) if cause else error
