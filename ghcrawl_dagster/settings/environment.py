"""`Settings`, through which the rest of ghcrawl reads the environment variables.

Each setting is parsed when it is first used, so a bad variable stops only the commands that need it. A flag or a field
of Dagster's launchpad is applied by overriding its variable, so all three go through the same parsing.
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
from ghcrawl_dagster.values.crawl.crawls import WHOLE_POPULATION

OUTPUT_SETTING = "GHCRAWL_OUTPUT (--output)"

_DEMO_TARGET = 5_000
# The demo ignores the variables with these prefixes, which could point it at the user's real token or data.
_PREFIXES_HIDDEN_FROM_DEMO = ("DATABASE_URL", "DB_", "GHCRAWL_", "GITHUB_", "GH_")

_MAX_STALE_HOURS = 365 * 24
_MAX_WORKERS = 100
_TIME_OF_DAY = re.compile(r"(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)")


@dataclass(frozen=True)
class CrawlSettings:
    target: int
    query: Query
    gap_percent: Decimal  # This share of the target may be missing before the crawl fails.
    stale_after: timedelta  # An unfinished crawl that has been idle for longer is not resumed.


@dataclass(frozen=True)
class WorkerSettings:
    broker_url: str = field(repr=False)  # It may contain a password.
    count: int


@dataclass(frozen=True)
class DailySettings:
    on: bool  # The schedule and the sensor start out switched on.
    at: time  # This is in UTC.


class Settings:
    """All settings, read from the environment or from a mapping of the same variables."""

    def __init__(self, variables: Mapping[str, str] | None = None, *, demo: bool = False) -> None:
        self.variables = Variables(os.environ if variables is None else variables)
        self.demo = demo  # The demo keeps its made-up data in a database and files of its own.
        self.without_flags = self

    def overridden(self, **variables: object) -> "Settings":
        """Returns a copy with these variables set. A value of None leaves its variable as it is."""
        return Settings(self.variables.overridden(variables), demo=self.demo)

    def with_flags(self, **variables: object) -> "Settings":
        """Returns a copy with one command's flags applied.

        The copy keeps these settings as `without_flags`, to tell the command's crawl from the daily one.
        """
        flagged = self.overridden(**variables)
        flagged.without_flags = self
        return flagged

    def for_demo(self) -> "Settings":
        """Returns the demo's settings. Of ghcrawl's own variables, they keep only the home folder."""
        kept = {name: text for name, text in self.variables.items() if not name.startswith(_PREFIXES_HIDDEN_FROM_DEMO)}
        return Settings(kept, demo=True).overridden(
            GHCRAWL_HOME=self.home,
            GHCRAWL_OUTPUT="demo-repositories.csv",
            GHCRAWL_SITE="demo-site",
            GHCRAWL_TARGET=_DEMO_TARGET,
        )

    def validate(self, *property_names: str) -> None:
        """Parses these settings now, so that a bad variable raises here and not when it is first needed."""
        for name in property_names:
            getattr(self, name)

    def check_for_crawl(self) -> None:
        """Raises if any setting that a crawl needs is bad."""
        self.validate("crawl", "accept_losses", "wants_details", "workers", "database", "github")

    @cached_property
    def github(self) -> GitHubSettings:
        return read_github(self.variables)

    @cached_property
    def database(self) -> DatabaseAddress | None:
        """The address of the user's database, or None if ghcrawl is to use its private server."""
        return read_database(self.variables)

    @cached_property
    def crawl(self) -> CrawlSettings:
        return CrawlSettings(
            target=self.target,
            query=self.query,
            gap_percent=self.variables.amount("GHCRAWL_GAP_PERCENT", maximum=100, unit="%"),
            stale_after=self.stale_after,
        )

    @cached_property
    def target(self) -> int:
        if self.variables.text("GHCRAWL_TARGET").lower() == "all":
            return WHOLE_POPULATION
        return self.variables.count("GHCRAWL_TARGET", maximum=WHOLE_POPULATION, flag="--target")

    @cached_property
    def stale_after(self) -> timedelta:
        hours = self.variables.amount("GHCRAWL_STALE_HOURS", maximum=_MAX_STALE_HOURS, unit="h")
        return timedelta(hours=float(hours))

    @cached_property
    def accept_losses(self) -> bool:
        return self.variables.switch("GHCRAWL_ACCEPT_LOSSES")

    @cached_property
    def wants_details(self) -> bool:
        """Whether the details of the top N are read after a crawl."""
        return self.variables.switch("GHCRAWL_DETAILS")

    @property
    def watch_list(self) -> Path | None:
        """The file that GHCRAWL_WATCH names, or else watchlist.txt if it exists, or else None."""
        path = self.variables.path("GHCRAWL_WATCH", "watchlist.txt")
        if self.variables.given("GHCRAWL_WATCH"):
            return path
        # A broken link counts as existing, so that it is reported. The demo must not read the user's real list.
        if os.path.lexists(path) and not self.demo:
            return path
        return None

    @cached_property
    def workers(self) -> WorkerSettings | None:
        """The settings for Celery workers, or None if the crawl reads everything in its own process."""
        url = self.variables.text("GHCRAWL_BROKER_URL")
        if not url:
            return None
        if not url.startswith(("redis://", "rediss://")):
            raise GhcrawlError("GHCRAWL_BROKER_URL must be a redis:// or rediss:// address.")
        return WorkerSettings(url, self.variables.count("GHCRAWL_WORKERS", maximum=_MAX_WORKERS))

    @cached_property
    def daily(self) -> DailySettings:
        match = _TIME_OF_DAY.fullmatch(self.variables.text("GHCRAWL_DAILY_AT"))
        if not match:
            raise self.variables.refusal("GHCRAWL_DAILY_AT", "a UTC time such as 03:17")
        time_of_day = time(int(match["hour"]), int(match["minute"]))
        return DailySettings(on=self.variables.switch("GHCRAWL_DAILY"), at=time_of_day)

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
    def site(self) -> Path:
        return self.variables.path("GHCRAWL_SITE")

    @property
    def home(self) -> Path:
        """The folder for ghcrawl's own files, such as the private server's data."""
        # PostgreSQL refuses to run as root, and the user that it runs as instead cannot enter root's home folder.
        default = "/var/lib/ghcrawl" if os.geteuid() == 0 else platformdirs.user_data_dir("ghcrawl")
        return self.variables.path("GHCRAWL_HOME", default).resolve()

    @property
    def is_under_ui(self) -> bool:
        """Whether the Dagster UI started this process."""
        # `ghcrawl ui` sets the first of these variables, and `dagster dev` sets the second.
        return bool(self.variables.given("GHCRAWL_UNDER_UI") or self.variables.given("DAGSTER_IS_DEV_CLI"))

    @property
    def step_summary(self) -> Path | None:
        """The Markdown file that GitHub Actions shows as the job's summary, or None outside Actions."""
        path = self.variables.text("GITHUB_STEP_SUMMARY")
        return Path(path) if path else None
