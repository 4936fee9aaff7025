"""Reads and checks the settings for calling GitHub: the address, the token and the limits on requests."""

import ipaddress
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.settings.variables import Variables

_MAX_CONCURRENCY = 100
_MAX_OUTAGE_S = 86_400
# These ranges cover all of printable ASCII except the space and the quotation marks " and '.
_TOKEN_CHARACTERS = re.compile(r"[!#-&(-~]+")
# An @ brings a user or a password into a URL. With a backslash or whitespace, URL parsers disagree about the host.
_UNSAFE_URL_CHARACTER = re.compile(r"[@\\\s]")


@dataclass(frozen=True)
class GitHubSettings:
    endpoint: str
    token: str = field(repr=False)
    token_setting: str  # This names the variable that the token came from, for error messages.
    concurrency: int | None  # If the user sets none, the number of requests in flight is learnt.
    outage_s: float  # Failing requests are retried for this many seconds.

    @property
    def token_kind(self) -> str:
        """Actions' token is new in each run, so what is learnt about a token's limits is kept for its kind."""
        if self.token.startswith("ghs_"):
            return "Actions and app"
        if self.token.startswith(("ghp_", "github_pat_", "gho_", "ghu_")):
            return "personal"
        return "other"


def read_github(variables: Variables) -> GitHubSettings:
    token_setting = _token_setting(variables)
    return GitHubSettings(
        concurrency=_concurrency(variables),
        outage_s=float(variables.amount("GHCRAWL_OUTAGE_S", _MAX_OUTAGE_S, "s")),
        endpoint=_checked_endpoint(variables.text("GITHUB_GRAPHQL_URL")),
        token=_checked_token(variables.text(token_setting), token_setting),
        token_setting=token_setting,
    )


def is_loopback(url: str) -> bool:
    """Returns whether the URL points at this machine."""
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _concurrency(variables: Variables) -> int | None:
    if not variables.given("GHCRAWL_CONCURRENCY"):
        return None
    return variables.count("GHCRAWL_CONCURRENCY", _MAX_CONCURRENCY, "--concurrency")


def _token_setting(variables: Variables) -> str:
    """Returns the name of the variable to take the token from. GITHUB_TOKEN wins if both are set."""
    if variables.text("GH_TOKEN") and not variables.text("GITHUB_TOKEN"):
        return "GH_TOKEN"
    return "GITHUB_TOKEN"


def _checked_token(token: str, setting: str) -> str:
    if not token:
        raise GhcrawlError(
            "GITHUB_TOKEN is not set. A token that can read public repositories will do; `ghcrawl demo` needs none."
        )
    if not _TOKEN_CHARACTERS.fullmatch(token):
        raise GhcrawlError(f"{setting} holds a space, a quotation mark or a character no token has.")
    return token


def _checked_endpoint(url: str) -> str:
    if not _is_web_address(url) or _UNSAFE_URL_CHARACTER.search(url):
        raise GhcrawlError("GITHUB_GRAPHQL_URL must be an https:// address with no user or password in it.")
    if urlsplit(url).scheme == "http" and not is_loopback(url):
        raise GhcrawlError("GITHUB_GRAPHQL_URL must be https://: the token goes over plain HTTP only to loopback.")
    return url


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        port = parts.port  # Reading the port also checks it.
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname) and port != 0
