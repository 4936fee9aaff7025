"""The *probe*: one cheap ask that shows whether a repository's issues or pull requests have changed.

It fetches how many of each there are, and the ids and timestamps of those that were updated most recently.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

from pydantic import Field, StrictBool

from ghcrawl_dagster.clock import iso
from ghcrawl_dagster.github.objects.items import ISSUES, PULL_REQUESTS, TIMESTAMP_FIELDS, ItemTimestamps
from ghcrawl_dagster.github.transport.asks import Json, RequestKind, Variables
from ghcrawl_dagster.github.transport.connections import page_selection, read_page
from ghcrawl_dagster.github.transport.nodes import Node, NodeByIdAsk, as_object, errors_outside, errors_under, read_node
from ghcrawl_dagster.github.transport.unread import Unread

_LIST_FIELDS = (ISSUES.field, PULL_REQUESTS.field)

# With more repositories than this in one request, GitHub is reported to return their lists incomplete.
_MAX_PROBES_PER_REQUEST = 50
# Each probe counts as at least this load, so that a request of the largest capacity holds no more than that many.
_MIN_PROBE_LOAD = 40
_MAX_CAPACITY = _MAX_PROBES_PER_REQUEST * _MIN_PROBE_LOAD


class Probe(Node):
    is_private: StrictBool
    has_issues_enabled: StrictBool
    # `ProbeById.read_one` fills this with a `Page[ItemTimestamps]` under each of the keys "issues" and "pullRequests".
    latest: dict[str, Any] = Field(default_factory=dict)


@dataclass(frozen=True)
class ProbeById(NodeByIdAsk[Probe]):
    """An ask for the probe of one repository."""

    # If this is set, only issues that were updated at or after it are listed and counted. Pull requests ignore it.
    since: datetime | None
    # Up to this many issues are fetched, and as many pull requests.
    depth: int
    # The caller expects this many items in the two lists together. It only sets the ask's load.
    expected_items: int

    # The name "glance" is part of the keys of usage counters that are stored in the database.
    kind = RequestKind("glance", initial_capacity=500, min_capacity=1, max_capacity=_MAX_CAPACITY, min_asks=3)
    selection = f"""node(id: $id) {{ ... on Repository {{
        isPrivate hasIssuesEnabled
        issues(first: $depth, orderBy: {{ field: UPDATED_AT, direction: DESC }}, filterBy: $filter)
            {page_selection(TIMESTAMP_FIELDS)}
        pullRequests(first: $depth, orderBy: {{ field: UPDATED_AT, direction: DESC }})
            {page_selection(TIMESTAMP_FIELDS)}
    }} }}"""

    @property
    def load(self) -> int:
        return max(self.expected_items, _MIN_PROBE_LOAD)

    def variables(self) -> Variables:
        issue_filter = {"since": iso(self.since)} if self.since else {}
        return {"filter": ("IssueFilters", issue_filter), "depth": ("Int!", self.depth), **super().variables()}

    def read_one(self, value: object, errors: Sequence[Json]) -> Probe | Unread:
        """Parses the probe. An item that cannot be read becomes an `Unread` in its list, and the rest is kept."""
        # If the repository itself is null, an error in one of its lists may be the reason, so all errors apply.
        repository_errors = errors if value is None else errors_outside(errors, _LIST_FIELDS)
        probe = read_node(Probe, value, repository_errors)
        if isinstance(probe, Unread):
            return probe

        for field in _LIST_FIELDS:
            connection = as_object(value).get(field)
            page = read_page(connection, errors_under(errors, field), partial(read_node, ItemTimestamps))
            if page is None:
                return Unread.BROKEN
            probe.latest[field] = page
        return probe
