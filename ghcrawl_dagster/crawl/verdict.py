"""Works out the figures that a crawl is judged by, once everything has been read and looked up.

A repository that the token may not read can show up twice: as a null in the search results, and as an absentee whose
lookup was forbidden. It must count against only one limit. A null has no id, so the two are matched by their stars. The
rules that turn the figures into a verdict are in `values/crawl/crawls.py`.
"""

from collections.abc import Sequence
from dataclasses import replace

from ghcrawl_dagster.values.crawl.blind_spots import BlindSpot, unexplained
from ghcrawl_dagster.values.crawl.crawls import Crawl, OpenAbsence

_MOST_NAMES_STORED = 1_000


def with_final_figures(
    crawl: Crawl, distinct: int, blind_spots: Sequence[BlindSpot], absences: Sequence[OpenAbsence]
) -> Crawl:
    """Return the crawl with its final figures. `distinct` is the number of different repositories that it holds."""
    forbidden = [
        BlindSpot(absence.star_count, absence.star_count, size=1) for absence in absences if absence.is_forbidden
    ]
    unidentified = unexplained(blind_spots, forbidden)
    already_counted_as_unreadable = _total_size(blind_spots) - _total_size(unidentified)
    return replace(
        crawl,
        rows=min(distinct, crawl.target),
        undecided=len(absences) - already_counted_as_unreadable,
        blind_spots=unidentified,
        missing_names=[absence.name for absence in absences[:_MOST_NAMES_STORED]],
    )


def _total_size(spots: Sequence[BlindSpot]) -> int:
    return sum(spot.size for spot in spots)
