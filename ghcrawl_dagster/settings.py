"""Settings, and the only reader of the environment. Each is checked when it is used."""

import ipaddress
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Self
from urllib.parse import parse_qsl, unquote, urlsplit

import platformdirs

from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.query import Query, parse_count, parse_query

DEFAULTS = {
    "GITHUB_GRAPHQL_URL": "https://api.github.com/graphql",
    "GHCRAWL_TARGET": "100000",
    "GHCRAWL_OUTPUT": "repositories.csv",
    "GHCRAWL_CONCURRENCY": "4",
    "GHCRAWL_OUTAGE_S": "900",
    "GHCRAWL_GAP_PERCENT": "0.1",
    "GHCRAWL_STALE_HOURS": "12",
    "GHCRAWL_DAILY": "false",
    "GHCRAWL_DAILY_AT": "03:17",
    "GHCRAWL_WORKERS": "2",
}
OUTPUT_SETTING = "GHCRAWL_OUTPUT (--output)"
_DATABASE_PARTS = ("DB_HOST", "DB_PORT", "DB_NAME", "DB_USER", "DB_PASSWORD")
# The password runs to the last @, so that it may be pasted unescaped.
_DATABASE_URL = re.compile(r"postgres(?:ql)?(?:\+\w+)?://(?:([^:/]*)(?::(.*))?@)?([^@]*)", re.DOTALL | re.IGNORECASE)


