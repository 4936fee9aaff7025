"""Prints the rows of `ghcrawl trending` as tables."""

from collections.abc import Sequence

import click

from ghcrawl_dagster.cli.common import print_table, say
from ghcrawl_dagster.values.metrics import STARS
from ghcrawl_dagster.values.stars import bursts
from ghcrawl_dagster.values.stars.growth import GroupGain, Mover, OwnerGain

GainRow = Mover | OwnerGain | GroupGain

_LEFT_ALIGNED_COLUMNS = ["Repository", "Owner", "Group", "Language", "Source", "From", "To", "Burst"]
# Each of these columns is shown only if some row has a value in it, and then with its explanation.
_OPTIONAL_COLUMNS = {
    "Before": "Before is the gain in the equally long period before. Past stars may give it.",
    "Unknown": "Unknown counts the repositories with no known gain for these days, which add nothing.",
    "Burst": bursts.BURST_DEFINITION,
}


def print_gainers(gainers: Sequence[GainRow], with_periods: bool) -> None:
    """`with_periods` adds the source and the two days of each gain, which can differ from row to row."""
    rows = [_leading_cells(gainer) | _gain_cells(gainer, with_periods) for gainer in gainers]
    empty_columns = [column for column in _OPTIONAL_COLUMNS if not any(row.get(column) for row in rows)]
    if rows:
        _print_rows([{column: cell for column, cell in row.items() if column not in empty_columns} for row in rows])
    for column, explanation in _OPTIONAL_COLUMNS.items():
        if column not in empty_columns:
            say(explanation)


def print_newcomers(newcomers: Sequence[Mover]) -> None:
    if not newcomers:
        return
    rows = [_leading_cells(newcomer) | {"Gained at least": _signed(newcomer.gained_at_least)} for newcomer in newcomers]
    click.echo("\nNewcomers, whose exact gain is not known:")
    _print_rows(rows)


def _print_rows(rows: Sequence[dict[str, str]]) -> None:
    header = list(rows[0])
    print_table(header, [list(row.values()) for row in rows], _LEFT_ALIGNED_COLUMNS)


def _leading_cells(row: GainRow) -> dict[str, str]:
    """The cells that describe the repository, the owner or the group, by column heading."""
    if isinstance(row, Mover):
        cells = {"Rank": f"{row.rank:,}", "Repository": f"{row.owner}/{row.name}", "Language": row.language or ""}
    elif isinstance(row, OwnerGain):
        cells = {"Owner": row.owner, "Repositories": f"{row.repositories:,}"}
    else:
        cells = {"Group": row.group, "Repositories": f"{row.repositories:,}"}
    total = row.star_count if row.metric == STARS else row.total
    return cells | {row.metric.capitalize(): "" if total is None else f"{total:,}"}


def _gain_cells(row: GainRow, with_periods: bool) -> dict[str, str]:
    """The cells that describe the gain, by column heading."""
    cells = {"Gained": _signed(row.gained), "Percent": _percent(row), "Before": _signed(row.gained_before)}
    if isinstance(row, GroupGain):
        cells["Unknown"] = f"{row.unknown:,}" if row.unknown else ""
    if with_periods and row.metric == STARS:
        cells["Source"] = row.source or ""
    if with_periods:
        cells |= {"From": str(row.since), "To": str(row.until)}
    if isinstance(row, Mover):
        cells["Burst"] = str(row.burst) if row.burst else ""
    return cells


def _percent(row: GainRow) -> str:
    if row.percent is not None:
        return f"{row.percent:+.2f}%"
    return "from 0" if row.gained else ""


def _signed(number: int | None) -> str:
    return "" if number is None else f"{number:+,}"
