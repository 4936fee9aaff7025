"""`ghcrawl sql`."""

import json
import re
import sys
from collections.abc import Sequence
from decimal import Decimal
from functools import partial
from itertools import chain, islice

import click

from ghcrawl_dagster.cli.common import clock, demo_option, exact_option, settings_from
from ghcrawl_dagster.clock import iso
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.values.tabular import Field, Rows, digits

_ROWS_MEASURED, _WIDEST = 1_000, 60
_NUMERIC = ("integer", "number", "decimal")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


@click.command()
@click.argument("statement", metavar="[QUERY]", required=False)
@click.option("--output", metavar="FILE", help="A .csv, .csv.gz, .jsonl, .parquet or .xlsx file, or - for CSV.")
@exact_option
@demo_option
@click.pass_context
def sql(context: click.Context, statement: str | None, output: str | None, exact: bool, demo: bool) -> None:
    """Run one read-only statement, or without one open psql."""
    from ghcrawl_dagster.cli.output import require_usable, write_rows
    from ghcrawl_dagster.postgres.access import open_for_sql
    from ghcrawl_dagster.postgres.admin.psql import run_psql
    from ghcrawl_dagster.postgres.questions.statements import answer

    if (output or statement is not None) and not (statement or "").strip(" \t\r\n;"):
        raise GhcrawlError("Give a statement, as in: ghcrawl sql 'select * from repositories limit 5'.")
    if output:
        require_usable(output)
    with open_for_sql(settings_from(demo)) as database:
        if statement is None:
            context.exit(run_psql(database.address))
        about = {"statement": statement, "run_at": iso(clock().utcnow())}
        answer(database, statement, partial(write_rows, output, about=about, exact=exact) if output else _print_rows)


def _print_rows(fields: Sequence[Field], rows: Rows) -> None:
    """As they come, with the widths of the first."""
    lines = (list(map(_shown, row)) for row in chain([[field.name for field in fields]], rows))
    first = list(islice(lines, _ROWS_MEASURED))
    layout = "  ".join(
        f"{{:{'>' if field.kind in _NUMERIC else '<'}{min(max(map(len, cells)), _WIDEST)}}}"
        for field, cells in zip(fields, zip(*first, strict=True), strict=True)
    )
    sys.stdout.writelines(f"{layout.format(*line).rstrip()}\n" for line in chain(first, lines))


def _shown(cell: object) -> str:
    """On one line, and with nothing that a terminal would obey."""
    if cell is None:
        return ""
    if isinstance(cell, Decimal):
        return digits(cell)
    text = json.dumps(cell, ensure_ascii=False) if isinstance(cell, bool | list) else str(cell)
    return text if text.isprintable() else _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


COMMANDS = (sql,)
