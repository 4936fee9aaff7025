"""Chosen rows as a file, with a manifest beside it."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ghcrawl_dagster.clock import iso
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.connection import Row
from ghcrawl_dagster.postgres.questions.selection import Selection
from ghcrawl_dagster.report.basis import Basis
from ghcrawl_dagster.report.manifests import require_exportable, write_with_manifest
from ghcrawl_dagster.report.samples import Sample
from ghcrawl_dagster.report.summary import crawl_record
from ghcrawl_dagster.values.crawls import Crawl


def require_finished(crawl: Crawl) -> Crawl:
    if crawl.state != "finished":
        raise GhcrawlError(f"Crawl {crawl.id} is {crawl.state}, so it has no result; `ghcrawl status` says more.")
    return crawl


def export(
    chosen: Selection,
    path: Path,
    basis: Basis,
    details: bool = False,
    sample: Sample | None = None,
    exact: bool = False,
) -> dict[str, Any]:
    """Returns the manifest."""
    size = len(sample.ids) if sample else chosen.size
    require_exportable(path, size)
    about: dict[str, Any] = {
        "source": basis.source,
        "tie_rule": "most stars first, then the earlier creation time, then the lower numeric id",
        "basis": basis.record(),
    }
    if chosen.crawl:
        about["population"] = "public repositories that are not forks, narrowed by the query"
        about["ghcrawl_version"] = chosen.crawl.version
        about |= crawl_record(chosen.crawl)
    else:
        about["population"] = "the watch list"
        about["synced_at"] = basis.started_at and iso(basis.started_at)
    if sample or chosen.filter.conditions:
        about |= {
            "chosen_from": chosen.unfiltered_size,
            "filter": chosen.filter.text,
            "unjudged": chosen.unjudged,
            "sample": sample and sample.record,
        }
    rows = chosen.rows(details=details, only=sample.ids if sample else None)
    return write_with_manifest(path, chosen.fields(details), _all_of(rows, size), about, exact)


def _all_of(rows: Iterable[Row], expected: int) -> Iterator[Row]:
    """Fails after the last row if some are missing, which is before the file takes the place of an earlier one."""
    found = 0
    for row in rows:
        found += 1
        yield row
    if found != expected:
        raise GhcrawlError(
            f"The export should have {expected:,} rows, but the database gave {found:,}. Either another command "
            "changed them meanwhile, so try again, or rows were deleted by hand, so restore a backup."
        )
