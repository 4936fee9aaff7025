"""Where GitHub is, and how to call it."""

import ipaddress
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.settings.variables import Variables


@dataclass(frozen=True)
class GitHubSettings:
    endpoint: str
    token: str = field(repr=False)
    token_setting: str
    concurrency: int
    outage_s: float


def read_github(variables: Variables) -> GitHubSettings:
    setting = "GH_TOKEN" if variables.text("GH_TOKEN") and not variables.text("GITHUB_TOKEN") else "GITHUB_TOKEN"
    return GitHubSettings(
        concurrency=variables.count("GHCRAWL_CONCURRENCY", 100, "--concurrency"),
        outage_s=float(variables.amount("GHCRAWL_OUTAGE_S", 86_400, "s")),
        endpoint=_endpoint(variables.text("GITHUB_GRAPHQL_URL")),
        token=_token(variables.text(setting), setting),
        token_setting=setting,
    )


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _token(token: str, setting: str) -> str:
    if not token:
        raise GhcrawlError("GITHUB_TOKEN is not set. Any GitHub token will do; `ghcrawl demo` needs none.")
    if not re.fullmatch(r"[!#-&(-~]+", token):
        raise GhcrawlError(f"{setting} holds a space, a quotation mark or a character no token has.")
    return token


def _endpoint(url: str) -> str:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or re.search(r"[@\\\s]", url):
        raise GhcrawlError("GITHUB_GRAPHQL_URL must be an https:// address with no user or password in it.")
    if parts.scheme == "http" and not is_loopback(url):
        raise GhcrawlError("GITHUB_GRAPHQL_URL must be https://: the token goes over plain HTTP only to loopback.")
    return url
