"""Exports the rows of a crawl or a watch list to a file, with a manifest beside it."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ghcrawl_dagster.clock import iso
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.connection import Row
from ghcrawl_dagster.postgres.questions.selection import Selection
from ghcrawl_dagster.report.basis import Basis
from ghcrawl_dagster.report.exports.manifests import require_exportable, write_with_manifest
from ghcrawl_dagster.report.exports.samples import Sample
from ghcrawl_dagster.report.summary import crawl_record
from ghcrawl_dagster.values.crawl.crawls import Crawl


def require_finished(crawl: Crawl) -> Crawl:
    if crawl.state == "pruned":
        raise GhcrawlError(f"Crawl {crawl.id} ({crawl.day}) was pruned, so only a backup from before has its result.")
    if crawl.state != "finished":
        raise GhcrawlError(f"Crawl {crawl.id} is {crawl.state}, so it has no result; `ghcrawl status` says more.")
    return crawl


def export(
    selection: Selection,
    path: Path,
    basis: Basis,
    details: bool = False,
    sample: Sample | None = None,
    exact: bool = False,
) -> dict[str, Any]:
    """Write the chosen rows, or only those of `sample`, to `path`. Return the manifest."""
    row_count = len(sample.ids) if sample else selection.size
    require_exportable(path, row_count)
    metadata = _manifest_metadata(selection, basis, sample)
    rows = selection.rows(details=details, only=sample.ids if sample else None)
    return write_with_manifest(path, selection.fields(details), _checking_row_count(rows, row_count), metadata, exact)


def _manifest_metadata(selection: Selection, basis: Basis, sample: Sample | None) -> dict[str, Any]:
    """The part of the manifest that says where the rows came from and how they were selected."""
    metadata: dict[str, Any] = {
        "source": basis.source,
        "tie_rule": "most stars first, then the earlier creation time, then the lower numeric id",
        "basis": basis.record(),
    }
    if selection.crawl:
        metadata["population"] = "public repositories that are not forks, narrowed by the query"
        metadata["ghcrawl_version"] = selection.crawl.version
        metadata |= crawl_record(selection.crawl)
    else:
        metadata["population"] = "the watch list"
        metadata["synced_at"] = iso(basis.started_at) if basis.started_at else None
    if sample or selection.filter.conditions:
        metadata["chosen_from"] = selection.unfiltered_size
        metadata["filter"] = selection.filter.text
        metadata["unjudged"] = selection.unjudged
        metadata["sample"] = sample.record if sample else None
    return metadata


def _checking_row_count(rows: Iterable[Row], expected: int) -> Iterator[Row]:
    """Yield the rows, and then raise an error if their number is wrong.

    The error comes while the new file is still a draft, so an earlier export is left in place.
    """
    count = 0
    for row in rows:
        count += 1
        yield row
    if count != expected:
        raise GhcrawlError(
            f"The export should have {expected:,} rows, but the database gave {count:,}. Either another command "
            "changed them meanwhile, so try again, or rows were deleted by hand, so restore a backup."
        )
