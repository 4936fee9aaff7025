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
    metric_option,
    print_json,
    query_option,
    say,
    say_basis,
    settings_from,
    since_option,
    wants_watch_list,
    watch_option,
    watched_option,
)
from ghcrawl_dagster.cli.gain_tables import GainRow, print_gainers, print_newcomers
from ghcrawl_dagster.values.metrics import STARS
from ghcrawl_dagster.values.stars.growth import SOURCES, GroupGain, Mover, OwnerGain
from ghcrawl_dagster.values.tabular import ColumnType, Field

if TYPE_CHECKING:
    from ghcrawl_dagster.postgres.questions.gains import Gains
    from ghcrawl_dagster.postgres.questions.observed_gains import ObservedGains
    from ghcrawl_dagster.postgres.questions.selection import Selection
    from ghcrawl_dagster.report.basis import Basis

_DEFAULT_GAINERS = 20
_MAX_NEWCOMERS = 5
_ROW_TYPES: dict[str, type[GainRow]] = {"repository": Mover, "owner": OwnerGain, "group": GroupGain}
# These are the types of the columns that `--output` writes. All other columns are text.
_COLUMN_KINDS: dict[str, ColumnType] = {
    "rank": "integer",
    "star_count": "integer",
    "gained": "integer",
    "gained_at_least": "integer",
    "gained_before": "integer",
    "total": "integer",
    "unknown": "integer",
    "database_id": "integer",
    "repositories": "integer",
    "percent": "number",
    "since": "date",
    "until": "date",
    "burst": "date",
}


