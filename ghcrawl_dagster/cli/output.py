"""`--output` for the answer to a question: a file in one of the formats with its manifest, or CSV on stdout."""

import sys
from collections.abc import Mapping, Sequence

from ghcrawl_dagster.cli.common import say
from ghcrawl_dagster.files import usable_path
from ghcrawl_dagster.report.formats import write_csv
from ghcrawl_dagster.report.manifests import require_exportable, write_with_manifest
from ghcrawl_dagster.values.tabular import Field, Rows


def require_usable(output: str) -> None:
    """Before the question is asked."""
    if output != "-":
        require_exportable(usable_path(output, "--output"))


def write_rows(
    output: str, fields: Sequence[Field], rows: Rows, about: Mapping[str, object], exact: bool = False
) -> None:
    """`about` goes into the manifest."""
    if output == "-":
        say_if_escaped(write_csv(fields, rows, sys.stdout.buffer, exact))
        return
    path = usable_path(output, "--output")
    manifest = write_with_manifest(path, fields, rows, about, exact)
    say(f"Wrote {manifest['rows']:,} rows to {path}.")
    say_if_escaped(manifest["escaped_formulas"])


def say_if_escaped(cells: int) -> None:
    if cells:
        say(f"Put ' before the text of {cells:,} cells, which a spreadsheet would otherwise run as formulas.")
