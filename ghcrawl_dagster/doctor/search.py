"""Checks what a crawl assumes of search: its counts, its pages and its cap.

Search sometimes finds nothing for a moment, and stars move, so each check asks a second time before it fails.
"""

from collections.abc import Sequence
from dataclasses import replace

from ghcrawl_dagster.doctor.findings import REPORT_ADVICE, HarmlessError, NotTriedError
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.github.objects.comments import NodeWithId
from ghcrawl_dagster.github.objects.repositories import Repository, Search, SearchCount
from ghcrawl_dagster.github.transport.asks import RequestKind
from ghcrawl_dagster.github.transport.connections import PAGE_SIZE, Page, Pager
from ghcrawl_dagster.github.transport.steps import Steps, both, fetch, fetch_all
from ghcrawl_dagster.github.transport.unread import Unread
from ghcrawl_dagster.query.model import Query
from ghcrawl_dagster.search.counting import adds_up
from ghcrawl_dagster.search.spans import cut_at_seconds, cut_at_stars
from ghcrawl_dagster.values.crawl.ranges import SEARCH_CAP, Range, Span

# On github.com, several thousand repositories have this many stars. Only a smaller server needs the lower floors.
_FIRST_FLOOR = 8_192
_LOWER_FLOORS = (512, 32, 2, 0)
# The range whose count is compared with its rows holds about this many repositories.
_SMALL_RANGE = 20
# The last page starts this many results before the cap, and asks for twice as many.
_RESULTS_BEFORE_CAP = 10


class _SearchForIds(Search):
    """An ask for a page with only its ids. Cursors are opaque, so paging is the only way to reach the cap."""

    kind = RequestKind("page_of_ids", initial_capacity=PAGE_SIZE, min_capacity=1, max_capacity=PAGE_SIZE)
    fragments = "fragment repository on Repository { id }"
    model = NodeWithId  # type: ignore[assignment]


class SearchChecks:
    """Each check uses what the earlier ones have found."""

    def __init__(self) -> None:
        self.repositories: list[Repository] = []  # These are the most starred ones, in order.
        self._top: Range | None = None
        self._first_page: Page[Repository] | None = None

    def count(self) -> Steps[str]:
        """Finds the most starred range that exceeds the cap, or else takes the whole server."""
        top = yield from _first_range_over_cap([_FIRST_FLOOR])
        if top.count <= SEARCH_CAP:
            top = yield from _first_range_over_cap(_LOWER_FLOORS)
        if not top.count:
            top = yield from _first_range_over_cap(_LOWER_FLOORS)
        if not top.count:
            raise GhcrawlError(
                "Search finds no public repository, so there is nothing to crawl. If the server has some, try later."
            )
        self._top = top
        return f"{top.count:,} repositories match `{_text(top.span)}`."

    def page(self) -> Steps[str]:
        if not self._top:
            raise NotTriedError("It needs a count from search.")
        page = yield from _fetch_unless_empty(Search(_sorted_text(self._top.span)))
        self._first_page = page
        self.repositories = page.readable_nodes

        if not page.nodes:
            raise GhcrawlError(f"Search counts {self._top.count:,} repositories, but returns none. {REPORT_ADVICE}")
        reasons = " or ".join(sorted({node.reason for node in page.nodes if isinstance(node, Unread)}))
        if not self.repositories:
            raise GhcrawlError(
                f"Every repository on a page is {reasons}. Use a token that may read public repositories. "
                f"{REPORT_ADVICE}"
            )
        if any(node is Unread.BROKEN for node in page.nodes):
            raise HarmlessError(f"Some repositories on a page came incomplete. {REPORT_ADVICE}")
        if page.has_next and not adds_up(PAGE_SIZE, len(page.nodes)):
            raise HarmlessError(
                f"A page held only {len(page.nodes)} of {PAGE_SIZE} repositories, so a crawl will need more requests."
            )
        return f"{len(self.repositories)} of the {len(page.nodes)} repositories on a page can be read."

    def sums(self) -> Steps[str]:
        if not self._top or not self.repositories:
            raise NotTriedError("It needs a page from search.")
        mismatches = yield from self._find_mismatches(self._top.span)
        if mismatches:
            mismatches = yield from self._find_mismatches(self._top.span)
        if mismatches:
            raise GhcrawlError(f"{' '.join(mismatches)} A crawl's proof rests on these counts. {REPORT_ADVICE}")
        return "A range's count agrees with its parts by stars and by creation time, and a page with its count."

    def cap(self) -> Steps[str]:
        if not self._top or not self._first_page or not self.repositories:
            raise NotTriedError("It needs a page from search.")
        if self._top.count <= SEARCH_CAP:
            raise HarmlessError(
                f"This server has only {self._top.count:,} public repositories, too few to reach the cap of "
                f"{SEARCH_CAP:,}. A crawl does not need it here."
            )
        text = _sorted_text(self._top.span)
        cursors = yield from _page_to_cap(text, self._first_page)
        if not adds_up(SEARCH_CAP, len(cursors)):
            raise GhcrawlError(
                f"Search ends after {len(cursors):,} results, and a crawl expects {SEARCH_CAP:,}. {REPORT_ADVICE}"
            )

        # A crawl's last page can ask for more than is left below the cap, and must then just get fewer.
        cursor = cursors[-_RESULTS_BEFORE_CAP - 1]
        last_page = yield from _fetch_unless_empty(Search(text, first=2 * _RESULTS_BEFORE_CAP, after=cursor))
        if not last_page.nodes:
            raise GhcrawlError(f"A page that reaches past result {SEARCH_CAP:,} is empty. {REPORT_ADVICE}")
        if len(last_page.nodes) == 2 * _RESULTS_BEFORE_CAP:
            raise HarmlessError(f"Search goes on past {SEARCH_CAP:,} results. A crawl works, but makes no use of that.")
        return f"Search ends after {len(cursors):,} results, without an error."

    def _find_mismatches(self, whole: Span) -> Steps[list[str]]:
        """Returns a sentence for each comparison that fails. They all share one request."""
        last_of_small_range = self.repositories[:_SMALL_RANGE][-1]
        small_range = replace(whole, min_stars=last_of_small_range.star_count)
        in_parts, in_page = yield from both(_compare_parts(whole, self.repositories), _compare_page(small_range))
        return in_parts + in_page


