"""A glance at a repository's issues and pull requests: how many there are, and when one last changed."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from pydantic import AwareDatetime, StrictBool

from ghcrawl_dagster.clock import iso
from ghcrawl_dagster.github.asks import Kind
from ghcrawl_dagster.github.nodes import ById, Count, Node


class _Updated(Node):
    updated_at: AwareDatetime


class Glance(Node):
    total_count: Count
    nodes: list[_Updated | None]

    def changed_since(self, moment: datetime) -> bool:
        return any(not newest or newest.updated_at >= moment for newest in self.nodes)


class Glances(Node):
    is_private: StrictBool
    has_issues_enabled: StrictBool
    issues: Glance
    pull_requests: Glance


@dataclass(frozen=True)
class GlanceAt(ById[Glances]):
    """With `since`, only the issues updated from then on are counted."""

    since: datetime | None

    kind = Kind("glance", start=30, least=1, most=50, fewest_asks=50)
    selection = """node(id: $id) { ... on Repository {
        isPrivate hasIssuesEnabled
        issues(first: 1, orderBy: { field: UPDATED_AT, direction: DESC }, filterBy: $filter) {
            totalCount nodes { updatedAt }
        }
        pullRequests(first: 1, orderBy: { field: UPDATED_AT, direction: DESC }) { totalCount nodes { updatedAt } }
    } }"""
    model = Glances

    def variables(self) -> Mapping[str, tuple[str, object]]:
        return {"filter": ("IssueFilters", {"since": iso(self.since)} if self.since else {}), **super().variables()}
