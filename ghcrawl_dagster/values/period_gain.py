"""Works out the stars that one repository gained in a period, from its history.

The sources are tried in the same order as for a watch list: the counts observed on both days, then past stars, and
then the counts observed on the nearest days.
"""

from datetime import date, timedelta
from typing import NamedTuple

from ghcrawl_dagster.values.growth import OBSERVED, PAST_STARS, Counts, Period, RepositoryHistory

_DAY = timedelta(days=1)
# Past stars may differ from an observed count by this share of the gain, and at least by this many stars.
_TOLERATED_SHARE = 0.1
_TOLERATED_STARS = 2


class PeriodGain(NamedTuple):
    stars: int
    since: date
    until: date
    source: str


def period_gain(repository: RepositoryHistory, period: Period) -> PeriodGain | None:
    observed = _between_nearest_days(repository.observed_by_day, period)
    if observed and (observed.since, observed.until) == period:
        return observed
    return _from_past_stars(repository, period) or observed


def _between_nearest_days(counts: Counts, period: Period) -> PeriodGain | None:
    days = [day for day in counts if day <= period.until]
    if not days:
        return None
    since = max((day for day in days if day <= period.since), default=days[0])
    until = days[-1]
    if until <= max(since, period.since):
        return None
    return PeriodGain(counts[until] - counts[since], since, until, OBSERVED)


def _from_past_stars(repository: RepositoryHistory, period: Period) -> PeriodGain | None:
    """Uses an equally long period of US Pacific days that have ended, which is a day or two earlier."""
    totals = repository.past_totals
    if not totals:
        return None
    until = min(max(totals) - _DAY, period.until)
    if period.until - until > 2 * _DAY:
        return None
    since = date.fromordinal(max(period.since.toordinal() - (period.until - until).days, 1))
    starts_at_zero = repository.past_stars is not None and repository.past_stars.covers_from is None
    if since not in totals and not starts_at_zero:
        return None
    gain = totals.get(until, 0) - totals.get(since, 0)

    # Past stars leave out every star that was removed, and many of those could make a loss look like a gain.
    tolerance = max(gain * _TOLERATED_SHARE, _TOLERATED_STARS)
    for day, count in repository.observed_by_day.items():
        if day >= since and day in totals and count - totals[day] > tolerance:
            return None
    return PeriodGain(gain, since, until, PAST_STARS)
