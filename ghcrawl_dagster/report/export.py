"""A crawl's top N as a file, with a manifest beside it."""

import hashlib
import json
from pathlib import Path
from typing import Any

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.files import replacing, require_writable
from ghcrawl_dagster.postgres.rankings import EXPORT_HEADER, RankingStore
from ghcrawl_dagster.report.formats import writer_for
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


def export(rankings: RankingStore, crawl: Crawl, path: Path, made_up: bool) -> dict[str, Any]:
    """Returns the manifest."""
    write = writer_for(path, require_finished(crawl).rows or 0)
    with replacing(manifest_path(path), OUTPUT_SETTING) as manifest_draft, replacing(path, OUTPUT_SETTING) as draft:
        with draft.open("wb") as file:
            write(EXPORT_HEADER, rankings.rows(crawl), file)
        with draft.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        manifest = {
            "file": path.name,
            "sha256": digest,
            "source": "made-up data from ghcrawl's simulator" if made_up else crawl.endpoint,
            "population": "public repositories that are not forks, narrowed by the query",
            "tie_rule": "most stars first, then the earlier creation time, then the lower numeric id",
            **crawl_record(crawl),
            "columns": EXPORT_HEADER,
            "ghcrawl_version": crawl.version,
        }
        manifest_draft.write_text(json.dumps(manifest, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
    return manifest
