"""Settings, and the only reader of the environment.

Each group is parsed once, when it is first used, so a bad variable stops only the commands that need it.
"""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import time, timedelta
from decimal import Decimal
from functools import cached_property
from pathlib import Path

import platformdirs

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.query.model import Query
from ghcrawl_dagster.query.parsing import read_query
from ghcrawl_dagster.settings.database import DatabaseAddress, read_database
from ghcrawl_dagster.settings.github import GitHubSettings, read_github
from ghcrawl_dagster.settings.variables import Variables
from ghcrawl_dagster.values.crawls import WHOLE_POPULATION

OUTPUT_SETTING = "GHCRAWL_OUTPUT (--output)"
_DEMO_TARGET = 5_000


@dataclass(frozen=True)
class CrawlSettings:
    target: int
    query: Query
    gap_percent: Decimal
    stale_after: timedelta


@dataclass(frozen=True)
class WorkerSettings:
    broker_url: str = field(repr=False)
    count: int


@dataclass(frozen=True)
class DailySettings:
    on: bool
    at: time


class Settings:
    """From the environment, or from a mapping of the same variables."""

    def __init__(self, variables: Mapping[str, str] | None = None, *, demo: bool = False) -> None:
        self.variables = Variables(os.environ if variables is None else variables)
        self.demo = demo  # made-up data, in a database and files apart from the real ones
        self.without_flags = self

    def overridden(self, **variables: object) -> "Settings":
        """With these variables set, but for those that are None."""
        return Settings(self.variables.overridden(variables), demo=self.demo)

    def with_flags(self, **variables: object) -> "Settings":
        """For one command. They remember the settings beneath, which are those of the daily crawl."""
        flagged = self.overridden(**variables)
        flagged.without_flags = self
        return flagged

    def for_demo(self) -> "Settings":
        real = ("DATABASE_URL", "DB_", "GHCRAWL_", "GITHUB_", "GH_")
        kept = {name: text for name, text in self.variables.items() if not name.startswith(real)}
        return Settings(kept, demo=True).overridden(
            GHCRAWL_HOME=self.home, GHCRAWL_OUTPUT="demo-repositories.csv", GHCRAWL_TARGET=_DEMO_TARGET
        )

    def check_for_crawl(self) -> None:
        """Refuse a bad setting now, and not when it is first needed."""
        _ = self.crawl, self.accept_losses, self.wants_details, self.workers, self.database, self.github

    @cached_property
    def github(self) -> GitHubSettings:
        return read_github(self.variables)

    @cached_property
    def database(self) -> DatabaseAddress | None:
        """None stands for the private server."""
        return read_database(self.variables)

    @cached_property
    def crawl(self) -> CrawlSettings:
        return CrawlSettings(
            target=self.target,
            query=self.query,
            gap_percent=self.variables.amount("GHCRAWL_GAP_PERCENT", 100, "%"),
            stale_after=self.stale_after,
        )

    @cached_property
    def target(self) -> int:
        is_whole = self.variables.text("GHCRAWL_TARGET").lower() == "all"
        return WHOLE_POPULATION if is_whole else self.variables.count("GHCRAWL_TARGET", WHOLE_POPULATION, "--target")

    @cached_property
    def stale_after(self) -> timedelta:
        return timedelta(hours=float(self.variables.amount("GHCRAWL_STALE_HOURS", 8_760, "h")))

    @cached_property
    def accept_losses(self) -> bool:
        return self.variables.switch("GHCRAWL_ACCEPT_LOSSES")

    @cached_property
    def wants_details(self) -> bool:
        """Says whether a crawl is followed by the details of its top N."""
        return self.variables.switch("GHCRAWL_DETAILS")

    @property
    def watch_list(self) -> Path | None:
        path = self.variables.path("GHCRAWL_WATCH", "watchlist.txt")
        return path if self.variables.given("GHCRAWL_WATCH") or (os.path.lexists(path) and not self.demo) else None

    @cached_property
    def workers(self) -> WorkerSettings | None:
        if not (url := self.variables.text("GHCRAWL_BROKER_URL")):
            return None
        if not url.startswith(("redis://", "rediss://")):
            raise GhcrawlError("GHCRAWL_BROKER_URL must be a redis:// or rediss:// address.")
        return WorkerSettings(url, self.variables.count("GHCRAWL_WORKERS", 100))

    @cached_property
    def daily(self) -> DailySettings:
        if not (match := re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)", self.variables.text("GHCRAWL_DAILY_AT"))):
            raise self.variables.refusal("GHCRAWL_DAILY_AT", "a UTC time such as 03:17")
        return DailySettings(self.variables.switch("GHCRAWL_DAILY"), time(int(match[1]), int(match[2])))

    @cached_property
    def query(self) -> Query:
        return read_query(self.query_text)

    @property
    def query_text(self) -> str:
        return self.variables.text("GHCRAWL_QUERY")

    @property
    def output(self) -> Path:
        return self.variables.path("GHCRAWL_OUTPUT")

    @property
    def home(self) -> Path:
        # Root's own folder is closed to the user that PostgreSQL must run as.
        default = "/var/lib/ghcrawl" if os.geteuid() == 0 else platformdirs.user_data_dir("ghcrawl")
        return self.variables.path("GHCRAWL_HOME", default).resolve()

    @property
    def is_under_ui(self) -> bool:
        """`ghcrawl ui` sets the first of these variables for its runs, and `dagster dev` the second."""
        return bool(self.variables.given("GHCRAWL_UNDER_UI") or self.variables.given("DAGSTER_IS_DEV_CLI"))

    @property
    def step_summary(self) -> Path | None:
        return Path(path) if (path := self.variables.text("GITHUB_STEP_SUMMARY")) else None
