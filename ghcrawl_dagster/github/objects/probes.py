"""A probe of a repository's issues and pull requests: how many there are, and when the latest were updated."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

from pydantic import Field, StrictBool

from ghcrawl_dagster.clock import iso
from ghcrawl_dagster.github.objects.items import ISSUES, PULL_REQUESTS, STAMP_FIELDS, Stamp
from ghcrawl_dagster.github.transport.asks import Json, Kind
from ghcrawl_dagster.github.transport.connections import page_of, read_page
from ghcrawl_dagster.github.transport.nodes import ById, Node, as_object, errors_outside, errors_under, read_node
from ghcrawl_dagster.github.transport.unread import Unread

_LISTS = (ISSUES.field, PULL_REQUESTS.field)
_LEAST_LOAD = 40  # This keeps a request to 50 repositories, since lists under more are reported to come short.


class Probe(Node):
    is_private: StrictBool
    has_issues_enabled: StrictBool
    latest: dict[str, Any] = Field(default_factory=dict)  # a page of stamps for each of the two lists, by its field


@dataclass(frozen=True)
class ProbeOf(ById[Probe]):
    """`depth` is how many items of each list to look at. With `since`, only issues updated from then on are counted."""

    since: datetime | None
    depth: int
    expected_items: int

    kind = Kind("glance", start=500, least=1, most=50 * _LEAST_LOAD, fewest_asks=50)
    selection = f"""node(id: $id) {{ ... on Repository {{
        isPrivate hasIssuesEnabled
        issues(first: $depth, orderBy: {{ field: UPDATED_AT, direction: DESC }}, filterBy: $filter)
            {page_of(STAMP_FIELDS)}
        pullRequests(first: $depth, orderBy: {{ field: UPDATED_AT, direction: DESC }}) {page_of(STAMP_FIELDS)}
    }} }}"""

    @property
    def load(self) -> int:
        return max(self.expected_items, _LEAST_LOAD)

    def variables(self) -> Mapping[str, tuple[str, object]]:
        issue_filter = {"since": iso(self.since)} if self.since else {}
        return {"filter": ("IssueFilters", issue_filter), "depth": ("Int!", self.depth), **super().variables()}

    def read_one(self, value: object, errors: Sequence[Json]) -> Probe | Unread:
        """An item that cannot be read spoils only its own place in its list."""
        probe = read_node(Probe, value, errors if value is None else errors_outside(errors, _LISTS))
        if isinstance(probe, Unread):
            return probe
        for field in _LISTS:
            page = read_page(as_object(value).get(field), errors_under(errors, field), partial(read_node, Stamp))
            if page is None:
                return Unread.BROKEN
            probe.latest[field] = page
        return probe
