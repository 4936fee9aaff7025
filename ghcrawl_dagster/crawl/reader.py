"""Reads one range until every repository that GitHub counts in it is accounted for.

Paging through a search can skip rows, since the results move between two requests. The reader therefore compares the
number of distinct ids that it holds with GitHub's count. If some are missing, it first reads again around the page
boundaries (see `seams.py`). If that is not enough, it reconciles: it cuts the range, counts the parts, and repeats this
for those that are short, down to parts that fit one page. Whatever is still missing then is recorded, as unreadable if
GitHub returned a null for it, and otherwise as a gap.

A *seam* is the boundary between two pages. A resume starts `seams.OVERLAP_ROWS` rows before its checkpoint, and tells
from those rows how many *departures* there were: repositories that were read, and have since left the range.
"""

from collections.abc import Iterable, Sequence

from ghcrawl_dagster.crawl import seams
from ghcrawl_dagster.github.objects.repositories import Repository, Search, is_eligible
from ghcrawl_dagster.github.transport.connections import PAGE_SIZE, Page, Pager
from ghcrawl_dagster.github.transport.steps import Steps, fetch_all, together
from ghcrawl_dagster.query.model import Query
from ghcrawl_dagster.search import spans
from ghcrawl_dagster.search.counting import PAGE_TRIES, SORT_ORDERS, adds_up, count_parts, search_page
from ghcrawl_dagster.values.crawl.ranges import OVERGROWN_MARGIN, SEARCH_CAP, Checkpoint, Gap, Range, Sighting, Span

# A last page asks for this many rows beyond the count, in case the range has grown.
_EXTRA_ROWS = 3
# Reading this many rows costs about as much as cutting a part and counting its pieces.
_ROWS_WORTH_A_CUT = 30
_PIECES_OF_A_CUT = 4
_PIECES_OF_A_CUT_OVER_THE_CAP = 8
_ROUNDS_OF_SORT_ORDERS = 2