@dataclass(frozen=True)
class DatabaseAddress:
    setting: str  # what an error should tell the user to check
    host: str | None
    port: int | None
    name: str
    user: str | None
    password: str | None = field(default=None, repr=False)
    options: Mapping[str, str] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class Settings:
    variables: Mapping[str, str] = field(default_factory=lambda: dict(os.environ), repr=False)
    demo: bool = False  # made-up data, in a database and files apart from the real ones

    def overridden(self, **variables: object) -> Self:
        """With these variables set, but for those that are None."""
        given = {name: str(value) for name, value in variables.items() if value is not None}
        return replace(self, variables={**self.variables, **given})

    def for_demo(self) -> Self:
        real = ("DATABASE_URL", "DB_", "GHCRAWL_", "GITHUB_", "GH_")
        kept = {name: text for name, text in self.variables.items() if not name.startswith(real)}
        return replace(self, variables=kept, demo=True).overridden(
            GHCRAWL_HOME=self.home, GHCRAWL_OUTPUT="demo-repositories.csv"
        )

    def text(self, name: str) -> str:
        return self.variables.get(name, "").strip() or DEFAULTS.get(name, "")

    def check_for_crawl(self) -> None:
        """Refuse a bad setting now, and not when it is first needed."""
        _ = self.target, self.query, self.concurrency, self.outage_s, self.gap_percent, self.stale_after, self.workers
        _ = self.database, self.endpoint, self.token

    @property
    def token_setting(self) -> str:
        return "GH_TOKEN" if self.text("GH_TOKEN") and not self.text("GITHUB_TOKEN") else "GITHUB_TOKEN"

    @property
    def token(self) -> str:
        if not (token := self.text(self.token_setting)):
            raise GhcrawlError("GITHUB_TOKEN is not set. Any GitHub token will do; `ghcrawl demo` needs none.")
        if not re.fullmatch(r"[!#-&(-~]+", token):
            raise GhcrawlError(f"{self.token_setting} holds a space, a quotation mark or a character no token has.")
        return token

    @property
    def endpoint(self) -> str:
        url = self.text("GITHUB_GRAPHQL_URL")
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

    @property
    def database(self) -> DatabaseAddress | None:
        """None stands for the private server."""
        if url := self.text("DATABASE_URL"):
            return _parse_database_url(url)
        if not any(self.text(name) for name in _DATABASE_PARTS):
            return None
        return DatabaseAddress(
            setting="DB_HOST, DB_PORT, DB_NAME, DB_USER and DB_PASSWORD",
            host=self.text("DB_HOST") or "localhost",
            port=self._count("DB_PORT", 65_535) if self.text("DB_PORT") else 5432,
            name=self.text("DB_NAME") or "postgres",
            user=self.text("DB_USER") or "postgres",
            password=self.variables.get("DB_PASSWORD", "").rstrip("\r\n") or None,
        )

    @property
    def target(self) -> int:
        return self._count("GHCRAWL_TARGET", 10**9, " (--target)")

    @property
    def query(self) -> Query:
        return parse_query(self.text("GHCRAWL_QUERY"))

    @property
    def output(self) -> Path:
        return Path(os.path.expanduser(self.text("GHCRAWL_OUTPUT")))  # noqa: PTH111 - Path's raises on ~unknown

    @property
    def concurrency(self) -> int:
        return self._count("GHCRAWL_CONCURRENCY", 100, " (--concurrency)")

    @property
    def outage_s(self) -> float:
        return float(self._amount("GHCRAWL_OUTAGE_S", 86_400, "s"))

    @property
    def gap_percent(self) -> Decimal:
        return self._amount("GHCRAWL_GAP_PERCENT", 100, "%")

    @property
    def stale_after(self) -> timedelta:
        return timedelta(hours=float(self._amount("GHCRAWL_STALE_HOURS", 8_760, "h")))

    @property
    def home(self) -> Path:
        # Root's own folder is closed to the user that PostgreSQL must run as.
        default = "/var/lib/ghcrawl" if os.geteuid() == 0 else platformdirs.user_data_dir("ghcrawl")
        return Path(os.path.expanduser(self.text("GHCRAWL_HOME") or default)).resolve()  # noqa: PTH111

    @property
    def daily(self) -> bool:
        text = self.text("GHCRAWL_DAILY").lower()
        if text not in ("1", "true", "yes", "on", "0", "false", "no", "off"):
            raise self._refusal("GHCRAWL_DAILY", "true or false")
        return text in ("1", "true", "yes", "on")

    @property
    def daily_at(self) -> time:
        if not (match := re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)", self.text("GHCRAWL_DAILY_AT"))):
            raise self._refusal("GHCRAWL_DAILY_AT", "a UTC time such as 03:17")
        return time(int(match[1]), int(match[2]))

    @property
    def broker_url(self) -> str | None:
        url = self.text("GHCRAWL_BROKER_URL")
        if url and not url.startswith(("redis://", "rediss://")):
            raise GhcrawlError("GHCRAWL_BROKER_URL must be a redis:// or rediss:// address.")
        return url or None

    @property
    def workers(self) -> int:
        return self._count("GHCRAWL_WORKERS", 100)

    @property
    def step_summary(self) -> Path | None:
        return Path(path) if (path := self.text("GITHUB_STEP_SUMMARY")) else None

    def _count(self, name: str, most: int, flag: str = "") -> int:
        try:
            number = parse_count(self.text(name))
        except ValueError:
            number = 0
        if not 1 <= number <= most:
            raise self._refusal(name, f"a whole number from 1 to {most:,}", flag)
        return number

    def _amount(self, name: str, most: int, unit: str) -> Decimal:
        text = self.text(name).removesuffix(unit).strip()
        if not re.fullmatch(r"\d*\.?\d+", text, re.ASCII) or Decimal(text) > most:
            raise self._refusal(name, f"a number from 0 to {most:,}")
        return Decimal(text)

    def _refusal(self, name: str, wanted: str, flag: str = "") -> GhcrawlError:
        return GhcrawlError(f"{name}{flag} must be {wanted}, not '{one_line(self.text(name))}'.")


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _parse_database_url(url: str) -> DatabaseAddress:
    try:
        if not (match := _DATABASE_URL.fullmatch(url)):
            raise ValueError
        rest = urlsplit(f"//{match[3]}")
        port = rest.port
    except ValueError:
        raise GhcrawlError("DATABASE_URL must look like postgresql://user:password@host:5432/database.") from None
    options = dict(parse_qsl(rest.query))
    user = options.pop("user", None) or unquote(match[1] or "") or None
    return DatabaseAddress(
        setting="DATABASE_URL",
        host=options.pop("host", None) or unquote(rest.hostname or "") or None,
        port=port,
        name=unquote(rest.path.removeprefix("/")) or user or "postgres",
        user=user,
        password=options.pop("password", None) or unquote(match[2] or "") or None,
        options=options,
    )
