"""Chosen rows as a file, with a manifest beside it."""

import hashlib
import json
from pathlib import Path
from typing import Any

from ghcrawl_dagster import __version__
from ghcrawl_dagster.clock import iso
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.files import replacing, require_writable
from ghcrawl_dagster.postgres.selection import Selection
from ghcrawl_dagster.report.basis import Basis
from ghcrawl_dagster.report.formats import writer_for
from ghcrawl_dagster.report.samples import Sample
from ghcrawl_dagster.report.summary import crawl_record
from ghcrawl_dagster.settings import OUTPUT_SETTING
from ghcrawl_dagster.values.crawls import Crawl


def manifest_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.manifest.json")


def require_exportable(path: Path, rows: int) -> None:
    writer_for(path, rows)
    require_writable(path, OUTPUT_SETTING)
    require_writable(manifest_path(path), OUTPUT_SETTING)


def require_finished(crawl: Crawl) -> Crawl:
    if crawl.state != "finished":
        raise GhcrawlError(f"Crawl {crawl.id} is {crawl.state}, so it has no result; `ghcrawl status` says more.")
    return crawl


def export(
    chosen: Selection, path: Path, basis: Basis, details: bool = False, sample: Sample | None = None
) -> dict[str, Any]:
    """Returns the manifest."""
    crawl, fields, size = chosen.crawl, chosen.fields(details), len(sample.ids) if sample else chosen.size
    write = writer_for(path, size)
    with replacing(manifest_path(path), OUTPUT_SETTING) as manifest_draft, replacing(path, OUTPUT_SETTING) as draft:
        with draft.open("wb") as file:
            write(fields, chosen.rows(details=details, only=sample.ids if sample else None), file)
        with draft.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        manifest: dict[str, Any] = {
            "file": path.name,
            "sha256": digest,
            "source": basis.source,
            "population": "public repositories that are not forks, narrowed by the query"
            if crawl
            else "the watch list",
            "tie_rule": "most stars first, then the earlier creation time, then the lower numeric id",
            **(crawl_record(crawl) if crawl else {"synced_at": basis.started_at and iso(basis.started_at)}),
            "basis": basis.record(),
            "rows": size,
            "columns": [field.name for field in fields],
            "ghcrawl_version": crawl.version if crawl else __version__,
        }
        if sample or chosen.filter.conditions:
            manifest |= {
                "chosen_from": chosen.unfiltered_size,
                "filter": chosen.filter.text,
                "unjudged": chosen.unjudged,
                "sample": sample and sample.record,
            }
        manifest_draft.write_text(json.dumps(manifest, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
    return manifest
