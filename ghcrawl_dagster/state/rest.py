"""Calls GitHub's REST API for one repository, with paging and retries.

This uses requests directly. PyGithub holds a whole download in memory and sets no timeout on an upload, and a state
can have 2 GiB.
"""

import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import requests
import tenacity
from pydantic import BaseModel, ValidationError

from ghcrawl_dagster import __version__
from ghcrawl_dagster.clock import Clock
from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.github.transport.client import Adapter, rest_root, root_cause
from ghcrawl_dagster.settings.environment import Settings
from ghcrawl_dagster.settings.github import is_loopback
from ghcrawl_dagster.settings.network import read_proxy

Model = TypeVar("Model", bound=BaseModel)
Result = TypeVar("Result")

_CONNECT_TIMEOUT_S = 30
_READ_TIMEOUT_S = 120  # This limits each pause in the data, not the whole transfer.
_LONGEST_BACKOFF_S = 60
_RATE_LIMIT_PATIENCE_S = 3_900  # This is a little over an hour, because GitHub resets its limits every hour.
_DEFAULT_RATE_LIMIT_WAIT_S = 60
_RESET_MARGIN_S = 5  # This allows for a difference between GitHub's clock and ours.
_DOWNLOAD_CHUNK_BYTES = 2**20


class TransientError(Exception):
    """A failure that a retry may fix. `wait_s` is set if a rate limit says how long to wait before the retry."""

    def __init__(self, message: str, wait_s: float | None = None) -> None:
        super().__init__(message)
        self.wait_s = wait_s