@click.command()
@since_option
@metric_option
@click.option(
    "--by",
    type=click.Choice(["stars", "percent"], case_sensitive=False),
    default="stars",
    show_default=True,
    help="Sort by the number gained, in stars or in the --metric, or by the gain in percent.",
)
@click.option(
    "--per",
    type=click.Choice(list(_ROW_TYPES), case_sensitive=False),
    default="repository",
    show_default=True,
    help="Show a row for each repository, or add up the gains of each owner, or of each group of the watch list.",
)
@filter_option
@click.option("--language", default="", help="Show only the repositories with this primary language.")
@watched_option
@watch_option
@click.option(
    "--limit",
    type=LIMIT,
    help=f"Show at most this many gainers.  [default: {_DEFAULT_GAINERS}; all groups; all with --output]",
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
    metric: str,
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
    """Show the largest gains in stars or another metric, and the newcomers to the top N."""
    from ghcrawl_dagster.cli.output import require_usable_output, write_rows
    from ghcrawl_dagster.postgres.access import open_for_question
    from ghcrawl_dagster.report import basis_of
    from ghcrawl_dagster.report.choice import which_rows

    if output and as_json:
        raise click.UsageError("Give either --json or --output.")
    if output:
        require_usable_output(output)
    if limit is None and not output and per != "group":
        limit = _DEFAULT_GAINERS
    watched = wants_watch_list(watched or per == "group", watch, query)
    compares_crawls = not watched and metric == STARS
    settings = settings_from(demo, query=query, watch=watch)

    gainers: Sequence[GainRow] = []
    newcomers: list[Mover] = []
    with open_for_question(settings, clock()) as database:
        if per == "group":
            which_rows.list_with_groups(database, settings)
        selection = which_rows.select_rows(database, settings, filters, watched, language=language)
        basis = basis_of.rows(selection, demo, clock().utcnow())
        if per == "group":
            basis = basis_of.groups(basis, selection)
        if compares_crawls:
            gains, basis = _load_crawl_gains(selection, since, basis)
        else:
            gains, basis = _load_observed_gains(selection, metric, since, basis)
        if gains:
            gainers = _gainers(gains, per, limit, by_percent=by == "percent", is_for_file=bool(output))
            newcomers = _newcomers(gains, limit) if per == "repository" else []
            if not gainers:
                _say_no_gainers(selection, metric, per, filters, language)
        fields, rows = _as_table([*gainers, *newcomers], per, selection)

    if output:
        write_rows(output, fields, rows, {"basis": basis.record()})
    elif as_json:
        names = [field.name for field in fields]
        basis_record = basis.record()
        print_json([dict(zip(names, row, strict=True)) | {"basis": basis_record} for row in rows])
    else:
        print_gainers(gainers, with_periods=not compares_crawls)
        print_newcomers(newcomers)


def _load_observed_gains(
    selection: "Selection", metric: str, since: str | None, basis: "Basis"
) -> tuple["Gains | None", "Basis"]:
    """Return the gains with their basis. Print the basis, and how many gains come from each source."""
    from ghcrawl_dagster.report import basis_of
    from ghcrawl_dagster.report.choice import which_rows

    if metric == STARS:
        gains: ObservedGains = which_rows.watched_gains(selection, since)
    else:
        gains = which_rows.metric_gains(selection, metric, since)
    basis = basis_of.observed_gains(basis, gains)
    say_basis(basis)
    for source, explanation in SOURCES.items():
        count = sum(covered.size for covered in gains.coverage if covered.source == source)
        if count:
            say(f"{count:,} of {selection.size:,}. {explanation}")
    return gains, basis


def _load_crawl_gains(selection: "Selection", since: str | None, basis: "Basis") -> tuple["Gains | None", "Basis"]:
    """Return a crawl's gains, or None for a first crawl, with their basis. Print the basis and the crawls compared."""
    from ghcrawl_dagster.report import basis_of
    from ghcrawl_dagster.report.choice import which_rows

    comparison = which_rows.comparison(selection, since, with_period_before=True)
    if not comparison:
        say_basis(basis)
        say("There is one crawl so far. Come back after tomorrow's `ghcrawl crawl`.")
        return None, basis
    basis = basis_of.comparison(basis, comparison)
    say_basis(basis)
    say(f"From crawl {comparison.earlier.id} ({comparison.since}) to crawl {comparison.crawl.id} ({comparison.until}):")
    return comparison, basis


def _gainers(gains: "Gains", per: str, limit: int | None, by_percent: bool, is_for_file: bool) -> Sequence[GainRow]:
    """A file of a watch list has every repository, so that a spreadsheet finds each one that it looks up."""
    from ghcrawl_dagster.postgres.questions.observed_gains import ObservedGains

    if per == "owner":
        return gains.owners(limit, by_percent)
    if isinstance(gains, ObservedGains) and gains.selection.watch_list:
        if per == "group":
            return gains.groups(limit, by_percent)
        if is_for_file:
            return gains.members(limit, by_percent)
    return gains.gainers(limit, by_percent)


def _newcomers(gains: "Gains", gainer_limit: int | None) -> list[Mover]:
    """The best-ranked newcomers, or all of them if the gainers have no limit. A watch list has no newcomers."""
    from ghcrawl_dagster.postgres.questions.comparison import Comparison

    if not isinstance(gains, Comparison):
        return []
    return gains.newcomers(_MAX_NEWCOMERS if gainer_limit else None)


def _say_no_gainers(selection: "Selection", metric: str, per: str, filters: Sequence[str], language: str) -> None:
    if language.strip():
        # `--language` is the filter's last condition, which has the language as GitHub spells it.
        language_condition = selection.filter.conditions[-1]
        subject = f"{language_condition.values[0]} {per}"
    elif filters:
        subject = f"matching {per}"
    else:
        subject = per
    gain = "a star" if metric == STARS else f"any {metric}"
    say(f"No {subject} is known to have gained {gain}.")


def _as_table(
    rows: Sequence[GainRow], per: str, selection: "Selection"
) -> tuple[list[Field], Sequence[Sequence[object]]]:
    """The columns and rows of a file or of `--json`. A watched repository also gets its URL, groups and entry."""
    from ghcrawl_dagster.postgres.questions.selection import LISTING_FIELDS

    fields = [Field(name, _COLUMN_KINDS.get(name, "text")) for name in _ROW_TYPES[per]._fields]
    if per != "repository" or not selection.watch_list:
        return fields, rows
    listings = selection.listings()
    return fields + list(LISTING_FIELDS), [(*row, *listings[row.database_id]) for row in rows if isinstance(row, Mover)]