def _text(span: Span) -> str:
    return Query().search_text(span)


def _sorted_text(span: Span) -> str:
    return f"{_text(span)} sort:stars"


def _first_range_over_cap(floors: Sequence[int]) -> Steps[Range]:
    """Counts from each of these star counts up. If no range exceeds the cap, it returns the last."""
    spans = [Span(min_stars=floor) for floor in floors]
    counts = yield from fetch_all([SearchCount(_text(span)) for span in spans])
    for span, count in zip(spans, counts, strict=True):
        if count > SEARCH_CAP:
            return Range(span, count)
    return Range(spans[-1], counts[-1])


def _fetch_unless_empty(search: Search) -> Steps[Page[Repository]]:
    """Fetches a page of a search that has matches, and fetches it once more if it says that there are none."""
    page = yield from fetch(search)
    if not page.count:
        page = yield from fetch(search)
    return page


def _compare_parts(whole: Span, repositories: Sequence[Repository]) -> Steps[list[str]]:
    """Cuts a range at the values of two of its repositories, and compares the parts' counts with its own."""
    middle = repositories[len(repositories) // 2]
    last = repositories[-1]
    second = int(last.created_at.timestamp())
    by_stars = cut_at_stars(whole, [middle.star_count, last.star_count])
    by_time = cut_at_seconds(whole, [int(middle.created_at.timestamp()), second])
    one_second = replace(whole, first_created=second, last_created=second)

    spans = [whole, one_second, *by_stars, *by_time]
    counts = yield from fetch_all([SearchCount(_text(span)) for span in spans])
    count_of = dict(zip(spans, counts, strict=True))

    mismatches = []
    for cut_by, parts in (("stars", by_stars), ("creation time", by_time)):
        total = sum(count_of[part] for part in parts)
        if not adds_up(count_of[whole], total):
            mismatches.append(f"`{_text(whole)}` counts {count_of[whole]:,}, but its parts by {cut_by} {total:,}.")
    # The sums allow for some drift, which would hide a range that leaves out the repositories at its ends.
    if not count_of[one_second]:
        mismatches.append(f"`{_text(one_second)}` counts 0, although {last.owner}/{last.name} matches it.")
    return mismatches


def _compare_page(span: Span) -> Steps[list[str]]:
    page = yield from fetch(Search(_sorted_text(span)))
    expected = min(page.count, PAGE_SIZE)
    # A page that was shortened after a timeout has a next one, and says nothing about the count.
    is_shortened = page.has_next and len(page.nodes) < expected
    if is_shortened or adds_up(expected, len(page.nodes)):
        return []
    return [f"`{_text(span)}` counts {page.count:,}, but returns {len(page.nodes):,}."]


def _page_to_cap(text: str, first_page: Page[Repository]) -> Steps[list[str]]:
    """Pages on from the first page to the cap, or to an earlier end. Returns the cursor of every result."""
    cursors = list(first_page.cursors)
    pager = Pager(_SearchForIds(text, after=cursors[-1]), _fetch_unless_empty)
    while not pager.done and len(cursors) < SEARCH_CAP:
        page = yield from pager.next_page(min(PAGE_SIZE, SEARCH_CAP - len(cursors)))
        cursors += page.cursors
    return cursors
