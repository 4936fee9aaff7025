"""Says what changed in a period. The report, the site and the digest all show these values, and work out none.

Each value is queried when it is first used, so a page pays only for what it shows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from ghcrawl_dagster.postgres.connection import Row
from ghcrawl_dagster.postgres.ledger import readings_of
from ghcrawl_dagster.postgres.questions import list_events
from ghcrawl_dagster.postgres.questions.comparison import Comparison
from ghcrawl_dagster.postgres.questions.watched_gains import WatchedGains
from ghcrawl_dagster.report import basis_of
from ghcrawl_dagster.report.basis import Basis
from ghcrawl_dagster.report.choice import which_rows
from ghcrawl_dagster.report.choice.which_rows import Subjects
from ghcrawl_dagster.values.crawl.crawls import Changes
from ghcrawl_dagster.values.readings import ACTIVITY, RELEASES, Reading
from ghcrawl_dagster.values.stars.growth import OBSERVED, Counts, Event, GroupGain, Mover

MAX_MOVERS = 10  # This limits each of the lists of gainers, newcomers and departures.
_WATCHED_TREND_PERIOD = timedelta(days=365)


class RankingChanges:
    """What changed between two crawls."""

    def __init__(self, gains: Comparison) -> None:
        self.gains = gains

    @cached_property
    def counts(self) -> Changes:
        return self.gains.changes()

    @cached_property
    def gainers(self) -> list[Mover]:
        return self.gains.gainers(MAX_MOVERS)

    @cached_property
    def trends(self) -> dict[int, Counts]:
        """Each gainer's stars on the days between the two crawls, by its id."""
        return self.gains.counts(self.gainers, self.gains.since)

    @cached_property
    def newcomers(self) -> list[Mover]:
        return self.gains.newcomers(MAX_MOVERS)

    @cached_property
    def leading_newcomer(self) -> Mover | None:
        """The newcomer with the largest minimum gain, if that is more than the top gainer's gain."""
        leader = max(self.newcomers, key=lambda newcomer: newcomer.gained_at_least or 0, default=None)
        top_gain = max((gainer.gained or 0 for gainer in self.gainers), default=0)
        return leader if leader and (leader.gained_at_least or 0) > top_gain else None

    @property
    def departures(self) -> list[Mover]:
        return self._all_departures[:MAX_MOVERS]

    @cached_property
    def gone(self) -> list[Mover]:
        """The departures that were deleted or made private. The others dropped out of the ranking."""
        gone_ids = self.gains.gone()
        return [mover for mover in self._all_departures if mover.database_id in gone_ids]

    @cached_property
    def events(self) -> list[Event]:
        return self.gains.renamed_or_archived()

    @cached_property
    def _all_departures(self) -> list[Mover]:
        return self.gains.departures(limit=None)


@dataclass(frozen=True)
class ActivityRow:
    # These are the issues opened and closed, and the pull requests opened and merged. None if they were never read.
    counts: list[int] | None
    caveat: str


class ListChanges:
    """What changed on a watch list."""

    def __init__(self, gains: WatchedGains) -> None:
        self.gains = gains
        self._database = gains.selection.database

    @cached_property
    def members(self) -> list[Mover]:
        """All of the repositories, by their gain."""
        return self.gains.members(limit=None)

    @cached_property
    def groups(self) -> list[GroupGain]:
        return self.gains.groups(limit=None)

    @cached_property
    def events(self) -> list[Event]:
        return self.gains.renamed_or_archived()

    @cached_property
    def gone(self) -> list[Row]:
        """They are no longer members, so no filter applies to them."""
        return list_events.gone(self._database, self.gains.watch_list, self.gains.since)

    def releases(self, stored_after: int | None) -> list[Row]:
        return list_events.new_releases(self.gains.selection, self.gains.since, stored_after)

    @property
    def unread_releases_count(self) -> int:
        """How many members' releases were not read to the period's end. It is 0 if none's were ever read."""
        member_ids = [member.database_id for member in self.members]
        readings = readings_of(self._database, RELEASES, member_ids)
        current = [
            reading
            for reading in readings.values()
            if reading.is_complete and reading.read_at and reading.read_at.date() >= self.gains.until
        ]
        return len(member_ids) - len(current) if readings else 0

    def unusual_source_or_days(self, row: Mover | GroupGain) -> str:
        """Says what a gain rests on. It is empty for one that was observed on the period's own two days."""
        is_usual = row.source == OBSERVED and row.since == self.gains.since and row.until == self.gains.until
        return "" if is_usual or row.gained is None else f"{row.source}, {row.since} to {row.until}"

    def trends(self, members: Sequence[Mover]) -> dict[int, Counts]:
        return self.gains.counts(members, self.gains.until - _WATCHED_TREND_PERIOD)

    def activity(self, members: Sequence[Mover]) -> dict[int, ActivityRow]:
        """A row for each of these members, under its id. There are no rows if none's activity was ever read."""
        member_ids = [member.database_id for member in members]
        readings = readings_of(self._database, ACTIVITY, member_ids)
        if not readings:
            return {}
        counts_by_id = self.gains.activity(readings.keys())
        return {
            database_id: ActivityRow(counts_by_id.get(database_id), self._activity_caveat(readings.get(database_id)))
            for database_id in member_ids
        }

    def _activity_caveat(self, reading: Reading | None) -> str:
        """Why a repository's stored activity does not cover the whole period, or empty text if it does."""
        if not reading:
            return "Its activity was not read"
        if not reading.is_complete or not reading.read_at:
            return f"Not complete: {reading.problem}"
        if reading.read_at.date() < self.gains.until:
            return f"Read only up to {reading.read_at:%Y-%m-%d}"
        if reading.covers_from and reading.covers_from.date() > self.gains.since:
            return f"Read only from {reading.covers_from:%Y-%m-%d}"
        return ""


@dataclass(frozen=True)
class Overview:
    subjects: Subjects
    basis: Basis  # This is the crawl's basis, or the list's if there is no crawl.
    ranking: RankingChanges | None  # It is None without a crawl, and after the first one.
    list_basis: Basis | None
    watched: ListChanges | None

    @cached_property
    def events(self) -> list[Event]:
        """The renames and archivings, with the watched repositories' first. Each repository has at most one event."""
        watched_events = self.watched.events if self.watched else []
        ranked_events = self.ranking.events if self.ranking else []
        watched_ids = {event.database_id for event in watched_events}
        return watched_events + [event for event in ranked_events if event.database_id not in watched_ids]

    @property
    def renamed(self) -> list[Event]:
        return [event for event in self.events if event.former_name]


def overview_of(
    subjects: Subjects, since: str | None, made_up: bool, now: datetime | None, list_since: str | None = None
) -> Overview:
    """Without `now`, the bases leave out the age of the data. `list_since` gives the list a period of its own."""
    basis = basis_of.rows(subjects.main, made_up, now, is_public=True)
    ranking = None
    if comparison := which_rows.comparison(subjects.main, since):
        basis = basis_of.comparison(basis, comparison)
        ranking = RankingChanges(comparison)
    if not subjects.watched:
        return Overview(subjects, basis, ranking, list_basis=None, watched=None)

    # A list that was last synced before the period must not cost the crawl its page.
    gains = which_rows.watched_gains(subjects.watched, list_since or since, strict=not subjects.ranked)
    list_basis = basis_of.rows(subjects.watched, made_up, now, is_public=True)
    list_basis = basis_of.observed_gains(list_basis, gains)
    return Overview(subjects, basis if subjects.ranked else list_basis, ranking, list_basis, ListChanges(gains))
