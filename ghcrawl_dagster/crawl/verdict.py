"""The figures that a crawl is judged by, once everything has been read and looked up."""

from collections.abc import Sequence
from dataclasses import replace

from ghcrawl_dagster.values.blind_spots import BlindSpot, unexplained
from ghcrawl_dagster.values.crawls import Crawl, OpenAbsence

_MOST_NAMES = 1_000


def with_final_figures(
    crawl: Crawl, distinct: int, blind_spots: Sequence[BlindSpot], absences: Sequence[OpenAbsence]
) -> Crawl:
    """A known repository that search returned as null is already counted as unreadable, and must not count twice."""
    forbidden = [BlindSpot(each.star_count, each.star_count, size=1) for each in absences if each.is_forbidden]
    unknown = unexplained(blind_spots, forbidden)
    counted_as_unreadable = sum(spot.size for spot in blind_spots) - sum(spot.size for spot in unknown)
    return replace(
        crawl,
        rows=min(distinct, crawl.target),
        undecided=len(absences) - counted_as_unreadable,
        blind_spots=unknown,
        missing_names=[each.name for each in absences[:_MOST_NAMES]],
    )
