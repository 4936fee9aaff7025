"""Writes the exports that a site offers, each with its manifest."""

from dataclasses import dataclass
from pathlib import Path

from ghcrawl_dagster.postgres.questions.selection import Selection
from ghcrawl_dagster.report import basis_of
from ghcrawl_dagster.report.exports.export import export
from ghcrawl_dagster.report.site.content import Content

# A plain CSV of many more rows would near the 100 MB that a file on a branch may have.
_MAX_UNCOMPRESSED_ROWS = 250_000


@dataclass(frozen=True)
class Download:
    name: str
    is_watch_list: bool
    has_details: bool
    rows: int
    size: int  # This is in bytes.


def write_downloads(content: Content, site: Path) -> list[Download]:
    """The CSV has the columns of the daily export. The Parquet file also has the details, if any were read."""
    folder = site / "downloads"
    folder.mkdir()
    downloads = []
    for stem, selection in {"repositories": content.subjects.ranked, "watched": content.subjects.watched}.items():
        if not selection:
            continue
        csv_suffix = ".csv" if selection.size <= _MAX_UNCOMPRESSED_ROWS else ".csv.gz"
        has_details = selection.without_details < selection.unfiltered_size
        downloads.append(_export(content, selection, folder / f"{stem}{csv_suffix}", details=False))
        downloads.append(_export(content, selection, folder / f"{stem}.parquet", details=has_details))
    return downloads


def _export(content: Content, selection: Selection, path: Path, details: bool) -> Download:
    basis = basis_of.rows(selection, content.made_up, content.now, details, is_public=True)
    export(selection, path, basis, details)
    return Download(path.name, bool(selection.watch_list), details, selection.size, path.stat().st_size)
