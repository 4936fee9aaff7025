"""Prints the profiles of several repositories in one table, with a column for each."""

from collections.abc import Callable, Sequence

from ghcrawl_dagster.cli.common import print_table, say
from ghcrawl_dagster.errors import one_line
from ghcrawl_dagster.report.profiles import Profile
from ghcrawl_dagster.values.stars.growth import SOURCES, Period
from ghcrawl_dagster.values.wording import duration_of_hours

_UNKNOWN = "-"


def _count(number: int | None) -> str:
    return _UNKNOWN if number is None else f"{number:,}"


def _reply_time(profile: Profile) -> str:
    hours = profile.median_reply_hours
    return _UNKNOWN if hours is None else duration_of_hours(hours)


_CELL_BY_LABEL: dict[str, Callable[[Profile], str]] = {
    "Stars": lambda profile: _count(profile.star_count),
    "Gained": lambda profile: _UNKNOWN if profile.gained is None else f"{profile.gained:+,}",
    "  source": lambda profile: profile.source or "",
    "  from": lambda profile: str(profile.since) if profile.source else "",
    "  to": lambda profile: str(profile.until) if profile.source else "",
    "Forks": lambda profile: _count(profile.forks),
    "Commits": lambda profile: _count(profile.commits),
    "Contributors": lambda profile: _count(profile.contributors),
    "Open issues": lambda profile: _count(profile.open_issues),
    "New issues": lambda profile: _count(profile.issues_opened),
    "New pull requests": lambda profile: _count(profile.pull_requests_opened),
    "  answered, of both": lambda profile: _count(profile.answered),
    "  median first reply": _reply_time,
    "Releases": lambda profile: _count(profile.releases),
    "  latest": lambda profile: one_line(profile.latest_release or ""),
    "  published": lambda profile: str(profile.latest_release_on or ""),
    "Downloads": lambda profile: _count(profile.downloads),
}


def print_side_by_side(profiles: Sequence[Profile], period: Period) -> None:
    header = ["", *(f"{profile.owner}/{profile.name}" for profile in profiles)]
    rows = [[label, *map(cell_of, profiles)] for label, cell_of in _CELL_BY_LABEL.items()]
    print_table(header, [row for row in rows if any(row[1:])], [""])
    say(f"New issues and pull requests are those after {period.since}, up to {period.until}. A - is not known.")
    for profile in profiles:
        gain_period = Period(profile.since, profile.until)
        if not gain_period.is_near(period):
            say(f"The gain of {profile.owner}/{profile.name} is over {gain_period.days:,} days, not {period.days:,}.")
    for source, explanation in SOURCES.items():
        if any(profile.source == source for profile in profiles):
            say(explanation)
