"""Gathers what all files of one site are made from."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from ghcrawl_dagster.report import basis_of
from ghcrawl_dagster.report.basis import Basis
from ghcrawl_dagster.report.changes import Overview, overview_of
from ghcrawl_dagster.report.choice.which_rows import Subjects

SPAN_BY_PERIOD = {"day": "1d", "week": "7d", "month": "1mo"}


@dataclass(frozen=True)
class Content:
    subjects: Subjects
    made_up: bool
    now: datetime

    @cached_property
    def overviews(self) -> dict[str, Overview]:
        """What changed in each period, by the period's name."""
        return {
            period: overview_of(self.subjects, span, self.made_up, self.now) for period, span in SPAN_BY_PERIOD.items()
        }

    @cached_property
    def crawl_basis(self) -> Basis | None:
        ranked = self.subjects.ranked
        return basis_of.rows(ranked, self.made_up, self.now) if ranked else None

    @cached_property
    def list_basis(self) -> Basis | None:
        watched = self.subjects.watched
        return basis_of.rows(watched, self.made_up, self.now, is_public=True) if watched else None

    @cached_property
    def rank_by_id(self) -> Mapping[int, object]:
        return self.subjects.ranked.frame("rank") if self.subjects.ranked else {}

    @cached_property
    def groups(self) -> dict[str, list[int]]:
        """The ids of the watched repositories by group, with the groups in alphabetical order."""
        ids_by_group = self.subjects.watched.groups() if self.subjects.watched else {}
        return {group: ids_by_group[group] for group in sorted(ids_by_group, key=str.casefold)}

    @cached_property
    def groups_by_id(self) -> dict[int, list[str]]:
        groups_by_id = defaultdict(list)
        for group, ids in self.groups.items():
            for database_id in ids:
                groups_by_id[database_id].append(group)
        return dict(groups_by_id)

    @cached_property
    def watched_names(self) -> dict[int, str]:
        """The present name of each watched repository, the most starred first."""
        members = self.subjects.watched.rows() if self.subjects.watched else []
        return {member.database_id: f"{member.owner}/{member.name}" for member in members}

    def former_names(self, database_id: int, present_name: str) -> list[str]:
        """Those under which a crawl or a sync read the repository, and those under which the list still has it."""
        name_by_lower_case = {name.lower(): name for name in self._known_names.get(database_id, [])}
        name_by_lower_case.pop(present_name.lower(), None)
        return sorted(name_by_lower_case.values())

    @cached_property
    def _known_names(self) -> dict[int, list[str]]:
        names_by_id: dict[int, list[str]] = defaultdict(list)
        sources = [self.subjects.main.former_names()]
        if watched := self.subjects.watched:
            # The list's own names are in lower case, so they come first and give way to any other spelling.
            sources = [watched.redirected_names(), *sources, watched.former_names(self.watched_names.keys())]
        for source in sources:
            for database_id, names in source.items():
                names_by_id[database_id] += names
        return names_by_id
