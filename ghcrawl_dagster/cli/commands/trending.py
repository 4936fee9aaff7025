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
from ghcrawl_dagster.values import bursts
from ghcrawl_dagster.values.growth import SOURCES, Mover, OwnerGain
from ghcrawl_dagster.values.tabular import ColumnType, Field

if TYPE_CHECKING:
    from ghcrawl_dagster.postgres.questions.gains import Gains
    from ghcrawl_dagster.postgres.questions.selection import Selection
    from ghcrawl_dagster.report.basis import Basis

_DEFAULT_GAINERS = 20
_MAX_NEWCOMERS = 5
_LEFT_ALIGNED_COLUMNS = ["Repository", "Owner", "Language", "Source", "From", "To", "Burst"]
# These are the types of the columns that `--output` writes. All other columns are text.
_COLUMN_KINDS: dict[str, ColumnType] = {
    "rank": "integer",
    "star_count": "integer",
    "gained": "integer",
    "gained_at_least": "integer",
    "database_id": "integer",
    "repositories": "integer",
    "percent": "number",
    "since": "date",
    "until": "date",
    "burst": "date",
}


@click.command()
@since_option
@click.option(
    "--by",
    type=click.Choice(["stars", "percent"], case_sensitive=False),
    default="stars",
    show_default=True,
    help="Sort by the number of stars gained, or by the gain in percent.",
)
@click.option(
    "--per",
    type=click.Choice(["repository", "owner"], case_sensitive=False),
    default="repository",
    show_default=True,
    help="Show a row for each repository, or add up the gains of each owner.",
)
@filter_option
@click.option("--language", default="", help="Show only the repositories with this primary language.")
@watched_option
@watch_option
@click.option(
    "--limit", type=LIMIT, help=f"Show at most this many gainers.  [default: {_DEFAULT_GAINERS}; all with --output]"
)
@click.option(
    "--output",
    metavar="FILE",
    help="Write the rows to this .csv, .csv.gz, .jsonl, .parquet or .xlsx file. Use - for CSV on stdout.",
)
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
    """Show the largest gains in stars, and the newcomers to the top N."""
    from ghcrawl_dagster.cli import which_rows
    from ghcrawl_dagster.cli.output import require_usable_output, write_rows
    from ghcrawl_dagster.postgres.access import open_for_question
    from ghcrawl_dagster.report import basis_of

    if output and as_json:
        raise click.UsageError("Give either --json or --output.")
    if output:
        require_usable_output(output)
    if limit is None and not output:
        limit = _DEFAULT_GAINERS
    watched = which_rows.wants_watch_list(watched, watch, query)
    settings = settings_from(demo, query=query, watch=watch)

    gainers: Sequence[Mover | OwnerGain] = []
    newcomers: list[Mover] = []
    with open_for_question(settings) as database:
        selection = which_rows.select_rows(database, settings, filters, watched, language=language)
        basis = basis_of.rows(selection, demo, clock().utcnow())
        load_gains = _load_watch_list_gains if watched else _load_crawl_gains
        gains, basis = load_gains(selection, since, basis)
        if gains:
            by_percent = by == "percent"
            if per == "owner":
                gainers = gains.owners(limit, by_percent)
            else:
                gainers = gains.gainers(limit, by_percent)
                newcomers = _newcomers(gains, limit)
            if not gainers:
                _say_no_gainers(selection, per, filters, language)

    rows = [*gainers, *newcomers]
    if output:
        write_rows(output, _output_fields(per), rows, {"basis": basis.record()})
    elif as_json:
        basis_record = basis.record()
        print_json([row._asdict() | {"basis": basis_record} for row in rows])
    else:
        _print_gainers(gainers, watched)
        _print_newcomers(newcomers)


def _load_watch_list_gains(selection: "Selection", since: str | None, basis: "Basis") -> tuple["Gains | None", "Basis"]:
    """Return a watch list's gains with their basis. Print the basis, and how many gains come from each source."""
    from ghcrawl_dagster.cli import which_rows
    from ghcrawl_dagster.report import basis_of

    gains = which_rows.watched_gains(selection, since)
    basis = basis_of.watched_gains(basis, gains)
    say_basis(basis)
    for source, explanation in SOURCES.items():
        count = sum(group.size for group in gains.groups if group.source == source)
        if count:
            say(f"{count:,} of {selection.size:,}. {explanation}")
    return gains, basis


