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


def write_rows(output: str, fields: Sequence[Field], rows: Rows) -> None:
    if output == "-":
        write_csv(fields, rows, sys.stdout.buffer)
        return
    path, written = usable_path(output, "--output"), 0

    def counted() -> Rows:
        nonlocal written
        for row in rows:
            written += 1
            yield row

    with replacing(path, "--output") as draft, draft.open("wb") as file:
        writer_for(path)(fields, counted(), file)
    say(f"Wrote {written:,} rows to {path}.")
