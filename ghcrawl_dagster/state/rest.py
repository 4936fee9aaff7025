"""Calls to one repository's REST API, with paging and retries.

This uses requests directly. PyGithub holds a whole download in memory and sets no timeout on an upload, and a state
can have 2 GiB.
"""

import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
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
from ghcrawl_dagster.settings import Settings
from ghcrawl_dagster.settings.github import is_loopback
from ghcrawl_dagster.settings.network import read_proxy

Model = TypeVar("Model", bound=BaseModel)
Result = TypeVar("Result")

_TIMEOUTS_S = (30, 120)  # to connect, and for each silence after that
_LONGEST_WAIT_S = 60
_RATE_LIMIT_PATIENCE_S = 3_900  # GitHub's limits are renewed every hour.


class TransientError(Exception):
    """A failure that another try may mend. `wait_s` is set if a rate limit says when to make that try."""

    def __init__(self, message: str, wait_s: float | None = None) -> None:
        super().__init__(message)
        self.wait_s = wait_s


class RefusedError(GhcrawlError):
    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class RepositoryApi:
    """`get`, `get_all` and `delete` retry by themselves. Wrap `send` and `download` in `retrying`."""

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
        self._session.trust_env = False  # or a ~/.netrc would take the token's place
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
        """Every page of a list. `key` names the list if the answer wraps it in an object."""

        def read_page(url: str, query: dict[str, str] | None) -> tuple[list[Model], str | None]:
            with self._exchange("GET", url, params=query) as response:
                body = response.json()
                items = body.get(key) if key and isinstance(body, dict) else body
                if not isinstance(items, list):
                    raise TransientError("an answer that is not the list that was asked for")
                return [model.model_validate(item) for item in items], response.links.get("next", {}).get("url")

        found, next_url = self.retrying(partial(read_page, path, {"per_page": "100", **parameters}))
        while next_url:
            page, next_url = self.retrying(partial(read_page, next_url, None))
            found += page
        return found

    def delete(self, path: str) -> None:
        def attempt() -> None:
            with self._exchange("DELETE", path):
                pass

        try:
            self.retrying(attempt)
        except RefusedError as error:
            if error.status != 404:  # An earlier try may have worked, and only its answer was lost.
                raise

    def send(self, model: type[Model], method: str, path: str, **options: Any) -> Model:
        with self._exchange(method, path, **options) as response:
            return model.model_validate(response.json())

    def download(self, path: str, target: Path, accept: str = "application/vnd.github+json") -> None:
        with self._exchange("GET", path, headers={"Accept": accept}) as response, target.open("wb") as file:
            for chunk in response.iter_content(2**20):
                file.write(chunk)

    def retrying(self, attempt: Callable[[], Result]) -> Result:
        """Tries for as long as a crawl would sit out an outage, and waits for a rate limit to end."""
        started_at = self._clock.now()
        backoff = tenacity.wait_exponential(max=_LONGEST_WAIT_S)

        def wait(state: tenacity.RetryCallState) -> float:
            return _failure(state).wait_s or backoff(state)

        def is_hopeless(state: tenacity.RetryCallState) -> bool:
            patience_s = _RATE_LIMIT_PATIENCE_S if _failure(state).wait_s else self._github.outage_s
            return self._clock.now() + wait(state) - started_at > patience_s

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(TransientError),
            wait=wait,
            stop=is_hopeless,
            before_sleep=lambda state: self._say(f"Trying again in {wait(state):.0f} s, after {_failure(state)}."),
            sleep=lambda seconds: self._clock.sleep_until(self._clock.now() + seconds, threading.Event()),
            reraise=True,
        )
        try:
            return retrying(attempt)
        except TransientError as error:
            raise GhcrawlError(f"GitHub gave no good answer; the last try ended in {error}.") from None

    @contextmanager
    def _exchange(self, method: str, path: str, **options: Any) -> Iterator[requests.Response]:
        """`path` is below the repository, or else a whole address from one of GitHub's answers."""
        url = path if "://" in path else self._url + path
        _require_encrypted(url, "An address in GitHub's answer")
        try:
            with self._session.request(method, url, stream=True, timeout=_TIMEOUTS_S, **options) as response:
                if not response.ok:
                    raise self._error_for(response, f"{method} {urlsplit(url).path}")
                yield response
        except (requests.JSONDecodeError, ValidationError):
            raise TransientError("an answer that cannot be read") from None
        except requests.RequestException as error:
            # The error's own text is left out. It can hold a download's signed address, which opens the file to all.
            cause = root_cause(error)
            if isinstance(cause, ssl.SSLCertVerificationError):
                raise GhcrawlError(
                    f"The certificate of the server is not trusted: {one_line(cause)}. "
                    "Add your company's authority to the system's store, or name its file in SSL_CERT_FILE."
                ) from None
            raise TransientError(f"a failed connection ({type(cause).__name__})") from None

    def _error_for(self, response: requests.Response, request: str) -> Exception:
        status = response.status_code
        was_sent_elsewhere = "Authorization" not in response.request.headers
        if status >= 500 or was_sent_elsewhere:  # A new try at a download also gets a new signed address.
            return TransientError(f"HTTP {status} for {request}")
        message = one_line(_message_of(response), self._github.token).rstrip(".")
        if status == 429 or (status == 403 and "rate limit" in message.lower()):
            return TransientError("a rate limit", self._rate_limit_wait_s(response))
        advice = ""
        if status == 401:
            advice = f" Check {self._github.token_setting}."
        elif status in (403, 404):
            advice = (
                f" Check that {self.repository} exists and that the token may write to it. "
                "The workflow needs `contents: write` and `actions: read`."
            )
        return RefusedError(f"GitHub answers {request} with HTTP {status}: {message}.{advice}", status)

    def _rate_limit_wait_s(self, response: requests.Response) -> float:
        retry_after = response.headers.get("Retry-After", "")
        reset = response.headers.get("X-RateLimit-Reset", "")
        if retry_after.isdecimal():
            return int(retry_after) + 1
        if response.headers.get("X-RateLimit-Remaining") == "0" and reset.isdecimal():
            return max(int(reset) - self._clock.now(), 0) + 5
        return _LONGEST_WAIT_S


def _failure(state: tenacity.RetryCallState) -> TransientError:
    error = state.outcome and state.outcome.exception()
    assert isinstance(error, TransientError)
    return error


def _message_of(response: requests.Response) -> str:
    try:
        return str(response.json()["message"])
    except (requests.JSONDecodeError, KeyError, TypeError):
        return response.reason


def _require_encrypted(url: str, what: str) -> None:
    try:
        is_safe = url.startswith("https://") or (url.startswith("http://") and is_loopback(url))
        has_host = bool(urlsplit(url).hostname)
    except ValueError:
        raise GhcrawlError(f"{what} is not a valid address.") from None
    if not (is_safe and has_host):
        raise GhcrawlError(f"{what} must be https://: the token goes over plain HTTP only to loopback.")
