"""`--output` for the answer to a question: a file in one of the formats, or CSV on stdout."""

import sys
from collections.abc import Sequence

from ghcrawl_dagster.cli.common import say
from ghcrawl_dagster.files import replacing, require_writable, usable_path
from ghcrawl_dagster.report.formats import write_csv, writer_for
from ghcrawl_dagster.values.tabular import Field, Rows


def require_usable(output: str) -> None:
    """Before the question is asked."""
    if output != "-":
        writer_for(path := usable_path(output, "--output"))
        require_writable(path, "--output")


def write_rows(output: str, fields: Sequence[Field], rows: Rows, exact: bool = False) -> None:
    if output == "-":
        say_if_escaped(write_csv(fields, rows, sys.stdout.buffer, exact))
        return
    path = usable_path(output, "--output")
    written = 0

    def counted() -> Rows:
        nonlocal written
        for row in rows:
            written += 1
            yield row

    write = writer_for(path, exact=exact)
    with replacing(path, "--output") as draft, draft.open("wb") as file:
        escaped_cells = write(fields, counted(), file)
    say(f"Wrote {written:,} rows to {path}.")
    say_if_escaped(escaped_cells)


def say_if_escaped(cells: int) -> None:
    if cells:
        say(f"Put ' before the text of {cells:,} cells, which a spreadsheet would otherwise run as formulas.")
