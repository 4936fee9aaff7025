"""The HTML report. Every list and every text in it is bounded, so its size does not grow with the target."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import timedelta
from itertools import pairwise
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import jinja2

from ghcrawl_dagster import __version__
from ghcrawl_dagster.postgres.questions.comparison import Comparison
from ghcrawl_dagster.postgres.questions.selection import Selection
from ghcrawl_dagster.postgres.questions.watched_gains import WatchedGains
from ghcrawl_dagster.postgres.sync.ledger import readings_of
from ghcrawl_dagster.report.basis import MADE_UP, Basis
from ghcrawl_dagster.values.bursts import RULE
from ghcrawl_dagster.values.growth import SOURCES, Counts, Mover
from ghcrawl_dagster.values.readings import ACTIVITY, Reading

_MOVERS, _WATCHED, _LEADERS, _LANGUAGES, _CURVE_POINTS = 10, 200, 2_000, 10, 60
_WATCHED_CURVE = timedelta(days=365)
_BAND_STARTS = [0, *(step * 10**power for power in range(10) for step in (1, 2, 5))][:-1]


def render_report(
    chosen: Selection,
    basis: Basis,
    comparison: Comparison | None,
    watched: WatchedGains | None,
    watched_basis: Basis | None,
    is_past: bool,
) -> str:
    """A report of the past shows no details, which are kept only as last read."""
    growth = comparison and _growth(comparison)
    listed = watched and _watch_list(watched)
    shown = [row for part in ("gainers", "newcomers", "departures") for row in (growth or {}).get(part, [])]
    shown += listed["members"] if listed else []
    table = _table(chosen, shown, growth["departures"] if growth else [])
    gains = comparison if chosen.crawl else watched
    template = _environment().get_template("page.html.jinja")
    return template.render(
        chosen=chosen,
        crawl=chosen.crawl,
        basis=basis,
        watched_basis=watched_basis,
        site=None if basis.source == MADE_UP else f"https://{_host(basis.source).removeprefix('api.')}",
        is_past=is_past,
        gains=gains,
        growth=growth,
        listed=listed,
        owners=gains.owners(_MOVERS) if gains else [],
        charts=_charts(chosen) if chosen.size else {},
        table=table,
        leaders=min(chosen.size, _LEADERS),
        details={} if is_past else chosen.descriptions([row.database_id for row, _ in table]),
        burst_rule=RULE if any(mover.burst for mover in shown) else "",
        sources=SOURCES,
        version=chosen.crawl.version if chosen.crawl else __version__,
    )


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ghcrawl_dagster.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"n": "{:,}".format, "signed": "{:+,}".format, "web_address": _web_address}
    return environment


def _growth(comparison: Comparison) -> dict[str, Any]:
    gainers = comparison.gainers(_MOVERS)
    counts = comparison.counts(gainers, comparison.since)
    newcomers = comparison.newcomers(_MOVERS)
    best_gain = (gainers[0].gained or 0) if gainers else 0
    best_newcomer = max(newcomers, key=lambda mover: mover.gained_at_least or 0, default=None)
    return {
        "changes": comparison.changes(),
        "gainers": gainers,
        "leading_newcomer": best_newcomer
        if best_newcomer and (best_newcomer.gained_at_least or 0) > best_gain
        else None,
        "curves": {mover.database_id: _polyline(_between(mover, counts[mover.database_id])) for mover in gainers},
        "newcomers": newcomers,
        "departures": comparison.departures(_MOVERS),
        "gone": comparison.gone(),
    }


def _between(mover: Mover, counts: Counts) -> list[tuple[float, int]]:
    """From the one crawl to the other, whatever else was crawled on their days."""
    days = (mover.until - mover.since).days
    inner = [((day - mover.since).days / days, n) for day, n in counts.items() if mover.since < day < mover.until]
    return [(0, mover.star_count - (mover.gained or 0)), *inner, (1, mover.star_count)]


def _watch_list(watched: WatchedGains) -> dict[str, Any]:
    members, first = watched.members(_WATCHED), watched.until - _WATCHED_CURVE
    curves = {
        database_id: _polyline([((day - first) / _WATCHED_CURVE, n) for day, n in counts.items()])
        for database_id, counts in watched.counts(members, first).items()
    }
    return {"gains": watched, "members": members, "curves": curves, "activity": _activity(watched, members)}


class _ActivityRow(NamedTuple):
    counts: list[int] | None  # None if its activity was never read
    caveat: str


def _activity(watched: WatchedGains, members: Sequence[Mover]) -> dict[int, _ActivityRow]:
    """Empty if the activity of none of them was ever read."""
    readings = readings_of(watched.chosen.database, ACTIVITY, (member.database_id for member in members))
    if not readings:
        return {}
    counts = watched.activity(readings.keys())
    return {
        member.database_id: _ActivityRow(
            counts.get(member.database_id), _caveat(readings.get(member.database_id), watched)
        )
        for member in members
    }


def _caveat(reading: Reading | None, watched: WatchedGains) -> str:
    if not reading:
        return "Its activity was not read"
    if not reading.is_complete or not reading.read_at:
        return f"Not complete: {reading.problem}"
    if reading.read_at.date() < watched.until:
        return f"Read only up to {reading.read_at:%Y-%m-%d}"
    if reading.covers_from and reading.covers_from.date() > watched.since:
        return f"Read only from {reading.covers_from:%Y-%m-%d}"
    return ""


def _polyline(points: Sequence[tuple[float, int]]) -> str:
    """In a box of 100 by 100, from shares of the period and counts."""
    if len(points) < 2:
        return ""
    low, high = min(n for _, n in points), max(n for _, n in points)
    kept = [*points[: -1 : -(-len(points) // _CURVE_POINTS)], points[-1]]
    return " ".join(f"{100 * x:.1f},{100 * (high - n) / (high - low) if high > low else 50:.0f}" for x, n in kept)


def _table(chosen: Selection, shown: Sequence[Mover], departures: Sequence[Mover]) -> list[tuple[Any, str]]:
    """The leaders and all else that the page names, so that a search finds them. One with no rank has a reason."""
    rows = {row.database_id: row for row in chosen.rows(_LEADERS)}
    rows |= {row.database_id: row for row in chosen.rows(only={mover.database_id for mover in shown} - rows.keys())}
    left = {mover.database_id for mover in departures}
    others = {mover.database_id: mover for mover in shown if mover.database_id not in rows}
    return [(row, "") for row in sorted(rows.values(), key=lambda row: row.rank)] + [
        (mover, "left" if database_id in left else "watched") for database_id, mover in others.items()
    ]


def _charts(chosen: Selection) -> dict[str, list[tuple[str, int]]]:
    bands, languages = Counter[int](), Counter[str]()
    for language, start, count in chosen.tally(_BAND_STARTS):
        bands[start] += count
        languages[language or ""] += count
    none, named = languages.pop("", 0), sorted(languages.items(), key=lambda pair: (-pair[1], pair[0]))
    rest = [("Other", sum(count for _, count in named[_LANGUAGES:])), ("None detected", none)]
    spans = [(start, end) for start, end in pairwise(_BAND_STARTS) if min(bands) <= start <= max(bands)]
    return {
        "stars": [(f"{start:,} to {end - 1:,}", bands[start]) for start, end in reversed(spans)],
        "language": named[:_LANGUAGES] + [(label, count) for label, count in rest if count],
    }


def _host(address: str) -> str:
    try:
        return urlsplit(address).hostname or ""
    except ValueError:
        return ""


def _web_address(homepage: str | None) -> str:
    """Empty unless it is plainly one. Owners often leave out the scheme."""
    text = (homepage or "").strip()
    found = re.fullmatch(r"(?i)(https?://)?[\w-]+(\.[\w-]+)+(:\d+)?([/?#]\S*)?", text) if len(text) <= 200 else None
    return "" if not found else text if found[1] else f"https://{text}"
