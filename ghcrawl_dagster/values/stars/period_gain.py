"""Works out the stars that one repository gained in a period, from its history.

The sources are tried in the same order as for a watch list: the counts observed on both days, then past stars, and
then the counts observed on the nearest days.
"""

from collections.abc import Callable
from datetime import date, timedelta
from typing import NamedTuple

from ghcrawl_dagster.values.stars.growth import (
    OBSERVED,
    PAST_STARS,
    PAST_STARS_LAG_DAYS,
    Counts,
    Period,
    RepositoryHistory,
)
from ghcrawl_dagster.values.stars.pacific_days import pacific_day

_DAY = timedelta(days=1)
# Past stars may differ from an observed count by this share of the gain, and at least by this many stars.
_TOLERATED_SHARE = 0.1
_TOLERATED_STARS = 2


class PeriodGain(NamedTuple):
    stars: int
    since: date
    until: date
    source: str


def period_gain(
    repository: RepositoryHistory, period: Period, start_before: Callable[[date], date]
) -> PeriodGain | None:
    """Past stars end a day or two before the period does. `start_before` gives the first day for such a last day."""
    observed = _between_nearest_days(repository.observed_by_day, period)
    if observed and (observed.since, observed.until) == period:
        return observed
    past = _from_past_stars(repository, period.until, start_before)
    if past and not _is_contradicted(past, observed, repository, period):
        return past
    return observed


def _between_nearest_days(counts: Counts, period: Period) -> PeriodGain | None:
    days = [day for day in counts if day <= period.until]
    if len(days) < 2 or days[-1] <= period.since:
        return None
    *earlier_days, until = days
    since = min(earlier_days, key=lambda day: abs(day - period.since))
    return PeriodGain(counts[until] - counts[since], since, until, OBSERVED)


def _from_past_stars(
    repository: RepositoryHistory, last_day: date, start_before: Callable[[date], date]
) -> PeriodGain | None:
    """Uses only the US Pacific days that had ended when the past stars were read."""
    totals = repository.past_totals
    if not totals:
        return None
    until = min(max(totals) - _DAY, last_day)
    since = start_before(until)
    lag_days = (last_day - until).days
    if lag_days > PAST_STARS_LAG_DAYS or since >= until:
        return None
    starts_at_zero = repository.past_stars is not None and repository.past_stars.covers_from is None
    if since not in totals and not starts_at_zero:
        return None
    return PeriodGain(totals.get(until, 0) - totals.get(since, 0), since, until, PAST_STARS)


def _is_contradicted(
    past: PeriodGain, observed: PeriodGain | None, repository: RepositoryHistory, period: Period
) -> bool:
    """Past stars leave out every star that was removed, and many of those could make a loss look like a gain."""
    totals = repository.past_totals
    last_day = max(totals)
    tolerance = max(past.stars * _TOLERATED_SHARE, _TOLERATED_STARS)

    def excess(count: int, day: date) -> int:
        return count - totals.get(min(day, last_day), 0)

    if totals.get(past.until, 0) - repository.star_count > tolerance:
        return True
    was_read_with_latest_count = pacific_day(repository.last_read_at) <= last_day
    if was_read_with_latest_count and excess(repository.star_count, last_day) > tolerance:
        return True
    if observed and excess(repository.observed_by_day[observed.since], observed.since) > tolerance:
        return True
    earliest = next((change for change in repository.observed if change.observed_at.date() >= period.since), None)
    if not earliest:
        return False
    removed_in_period = excess(earliest.star_count, pacific_day(earliest.observed_at))
    return removed_in_period > max(past.stars, tolerance)
