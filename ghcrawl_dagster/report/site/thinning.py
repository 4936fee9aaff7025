"""The rules by which a site leaves out old points, so that its size does not grow with the years."""

from collections.abc import Sequence
from datetime import date, timedelta
from typing import TypeVar

from ghcrawl_dagster.values.stars.growth import Counts

Day = TypeVar("Day")

_MAX_CRAWL_DAYS = 120
_MAX_POINTS = 24_000_000  # This is for all ranked repositories together, so a million of them get 24 days.
_DAILY_COUNTS_FOR = timedelta(days=365)


def thinned_crawl_days(days: Sequence[Day], repository_count: int) -> list[Day]:
    """Half of the days that are kept are the latest. The others are evenly spread, and begin with the first."""
    limit = min(_MAX_CRAWL_DAYS, _MAX_POINTS // max(repository_count, 1))
    if len(days) <= limit:
        return list(days)
    half = limit // 2
    older_days = days[:-half]
    spread_days = [older_days[number * len(older_days) // half] for number in range(half)]
    return [*spread_days, *days[-half:]]


def thinned_counts(counts: Counts, today: date) -> Counts:
    """Keeps the first count, every count of the last year, and before that the last count of each week."""
    first_daily = today - _DAILY_COUNTS_FOR
    last_day_by_week = {_week_number(day): day for day in counts if day < first_daily}
    kept_old_days = {*last_day_by_week.values(), next(iter(counts), None)}
    return {day: count for day, count in counts.items() if day >= first_daily or day in kept_old_days}


def _week_number(day: date) -> int:
    return (day.toordinal() - 1) // 7  # Python's first day is a Monday.
