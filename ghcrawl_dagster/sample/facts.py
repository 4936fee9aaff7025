"""Reads what a sample stores of one drawn repository, as the columns of `sample_draws`."""

from collections.abc import Collection

from ghcrawl_dagster.clock import Clock
from ghcrawl_dagster.github.objects.contributors import ContributorCount
from ghcrawl_dagster.github.objects.details import fetch_details
from ghcrawl_dagster.github.objects.releases import ReleaseCountById
from ghcrawl_dagster.github.objects.repositories import is_eligible
from ghcrawl_dagster.github.transport.nodes import fetch_node
from ghcrawl_dagster.github.transport.steps import Steps, fetch
from ghcrawl_dagster.github.transport.unread import Unread
from ghcrawl_dagster.sample.crowds import Row
from ghcrawl_dagster.values import readings
from ghcrawl_dagster.values.samples import Outcome


def read_facts(found: Row | None, parts: Collection[str], clock: Clock) -> Steps[dict[str, object]]:
    """A value that GitHub does not give is left out. So is the outcome, if it depends on the filter."""
    if isinstance(found, Unread):
        return {"outcome": Outcome.UNREADABLE}
    if found is None or not is_eligible(found):
        return {"outcome": Outcome.BLANK}

    facts: dict[str, object] = found.model_dump()
    if readings.DETAILS in parts:
        details = yield from fetch_details(found.github_id)
        if not isinstance(details, Unread):
            if details.is_private:
                return {"outcome": Outcome.BLANK}
            facts |= details.model_dump() | {"details_read_at": clock.utcnow()}
    if readings.CONTRIBUTORS in parts:
        contributors = yield from fetch(ContributorCount(found.database_id))
        if not isinstance(contributors, Unread):
            facts["contributor_count"] = contributors.count
    if readings.RELEASES in parts:
        releases = yield from fetch_node(ReleaseCountById(found.github_id))
        if not isinstance(releases, Unread):
            facts["release_count"] = releases.count
    return facts
