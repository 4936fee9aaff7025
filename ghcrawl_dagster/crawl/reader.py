"""Reads a range until what is held agrees with GitHub's count, or the difference has a name."""

from collections.abc import Iterable, Sequence
from itertools import cycle, islice

from ghcrawl_dagster.crawl import seams
from ghcrawl_dagster.crawl.membership import is_eligible
from ghcrawl_dagster.github.objects.repositories import Repository, Search
from ghcrawl_dagster.github.transport.connections import PAGE_SIZE, Page, Pager
from ghcrawl_dagster.github.transport.steps import Steps, fetch_all, together
from ghcrawl_dagster.query.model import Query
from ghcrawl_dagster.search import spans
from ghcrawl_dagster.search.counting import TRIES, adds_up, count_parts, search_page
from ghcrawl_dagster.values.ranges import OVERGROWN, SEARCH_CAP, Checkpoint, Gap, Range, Sighting, Span

_SLACK = 3  # rows asked for beyond the count, in case it has grown
_ROWS_WORTH_A_CUT = 30  # reading so many costs about as much as counting four parts
_SORTS = ("stars", "updated-asc", "updated", "forks")  # what ties under one order may not under the next


class Reader:
    """Holds one range's repositories. `unreadable` and `gaps` are final once its steps have ended."""

    def __init__(self, query: Query, whole: Range, held: Iterable[Sighting], now: int) -> None:
        self._query, self._span, self._now = query, whole.span, now
        self._held = {repository.database_id: repository for repository in held}
        self._reported = set(self._held)
        self._fresh: list[Repository] = []
        self._cursor: str | None = None
        self.count = self._counted_before = whole.count
        self.unreadable = 0
        self.gaps: list[Gap] = []

    @property
    def held_count(self) -> int:
        return len(self._held)

    @property
    def fresh_count(self) -> int:
        return len(self._fresh)

    def take_fresh(self) -> list[Repository]:
        """The repositories first seen since the last call."""
        fresh, self._fresh = self._fresh, []
        return fresh

    def checkpoint(self, number: int, fresh: Sequence[Repository], done: bool) -> Checkpoint:
        unreadable, gaps = (self.unreadable, self.gaps) if done else (0, [])
        ids = [repository.database_id for repository in fresh]
        return Checkpoint(number, ids, self._cursor, self.count, unreadable, gaps, done)

    def read(self, cursor: str | None = None) -> Steps[None]:
        """From the start, or from a checkpoint's cursor."""
        in_doubt = yield from self._read_through(cursor)
        if in_doubt:
            # Those who have left are held too, and would make a count agree in place of one that was skipped.
            self._held.clear()
            self._cursor = None
            yield from self._read_through(None)
        if self.held_count + self.unreadable < self.count <= self._counted_before + OVERGROWN:
            self.unreadable = 0
            yield from self.mend()

    def _read_through(self, cursor: str | None) -> Steps[bool]:
        """Returns whether rows that left may have made it skip others: a cursor is an offset."""
        text, known = self._text(self._span, "stars"), set(self._held)
        pager, pages = Pager(Search(text, after=cursor), search_page), list[Page[Repository]]()
        seen, left = max(len(known) - seams.REACH, 0) if cursor else 0, 0
        while not pager.done and seen < SEARCH_CAP:
            page = yield from pager.next_page(_first(self.count - seen))
            if cursor and not pages and (left := seams.left_since_checkpoint(page, known)) >= seams.REACH:
                return True
            self._keep(page)
            if page.count:  # the highest count of a reading stands, since the rows that left are held too
                self.count = max(page.count + left, self.count if pages or cursor else 0)
            pages.append(page)
            seen += len(page.nodes)
            if page.count > SEARCH_CAP:
                break
            if len(page.cursors) > seams.REACH:  # a few rows back, so that whoever goes on can prove the seam
                self._cursor = page.cursors[-seams.REACH - 1]

        self.unreadable = seams.distinct_unreadable(self._span, pages)
        if self.held_count + self.unreadable < self.count:
            for page in (yield from fetch_all(list(seams.around_torn_seams(text, pages)))):
                self._keep(page)
        is_short = self.held_count + self.unreadable < self.count
        return is_short and (left > 0 or seams.fell_past_reach(pages))

    def mend(self) -> Steps[None]:
        """Find whatever is counted and not held."""
        yield from self._mend(Range(self._span, self.count))

    def _mend(self, part: Range) -> Steps[None]:
        """Cut and count down to parts that fit one page, which has no seam to hide anything."""
        held = self._held_in(part.span)
        missing = part.count - len(held)
        if missing <= 0:
            return
        if part.span.is_point:
            yield from self._read_point(part)
            return
        if part.count <= min(PAGE_SIZE - _SLACK, missing * _ROWS_WORTH_A_CUT):
            if (yield from self._read_whole_page(part)):
                return
        elif not held and part.count <= SEARCH_CAP:
            yield from self._walk(part, "stars")

        if len(held := self._held_in(part.span)) >= part.count:
            return
        count, parts = yield from count_parts(self._query, part, self._cut(part, held))
        explained = sum(max(piece.count, len(self._held_in(piece.span))) for piece in parts)
        if explained < count and not adds_up(count, explained):
            self._gap(part.span, count - explained)
        yield from together(map(self._mend, parts))

    def _read_whole_page(self, part: Range) -> Steps[bool]:
        """Settle a part from a single page. False if it does not come as one."""
        count, ids = part.count, set()
        for _ in range(TRIES):
            page = yield from search_page(Search(self._text(part.span, "stars"), first=_first(count)))
            self._keep(page)
            if page.has_next:
                return False
            count = page.count or count
            ids |= {node.database_id for node in page.whole if is_eligible(node)}
            if len(ids) + sum(map(seams.is_unreadable, page.nodes)) >= count or not page.count:
                break
        self._settle(part.span, count - len(ids), _nulls(page))
        return True

    def _read_point(self, part: Range) -> Steps[None]:
        """One star count and one creation second cannot be cut, only read again in other orders."""
        nulls = 0
        for sort in islice(cycle(_SORTS), 2 * len(_SORTS)):
            if len(self._held_in(part.span)) + nulls >= min(part.count, SEARCH_CAP):
                break
            pages = yield from self._walk(part, sort)
            nulls = max(nulls, *map(_nulls, pages))
        self._settle(part.span, part.count - len(self._held_in(part.span)), nulls)

    def _walk(self, part: Range, sort: str) -> Steps[list[Page[Repository]]]:
        pager, pages, seen = Pager(Search(self._text(part.span, sort)), search_page), [], 0
        while not pager.done and seen < SEARCH_CAP:
            page = yield from pager.next_page(_first(part.count - seen))
            self._keep(page)
            pages.append(page)
            seen += len(page.nodes)
        return pages

    def _keep(self, page: Page[Repository]) -> None:
        for node in filter(is_eligible, page.whole):
            sighting = Sighting(node.database_id, node.star_count, int(node.created_at.timestamp()))
            self._held.setdefault(node.database_id, sighting)
            if node.database_id not in self._reported:
                self._reported.add(node.database_id)
                self._fresh.append(node)

    def _settle(self, span: Span, missing: int, nulls: int) -> None:
        unreadable = max(min(nulls, missing), 0)
        self.unreadable += unreadable
        if missing > unreadable:
            self._gap(span, missing - unreadable)

    def _gap(self, span: Span, size: int) -> None:
        self.gaps.append(Gap(self._query.search_text(span), size))

    def _held_in(self, span: Span) -> list[Sighting]:
        # A live star count may lie outside the range that the index put it in.
        low, high = self._span.min_stars, self._span.max_stars
        return [r for r in self._held.values() if span.holds(min(max(r.star_count, low), high), r.created)]

    def _cut(self, part: Range, held: Sequence[Sighting]) -> list[Span]:
        """By creation time where possible: unlike a star count, it is the same in the index and on the node."""
        span, pieces = part.span, 8 if part.count > SEARCH_CAP else 4
        if span.first_created == span.last_created:
            return spans.cut(span, pieces, self._now)
        if not held:
            return spans.cut_by_time(span, pieces, self._now)
        times = sorted(repository.created for repository in held)
        starts = {times[len(times) * n // pieces] for n in range(1, pieces)}
        if len(starts) < pieces - 1:  # many share a second, so set it apart
            starts |= {start + 1 for start in starts}
        return spans.cut_at_seconds(span, {min(max(s, span.first_created + 1), span.last_created) for s in starts})

    def _text(self, span: Span, sort: str) -> str:
        return f"{self._query.search_text(span)} sort:{sort}"


def _first(expected: int) -> int:
    return min(expected + _SLACK, PAGE_SIZE) if expected > 0 else PAGE_SIZE


def _nulls(page: Page[Repository]) -> int:
    return len(page.nodes) - sum(map(is_eligible, page.whole))