class RefusedError(GhcrawlError):
    """GitHub rejected the request with a 4xx status, so sending it again would not help."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class RepositoryApi:
    """A client for the paths below /repos/OWNER/NAME.

    `get`, `get_all` and `delete` retry by themselves. `send` and `download` make one attempt, so the caller wraps them
    in `retrying`.
    """

    def __init__(self, settings: Settings, repository: str, clock: Clock, say: Callable[[str], None]) -> None:
        self.repository = repository
        self._github = settings.github
        self._clock = clock
        self._say = say
        root = settings.variables.given("GITHUB_API_URL").rstrip("/") or rest_root(self._github.endpoint)
        _require_encrypted(root, "GITHUB_API_URL")
        self._url = f"{root}/repos/{repository}"

        # The session drops the token when a redirect leads to another host, as every download's does.
        self._session = requests.Session()
        self._session.trust_env = False  # Otherwise a login in ~/.netrc would replace the token.
        self._session.mount("https://", Adapter(secure=root.startswith("https:")))
        if proxy := read_proxy(root):
            self._session.proxies["https"] = proxy.url
        self._session.headers["Accept"] = "application/vnd.github+json"
        self._session.headers["Authorization"] = f"Bearer {self._github.token}"
        self._session.headers["User-Agent"] = f"ghcrawl/{__version__}"

    def close(self) -> None:
        self._session.close()

    def get(self, model: type[Model], path: str) -> Model:
        return self.retrying(lambda: self.send(model, "GET", path))

    def get_all(self, model: type[Model], path: str, key: str | None = None, **parameters: str) -> list[Model]:
        """Returns the items of every page of a list. `key` names the list if the response wraps it in an object."""

        def read_page(url: str, query: dict[str, str] | None) -> tuple[list[Model], str | None]:
            with self._request("GET", url, params=query) as response:
                body = response.json()
                if key and isinstance(body, dict):
                    body = body.get(key)
                if not isinstance(body, list):
                    raise TransientError("an answer that is not the list that was asked for")
                page = [model.model_validate(item) for item in body]
                next_link = response.links.get("next", {})
                return page, next_link.get("url")

        first_query = {"per_page": "100", **parameters}
        items, next_url = self.retrying(partial(read_page, path, first_query))
        while next_url:
            # The link to the next page already holds the query.
            page, next_url = self.retrying(partial(read_page, next_url, query=None))
            items += page
        return items

    def delete(self, path: str) -> None:
        def attempt() -> None:
            with self._request("DELETE", path):
                pass

        try:
            self.retrying(attempt)
        except RefusedError as error:
            # A 404 counts as success, because an earlier attempt may have worked and only its response was lost.
            if error.status != HTTPStatus.NOT_FOUND:
                raise

    def send(self, model: type[Model], method: str, path: str, **options: Any) -> Model:
        with self._request(method, path, **options) as response:
            return model.model_validate(response.json())

    def download(self, path: str, target: Path, accept: str = "application/vnd.github+json") -> None:
        with self._request("GET", path, headers={"Accept": accept}) as response, target.open("wb") as file:
            for chunk in response.iter_content(_DOWNLOAD_CHUNK_BYTES):
                file.write(chunk)

    def retrying(self, attempt: Callable[[], Result]) -> Result:
        """Calls `attempt` until it raises no `TransientError`, and returns its result.

        It gives up after GHCRAWL_OUTAGE_S seconds, as a crawl does. For a rate limit it waits longer, until that ends.
        """
        started_at = self._clock.now()
        backoff = tenacity.wait_exponential(max=_LONGEST_BACKOFF_S)

        def wait_s(retry: tenacity.RetryCallState) -> float:
            return _last_error(retry).wait_s or backoff(retry)

        def should_give_up(retry: tenacity.RetryCallState) -> bool:
            is_rate_limit = bool(_last_error(retry).wait_s)
            patience_s = _RATE_LIMIT_PATIENCE_S if is_rate_limit else self._github.outage_s
            next_attempt_at = self._clock.now() + wait_s(retry)
            return next_attempt_at - started_at > patience_s

        def announce(retry: tenacity.RetryCallState) -> None:
            self._say(f"Trying again in {wait_s(retry):.0f} s, after {_last_error(retry)}.")

        def sleep(seconds: float) -> None:
            self._clock.sleep_until(self._clock.now() + seconds, threading.Event())

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(TransientError),
            wait=wait_s,
            stop=should_give_up,
            before_sleep=announce,
            sleep=sleep,
            reraise=True,
        )
        try:
            return retrying(attempt)
        except TransientError as error:
            raise GhcrawlError(f"GitHub gave no good answer; the last try ended in {error}.") from None

    @contextmanager
    def _request(self, method: str, path: str, **options: Any) -> Iterator[requests.Response]:
        """Sends one request and yields its response. It also translates errors that arise while the body is read.

        `path` is relative to the repository, or else is a full URL from one of GitHub's responses.
        """
        url = path if "://" in path else self._url + path
        _require_encrypted(url, "An address in GitHub's answer")
        timeouts = (_CONNECT_TIMEOUT_S, _READ_TIMEOUT_S)
        try:
            with self._session.request(method, url, stream=True, timeout=timeouts, **options) as response:
                if not response.ok:
                    raise self._error_for(response, f"{method} {urlsplit(url).path}")
                yield response
        except (requests.JSONDecodeError, ValidationError):
            raise TransientError("an answer that cannot be read") from None
        except requests.RequestException as error:
            # The error's own text is left out. It can hold a download's signed URL, with which anyone can get the file.
            cause = root_cause(error)
            if isinstance(cause, ssl.SSLCertVerificationError):
                raise GhcrawlError(
                    f"The certificate of the server is not trusted: {one_line(cause)}. "
                    "Add your company's authority to the system's store, or name its file in SSL_CERT_FILE."
                ) from None
            raise TransientError(f"a failed connection ({type(cause).__name__})") from None

    def _error_for(self, response: requests.Response, request: str) -> Exception:
        """Returns the error for a failed response: a `TransientError` if a retry may help, or else a `RefusedError`."""
        status = response.status_code
        # A download is redirected to a signed URL on another host. A retry gets a new URL, so it may succeed.
        came_from_other_host = "Authorization" not in response.request.headers
        if status >= HTTPStatus.INTERNAL_SERVER_ERROR or came_from_other_host:
            return TransientError(f"HTTP {status} for {request}")

        message = one_line(_message_of(response), self._github.token).rstrip(".")
        is_forbidden_by_limit = status == HTTPStatus.FORBIDDEN and "rate limit" in message.lower()
        if status == HTTPStatus.TOO_MANY_REQUESTS or is_forbidden_by_limit:
            return TransientError("a rate limit", self._rate_limit_wait_s(response))

        advice = ""
        if status == HTTPStatus.UNAUTHORIZED:
            advice = f" Check {self._github.token_setting}."
        elif status in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
            advice = (
                f" Check that {self.repository} exists and that the token may write to it. "
                "The workflow needs `contents: write` and `actions: read`."
            )
        return RefusedError(f"GitHub answers {request} with HTTP {status}: {message}.{advice}", status)

    def _rate_limit_wait_s(self, response: requests.Response) -> float:
        retry_after = response.headers.get("Retry-After", "")
        reset_at = response.headers.get("X-RateLimit-Reset", "")
        if retry_after.isdecimal():
            return int(retry_after) + 1
        if response.headers.get("X-RateLimit-Remaining") == "0" and reset_at.isdecimal():
            until_reset_s = max(int(reset_at) - self._clock.now(), 0)
            return until_reset_s + _RESET_MARGIN_S
        return _DEFAULT_RATE_LIMIT_WAIT_S


def _last_error(retry: tenacity.RetryCallState) -> TransientError:
    assert retry.outcome is not None
    error = retry.outcome.exception()
    assert isinstance(error, TransientError)
    return error


def _message_of(response: requests.Response) -> str:
    try:
        return str(response.json()["message"])
    except (requests.JSONDecodeError, KeyError, TypeError):
        return response.reason


def _require_encrypted(url: str, label: str) -> None:
    """Refuses a URL over which the token could leave this machine unencrypted. `label` names the URL in the error."""
    try:
        has_host = bool(urlsplit(url).hostname)
        is_local_http = url.startswith("http://") and is_loopback(url)
    except ValueError:
        raise GhcrawlError(f"{label} is not a valid address.") from None
    is_safe = url.startswith("https://") or is_local_http
    if not is_safe or not has_host:
        raise GhcrawlError(f"{label} must be https://: the token goes over plain HTTP only to loopback.")
