"""Reads what else is known about one repository, besides its stars: its counts, its issues and its releases.

Each method returns None unless the ledger says that the part was read for those days.
"""

from dataclasses import dataclass
from datetime import date

from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.ledger import readings_of
from ghcrawl_dagster.postgres.observed_counts import daily_counts
from ghcrawl_dagster.postgres.views import monthly
from ghcrawl_dagster.postgres.views.items import STORED_BOTS
from ghcrawl_dagster.values import metrics, readings
from ghcrawl_dagster.values.stars.growth import Counts

_PARTS = (readings.DETAILS, readings.ACTIVITY, readings.RELEASES, readings.CONTRIBUTORS)
_RELEASES = """
select tag, published_at::date as day, is_prerelease
from releases
join repositories repo on repo.github_id = repository_id
where repo.database_id = :id and releases.gone_at is null and published_at::date between :first_day and :last_day
order by published_at, tag
"""
_LATEST_COUNTS = """
select distinct on (metric) metric, count
from observed_counts
where database_id = :id
order by metric, first_day desc
"""


@dataclass(frozen=True)
class Opened:
    """The issues and pull requests that were opened in a period."""

    issues_opened: int
    pull_requests_opened: int
    answered: int
    median_reply_hours: float | None


@dataclass(frozen=True)
class PublishedRelease:
    tag: str
    day: date
    is_prerelease: bool


class Facts:
    def __init__(self, database: Database, database_id: int) -> None:
        self._database = database
        self._id = database_id
        # This has the ledger's row for each part that a sync has tried.
        self.readings = {
            part: reading for part in _PARTS for reading in readings_of(database, part, [database_id]).values()
        }

    def latest_counts(self) -> dict[str, int | None]:
        """Returns each metric that was read. Its count is None if GitHub could not give it."""
        return {row.metric: row.count for row in self._database.rows(_LATEST_COUNTS, id=self._id)}

    def open_issues(self) -> int | None:
        sql = "select open_issue_count from repository_details where database_id = :id"
        count: int | None = self._database.value(sql, id=self._id)
        return count

    def fork_counts(self) -> Counts:
        return daily_counts(self._database, metrics.FORKS, [self._id])[self._id]

    def opened(self, first_day: date, last_day: date) -> Opened | None:
        if not self._was_read(readings.ACTIVITY, first_day, last_day):
            return None
        sql = monthly.opened_in_period(STORED_BOTS)
        (row,) = self._database.rows(sql, id=self._id, first_day=first_day, last_day=last_day)
        return Opened(**row._mapping)

    def releases(self, first_day: date, last_day: date) -> list[PublishedRelease] | None:
        if not self._was_read(readings.RELEASES, first_day, last_day):
            return None
        rows = self._database.rows(_RELEASES, id=self._id, first_day=first_day, last_day=last_day)
        return [PublishedRelease(*row) for row in rows]

    def last_read_on(self, part: str) -> date | None:
        reading = self.readings.get(part)
        return reading.read_at.date() if reading and reading.read_at else None

    def _was_read(self, part: str, first_day: date, last_day: date) -> bool:
        read_on = self.last_read_on(part)
        if not read_on or read_on < last_day:
            return False
        covers_from = self.readings[part].covers_from
        return covers_from is None or covers_from.date() <= first_day
