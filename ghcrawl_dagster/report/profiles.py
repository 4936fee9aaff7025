"""Sums up a repository in the figures by which rivals are compared."""

from dataclasses import dataclass
from datetime import date, timedelta

from ghcrawl_dagster.postgres.questions.facts import Facts
from ghcrawl_dagster.values import metrics
from ghcrawl_dagster.values.readings import RELEASES
from ghcrawl_dagster.values.stars.growth import Period, RepositoryHistory
from ghcrawl_dagster.values.stars.period_gain import PeriodGain


@dataclass(frozen=True)
class Profile:
    """A value is None if it is not known. The figures from `issues_opened` to `median_reply_hours` are the period's."""

    owner: str
    name: str
    database_id: int
    star_count: int
    gained: int | None
    since: date
    until: date
    source: str | None
    forks: int | None
    commits: int | None
    open_issues: int | None
    issues_opened: int | None
    pull_requests_opened: int | None
    answered: int | None
    median_reply_hours: float | None
    releases: int | None
    latest_release: str | None
    latest_release_on: date | None
    downloads: int | None
    contributors: int | None


def profile_of(repository: RepositoryHistory, facts: Facts, period: Period, gain: PeriodGain | None) -> Profile:
    counts = facts.latest_counts()
    # Like a gain, this leaves out the period's first day.
    opened = facts.opened(period.since + timedelta(days=1), period.until)
    published = facts.releases(date.min, facts.last_read_on(RELEASES) or date.min) or []
    # As on GitHub, a pre-release is never the latest release.
    releases = [release for release in published if not release.is_prerelease]
    return Profile(
        owner=repository.owner,
        name=repository.name,
        database_id=repository.database_id,
        star_count=repository.star_count,
        gained=gain.stars if gain else None,
        since=gain.since if gain else period.since,
        until=gain.until if gain else period.until,
        source=gain.source if gain else None,
        forks=counts.get(metrics.FORKS),
        commits=counts.get(metrics.COMMITS),
        open_issues=facts.open_issues(),
        issues_opened=opened.issues_opened if opened else None,
        pull_requests_opened=opened.pull_requests_opened if opened else None,
        answered=opened.answered if opened else None,
        median_reply_hours=opened.median_reply_hours if opened else None,
        releases=counts.get(metrics.RELEASES),
        latest_release=releases[-1].tag if releases else None,
        latest_release_on=releases[-1].day if releases else None,
        downloads=counts.get(metrics.DOWNLOADS),
        contributors=counts.get(metrics.CONTRIBUTORS),
    )
