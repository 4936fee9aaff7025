"""Renders the HTML report. Every list and text in it has a limit, so its size does not grow with the crawl's."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from datetime import timedelta
from itertools import pairwise
from typing import NamedTuple

import jinja2

from ghcrawl_dagster import __version__
from ghcrawl_dagster.postgres.connection import Database, Row
from ghcrawl_dagster.postgres.ledger import readings_of
from ghcrawl_dagster.postgres.questions.comparison import Comparison
from ghcrawl_dagster.postgres.questions.gains import Gains
from ghcrawl_dagster.postgres.questions.selection import Selection
from ghcrawl_dagster.postgres.questions.watched_gains import WatchedGains
from ghcrawl_dagster.report.basis import MADE_UP, Basis
from ghcrawl_dagster.values import bursts
from ghcrawl_dagster.values.crawls import Changes
from ghcrawl_dagster.values.growth import SOURCES, Counts, GroupGain, Mover, OwnerGain
from ghcrawl_dagster.values.readings import ACTIVITY, Reading
from ghcrawl_dagster.values.website import website_of

_MAX_MOVERS = 10  # This limits each of the lists of gainers, newcomers, departures and owners.
_MAX_WATCHED = 200
_MAX_GROUPS = 100
_MAX_TOP_ROWS = 2_000
_MAX_LANGUAGES = 10
_MAX_SPARKLINE_POINTS = 60
_MAX_HOMEPAGE_LENGTH = 200
_WATCHED_SPARKLINE_PERIOD = timedelta(days=365)
_SPARKLINE_SIZE = 100  # This is the width and the height of the viewBox in parts.html.jinja.
_WEB_ADDRESS = re.compile(
    r"""
    (?P<scheme>https?://)?
    [\w-]+(\.[\w-]+)+  # a host name with at least one dot
    (:\d+)?            # a port
    ([/?#]\S*)?        # a path, a query or a fragment
    """,
    re.IGNORECASE | re.VERBOSE,
)


@dataclass(frozen=True)
class _Growth:
    """What changed between two crawls."""

    changes: Changes
    gainers: list[Mover]
    sparklines: dict[int, str]  # Each gainer has one, under its id.
    newcomers: list[Mover]
    leading_newcomer: Mover | None  # This is a newcomer that surely gained more than the top gainer did.
    departures: list[Mover]
    gone_ids: set[int]  # These departures were deleted or made private. The others dropped out of the ranking.


@dataclass(frozen=True)
class _ActivityRow:
    # These are the issues opened and closed, and the pull requests opened and merged. None if they were never read.
    counts: list[int] | None
    caveat: str


@dataclass(frozen=True)
class _WatchedSection:
    """What the report shows of the watch list. The keys of the dictionaries are the ids of its members."""

    gains: WatchedGains
    members: list[Mover]
    sparklines: dict[int, str]
    activity: dict[int, _ActivityRow]
    groups: list[GroupGain]


class _TableRow(NamedTuple):
    repository: Row | Mover
    reason_for_no_rank: str  # This is "left" or "watched", or empty for a repository that has a rank.


class _Point(NamedTuple):
    position: float  # This runs from 0 at the start of the period to 1 at its end.
    stars: int


class _Bar(NamedTuple):
    label: str
    repositories: int


@dataclass(frozen=True)
class _Totals:
    owners: list[OwnerGain]
    bar_charts: dict[str, list[_Bar]]


def render_report(
    selection: Selection,
    basis: Basis,
    comparison: Comparison | None,
    watched_gains: WatchedGains | None,
    watched_basis: Basis | None,
) -> str:
    """Return the report as HTML."""
    gains = comparison if selection.crawl else watched_gains
    # Most of the time goes on waiting for PostgreSQL, so the totals and the templates are prepared meanwhile.
    with ThreadPoolExecutor(max_workers=2) as background:
        pending_template = background.submit(_compiled_page)
        pending_totals = background.submit(_totals, selection, gains)
        growth = _growth(comparison) if comparison else None
        watched = _watched_section(watched_gains) if watched_gains else None
        totals = pending_totals.result()

    departures = growth.departures if growth else []
    mentioned: list[Mover] = []
    if growth:
        mentioned += [*growth.gainers, *growth.newcomers, *growth.departures]
    if watched:
        mentioned += watched.members

    table = _searchable_table(selection, mentioned, departures)
    table_ids = [row.repository.database_id for row in table]
    return pending_template.result().render(
        selection=selection,
        crawl=selection.crawl,
        basis=basis,
        watched_basis=watched_basis,
        site=None if basis.source == MADE_UP else website_of(basis.source),
        gains=gains,
        growth=growth,
        watched=watched,
        max_groups=_MAX_GROUPS,
        owners=totals.owners,
        bar_charts=totals.bar_charts,
        table=table,
        top_count=min(selection.size, _MAX_TOP_ROWS),
        details=selection.descriptions(table_ids),
        burst_rule=bursts.BURST_DEFINITION,
        sources=SOURCES,
        version=selection.crawl.version if selection.crawl else __version__,
    )


def _compiled_page() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ghcrawl_dagster.report.pages"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["thousands"] = "{:,}".format
    environment.filters["signed"] = "{:+,}".format
    environment.filters["web_address"] = _web_address
    environment.get_template("parts.html.jinja")  # The page would otherwise compile this only when it is rendered.
    return environment.get_template("report.html.jinja")


def _totals(selection: Selection, gains: Gains | None) -> _Totals:
    with closing(Database(selection.database.address)) as database:
        return _Totals(
            owners=gains.read_through(database).owners(_MAX_MOVERS) if gains else [],
            bar_charts=_bar_charts(selection.read_through(database)) if selection.size else {},
        )


def _growth(comparison: Comparison) -> _Growth:
    gainers = comparison.gainers(_MAX_MOVERS)
    newcomers = comparison.newcomers(_MAX_MOVERS)
    counts_by_id = comparison.counts(gainers, comparison.since)
    sparklines = {}
    for gainer in gainers:
        points = _points_between_crawls(gainer, counts_by_id[gainer.database_id])
        sparklines[gainer.database_id] = _sparkline(points)
    return _Growth(
        changes=comparison.changes(),
        gainers=gainers,
        sparklines=sparklines,
        newcomers=newcomers,
        leading_newcomer=_leading_newcomer(newcomers, gainers),
        departures=comparison.departures(_MAX_MOVERS),
        gone_ids=comparison.gone(),
    )


def _leading_newcomer(newcomers: Sequence[Mover], gainers: Sequence[Mover]) -> Mover | None:
    """The newcomer with the largest minimum gain, if that is more than the top gainer's gain."""
    leader = None
    gain_to_beat = max((gainer.gained or 0 for gainer in gainers), default=0)
    for newcomer in newcomers:
        minimum_gain = newcomer.gained_at_least or 0
        if minimum_gain > gain_to_beat:
            leader = newcomer
            gain_to_beat = minimum_gain
    return leader


def _points_between_crawls(gainer: Mover, counts: Counts) -> list[_Point]:
    """A gainer's stars on each day from the earlier crawl to the later one.

    The two ends are those crawls' own counts, because other crawls on the same days may have seen different ones.
    """
    period_days = (gainer.until - gainer.since).days
    stars_at_start = gainer.star_count - (gainer.gained or 0)
    points = [_Point(0, stars_at_start)]
    for day, stars in counts.items():
        if gainer.since < day < gainer.until:
            points.append(_Point((day - gainer.since).days / period_days, stars))
    points.append(_Point(1, gainer.star_count))
    return points


def _sparkline(points: Sequence[_Point]) -> str:
    """The `points` attribute of an SVG polyline that fills its box. It is empty if there is no line to draw."""
    if len(points) < 2:
        return ""
    lowest = min(point.stars for point in points)
    highest = max(point.stars for point in points)
    # A long series is thinned out, but its last point is always kept.
    step = math.ceil(len(points) / _MAX_SPARKLINE_POINTS)
    kept_points = [*points[:-1:step], points[-1]]

    coordinates = []
    for point in kept_points:
        x = _SPARKLINE_SIZE * point.position
        # In SVG, y grows downwards. A flat line runs through the middle.
        y = _SPARKLINE_SIZE / 2
        if highest > lowest:
            y = _SPARKLINE_SIZE * (highest - point.stars) / (highest - lowest)
        coordinates.append(f"{x:.1f},{y:.0f}")
    return " ".join(coordinates)


def _watched_section(gains: WatchedGains) -> _WatchedSection:
    members = gains.members(_MAX_WATCHED)
    first_day = gains.until - _WATCHED_SPARKLINE_PERIOD
    sparklines = {}
    for database_id, counts in gains.counts(members, first_day).items():
        points = [_Point((day - first_day) / _WATCHED_SPARKLINE_PERIOD, stars) for day, stars in counts.items()]
        sparklines[database_id] = _sparkline(points)
    return _WatchedSection(gains, members, sparklines, _activity_rows(gains, members), gains.groups(_MAX_GROUPS))


def _activity_rows(gains: WatchedGains, members: Sequence[Mover]) -> dict[int, _ActivityRow]:
    """A row for each member, under its id. There are no rows if no member's activity was ever read."""
    member_ids = [member.database_id for member in members]
    readings = readings_of(gains.selection.database, ACTIVITY, member_ids)
    if not readings:
        return {}
    counts_by_id = gains.activity(readings.keys())
    rows = {}
    for database_id in member_ids:
        caveat = _activity_caveat(readings.get(database_id), gains)
        rows[database_id] = _ActivityRow(counts_by_id.get(database_id), caveat)
    return rows


def _activity_caveat(reading: Reading | None, gains: WatchedGains) -> str:
    """Why a repository's stored activity does not cover the whole period, or empty text if it does."""
    if not reading:
        return "Its activity was not read"
    if not reading.is_complete or not reading.read_at:
        return f"Not complete: {reading.problem}"
    if reading.read_at.date() < gains.until:
        return f"Read only up to {reading.read_at:%Y-%m-%d}"
    if reading.covers_from and reading.covers_from.date() > gains.since:
        return f"Read only from {reading.covers_from:%Y-%m-%d}"
    return ""


def _searchable_table(selection: Selection, mentioned: Sequence[Mover], departures: Sequence[Mover]) -> list[_TableRow]:
    """The top rows, and every other repository that the page mentions, so that the search box finds them all."""
    mentioned_by_id = {mover.database_id: mover for mover in mentioned}
    ranked_by_id = {row.database_id: row for row in selection.rows(_MAX_TOP_ROWS)}
    ids_not_in_top = mentioned_by_id.keys() - ranked_by_id.keys()
    for row in selection.rows(only=ids_not_in_top):
        ranked_by_id[row.database_id] = row
    ranked_rows = sorted(ranked_by_id.values(), key=lambda row: row.rank)
    table = [_TableRow(row, "") for row in ranked_rows]

    departed_ids = {mover.database_id for mover in departures}
    for database_id, mover in mentioned_by_id.items():
        if database_id not in ranked_by_id:
            table.append(_TableRow(mover, "left" if database_id in departed_ids else "watched"))
    return table


def _bar_charts(selection: Selection) -> dict[str, list[_Bar]]:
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


def _star_bars(band_starts: Sequence[int], count_by_band: Counter[int]) -> list[_Bar]:
    """A bar for each band, from the highest that has a repository down to the lowest that has one."""
    bars = []
    for start, next_start in pairwise(band_starts):
        if min(count_by_band) <= start <= max(count_by_band):
            bars.append(_Bar(f"{start:,} to {next_start - 1:,}", count_by_band[start]))
    bars.reverse()
    return bars


def _language_bars(count_by_language: Counter[str]) -> list[_Bar]:
    """A bar for each of the commonest languages, one for all others, and one for repositories that have none."""
    languages = [_Bar(language, count) for language, count in count_by_language.items() if language]
    languages.sort(key=lambda bar: (-bar.repositories, bar.label))
    bars = languages[:_MAX_LANGUAGES]
    other_count = sum(bar.repositories for bar in languages[_MAX_LANGUAGES:])
    if other_count:
        bars.append(_Bar("Other", other_count))
    if count_by_language[""]:
        bars.append(_Bar("None detected", count_by_language[""]))
    return bars


def _web_address(homepage: str | None) -> str:
    """The homepage as a URL that is safe to link to, or empty text if it is not plainly a web address."""
    text = (homepage or "").strip()
    if len(text) > _MAX_HOMEPAGE_LENGTH:
        return ""
    match = _WEB_ADDRESS.fullmatch(text)
    if not match:
        return ""
    return text if match["scheme"] else f"https://{text}"  # Owners often leave out the scheme.
