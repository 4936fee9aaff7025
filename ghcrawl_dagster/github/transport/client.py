"""One HTTP connection to the endpoint. It raises only for a way there that is set up wrong, which no retry mends."""

import re
import ssl
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import replace
from typing import Any, cast
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter

from ghcrawl_dagster import __version__
from ghcrawl_dagster.clock import Clock
from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.github.transport.asks import Ask, FieldAsk, RestAsk, request_body
from ghcrawl_dagster.github.transport.responses import Fault, Response, read_response
from ghcrawl_dagster.settings.network import PROXY_SETTING, Proxy, read_certificates, read_proxy

CONNECT_S, SILENCE_S = 10, 30  # GitHub itself gives up after 10 s
DEADLINE_S = 60  # for a whole answer
LARGEST_ANSWER = 128 * 2**20  # unpacked; a page of 100 bodies of 256 KiB fits even if JSON's escapes triple it
_Answer = tuple[int, Mapping[str, str], bytes]

# On a route that has carried an answer, a dead proxy or a hotel's certificate is an outage like any other.
_proven_routes: set[tuple[str, Proxy | None]] = set()


class _TooLargeError(Exception):
    pass


class Adapter(HTTPAdapter):
    """Used without a session, so that it follows no redirect and reads no ~/.netrc."""

    def __init__(self, secure: bool) -> None:
        self._certificates = read_certificates() if secure else None
        super().__init__()

    def init_poolmanager(self, *args: Any, **kwargs: Any) -> None:
        super().init_poolmanager(*args, **kwargs, ssl_context=self._certificates)

    def proxy_manager_for(self, proxy: str, **kwargs: Any) -> Any:
        if proxy.lower().startswith("https:"):
            kwargs["proxy_ssl_context"] = self._certificates
        return super().proxy_manager_for(proxy, **kwargs, ssl_context=self._certificates)


class Client:
    def __init__(self, endpoint: str, token: str, clock: Clock) -> None:
        self._endpoint, self._token, self._clock = endpoint, token, clock
        self._proxy = read_proxy(endpoint)
        self._adapter = Adapter(secure=urlsplit(endpoint).scheme == "https")
        self._headers = {
            **requests.utils.default_headers(),
            "User-Agent": f"ghcrawl/{__version__}",
            "X-Github-Next-Global-ID": "1",
            "Authorization": f"Bearer {token}",
        }

    def send(self, asks: Sequence[Ask[Any]]) -> Response:
        if isinstance(asks[0], RestAsk):
            method, url, body = "GET", rest_root(self._endpoint) + asks[0].path(), None
        else:
            method, url, body = "POST", self._endpoint, request_body(cast(Sequence[FieldAsk[Any]], asks))
        started, unanswered = time.monotonic(), [None] * len(asks)
        try:
            answer = self._exchange(requests.Request(method, url, self._headers, json=body))
        except TimeoutError:
            response = Response(unanswered, Fault.TIMEOUT, f"an answer that took over {DEADLINE_S} s")
        except _TooLargeError:
            response = Response(unanswered, Fault.RESOURCE_LIMIT, f"an answer of over {LARGEST_ANSWER >> 20} MiB")
        except requests.RequestException as error:
            if (self._endpoint, self._proxy) not in _proven_routes:
                self._refuse_wrong_route(error, time.monotonic() - started)
            fault = Fault.TIMEOUT if isinstance(error, requests.ReadTimeout) else Fault.CONNECTION
            through = f" through the proxy {self._proxy.place}" if self._proxy else ""
            response = Response(unanswered, fault, f"no answer from {self._endpoint}{through}: {root_cause(error)}")
        else:
            _proven_routes.add((self._endpoint, self._proxy))
            response = read_response(asks, *answer, self._clock.now())
        return replace(response, status=one_line(response.status, self._token))

    def close(self) -> None:
        self._adapter.close()

    def _exchange(self, request: requests.Request) -> _Answer:
        """In a thread that can be left behind, since a socket's timeout starts anew with every byte."""
        answer: Future[_Answer] = Future()

        def fetch() -> None:
            try:
                answer.set_result(self._fetch(request, time.monotonic() + DEADLINE_S))
            except Exception as error:
                answer.set_exception(error)

        threading.Thread(target=fetch, daemon=True).start()
        return answer.result(DEADLINE_S)

    def _fetch(self, request: requests.Request, deadline: float) -> _Answer:
        proxies = {"all": self._proxy.url} if self._proxy else {}
        with self._adapter.send(request.prepare(), True, (CONNECT_S, SILENCE_S), proxies=proxies) as http:
            chunks, size = [], 0
            for chunk in http.iter_content(2**16):
                chunks.append(chunk)
                if (size := size + len(chunk)) > LARGEST_ANSWER:
                    chunks.clear()  # or the error's traceback would keep them
                    raise _TooLargeError
                if time.monotonic() > deadline:
                    raise TimeoutError
            return http.status_code, http.headers, b"".join(chunks)

    def _refuse_wrong_route(self, error: requests.RequestException, seconds: float) -> None:
        root = root_cause(error)
        cause, host = one_line(root, self._token).rstrip("."), urlsplit(self._endpoint).hostname
        by_proxy = isinstance(error, requests.exceptions.ProxyError)
        if isinstance(root, ssl.SSLCertVerificationError):
            whose = f"the proxy {self._proxy.place}" if self._proxy and by_proxy else host
            raise GhcrawlError(
                f"The certificate of {whose} is not trusted: {one_line(getattr(root, 'verify_message', cause))}. "
                "Add your company's authority to the system's store, or name its file in SSL_CERT_FILE."
            ) from None
        never_opened = isinstance(error, requests.ReadTimeout) and seconds < SILENCE_S
        beyond_proxy = re.search(r"Tunnel connection failed: 5\d\d", cause)
        if self._proxy and (by_proxy or never_opened) and not beyond_proxy:
            raise GhcrawlError(f"Cannot use the proxy {self._proxy.place}; check {PROXY_SETTING}: {cause}.") from None
        if getattr(root, "reason", None) in ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE"):
            raise GhcrawlError(f"{host} does not answer in TLS; check GITHUB_GRAPHQL_URL: {cause}.") from None


def rest_root(endpoint: str) -> str:
    """On Enterprise Server, /api/graphql stands beside /api/v3."""
    root = endpoint.rstrip("/").removesuffix("/graphql")
    return f"{root}/v3" if urlsplit(root).path.endswith("/api") else root


def root_cause(error: BaseException) -> BaseException:
    cause = error.__cause__ or error.__context__
    return root_cause(cause) if cause else error
