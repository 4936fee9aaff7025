"""Probes repositories, which is the cheap first step of every sync.

One probe gives GitHub's counts of a repository's issues and pull requests, and the timestamps of those that were
updated last. From that, `planning` tells whether anything more must be read. On a quiet day, nothing more is.
"""

from dataclasses import dataclass
from datetime import datetime

from ghcrawl_dagster.github.objects.items import ItemTimestamps
from ghcrawl_dagster.github.objects.probes import ProbeById
from ghcrawl_dagster.github.transport.connections import Page
from ghcrawl_dagster.github.transport.dispatcher import Dispatcher
from ghcrawl_dagster.github.transport.nodes import fetch_node
from ghcrawl_dagster.github.transport.steps import Steps
from ghcrawl_dagster.github.transport.unread import Unread
from ghcrawl_dagster.sync.activity.changes import MARGIN_ITEMS
from ghcrawl_dagster.sync.activity.item_list import ItemList, RepositoryCopy


@dataclass(frozen=True)
class ProbeResult:
    """What a probe showed of one list."""

    latest: Page[ItemTimestamps]  # These are the items that were updated last, the latest first.
    github_time: datetime  # This was the time by GitHub's clock when the answer came.


class Prober:
    def __init__(self, github: Dispatcher) -> None:
        self._github = github
        # This has the latest result for each list that can be read. The later steps leave all other lists alone.
        self.results: dict[ItemList, ProbeResult] = {}

    def probe(self, copy: RepositoryCopy, is_deep: bool) -> Steps[None]:
        """Probes a repository, and records GitHub's counts in its bookmarks, or else why it cannot be read.

        A deep probe lists enough items to find a change that GitHub lists out of order. Any other lists only one.
        """
        probe = yield from fetch_node(_probe_ask(copy, depth=MARGIN_ITEMS if is_deep else 1))

        for item_list in copy.item_lists:
            self.results.pop(item_list, None)
        if isinstance(probe, Unread) or probe.is_private:
            # A private repository is never copied, even if the token can read it.
            why = probe if isinstance(probe, Unread) else Unread.NOT_FOUND
            for item_list in copy.item_lists:
                item_list.record_problem(why)
            return

        copy.has_issues_enabled = probe.has_issues_enabled
        if not probe.has_issues_enabled:
            # The issues are hidden and not deleted. Their rows stay, and there is no count to compare them with.
            copy.issues.update_bookmark(github_count=None, scan=None)
        for item_list in copy.enabled_lists:
            latest = probe.latest[item_list.item_type.field]
            self.results[item_list] = ProbeResult(latest, self._github.utcnow())
            item_list.size = latest.count
            item_list.update_bookmark(github_count=latest.count if item_list.is_countable else None)


def _probe_ask(copy: RepositoryCopy, depth: int) -> ProbeById:
    expected_items = 0
    for item_list in copy.item_lists:
        last_count = item_list.bookmark.github_count
        expected_items += depth if last_count is None else min(last_count, depth)
    return ProbeById(copy.issues.repository_id, copy.issues.narrowed_to, depth, expected_items)
