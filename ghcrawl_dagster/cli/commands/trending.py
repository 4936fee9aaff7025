"""`ghcrawl trending`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from ghcrawl_dagster.cli.common import (
    LIMIT,
    clock,
    demo_option,
    filter_option,
    json_option,
    print_json,
    print_table,
    query_option,
    say,
    say_basis,
    settings_from,
    since_option,
    watch_option,
    watched_option,
)
from ghcrawl_dagster.values.bursts import RULE
from ghcrawl_dagster.values.growth import SOURCES, Mover, OwnerGain
from ghcrawl_dagster.values.tabular import Field, Kind

if TYPE_CHECKING:
    from ghcrawl_dagster.postgres.questions.gains import Gains
    from ghcrawl_dagster.postgres.questions.selection import Selection
    from ghcrawl_dagster.report.basis import Basis

_GAINERS, _NEWCOMERS = 20, 5
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("rank", "star_count", "gained", "gained_at_least", "database_id", "repositories"), "integer"),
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
@watch_option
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
    watch: str | None,
    limit: int | None,
    output: str | None,
    query: str | None,
    as_json: bool,
    demo: bool,
) -> None:
    """The largest gains in stars, and the newcomers to the set."""
    from ghcrawl_dagster.cli import which_rows
    from ghcrawl_dagster.cli.output import require_usable, write_rows
    from ghcrawl_dagster.postgres.access import open_for_question
    from ghcrawl_dagster.postgres.questions.comparison import Comparison
    from ghcrawl_dagster.report import basis_of

    if output and as_json:
        raise click.UsageError("Give either --json or --output.")
    if output:
        require_usable(output)
    watched = which_rows.wants_a_list(watched, watch, query)
    settings = settings_from(demo, query=query, watch=watch)
    limit = limit or (None if output else _GAINERS)
    gainers: Sequence[Mover | OwnerGain] = []
    newcomers: list[Mover] = []
    with open_for_question(settings) as database:
        chosen = which_rows.chosen(database, settings, filters, watched, language=language)
        basis = basis_of.rows(chosen, demo, clock().utcnow())
        gains, basis = _watched_gains(chosen, since, basis) if watched else _compared(chosen, since, basis)
        if gains:
            gainers = (gains.owners if per == "owner" else gains.gainers)(limit, by == "percent")
            if isinstance(gains, Comparison) and per != "owner":
                newcomers = gains.newcomers(limit and _NEWCOMERS)
            if not gainers:
                which = f"{chosen.filter.conditions[-1].values[0]} " if language.strip() else ""
                say(f"No {which or ('matching ' if filters else '')}{per} is known to have gained a star.")
    if output:
        fields = [Field(name, _KINDS.get(name, "text")) for name in (OwnerGain if per == "owner" else Mover)._fields]
        write_rows(output, fields, [*gainers, *newcomers], {"basis": basis.record()})
    elif as_json:
        record = basis.record()
        print_json([row._asdict() | {"basis": record} for row in [*gainers, *newcomers]])
    else:
        _print(gainers, newcomers, watched)


def _watched_gains(chosen: "Selection", since: str | None, basis: "Basis") -> tuple["Gains", "Basis"]:
    """Also says where the gains come from."""
    from ghcrawl_dagster.cli import which_rows
    from ghcrawl_dagster.report import basis_of

    gains = which_rows.watched_gains(chosen, since)
    basis = basis_of.watched_gains(basis, gains)
    say_basis(basis)
    for source, meaning in SOURCES.items():
        if count := sum(group.size for group in gains.groups if group.source == source):
            say(f"{count:,} of {chosen.size:,}. {meaning}")
    return gains, basis


def _compared(chosen: "Selection", since: str | None, basis: "Basis") -> tuple["Gains | None", "Basis"]:
    """Also says what is compared with what."""
    from ghcrawl_dagster.cli import which_rows
    from ghcrawl_dagster.report import basis_of

    comparison = which_rows.comparison(chosen, since)
    if not comparison:
        say_basis(basis)
        say("There is one crawl so far. Come back after tomorrow's `ghcrawl crawl`.")
        return None, basis
    basis = basis_of.comparison(basis, comparison)
    say_basis(basis)
    say(f"From crawl {comparison.earlier.id} ({comparison.since}) to crawl {comparison.crawl.id} ({comparison.until}):")
    return comparison, basis


def _print(gainers: Sequence[Mover | OwnerGain], newcomers: Sequence[Mover], watched: bool) -> None:
    left = ["Repository", "Owner", "Language", "Source", "From", "To", "Burst"]
    rows = [_cells(row) | _gain_cells(row, watched) for row in gainers]
    has_burst = any(row.get("Burst") for row in rows)
    if rows:
        header = [name for name in rows[0] if name != "Burst" or has_burst]
        print_table(header, ([row[name] for name in header] for row in rows), left)
    if has_burst:
        say(RULE)
    if newcomers:
        click.echo("\nNewcomers, whose exact gain is not known:")
        rows = [_cells(mover) | {"Gained at least": _signed(mover.gained_at_least)} for mover in newcomers]
        print_table(list(rows[0]), (list(row.values()) for row in rows), left)


def _signed(number: int | None) -> str:
    return "" if number is None else f"{number:+,}"


def _cells(row: Mover | OwnerGain) -> dict[str, str]:
    if isinstance(row, OwnerGain):
        return {"Owner": row.owner, "Repositories": f"{row.repositories:,}", "Stars": f"{row.star_count:,}"}
    name = f"{row.owner}/{row.name}"
    return {"Rank": f"{row.rank:,}", "Repository": name, "Language": row.language or "", "Stars": f"{row.star_count:,}"}


def _gain_cells(row: Mover | OwnerGain, watched: bool) -> dict[str, str]:
    cells = {"Gained": _signed(row.gained), "Percent": "from 0" if row.percent is None else f"{row.percent:+.2f}%"}
    if watched:
        cells |= {"Source": row.source, "From": str(row.since), "To": str(row.until)}
    if isinstance(row, Mover):
        cells["Burst"] = str(row.burst or "")
    return cells


COMMANDS = (trending,)
