"""Reads past stars: today's stargazers by the day that they starred.

GitHub gives them in pages of 30 weeks, the newest first, and each page is a REST request. A sync makes two passes. The
first reads the newest page of every repository, so that this week's gains are known early. The second goes back in
time for those that need it: at their first reading, with --full, and when the days no longer add up to the star count,
which means that some old star was removed.

The *excess* is the sum of all days less the star count. A small one is normal, so it is stored, in the `Backfill` that
also holds the newest stored day, and later syncs allow for it.
"""

import logging
import math
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import takewhile

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.github.objects.repositories import Repository, RepositoryById
from ghcrawl_dagster.github.objects.star_history import LAST_PAGE, WEEKS_PER_PAGE, StarHistory, Weeks
from ghcrawl_dagster.github.transport.nodes import fetch_node
from ghcrawl_dagster.github.transport.steps import Steps, fetch
from ghcrawl_dagster.github.transport.unread import Unread
from ghcrawl_dagster.postgres.sync.arrivals import ArrivalStore, Backfill, save_days
from ghcrawl_dagster.postgres.writing.batches import Batch
from ghcrawl_dagster.sync.part_run import PartRun
from ghcrawl_dagster.sync.reader import PartReader, require_readable
from ghcrawl_dagster.values import wording
from ghcrawl_dagster.values.costs import Between, Cost
from ghcrawl_dagster.values.readings import Reading
from ghcrawl_dagster.values.stars.pacific_days import pacific_day, pacific_midnight, start_of_pacific_day
from ghcrawl_dagster.values.syncs import Member, Sync
from ghcrawl_dagster.values.usage import Progress

log = logging.getLogger(__name__)

_RESPONSE_S = Between(0.2, 0.6)
_TASKS_FOR_EACH_SLOT = 2
# If so many histories are not found, and none is, the server has no such endpoint.
_ENOUGH_NOT_FOUND = 5
# GitHub's days are reported to differ from its star count by up to so many stars.
_USUAL_EXCESS = 2
# A repository that got this share of its stars since yesterday is counted again.
_BURST_SHARE = 0.01
# These are days to read back to. The first is reached by any page, and the second by none.
_ONE_PAGE = date.max
_ALL_PAGES = date.min


class PastStarsReader(PartReader):
    def is_due(self, reading: Reading, sync: Sync, now: datetime) -> bool:
        """A repository is also due if it was read before today's Pacific midnight, when yesterday had not ended."""
        return super().is_due(reading, sync, now) or not reading.was_read_since(start_of_pacific_day(now))

    def estimate(self, members: Sequence[Member], now: datetime) -> Steps[Cost]:
        yield from ()  # It needs nothing from GitHub.
        least = sum(_least_page_count(member, now) for member in members)
        # Any history may have lost an old star. That costs a point for a new count, and then all of its pages.
        most = sum(_page_count(member.created_at, now) for member in members)
        known_count = sum(1 for member in members if _read_in_full_at(member))
        return _cost_of(Between(least, most)) + Cost(points=Between(0, known_count))

    def probe(self, sample: Member) -> Steps[str]:
        answer = yield from fetch(StarHistory(sample.database_id, page=1))
        if answer is Unread.NOT_FOUND:
            raise GhcrawlError(f"No star history was found for {sample.name}: this server may not have it.")
        weeks: Weeks = require_readable(answer, f"the star history of {sample.name}")
        if not weeks.stars_by_day and sample.star_count:
            raise GhcrawlError(f"The star history of {sample.name} is empty, although it has stars.")
        return f"{len(weeks.stars_by_day):,} days of the star history of {sample.name} were read through REST."

    def read(self, run: PartRun) -> Generator[Batch, None, str]:
        passes = _Passes(run)
        yield from passes.read_newest_pages()
        yield from passes.read_older_pages()
        return passes.conclude()


def _read_in_full_at(member: Member) -> datetime | None:
    return member.reading.read_in_full_at if member.reading else None


def _cost_of(requests: Between) -> Cost:
    response_s = Between(requests.low * _RESPONSE_S.low, requests.high * _RESPONSE_S.high)
    return Cost(rest_requests=requests, response_s=response_s)


def _page_count(since: datetime, now: datetime) -> int:
    """Returns how many pages reach back to the week of `since`."""
    weeks = (now - since) / timedelta(weeks=1) + 1
    return min(math.ceil(weeks / WEEKS_PER_PAGE), LAST_PAGE)


