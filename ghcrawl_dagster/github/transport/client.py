"""Sends one request to GitHub over HTTP, and returns the `Response` that `responses` parses from it.

Each of the dispatcher's threads has its own `Client`, and so its own connection. The client never retries. It returns
a network failure as a `Response` with a fault, and the dispatcher decides what happens next.

It raises only when the *route*, meaning the endpoint and any proxy, is set up wrongly, because no retry can fix that.
"""

import re
import ssl
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from typing import Any, cast
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter

from ghcrawl_dagster import __version__
from ghcrawl_dagster.clock import Clock
from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.github.transport.asks import Ask, GraphQLAsk, RestAsk, request_body
from ghcrawl_dagster.github.transport.responses import Fault, Response, read_response
from ghcrawl_dagster.settings.network import PROXY_SETTING, Proxy, read_certificates, read_proxy

CONNECT_TIMEOUT_S = 10
READ_TIMEOUT_S = 30  # This is the longest wait for the next byte. GitHub itself gives up on a request after 10 s.
DEADLINE_S = 60  # This is the longest wait for the complete response.

# This is the limit after decompression. A page of 100 comments of 256 KiB fits, even if JSON's escapes triple it.
_MAX_BODY_MIB = 128
_MAX_BODY_BYTES = _MAX_BODY_MIB * 1024 * 1024
_CHUNK_BYTES = 64 * 1024

# A proxy that answers with a 5xx status works, but cannot reach GitHub.
_PROXY_CANNOT_REACH_SERVER = re.compile(r"Tunnel connection failed: 5\d\d")
# OpenSSL gives one of these reasons when the server does not speak TLS.
_NOT_TLS_REASONS = ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE")

# These routes have carried a response in this process, so they are set up correctly. If one later meets a dead proxy,
# or the certificate of a hotel's login page, that is retried like any other outage.
_proven_routes: set[tuple[str, Proxy | None]] = set()


class _TooLargeError(Exception):
    pass


@dataclass(frozen=True)
class _HttpResponse:
    status: int
    headers: Mapping[str, str]
    body: bytes


class Adapter(HTTPAdapter):
    """A `requests` adapter that trusts the configured certificates, both for the server and for an HTTPS proxy.

    It is used without a `requests.Session`, so that it follows no redirect and does not read ~/.netrc.
    """

    def __init__(self, secure: bool) -> None:
        self._ssl_context = read_certificates() if secure else None
        super().__init__()

    def init_poolmanager(self, *args: Any, **kwargs: Any) -> None:
        super().init_poolmanager(*args, **kwargs, ssl_context=self._ssl_context)

    def proxy_manager_for(self, proxy: str, **kwargs: Any) -> Any:
        if proxy.lower().startswith("https:"):
            kwargs["proxy_ssl_context"] = self._ssl_context
        return super().proxy_manager_for(proxy, **kwargs, ssl_context=self._ssl_context)


