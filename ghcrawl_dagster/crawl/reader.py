"""Reads a range until what is held agrees with GitHub's count, or the difference has a name."""

from collections.abc import Iterable, Sequence
from itertools import cycle, islice

from ghcrawl_dagster.crawl import seams, spans
from ghcrawl_dagster.crawl.counting import TRIES, adds_up, count_parts, search_until_believed
from ghcrawl_dagster.github.steps import together
from ghcrawl_dagster.query import Query
from ghcrawl_dagster.values.ranges import PAGE_SIZE, SEARCH_CAP, Gap, Page, Range, Repository, Search, Span, Steps

_SLACK = 3  # rows asked for beyond the count, in case it has grown
_ROWS_WORTH_A_CUT = 30  # reading so many costs about as much as counting four parts
_SORTS = ("stars", "updated-asc", "updated", "forks")  # what ties under one order may not under the next


class Reader:
    """Holds one range's repositories. `unreadable` and `gaps` are final once its steps have ended."""

    def __init__(self, query: Query, whole: Range, held: Iterable[Repository], now: int) -> None:
        self._query, self._span, self._now = query, whole.span, now
        self._held = {repository.database_id: repository for repository in held}
        self._fresh: list[Repository] = []
        self.count = whole.count
        self.cursor: str | None = None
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

    def read(self, cursor: str | None = None) -> Steps[None]:
        self.cursor = cursor
        text = self._text(self._span, "stars")
        pages: list[Page] = []
        seen = self.held_count if cursor else 0
        while True:
            page = yield from self._page(text, self.count - seen, self.cursor)
            if page.count:  # the highest count of this reading stands: a row that leaves makes a page skip another
                self.count = max(page.count, *(earlier.count for earlier in pages), 0)
            pages.append(page)
            seen += len(page.nodes)
            if _is_last(page, self.cursor, seen) or page.count > SEARCH_CAP:
                break
            self.cursor = page.cursors[-1]

        unreadable = seams.distinct_unreadable(self._span, pages)
        if self.held_count + unreadable < self.count and (torn := list(seams.around_torn_seams(text, pages))):
            for page in (yield torn):
                self._keep(page)
        if self.held_count + unreadable < self.count:
            yield from self.mend()
        else:
            self.unreadable = unreadable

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
            page = yield from self._page(self._text(part.span, "stars"), count, None)
            if page.has_next:
                return False
            count = page.count or count
            ids |= {node.database_id for node in page.nodes if isinstance(node, Repository)}
            if len(ids) + sum(map(seams.is_unreadable, page.nodes)) >= count or not page.count:
                break
        self._settle(part.span, count - len(ids), sum(not isinstance(node, Repository) for node in page.nodes))
        return True

    def _read_point(self, part: Range) -> Steps[None]:
        """One star count and one creation second cannot be cut, only read again in other orders."""
        nulls = 0
        for sort in islice(cycle(_SORTS), 2 * len(_SORTS)):
            if len(self._held_in(part.span)) + nulls >= min(part.count, SEARCH_CAP):
                break
            pages = yield from self._walk(part, sort)
            nulls = max(nulls, *(sum(not isinstance(node, Repository) for node in page.nodes) for page in pages))
        self._settle(part.span, part.count - len(self._held_in(part.span)), nulls)

    def _walk(self, part: Range, sort: str) -> Steps[list[Page]]:
        pages, cursor, seen = [], None, 0
        while True:
            page = yield from self._page(self._text(part.span, sort), part.count - seen, cursor)
            pages.append(page)
            seen += len(page.nodes)
            if _is_last(page, cursor, seen):
                return pages
            cursor = page.cursors[-1]

    def _page(self, text: str, expected: int, cursor: str | None) -> Steps[Page]:
        first = min(expected + _SLACK, PAGE_SIZE) if expected > 0 else PAGE_SIZE
        page = yield from search_until_believed(Search(text, first, cursor))
        self._keep(page)
        return page

    def _keep(self, page: Page) -> None:
        for node in page.nodes:
            if isinstance(node, Repository) and node.database_id not in self._held:
                self._held[node.database_id] = node
                self._fresh.append(node)

    def _settle(self, span: Span, missing: int, nulls: int) -> None:
        unreadable = max(min(nulls, missing), 0)
        self.unreadable += unreadable
        if missing > unreadable:
            self._gap(span, missing - unreadable)

    def _gap(self, span: Span, size: int) -> None:
        self.gaps.append(Gap(self._query.search_text(span), size))

    def _held_in(self, span: Span) -> list[Repository]:
        # A live star count may lie outside the range that the index put it in.
        low, high = self._span.min_stars, self._span.max_stars
        return [r for r in self._held.values() if span.holds(min(max(r.star_count, low), high), r.created)]

    def _cut(self, part: Range, held: Sequence[Repository]) -> list[Span]:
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


def _is_last(page: Page, cursor: str | None, seen: int) -> bool:
    return not page.has_next or not page.cursors or page.cursors[-1] in ("", cursor) or seen >= SEARCH_CAP
