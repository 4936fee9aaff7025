"""Reads past stars: everything at first, then the newest weeks, and everything again when the sum has drifted."""

import math
from collections.abc import Generator, Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta
from itertools import count, takewhile

from ghcrawl_dagster.github.nodes import fetch_node
from ghcrawl_dagster.github.repositories import Repository, RepositoryById
from ghcrawl_dagster.github.star_history import LAST_PAGE, WEEKS_PER_PAGE, StarHistory
from ghcrawl_dagster.github.steps import Steps, fetch
from ghcrawl_dagster.github.unread import Unread
from ghcrawl_dagster.postgres.arrivals import ArrivalStore, Backfill
from ghcrawl_dagster.postgres.batches import Batch
from ghcrawl_dagster.sync.part_run import PartRun
from ghcrawl_dagster.sync.reader import PartReader
from ghcrawl_dagster.values.costs import Between, Cost
from ghcrawl_dagster.values.pacific_days import start_of_pacific_day
from ghcrawl_dagster.values.readings import Reading
from ghcrawl_dagster.values.syncs import Member, Sync
from ghcrawl_dagster.values.usage import Progress

_ENOUGH_NOT_FOUND = 5  # with none found, the server has no such endpoint
_USUAL_EXCESS = 2
_REQUEST_COST = Cost(rest_requests=1, response_s=Between(0.2, 0.6))


def _page_count(member: Member, now: datetime) -> int:
    """The history reaches back to the week of the repository's creation."""
    weeks = (now - member.created_at) / timedelta(weeks=1) + 1
    return min(math.ceil(weeks / WEEKS_PER_PAGE), LAST_PAGE)


class PastStarsReader(PartReader):
    def is_due(self, reading: Reading, sync: Sync, now: datetime) -> bool:
        """A reading from before the end of GitHub's last day lacks a day that gains are counted over."""
        return super().is_due(reading, sync, now) or not reading.was_read_since(start_of_pacific_day(now))

    def estimate(self, members: Sequence[Member], now: datetime) -> Steps[Cost]:
        yield from ()  # It needs nothing from GitHub.
        requests = 0
        for member in members:
            was_read_in_full = member.reading and member.reading.read_in_full_at
            requests += 1 if was_read_in_full else _page_count(member, now)
        return _REQUEST_COST * requests

    def read(self, run: PartRun) -> Generator[Batch, None, str]:
        return _Histories(run).read()


class _Histories:
    def __init__(self, run: PartRun) -> None:
        self._run = run
        self._store = ArrivalStore(run.database)
        self._backfills = self._store.backfills()
        self._not_found: list[Member] = []
        self._done = self._whole = self._updated = 0

    def read(self) -> Generator[Batch, None, str]:
        run = self._run
        members = takewhile(lambda _: not self._lacks_endpoint(), run.due_members())
        tasks = ((1, self._read(member)) for member in members)
        yield from run.side_by_side(
            tasks, 2 * run.github.slots, lambda: Progress("star histories", self._done, len(run.due_ids))
        )
        if self._lacks_endpoint(enough=1):
            run.warnings.add(
                "No star history was found for any repository that was tried: this server may not have it."
            )
            for database_id in run.due_ids:
                run.record_unfinished(database_id, "no star history was found")
            return "None were found."
        for member in self._not_found:
            run.skip(member, Unread.NOT_FOUND)
        line = f"{self._whole:,} read whole, {self._updated:,} brought up to date"
        return line + (f", {run.skipped_count:,} skipped." if run.skipped_count else ".")

    def _needs_full_read(self, member: Member) -> bool:
        if not member.reading or not member.reading.read_in_full_at:
            return True
        return self._run.sync.wants_full_read(member.reading, self._run.now())

    def _lacks_endpoint(self, enough: int = _ENOUGH_NOT_FOUND) -> bool:
        """Once some history was read, only those that were can show that the endpoint has gone."""
        evidence = [each for each in self._not_found if not self._backfills or each.database_id in self._backfills]
        return len(evidence) >= enough and not self._whole + self._updated

    def _read(self, member: Member) -> Steps[None]:
        began_at = self._run.now()
        known = None if self._needs_full_read(member) else self._backfills.get(member.database_id)
        days: dict[date, int] = {}
        for page in count(1):
            weeks = yield from fetch(StarHistory(member.database_id, page))
            if weeks is Unread.NOT_FOUND:
                self._not_found.append(member)
                break
            if isinstance(weeks, Unread) or (not weeks.stars_by_day and not days and member.star_count):
                self._run.skip(member, weeks if isinstance(weeks, Unread) else Unread.BROKEN)
                break
            days |= weeks.stars_by_day  # by day, since a new week shifts every page
            if not weeks.has_older:
                yield from self._save_whole(member, days, began_at)
                break
            if known and min(days) <= known.newest_day - timedelta(days=6):
                total = self._store.stars_before(member.database_id, min(days)) + sum(days.values())
                if not (yield from self._excess(member, total - known.excess)):
                    self._save_newest(member, known, days, began_at)
                    break
                known = None  # some older day has lost a star
        self._done += 1

    def _save_newest(self, member: Member, known: Backfill, days: dict[date, int], began_at: datetime) -> None:
        self._run.save(self._store.save(replace(known, newest_day=max(days)), days, min(days)))
        assert member.reading
        self._run.record(member.database_id, read_at=began_at, read_in_full_at=member.reading.read_in_full_at)
        self._updated += 1

    def _save_whole(self, member: Member, days: dict[date, int], began_at: datetime) -> Steps[None]:
        total = sum(days.values())
        excess = yield from self._excess(member, total)
        problem = None
        if abs(excess) > _USUAL_EXCESS:
            problem = f"they add up to {total:,}, and it has {total - excess:,}"
            self._run.warnings.add(
                f"The past stars of {member.name} add up to {total:,}, and it has {total - excess:,}."
            )
            excess = 0  # so that the next sync reads them all again
        backfill = Backfill(member.database_id, max(days, default=began_at.date()), excess)
        self._run.save(self._store.save(backfill, days, date.min))
        self._run.record(
            member.database_id, read_at=began_at, read_in_full_at=began_at, is_complete=not problem, problem=problem
        )
        self._whole += 1

    def _excess(self, member: Member, total: int) -> Steps[int]:
        """Over the star count. That may have moved since it was read, so a total between then and now has none."""
        if total == member.star_count:
            return 0
        now = yield from fetch_node(RepositoryById(member.github_id))
        low, high = sorted([member.star_count, now.star_count if isinstance(now, Repository) else member.star_count])
        return total - min(max(total, low), high)
