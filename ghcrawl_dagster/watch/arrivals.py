"""Reads past stars: everything at first, then the newest weeks, and everything again when the sum has drifted."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta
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
from ghcrawl_dagster.report.syncs import Notes
from ghcrawl_dagster.values.syncs import Member, Sync
from ghcrawl_dagster.values.usage import Progress
from ghcrawl_dagster.watch.skips import Skips

_ENOUGH_NOT_FOUND = 5  # with none found, the server has no such endpoint
_USUAL_EXCESS = 2


class ArrivalReader:
    def __init__(self, sync: Sync, members: Sequence[Member], store: ArrivalStore, github: Dispatcher) -> None:
        """`members` come most starred first."""
        self._sync, self._store, self._github = sync, store, github
        self._backfills, self._notes = store.backfills(), Notes()
        self._members, self._skips = members, Skips("past stars", len(members), self._notes)
        self._statements: list[Statement] = []
        self._not_found: list[Member] = []
        self._done = self._whole = self._updated = 0

    def batches(self) -> Iterator[Batch]:
        """Those never read go first, so that every sync gets further."""
        due = sorted(filter(self._is_due, self._members), key=lambda member: member.database_id in self._backfills)
        work = ((1, self._read(member)) for member in takewhile(lambda _: not self._lacks_endpoint(), due))
        for _ in side_by_side(self._github, work, 2 * self._github.slots, lambda: self._statements or self._notes):
            statements, self._statements = self._statements, []
            progress = Progress("star histories", self._done, len(due))
            yield Batch([*statements, syncs.record(self._sync.id, self._notes.take())], progress)
            self._skips.require_few()

        if self._lacks_endpoint(enough=1):
            self._notes.add("This server has no star history (`stargazers/history` is not found), so none is read.")
            line = "Not on this server."
        else:
            for member in self._not_found:
                self._skips.add(member, Unread.NOT_FOUND)
            line = f"{self._whole:,} read whole, {self._updated:,} brought up to date"
            line += f", {len(self._skips.ids):,} skipped." if self._skips.ids else "."
        yield Batch([syncs.record(self._sync.id, self._notes.take(), {"Past stars": line})])
        self._skips.require_few()

    def _is_due(self, member: Member) -> bool:
        known = self._backfills.get(member.database_id)
        read_at = known and (known.read_whole_at if self._sync.is_full else known.read_at)
        return not read_at or not self._sync.fresh_after <= read_at <= self._github.clock.utcnow()

    def _lacks_endpoint(self, enough: int = _ENOUGH_NOT_FOUND) -> bool:
        """Once some history was read, only those that were can show that the endpoint has gone."""
        evidence = [each for each in self._not_found if not self._backfills or each.database_id in self._backfills]
        return len(evidence) >= enough and not self._whole + self._updated

    def _read(self, member: Member) -> Steps[None]:
        known = None if self._sync.is_full else self._backfills.get(member.database_id)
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
                yield from self._save_whole(member, days)
                break
            if known and min(days) <= known.newest_day - timedelta(days=6):
                total = self._store.stars_before(member.database_id, min(days)) + sum(days.values())
                if not (yield from self._excess(member, total - known.excess)):
                    now = self._github.clock.utcnow()
                    backfill = Backfill(member.database_id, max(days), known.excess, now, known.read_whole_at)
                    self._statements += self._store.save(backfill, days, min(days))
                    self._updated += 1
                    break
                known = None  # some older day has lost a star
        self._done += 1

    def _save_whole(self, member: Member, days: dict[date, int]) -> Steps[None]:
        excess, now = (yield from self._excess(member, total := sum(days.values()))), self._github.clock.utcnow()
        if abs(excess) > _USUAL_EXCESS:
            self._notes.add(f"The past stars of {member.name} add up to {total:,}, and it has {total - excess:,}.")
            excess = 0  # so that the next sync reads them all again
        backfill = Backfill(member.database_id, max(days, default=now.date()), excess, now, now)
        self._statements += self._store.save(backfill, days, date.min)
        self._whole += 1

    def _excess(self, member: Member, total: int) -> Steps[int]:
        """Over the star count. That may have moved since it was read, so a total between then and now has none."""
        if total == member.star_count:
            return 0
        now = yield from fetch_node(RepositoryById(member.github_id))
        low, high = sorted([member.star_count, now.star_count if isinstance(now, Repository) else member.star_count])
        return total - min(max(total, low), high)
