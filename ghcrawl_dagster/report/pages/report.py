"""Renders the HTML report. Every list and text in it has a limit, so its size does not grow with the crawl's."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import jinja2

from ghcrawl_dagster import __version__
from ghcrawl_dagster.postgres.connection import Database, Row
from ghcrawl_dagster.postgres.questions.gains import Gains
from ghcrawl_dagster.postgres.questions.selection import Selection
from ghcrawl_dagster.report.changes import MAX_MOVERS, Overview
from ghcrawl_dagster.report.pages.bars import Bar, bar_charts
from ghcrawl_dagster.report.pages.templating import address_on, page_templates, website
from ghcrawl_dagster.values.stars.growth import Mover, OwnerGain

_MAX_WATCHED = 200
_MAX_GROUPS = 100
_MAX_TOP_ROWS = 2_000


class _TableRow(NamedTuple):
    repository: Row | Mover
    reason_for_no_rank: str  # This is "left" or "watched", or empty for a repository that has a rank.


@dataclass(frozen=True)
class _Totals:
    owners: list[OwnerGain]
    bar_charts: dict[str, list[Bar]]


def render_report(overview: Overview) -> str:
    selection = overview.subjects.main
    main_changes = overview.ranking if selection.crawl else overview.watched
    gains = main_changes.gains if main_changes else None
    top_count = min(selection.size, _MAX_TOP_ROWS)
    # Most of the time goes on waiting for PostgreSQL, so the totals and the templates are prepared meanwhile.
    with selection.database.twin_in_snapshot() as twin, ThreadPoolExecutor(max_workers=2) as background:
        pending_template = background.submit(_compiled_report)
        pending_totals = background.submit(_totals, selection, gains, twin)
        table = _searchable_table(selection, overview)
        totals = pending_totals.result()

    table_ids = [row.repository.database_id for row in table]
    site = website(overview.basis)
    return pending_template.result().render(
        overview=overview,
        gains=gains,
        site=site,
        address_of=lambda repo: address_on(site, repo.owner, repo.name),
        max_watched=_MAX_WATCHED,
        max_groups=_MAX_GROUPS,
        owners=totals.owners,
        bar_charts=totals.bar_charts,
        table=table,
        top_count=top_count,
        details=selection.descriptions(table_ids),
        former_names=selection.former_names(table_ids),
        version=selection.crawl.version if selection.crawl else __version__,
    )


def _compiled_report() -> jinja2.Template:
    templates = page_templates()
    # The report would otherwise compile these only when it is rendered.
    templates.get_template("parts.html.jinja")
    templates.get_template("sections.html.jinja")
    return templates.get_template("report.html.jinja")


def _totals(selection: Selection, gains: Gains | None, database: Database) -> _Totals:
    own_selection = selection.read_through(database)
    return _Totals(
        owners=gains.read_through(database).owners(MAX_MOVERS) if gains else [],
        bar_charts=bar_charts(own_selection) if own_selection.size else {},
    )


def _searchable_table(selection: Selection, overview: Overview) -> list[_TableRow]:
    """The top rows, and every other repository that the page mentions, so that the search box finds them all."""
    ranking = overview.ranking
    departures: Sequence[Mover] = ranking.departures if ranking else []
    members = overview.watched.members[:_MAX_WATCHED] if overview.watched else []
    unranked = {mover.database_id: _TableRow(mover, "watched") for mover in members}
    unranked |= {mover.database_id: _TableRow(mover, "left") for mover in departures}

    mentioned_ids = set(unranked)
    if ranking:
        mentioned_ids |= {mover.database_id for mover in [*ranking.gainers, *ranking.newcomers]}
    mentioned_ids |= {event.database_id for event in overview.renamed[:MAX_MOVERS]}
    ranked = {row.database_id: row for row in selection.rows(_MAX_TOP_ROWS)}
    ranked |= {row.database_id: row for row in selection.rows(only=mentioned_ids - ranked.keys())}

    table = [_TableRow(row, "") for row in sorted(ranked.values(), key=lambda row: row.rank)]
    return table + [row for database_id, row in unranked.items() if database_id not in ranked]
