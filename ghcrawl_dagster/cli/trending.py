"""`ghcrawl trending`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from ghcrawl_dagster.cli.common import (
    LIMIT,
    demo_option,
    filter_option,
    json_option,
    print_json,
    print_table,
    query_option,
    say,
    settings_from,
    since_option,
    watched_option,
)
from ghcrawl_dagster.values.bursts import RULE
from ghcrawl_dagster.values.growth import PAST_STARS, SOURCES, Mover, OwnerGain
from ghcrawl_dagster.values.tabular import Field, Kind

if TYPE_CHECKING:
    from ghcrawl_dagster.postgres.gains import Gains
    from ghcrawl_dagster.postgres.selection import Selection

_GAINERS, _NEWCOMERS = 20, 5
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("rank", "star_count", "gained", "database_id", "repositories"), "integer"),
    **dict.fromkeys(("since", "until", "burst"), "date"),
    "percent": "number",
}


@click.command()
@since_option
@click.option("--by", type=click.Choice(["stars", "percent"], case_sensitive=False), default="stars", show_default=True)
@click.option(
    "--per", type=click.Choice(["repository", "owner"], case_sensitive=False), default="repository", show_default=True
)
@filter_option
@click.option("--language", default="", help="Only repositories of this primary language.")
@watched_option
@click.option("--limit", type=LIMIT, help=f"How many gainers.  [default: {_GAINERS}; all with --output]")
@click.option("--output", metavar="FILE", help="A .csv, .csv.gz, .jsonl, .parquet or .xlsx file, or - for CSV.")
@query_option
@json_option
@demo_option
def trending(
    since: str | None,
    by: str,
    per: str,
    filters: Sequence[str],
    language: str,
    watched: bool,
    limit: int | None,
    output: str | None,
    query: str | None,
    as_json: bool,
    demo: bool,
) -> None:
    """The largest gains in stars, and the newcomers to the set."""
    from ghcrawl_dagster.cli import which_rows
    from ghcrawl_dagster.cli.output import require_usable, write_rows
    from ghcrawl_dagster.postgres.access import open_database
    from ghcrawl_dagster.postgres.comparison import Comparison

    if output and as_json:
        raise click.UsageError("Give either --json or --output.")
    if output:
        require_usable(output)
    settings, limit = settings_from(demo, query=query), limit or (None if output else _GAINERS)
    gainers: Sequence[Mover | OwnerGain] = []
    newcomers: list[Mover] = []
    with open_database(settings) as database:
        chosen, _ = which_rows.chosen(database, settings, filters, watched, language=language)
        if gains := _introduced(chosen, since):
            gainers = (gains.owners if per == "owner" else gains.gainers)(limit, by == "percent")
            if isinstance(gains, Comparison) and per != "owner":
                newcomers = gains.newcomers(limit and _NEWCOMERS)
            if not gainers:
                which = (
                    f"{chosen.filter.conditions[-1].values[0]} " if language.strip() else "matching " * bool(filters)
                )
                say(f"No {which}{per} gained a star.")
    if output:
        fields = [Field(name, _KINDS.get(name, "text")) for name in (OwnerGain if per == "owner" else Mover)._fields]
        write_rows(output, fields, [*gainers, *newcomers])
    elif as_json:
        print_json([row._asdict() for row in [*gainers, *newcomers]])
    else:
        _print(gainers, newcomers, watched)


def _introduced(chosen: "Selection", since: str | None) -> "Gains | None":
    """Says what is compared with what."""
    from ghcrawl_dagster.cli import which_rows
    from ghcrawl_dagster.report.notices import coverage

    if not (now := chosen.crawl):
        gains = which_rows.watched_gains(chosen, since)
        say(f"The watch list from {gains.since} to {gains.until}:")
        for source, count in gains.sources().items():
            unknown = "No gain is known yet: there are no past stars, and no sync of an earlier day."
            say(f"{count:,} of {chosen.size:,}. {SOURCES[source] if source else unknown}")
        return gains
    if comparison := which_rows.comparison(chosen, since):
        say(f"From crawl {comparison.earlier.id} ({comparison.since}) to crawl {now.id} ({now.day}):")
        for notice in coverage(now, comparison.earlier):
            say(notice)
    else:
        say(f"There is one crawl so far ({now.day}). Come back after tomorrow's `ghcrawl crawl`.")
    return comparison


def _print(gainers: Sequence[Mover | OwnerGain], newcomers: Sequence[Mover], watched: bool) -> None:
    left = ["Repository", "Owner", "Language", "From", "Burst"]
    rows = [_cells(row) | _gain_cells(row, watched) for row in gainers]
    has_burst = any(row.get("Burst") for row in rows)
    if rows:
        header = [name for name in rows[0] if name != "Burst" or has_burst]
        print_table(header, ([row[name] for name in header] for row in rows), left)
    if has_burst:
        say(RULE)
    if newcomers:
        click.echo("\nNewcomers, whose gain is not known:")
        print_table(list(_cells(newcomers[0])), (list(_cells(mover).values()) for mover in newcomers), left)


def _cells(row: Mover | OwnerGain) -> dict[str, str]:
    if isinstance(row, OwnerGain):
        return {"Owner": row.owner, "Repositories": f"{row.repositories:,}", "Stars": f"{row.star_count:,}"}
    name = f"{row.owner}/{row.name}"
    return {"Rank": f"{row.rank:,}", "Repository": name, "Language": row.language or "", "Stars": f"{row.star_count:,}"}


def _gain_cells(row: Mover | OwnerGain, watched: bool) -> dict[str, str]:
    cells = {"Gained": f"{row.gained:+,}", "Percent": "" if row.percent is None else f"{row.percent:+.2f}%"}
    if watched:
        cells["From"] = row.source if row.source == PAST_STARS else f"{row.source} since {row.since}"
    if isinstance(row, Mover):
        cells["Burst"] = str(row.burst or "")
    return cells


COMMANDS = (trending,)