def _least_page_count(member: Member, now: datetime) -> int:
    reading = member.reading
    if reading and reading.is_complete and reading.read_at:
        return _page_count(reading.read_at, now)
    return _page_count(member.created_at, now)


def _present_star_count(member: Member) -> Steps[int]:
    present = yield from fetch_node(RepositoryById(member.github_id))
    return present.star_count if isinstance(present, Repository) else member.star_count


@dataclass(frozen=True)
class _Started:
    """A history whose newest page has been read."""

    member: Member
    read_at: datetime
    newest_day: date


class _Passes:
    def __init__(self, run: PartRun) -> None:
        self._run = run
        self._store = ArrivalStore(run.database)
        self._backfills = self._store.backfills()
        self._needing_older_pages: list[_Started] = []
        self._not_found: list[Member] = []
        self._has_found_any = False
        self._full_count = 0
        self._updated_count = 0

    def read_newest_pages(self) -> Iterator[Batch]:
        members = takewhile(lambda _: not self._lacks_endpoint(_ENOUGH_NOT_FOUND), self._run.due_members())
        return self._side_by_side(map(self._read_newest, members), "star histories", len(self._run.due_ids))

    def read_older_pages(self) -> Iterator[Batch]:
        """Those that have waited longest for a full read go first, so that every sync gets further."""

        def urgency(started: _Started) -> tuple[date, int]:
            read_in_full_at = _read_in_full_at(started.member)
            return read_in_full_at.date() if read_in_full_at else date.min, -started.member.star_count

        histories = sorted(self._needing_older_pages, key=urgency)
        if histories:
            page_counts = [_page_count(started.member.created_at, started.read_at) for started in histories]
            requests = sum(max(page_count - 1, 1) for page_count in page_counts)
            log.info(
                f"Reading the older past stars of {wording.repositories(len(histories))}: "
                f"{self._run.describe(_cost_of(Between(requests, requests)))}. `--no-past-stars` leaves them out."
            )
        return self._side_by_side(map(self._read_older, histories), "older star histories", len(histories))

    def conclude(self) -> str:
        """Settles the histories that were not found, and returns the line for the summary."""
        if self._lacks_endpoint(enough=1):
            self._run.warnings.add(
                "No star history was found for any repository that was tried: this server may not have it."
            )
            for database_id in self._run.due_ids:
                self._run.record_unfinished(database_id, "no star history was found")
            return "None were found."
        for member in self._not_found:
            self._run.skip(member, Unread.NOT_FOUND)
        skipped = f", {self._run.skipped_count:,} skipped" if self._run.skipped_count else ""
        return f"{self._full_count:,} read in full, {self._updated_count:,} brought up to date{skipped}."

    def _side_by_side(self, tasks: Iterator[Steps[None]], what: str, task_count: int) -> Iterator[Batch]:
        done_count = 0

        def counted(task: Steps[None]) -> Steps[None]:
            nonlocal done_count
            yield from task
            done_count += 1

        weighted = ((1, counted(task)) for task in tasks)
        return self._run.side_by_side(weighted, _TASKS_FOR_EACH_SLOT, lambda: Progress(what, done_count, task_count))

    def _lacks_endpoint(self, enough: int) -> bool:
        """A not-found counts as evidence if we have stored that history before or, while none is stored, always."""
        if self._has_found_any:
            return False
        evidence = [
            member for member in self._not_found if not self._backfills or member.database_id in self._backfills
        ]
        return len(evidence) >= enough

    def _read_newest(self, member: Member) -> Steps[None]:
        read_at = self._run.now()
        backfill = self._backfills.get(member.database_id)
        # The newest stored week was still filling when it was read, so all of it is read again.
        back_to = backfill.newest_day - timedelta(days=6) if backfill else _ONE_PAGE
        weeks = yield from self._read_pages(member, first_page=1, back_to=back_to)
        if not weeks:
            return
        days = weeks.stars_by_day
        started = _Started(member, read_at, newest_day=max(days, default=read_at.date()))
        if not weeks.has_older:
            yield from self._save_in_full(started, days)
            return

        known_excess = backfill.excess if backfill else 0
        self._run.save(save_days(Backfill(member.database_id, started.newest_day, known_excess), days, min(days)))
        last = member.reading
        if not last or not last.read_in_full_at:
            yield from self._record_newest_only(started, days, "the older days have yet to be read")
            return
        total = self._store.stars_before(member.database_id, min(days)) + sum(days.values())
        if (yield from self._excess(member, total - known_excess)):
            problem = "the older days have changed, and have yet to be read again"
            yield from self._record_newest_only(started, days, problem)
            return

        self._run.record(member.database_id, read_at=read_at, read_in_full_at=last.read_in_full_at)
        if self._run.sync.wants_full_read(last, self._run.now()):
            self._needing_older_pages.append(started)
        else:
            self._updated_count += 1

    def _record_newest_only(self, started: _Started, days: dict[date, int], problem: str) -> Steps[None]:
        """Records that only these days are known, and how many stars are older, so that running totals are right."""
        member = started.member
        star_count = member.star_count
        # The count was read before the days. It lacks the stars that came between, which matters only in a burst.
        yesterday = pacific_day(started.read_at) - timedelta(days=1)
        latest_stars = sum(stars for day, stars in days.items() if day >= yesterday)
        if latest_stars > max(star_count * _BURST_SHARE, _USUAL_EXCESS):
            star_count = yield from _present_star_count(member)
        self._run.record(
            member.database_id,
            read_at=started.read_at,
            read_in_full_at=_read_in_full_at(member),
            is_complete=False,
            problem=problem,
            covers_from=pacific_midnight(min(days)),
            earlier_count=max(star_count - sum(days.values()), 0),
        )
        self._needing_older_pages.append(started)

    def _read_older(self, started: _Started) -> Steps[None]:
        member = started.member
        older = yield from self._read_pages(member, first_page=2, back_to=_ALL_PAGES)
        if not older:
            return
        days = self._store.days_after(member.database_id, max(older.stars_by_day)) | older.stars_by_day
        # Hours may have passed since the first pass, so a sum that is off may only lack the stars of those hours.
        if (yield from self._excess(member, sum(days.values()))):
            newest = yield from self._read_pages(member, first_page=1, back_to=_ONE_PAGE)
            if not newest:
                return
            days |= newest.stars_by_day
        yield from self._save_in_full(started, days)

    def _read_pages(self, member: Member, first_page: int, back_to: date) -> Steps[Weeks | None]:
        """Reads at least one page, and more until it has the day `back_to`. Returns None if it had to give up."""
        days: dict[date, int] = {}
        page = first_page
        while True:
            weeks = yield from fetch(StarHistory(member.database_id, page))
            if weeks is Unread.NOT_FOUND:
                self._not_found.append(member)
                return None
            if isinstance(weeks, Unread):
                self._run.skip(member, weeks)
                return None
            # They are merged by day, because a new week shifts every page.
            days |= weeks.stars_by_day
            if not days and member.star_count:
                self._run.skip(member, Unread.BROKEN)
                return None
            if not weeks.has_older or min(days) <= back_to:
                self._has_found_any = True
                return Weeks(days, weeks.has_older)
            page += 1

    def _save_in_full(self, started: _Started, days: dict[date, int]) -> Steps[None]:
        member = started.member
        total = sum(days.values())
        excess = yield from self._excess(member, total)
        problem = None
        if abs(excess) > _USUAL_EXCESS:
            mismatch = f"add up to {total:,}, and it has {total - excess:,}"
            self._run.warnings.add(f"The past stars of {member.name} {mismatch}.")
            problem = f"they {mismatch}"
            excess = 0  # With no excess allowed for, the next sync reads them all again.
        self._run.save(save_days(Backfill(member.database_id, started.newest_day, excess), days, date.min))
        self._run.record(
            member.database_id,
            read_at=started.read_at,
            read_in_full_at=started.read_at,
            is_complete=not problem,
            problem=problem,
        )
        self._full_count += 1

    def _excess(self, member: Member, total: int) -> Steps[int]:
        """By how much a total exceeds the star count. It is negative for a total that falls short.

        The count may have moved since this sync read it, so a total between that count and the present one has none.
        """
        if total == member.star_count:
            return 0
        present_count = yield from _present_star_count(member)
        low, high = sorted([member.star_count, present_count])
        nearest_count = min(max(total, low), high)
        return total - nearest_count
