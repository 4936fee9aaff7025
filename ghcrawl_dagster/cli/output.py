"""Handles `--output` for rows: it writes a file with its manifest, or CSV on stdout."""

import sys
from collections.abc import Mapping, Sequence

from ghcrawl_dagster.cli.common import say
from ghcrawl_dagster.files import usable_path
from ghcrawl_dagster.report.exports.formats import write_csv
from ghcrawl_dagster.report.exports.manifests import require_exportable, write_with_manifest
from ghcrawl_dagster.values.tabular import Field, Rows


def require_usable_output(output: str) -> None:
    """Refuse a file that cannot be written. Call this first, so that no query is run for nothing."""
    if output != "-":
        require_exportable(usable_path(output, "--output"))


def write_rows(
    output: str, fields: Sequence[Field], rows: Rows, metadata: Mapping[str, object], exact: bool = False
) -> None:
    """Write the rows to a file, with `metadata` in its manifest. If `output` is `-`, write CSV to stdout."""
    if output == "-":
        write_csv_to_stdout(fields, rows, exact)
        return
    path = usable_path(output, "--output")
    manifest = write_with_manifest(path, fields, rows, metadata, exact)
    say(f"Wrote {manifest['rows']:,} rows to {path}.")
    say_if_escaped(manifest["escaped_formulas"])


def write_csv_to_stdout(fields: Sequence[Field], rows: Rows, exact: bool) -> None:
    escaped_cells = write_csv(fields, rows, sys.stdout.buffer, exact)
    say_if_escaped(escaped_cells)


def say_if_escaped(escaped_cells: int) -> None:
    if escaped_cells:
        say(f"Put ' before the text of {escaped_cells:,} cells, which a spreadsheet would otherwise run as formulas.")
