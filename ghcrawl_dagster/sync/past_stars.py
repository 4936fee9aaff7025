"""Reads past stars: everything at first, then the newest weeks, and everything again when the sum has drifted."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta
from itertools import count, takewhile

from ghcrawl_dagster.github.dispatcher import Dispatcher
from ghcrawl_dagster.github.nodes import fetch_node
from ghcrawl_dagster.github.repositories import Repository, RepositoryById
from ghcrawl_dagster.github.star_history import StarHistory
from ghcrawl_dagster.github.steps import Steps, fetch
from ghcrawl_dagster.github.tasks import side_by_side
from ghcrawl_dagster.github.unread import Unread
from ghcrawl_dagster.postgres import syncs
from ghcrawl_dagster.postgres.arrivals import ArrivalStore, Backfill
from ghcrawl_dagster.postgres.batches import Batch, Statement
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.ledger import readings_of, record_readings, record_unfinished
from ghcrawl_dagster.sync.skips import Skips
from ghcrawl_dagster.sync.summary import Notes
from ghcrawl_dagster.values.pacific_days import start_of_pacific_day
from ghcrawl_dagster.values.readings import CURRENT_FOR, Part, Reading
from ghcrawl_dagster.values.syncs import Member, Sync
from ghcrawl_dagster.values.usage import Progress

_ENOUGH_NOT_FOUND = 5  # with none found, the server has no such endpoint
_USUAL_EXCESS = 2


class ArrivalReader:
    def __init__(self, sync: Sync, members: Sequence[Member], database: Database, github: Dispatcher) -> None:
        """`members` come most starred first."""
        self._sync = sync
        self._members = members
        self._github = github
        self._store = ArrivalStore(database)
        self._backfills = self._store.backfills()
        self._readings = readings_of(database, Part.PAST_STARS, (member.database_id for member in members))

        self._notes = Notes()
        self._skips = Skips(Part.PAST_STARS, len(members), self._notes)
        self._statements: list[Statement] = []
        self._not_found: list[Member] = []
        self._done = self._whole = self._updated = 0

    def batches(self) -> Iterator[Batch]:
        """Those never read go first, and then those read longest ago, so that every sync gets further."""
        due = sorted(filter(self._is_due, self._members), key=self._day_last_read)
        work = ((1, self._read(member)) for member in takewhile(lambda _: not self._lacks_endpoint(), due))
        for _ in side_by_side(self._github, work, 2 * self._github.slots, lambda: self._statements or self._notes):
            yield Batch(self._take_statements(), Progress("star histories", self._done, len(due)))
            self._skips.require_few()

        if self._lacks_endpoint(enough=1):
            self._notes.add("No star history was found for any repository that was tried: this server may not have it.")
            problems = {member.database_id: "no star history was found" for member in due}
            self._statements.append(record_unfinished(Part.PAST_STARS, problems))
            line = "None were found."
        else:
            for member in self._not_found:
                self._skips.add(member, Unread.NOT_FOUND)
            line = f"{self._whole:,} read whole, {self._updated:,} brought up to date"
            line += f", {len(self._skips.ids):,} skipped." if self._skips.ids else "."
        yield Batch([*self._take_statements(), syncs.record(self._sync.id, results={"Past stars": line})])
        self._skips.require_few()

    def _take_statements(self) -> list[Statement]:
        statements = [*self._statements, self._skips.take_for_ledger(), syncs.record(self._sync.id, self._notes.take())]
        self._statements = []
        return statements

    def _is_due(self, member: Member) -> bool:
        """A reading from before the end of GitHub's last day lacks a day that gains are counted over."""
        reading = self._readings.get(member.database_id)
        if not reading or not reading.read_at or not reading.is_complete or self._needs_full_read(member):
            return True
        now = self._github.clock.utcnow()
        fresh_after = max(self._sync.reusable_after(now), start_of_pacific_day(now))
        return not fresh_after <= reading.read_at <= now

    def _needs_full_read(self, member: Member) -> bool:
        """A full sync that resumes another keeps that one's full readings, however old they have become."""
        reading = self._readings.get(member.database_id)
        if not reading or not reading.read_in_full_at:
            return True
        was_read_by_this_sync = self._sync.fresh_after <= reading.read_in_full_at <= self._github.clock.utcnow()
        return self._sync.is_full and not was_read_by_this_sync

    def _day_last_read(self, member: Member) -> date:
        reading = self._readings.get(member.database_id)
        return reading.read_at.date() if reading and reading.read_at else date.min

    def _lacks_endpoint(self, enough: int = _ENOUGH_NOT_FOUND) -> bool:
        """Once some history was read, only those that were can show that the endpoint has gone."""
        evidence = [each for each in self._not_found if not self._backfills or each.database_id in self._backfills]
        return len(evidence) >= enough and not self._whole + self._updated

    def _read(self, member: Member) -> Steps[None]:
        began_at = self._github.clock.utcnow()
        known = None if self._needs_full_read(member) else self._backfills.get(member.database_id)
        days: dict[date, int] = {}
        for page in count(1):
            weeks = yield from fetch(StarHistory(member.database_id, page))
            if weeks is Unread.NOT_FOUND:
                self._not_found.append(member)
                break
            if isinstance(weeks, Unread) or (not weeks.stars_by_day and not days and member.star_count):
                self._skips.add(member, weeks if isinstance(weeks, Unread) else Unread.BROKEN)
                break
            days |= weeks.stars_by_day  # by day, since a new week shifts every page
            if not weeks.has_older:
                yield from self._save_whole(member, days, began_at)
                break
            if known and min(days) <= known.newest_day - timedelta(days=6):
                total = self._store.stars_before(member.database_id, min(days)) + sum(days.values())
                if not (yield from self._excess(member, total - known.excess)):
                    self._save_newest(known, days, began_at)
                    break
                known = None  # some older day has lost a star
        self._done += 1

    def _save_newest(self, known: Backfill, days: dict[date, int], began_at: datetime) -> None:
        self._statements += self._store.save(replace(known, newest_day=max(days)), days, min(days))
        self._record(known.database_id, began_at, self._readings[known.database_id].read_in_full_at)
        self._updated += 1

    def _save_whole(self, member: Member, days: dict[date, int], began_at: datetime) -> Steps[None]:
        total = sum(days.values())
        excess = yield from self._excess(member, total)
        problem = None
        if abs(excess) > _USUAL_EXCESS:
            problem = f"they add up to {total:,}, and it has {total - excess:,}"
            self._notes.add(f"The past stars of {member.name} add up to {total:,}, and it has {total - excess:,}.")
            excess = 0  # so that the next sync reads them all again
        backfill = Backfill(member.database_id, max(days, default=began_at.date()), excess)
        self._statements += self._store.save(backfill, days, date.min)
        self._record(member.database_id, began_at, began_at, problem)
        self._whole += 1

    def _record(
        self, database_id: int, read_at: datetime, read_in_full_at: datetime | None, problem: str | None = None
    ) -> None:
        stale_at = read_at + CURRENT_FOR
        reading = Reading(database_id, Part.PAST_STARS, read_at, read_in_full_at, stale_at, not problem, problem)
        self._statements.append(record_readings([reading]))

    def _excess(self, member: Member, total: int) -> Steps[int]:
        """Over the star count. That may have moved since it was read, so a total between then and now has none."""
        if total == member.star_count:
            return 0
        now = yield from fetch_node(RepositoryById(member.github_id))
        low, high = sorted([member.star_count, now.star_count if isinstance(now, Repository) else member.star_count])
        return total - min(max(total, low), high)