def _load_crawl_gains(selection: "Selection", since: str | None, basis: "Basis") -> tuple["Gains | None", "Basis"]:
    """Return a crawl's gains, or None for a first crawl, with their basis. Print the basis and the crawls compared."""
    from ghcrawl_dagster.cli import which_rows
    from ghcrawl_dagster.report import basis_of

    comparison = which_rows.comparison(selection, since)
    if not comparison:
        say_basis(basis)
        say("There is one crawl so far. Come back after tomorrow's `ghcrawl crawl`.")
        return None, basis
    basis = basis_of.comparison(basis, comparison)
    say_basis(basis)
    say(f"From crawl {comparison.earlier.id} ({comparison.since}) to crawl {comparison.crawl.id} ({comparison.until}):")
    return comparison, basis


def _newcomers(gains: "Gains", gainer_limit: int | None) -> list[Mover]:
    """The best-ranked newcomers, or all of them if the gainers have no limit. A watch list has no newcomers."""
    from ghcrawl_dagster.postgres.questions.comparison import Comparison

    if not isinstance(gains, Comparison):
        return []
    return gains.newcomers(_MAX_NEWCOMERS if gainer_limit else None)


def _say_no_gainers(selection: "Selection", per: str, filters: Sequence[str], language: str) -> None:
    if language.strip():
        # `--language` is the filter's last condition, which has the language as GitHub spells it.
        language_condition = selection.filter.conditions[-1]
        subject = f"{language_condition.values[0]} {per}"
    elif filters:
        subject = f"matching {per}"
    else:
        subject = per
    say(f"No {subject} is known to have gained a star.")


def _output_fields(per: str) -> list[Field]:
    names = OwnerGain._fields if per == "owner" else Mover._fields
    return [Field(name, _COLUMN_KINDS.get(name, "text")) for name in names]


def _print_gainers(gainers: Sequence[Mover | OwnerGain], watched: bool) -> None:
    """Print the table of gainers. It has a column for bursts only if some gainer had one."""
    rows = [_leading_cells(gainer) | _gain_cells(gainer, watched) for gainer in gainers]
    has_burst = any(row.get("Burst") for row in rows)
    if not has_burst:
        for row in rows:
            row.pop("Burst", None)
    if rows:
        _print_rows(rows)
    if has_burst:
        say(bursts.BURST_DEFINITION)


def _print_newcomers(newcomers: Sequence[Mover]) -> None:
    if not newcomers:
        return
    rows = [_leading_cells(newcomer) | {"Gained at least": _signed(newcomer.gained_at_least)} for newcomer in newcomers]
    click.echo("\nNewcomers, whose exact gain is not known:")
    _print_rows(rows)


def _print_rows(rows: Sequence[dict[str, str]]) -> None:
    header = list(rows[0])
    print_table(header, [list(row.values()) for row in rows], _LEFT_ALIGNED_COLUMNS)


def _leading_cells(row: Mover | OwnerGain) -> dict[str, str]:
    """The cells that describe the repository or the owner, by column heading."""
    if isinstance(row, OwnerGain):
        return {"Owner": row.owner, "Repositories": f"{row.repositories:,}", "Stars": f"{row.star_count:,}"}
    return {
        "Rank": f"{row.rank:,}",
        "Repository": f"{row.owner}/{row.name}",
        "Language": row.language or "",
        "Stars": f"{row.star_count:,}",
    }


def _gain_cells(row: Mover | OwnerGain, watched: bool) -> dict[str, str]:
    """The cells that describe the gain, by column heading."""
    percent = "from 0" if row.percent is None else f"{row.percent:+.2f}%"
    cells = {"Gained": _signed(row.gained), "Percent": percent}
    if watched:
        cells |= {"Source": row.source, "From": str(row.since), "To": str(row.until)}
    if isinstance(row, Mover):
        cells["Burst"] = str(row.burst) if row.burst else ""
    return cells


def _signed(number: int | None) -> str:
    return "" if number is None else f"{number:+,}"