class Client:
    def __init__(self, endpoint: str, token: str, clock: Clock) -> None:
        self._endpoint = endpoint
        self._token = token
        self._clock = clock
        self._proxy = read_proxy(endpoint)
        self._adapter = Adapter(secure=urlsplit(endpoint).scheme == "https")
        self._headers = {
            **requests.utils.default_headers(),
            "User-Agent": f"ghcrawl/{__version__}",
            # GitHub has two formats of node id. This header makes it use the newer one for every object.
            "X-Github-Next-Global-ID": "1",
            "Authorization": f"Bearer {token}",
        }

    def send(self, asks: Sequence[Ask[Any]]) -> Response:
        """Sends one REST ask, or any number of GraphQL asks, as a single request."""
        request = self._build_request(asks)
        route = (self._endpoint, self._proxy)
        no_answers = [None] * len(asks)
        started_at = time.monotonic()
        try:
            http = self._download_within_deadline(request)
        except TimeoutError:
            response = Response(no_answers, Fault.TIMEOUT, f"an answer that took over {DEADLINE_S} s")
        except _TooLargeError:
            response = Response(no_answers, Fault.RESOURCE_LIMIT, f"an answer of over {_MAX_BODY_MIB} MiB")
        except requests.RequestException as error:
            if route not in _proven_routes:
                self._raise_if_route_is_wrong(error, elapsed_s=time.monotonic() - started_at)
            fault = Fault.TIMEOUT if isinstance(error, requests.ReadTimeout) else Fault.CONNECTION
            response = Response(no_answers, fault, self._describe_network_error(error))
        else:
            _proven_routes.add(route)
            response = read_response(asks, http.status, http.headers, http.body, self._clock.now())

        # The status is shown to users, and a server's message could repeat the token.
        safe_status = one_line(response.status, self._token)
        return replace(response, status=safe_status)

    def close(self) -> None:
        self._adapter.close()

    def _build_request(self, asks: Sequence[Ask[Any]]) -> requests.Request:
        first_ask = asks[0]
        if isinstance(first_ask, RestAsk):
            url = rest_root(self._endpoint) + first_ask.path()
            return requests.Request("GET", url, self._headers)
        body = request_body(cast(Sequence[GraphQLAsk[Any]], asks))
        return requests.Request("POST", self._endpoint, self._headers, json=body)

    def _download_within_deadline(self, request: requests.Request) -> _HttpResponse:
        """Sends the request, and raises `TimeoutError` if the response is not complete by the deadline.

        A socket's timeout restarts with every byte, so it cannot stop a response that trickles in. The download
        therefore runs in a thread of its own, which is abandoned at the deadline.
        """
        outcome: Future[_HttpResponse] = Future()

        def download() -> None:
            try:
                outcome.set_result(self._download(request, deadline=time.monotonic() + DEADLINE_S))
            except Exception as error:
                outcome.set_exception(error)

        threading.Thread(target=download, daemon=True).start()
        return outcome.result(timeout=DEADLINE_S)

    def _download(self, request: requests.Request, deadline: float) -> _HttpResponse:
        proxies = {"all": self._proxy.url} if self._proxy else {}
        timeouts = (CONNECT_TIMEOUT_S, READ_TIMEOUT_S)
        with self._adapter.send(request.prepare(), stream=True, timeout=timeouts, proxies=proxies) as http:
            chunks = []
            body_bytes = 0
            for chunk in http.iter_content(_CHUNK_BYTES):
                chunks.append(chunk)
                body_bytes += len(chunk)
                if body_bytes > _MAX_BODY_BYTES:
                    chunks.clear()  # The exception's traceback would otherwise keep them in memory.
                    raise _TooLargeError
                if time.monotonic() > deadline:
                    raise TimeoutError
            return _HttpResponse(http.status_code, http.headers, b"".join(chunks))

    def _describe_network_error(self, error: requests.RequestException) -> str:
        through_proxy = f" through the proxy {self._proxy.place}" if self._proxy else ""
        return f"no answer from {self._endpoint}{through_proxy}: {root_cause(error)}"

    def _raise_if_route_is_wrong(self, error: requests.RequestException, elapsed_s: float) -> None:
        """Raises a `GhcrawlError` that names the setting to check, if a wrong setting explains the network error."""
        cause = root_cause(error)
        cause_text = one_line(cause, self._token).rstrip(".")
        host = urlsplit(self._endpoint).hostname
        is_proxy_error = isinstance(error, requests.exceptions.ProxyError)

        if isinstance(cause, ssl.SSLCertVerificationError):
            server = f"the proxy {self._proxy.place}" if self._proxy and is_proxy_error else host
            reason = one_line(getattr(cause, "verify_message", cause_text))
            raise GhcrawlError(
                f"The certificate of {server} is not trusted: {reason}. "
                "Add your company's authority to the system's store, or name its file in SSL_CERT_FILE."
            ) from None

        # A proxy that stays silent while its tunnel is opened causes a read timeout, but after the connect timeout.
        tunnel_never_opened = isinstance(error, requests.ReadTimeout) and elapsed_s < READ_TIMEOUT_S
        failed_at_proxy = is_proxy_error or tunnel_never_opened
        if self._proxy and failed_at_proxy and not _PROXY_CANNOT_REACH_SERVER.search(cause_text):
            raise GhcrawlError(
                f"Cannot use the proxy {self._proxy.place}; check {PROXY_SETTING}: {cause_text}."
            ) from None

        if getattr(cause, "reason", None) in _NOT_TLS_REASONS:
            raise GhcrawlError(f"{host} does not answer in TLS; check GITHUB_GRAPHQL_URL: {cause_text}.") from None


def rest_root(endpoint: str) -> str:
    """Returns the root URL of the REST API that belongs to a GraphQL endpoint.

    On github.com the two are `/graphql` and `/`. On GitHub Enterprise Server they are `/api/graphql` and `/api/v3`.
    """
    root = endpoint.rstrip("/").removesuffix("/graphql")
    is_enterprise_server = urlsplit(root).path.endswith("/api")
    return f"{root}/v3" if is_enterprise_server else root


def root_cause(error: BaseException) -> BaseException:
    """Returns the innermost exception in the chain that led to this one."""
    cause = error.__cause__ or error.__context__
    return root_cause(cause) if cause else error
