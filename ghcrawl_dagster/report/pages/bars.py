"""Counts repositories by their stars and by their language, for two bar charts."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from ghcrawl_dagster.postgres.questions.selection import Selection

_MAX_LANGUAGES = 10


class Bar(NamedTuple):
    label: str
    repositories: int


def bar_charts(selection: Selection) -> dict[str, list[Bar]]:
    """The bars that count the repositories by their stars, and by their language."""
    band_starts = _star_band_starts()
    count_by_band: Counter[int] = Counter()
    count_by_language: Counter[str] = Counter()
    for language, band_start, count in selection.tally(band_starts):
        count_by_band[band_start] += count
        count_by_language[language or ""] += count
    return {"stars": _star_bars(band_starts, count_by_band), "language": _language_bars(count_by_language)}


def _star_band_starts() -> list[int]:
    """The star counts at which the bands of the bar chart start: 0, 1, 2, 5, 10, 20, 50 and so on."""
    starts = [0]
    for power in range(9):
        starts += [10**power, 2 * 10**power, 5 * 10**power]
    # The series ends here, because five billion does not fit in a PostgreSQL integer.
    return [*starts, 1_000_000_000, 2_000_000_000]


def _star_bars(band_starts: Sequence[int], count_by_band: Counter[int]) -> list[Bar]:
    """A bar for each band, from the highest that has a repository down to the lowest that has one."""
    bars = []
    for start, next_start in pairwise(band_starts):
        if min(count_by_band) <= start <= max(count_by_band):
            bars.append(Bar(f"{start:,} to {next_start - 1:,}", count_by_band[start]))
    bars.reverse()
    return bars


def _language_bars(count_by_language: Counter[str]) -> list[Bar]:
    """A bar for each of the commonest languages, one for all others, and one for repositories that have none."""
    languages = [Bar(language, count) for language, count in count_by_language.items() if language]
    languages.sort(key=lambda bar: (-bar.repositories, bar.label))
    bars = languages[:_MAX_LANGUAGES]
    other_count = sum(bar.repositories for bar in languages[_MAX_LANGUAGES:])
    if other_count:
        bars.append(Bar("Other", other_count))
    if count_by_language[""]:
        bars.append(Bar("None detected", count_by_language[""]))
    return bars
