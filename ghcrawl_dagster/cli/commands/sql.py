"""`ghcrawl sql`."""

import json
import re
import sys
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import partial
from itertools import chain, islice

import click

from ghcrawl_dagster.cli.common import clock, demo_option, exact_option, settings_from
from ghcrawl_dagster.clock import iso
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.values.tabular import Field, Rows, digits

_LINES_MEASURED = 1_000
_MAX_COLUMN_WIDTH = 60
_NUMERIC_KINDS = ("integer", "number", "decimal")
# These are control characters, Unicode's line separators, and the marks that change the direction of text.
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


@click.command()
@click.argument("statement", metavar="[QUERY]", required=False)
@click.option(
    "--output",
    metavar="FILE",
    help="Write the rows to this .csv, .csv.gz, .jsonl, .parquet or .xlsx file. Use - for CSV on stdout.",
)
@exact_option
@demo_option
@click.pass_context
def sql(context: click.Context, statement: str | None, output: str | None, exact: bool, demo: bool) -> None:
    """Run one read-only SQL statement, or open psql if none is given."""
    from ghcrawl_dagster.cli.output import require_usable_output, write_rows
    from ghcrawl_dagster.postgres.access import open_for_sql
    from ghcrawl_dagster.postgres.admin.psql import run_psql
    from ghcrawl_dagster.postgres.questions.statements import answer

    opens_psql = statement is None and not output
    is_blank = statement is None or not statement.strip(" \t\r\n;")
    if is_blank and not opens_psql:
        raise GhcrawlError("Give a statement, as in: ghcrawl sql 'select * from repositories limit 5'.")
    if output:
        require_usable_output(output)

    with open_for_sql(settings_from(demo)) as database:
        if statement is None:
            context.exit(run_psql(database.address))
        if output:
            metadata = {"statement": statement, "run_at": iso(clock().utcnow())}
            answer(database, statement, partial(write_rows, output, metadata=metadata, exact=exact))
        else:
            answer(database, statement, _print_rows)


def _print_rows(fields: Sequence[Field], rows: Rows) -> None:
    """Print the rows as a table while they arrive. Only the first lines are held in memory, to measure the columns."""
    lines = _lines_of_text(fields, rows)
    first_lines = list(islice(lines, _LINES_MEASURED))
    line_format = _line_format(fields, first_lines)
    sys.stdout.writelines(f"{line_format.format(*line).rstrip()}\n" for line in chain(first_lines, lines))


def _lines_of_text(fields: Sequence[Field], rows: Rows) -> Iterator[list[str]]:
    """Yield the header and then each row, with every cell as text."""
    yield [_cell_text(field.name) for field in fields]
    for row in rows:
        yield list(map(_cell_text, row))


def _line_format(fields: Sequence[Field], lines: Sequence[Sequence[str]]) -> str:
    """A format string such as `{:<12}  {:>5}` that aligns the columns of these lines."""
    placeholders = []
    for column, field in enumerate(fields):
        alignment = ">" if field.kind in _NUMERIC_KINDS else "<"
        longest_cell = max(len(line[column]) for line in lines)
        width = min(longest_cell, _MAX_COLUMN_WIDTH)
        placeholders.append("{:" + alignment + str(width) + "}")
    return "  ".join(placeholders)


def _cell_text(cell: object) -> str:
    """The cell as one line of text. Control characters are escaped, so that a terminal does not act on them."""
    if cell is None:
        return ""
    if isinstance(cell, Decimal):
        return digits(cell)
    text = json.dumps(cell, ensure_ascii=False) if isinstance(cell, bool | list) else str(cell)
    if text.isprintable():
        return text
    return _CONTROL_CHARACTER.sub(_escape_sequence, text)


def _escape_sequence(match: re.Match[str]) -> str:
    return match[0].encode("unicode_escape").decode()