class Reader:
    """Reads one range, and holds the repositories that were seen in it.

    `held` are those that were stored earlier. `count` is GitHub's count for the range. It is final, like `unreadable`
    and `gaps`, once the steps of `read` or `reconcile` have ended.
    """

    def __init__(self, query: Query, whole: Range, held: Iterable[Sighting], now: int) -> None:
        self._query = query
        self._span = whole.span
        self._now = now
        self._initial_count = whole.count
        self._held = {sighting.database_id: sighting for sighting in held}
        # Unlike `_held`, this is never emptied, so a range that is read again hands on no repository twice.
        self._ever_seen_ids = set(self._held)
        self._fresh: list[Repository] = []
        self._resume_cursor: str | None = None
        self.count = whole.count
        self.unreadable = 0
        self.gaps: list[Gap] = []

    @property
    def held_count(self) -> int:
        return len(self._held)

    @property
    def fresh_count(self) -> int:
        return len(self._fresh)

    def take_fresh(self) -> list[Repository]:
        """Return the repositories that were first seen since the last call."""
        fresh = self._fresh
        self._fresh = []
        return fresh

    def checkpoint(self, number: int, fresh: Sequence[Repository], done: bool) -> Checkpoint:
        """Describe the progress so far. Unreadable rows and gaps are left out until they are final."""
        return Checkpoint(
            number=number,
            ids=[repository.database_id for repository in fresh],
            cursor=self._resume_cursor,
            count=self.count,
            unreadable=self.unreadable if done else 0,
            gaps=self.gaps if done else [],
            done=done,
        )

    def read(self, cursor: str | None = None) -> Steps[None]:
        """Read the range from its start, or resume at a checkpoint's cursor."""
        must_start_over = yield from self._read_pages(cursor)
        if must_start_over:
            # Repositories that have left the range are still held. Each would make up the count for a skipped one.
            self._held.clear()
            self._resume_cursor = None
            yield from self._read_pages(None)

        # An overgrown range is not worth reconciling, since the crawler plans it again.
        is_overgrown = self.count > self._initial_count + OVERGROWN_MARGIN
        if self._is_short() and not is_overgrown:
            # Reconciling counts the unreadable rows anew, part by part.
            self.unreadable = 0
            yield from self.reconcile()

    def _is_short(self) -> bool:
        return self.held_count + self.unreadable < self.count

    def _read_pages(self, cursor: str | None) -> Steps[bool]:
        """Page through the range by stars, and return whether it must be read again from its start.

        A cursor is an offset, so each repository that leaves the rows before it makes the next page skip another.
        """
        text = self._search_text(self._span, "stars")
        known_ids = set(self._held)
        pager = Pager(Search(text, after=cursor), search_page)
        pages: list[Page[Repository]] = []
        offset = max(len(known_ids) - seams.OVERLAP_ROWS, 0) if cursor else 0
        departures = 0

        while not pager.done and offset < SEARCH_CAP:
            page = yield from pager.next_page(_page_size(self.count - offset))
            is_first_page = not pages
            if cursor and is_first_page:
                departures = seams.departures_since_checkpoint(page, known_ids)
                if departures >= seams.OVERLAP_ROWS:
                    return True
            self._keep(page)
            self._update_count(page, departures, is_start_of_range=is_first_page and not cursor)
            pages.append(page)
            offset += len(page.nodes)
            if page.count > SEARCH_CAP:
                # Paging cannot reach the end of this range, so it has to be cut.
                break
            self._update_resume_cursor(page)

        self.unreadable = seams.distinct_unreadable(self._span, pages)
        if self._is_short():
            yield from self._read_across_seams(text, pages)
        return self._is_short() and (departures > 0 or seams.count_fell_past_overlap(pages))

    def _update_count(self, page: Page[Repository], departures: int, is_start_of_range: bool) -> None:
        """Keep the highest count since the first page, because the repositories that have left are still held."""
        if not page.count:
            return
        if is_start_of_range:
            self.count = page.count
        else:
            self.count = max(self.count, page.count + departures)

    def _update_resume_cursor(self, page: Page[Repository]) -> None:
        """Keep a cursor that lies a few rows back. A resume that meets those rows again has skipped nothing."""
        cursor = seams.cursor_before_seam(page)
        if cursor is not None:
            self._resume_cursor = cursor

    def _read_across_seams(self, text: str, pages: Sequence[Page[Repository]]) -> Steps[None]:
        searches = list(seams.searches_across_moved_seams(text, pages))
        seam_pages = yield from fetch_all(searches)
        for page in seam_pages:
            self._keep(page)

    def reconcile(self) -> Steps[None]:
        """Find the repositories that GitHub counts in the range and that are not held."""
        yield from self._reconcile_part(Range(self._span, self.count))

    def _reconcile_part(self, part: Range) -> Steps[None]:
        """Read a part that is short, or cut it further. A part that fits one page has no seam to hide a row."""
        held = self._held_in(part.span)
        missing = part.count - len(held)
        if missing <= 0:
            return
        if part.span.is_point:
            yield from self._read_in_several_orders(part)
            return

        fits_one_page = part.count <= PAGE_SIZE - _EXTRA_ROWS
        is_cheaper_than_a_cut = part.count <= missing * _ROWS_WORTH_A_CUT
        if fits_one_page and is_cheaper_than_a_cut:
            is_settled = yield from self._read_single_page(part)
            if is_settled:
                return
        elif not held and part.count <= SEARCH_CAP:
            # All of this part has to be read anyway, and plain paging finds most of it.
            yield from self._scan(part, "stars")

        held = self._held_in(part.span)
        if len(held) < part.count:
            yield from self._cut_and_reconcile(part, held)

    def _cut_and_reconcile(self, part: Range, held: Sequence[Sighting]) -> Steps[None]:
        whole_count, pieces = yield from count_parts(self._query, part, self._cut(part, held))
        in_pieces = sum(max(piece.count, len(self._held_in(piece.span))) for piece in pieces)
        if in_pieces < whole_count and not adds_up(whole_count, in_pieces):
            # GitHub counts these repositories in the whole but in none of its pieces, so no piece will look for them.
            self._add_gap(part.span, whole_count - in_pieces)
        yield from together(self._reconcile_part(piece) for piece in pieces)

    def _read_single_page(self, part: Range) -> Steps[bool]:
        """Read a part as one page and record what it lacks. Return False if it turns out to have more pages."""
        text = self._search_text(part.span, "stars")
        count = part.count
        ids: set[int] = set()
        for _ in range(PAGE_TRIES):
            page = yield from search_page(Search(text, first=_page_size(count)))
            self._keep(page)
            if page.has_next:
                return False
            if page.count:
                count = page.count
            ids |= {node.database_id for node in page.readable_nodes if is_eligible(node)}
            accounted_for = len(ids) + seams.count_unreadable(page.nodes)
            if accounted_for >= count or not page.count:
                break
        self._record_missing(part.span, count - len(ids), _count_unusable(page))
        return True

    def _read_in_several_orders(self, part: Range) -> Steps[None]:
        """Read a part of one star count and one creation second, which cannot be cut, and record what it lacks."""
        reachable = min(part.count, SEARCH_CAP)
        nulls = 0
        for sort_order in SORT_ORDERS * _ROUNDS_OF_SORT_ORDERS:
            if len(self._held_in(part.span)) + nulls >= reachable:
                break
            pages = yield from self._scan(part, sort_order)
            # Nulls on different pages may be the same repository, so only those of one page are surely distinct.
            for page in pages:
                nulls = max(nulls, _count_unusable(page))
        missing = part.count - len(self._held_in(part.span))
        self._record_missing(part.span, missing, nulls)

    def _scan(self, part: Range, sort_order: str) -> Steps[list[Page[Repository]]]:
        """Page through a part once, with no check of the seams."""
        pager = Pager(Search(self._search_text(part.span, sort_order)), search_page)
        pages = []
        offset = 0
        while not pager.done and offset < SEARCH_CAP:
            page = yield from pager.next_page(_page_size(part.count - offset))
            self._keep(page)
            pages.append(page)
            offset += len(page.nodes)
        return pages

    def _keep(self, page: Page[Repository]) -> None:
        for repository in filter(is_eligible, page.readable_nodes):
            database_id = repository.database_id
            sighting = Sighting(database_id, repository.star_count, int(repository.created_at.timestamp()))
            self._held.setdefault(database_id, sighting)
            if database_id not in self._ever_seen_ids:
                self._ever_seen_ids.add(database_id)
                self._fresh.append(repository)

    def _record_missing(self, span: Span, missing: int, nulls: int) -> None:
        """Record missing repositories as unreadable as far as nulls explain them, and the others as a gap."""
        if missing <= 0:
            return
        unreadable = min(nulls, missing)
        self.unreadable += unreadable
        if missing > unreadable:
            self._add_gap(span, missing - unreadable)

    def _add_gap(self, span: Span, size: int) -> None:
        self.gaps.append(Gap(self._query.search_text(span), size))

    def _held_in(self, span: Span) -> list[Sighting]:
        """Return the held repositories that lie in a part of the range."""
        min_stars = self._span.min_stars
        max_stars = self._span.max_stars
        held = []
        for sighting in self._held.values():
            # The search index trails, so a repository's live star count may lie outside the range that returned it.
            stars_within_range = min(max(sighting.star_count, min_stars), max_stars)
            if span.holds(stars_within_range, sighting.created):
                held.append(sighting)
        return held

    def _cut(self, part: Range, held: Sequence[Sighting]) -> list[Span]:
        """Cut a part by creation time if possible. Unlike a star count, that is the same in the index and live."""
        span = part.span
        pieces = _PIECES_OF_A_CUT_OVER_THE_CAP if part.count > SEARCH_CAP else _PIECES_OF_A_CUT
        if span.is_one_second:
            return spans.cut(span, pieces, self._now)
        if not held:
            return spans.cut_by_time(span, pieces, self._now)
        return _cut_at_quantiles(span, pieces, held)

    def _search_text(self, span: Span, sort_order: str) -> str:
        return f"{self._query.search_text(span)} sort:{sort_order}"


def _cut_at_quantiles(span: Span, pieces: int, held: Sequence[Sighting]) -> list[Span]:
    """Cut a span by creation time, so that each piece has about the same number of the held repositories."""
    times = sorted(sighting.created for sighting in held)
    starts = {times[len(times) * piece // pieces] for piece in range(1, pieces)}
    if len(starts) < pieces - 1:
        # Many repositories were created in the same second, so that second becomes a piece of its own.
        starts |= {start + 1 for start in starts}
    starts_inside = {spans.clamp(start, span.first_created + 1, span.last_created) for start in starts}
    return spans.cut_at_seconds(span, starts_inside)


def _page_size(rows_expected: int) -> int:
    """Ask for little more than the rows that are left, or for a full page if the count has proved too low."""
    if rows_expected <= 0:
        return PAGE_SIZE
    return min(rows_expected + _EXTRA_ROWS, PAGE_SIZE)


def _count_unusable(page: Page[Repository]) -> int:
    """Count the rows of a page that gave no usable repository, whatever the reason."""
    usable = [repository for repository in page.readable_nodes if is_eligible(repository)]
    return len(page.nodes) - len(usable)
