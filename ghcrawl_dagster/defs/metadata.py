"""Builds the metadata that the Dagster UI shows for each materialization.

Dagster stores it with the run, so every list in it is cut short, and its size does not grow with the crawl.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from dagster import MetadataValue, TableColumn, TableMetadataValue, TableRecord, TableSchema

from ghcrawl_dagster.postgres.columns import columns_of
from ghcrawl_dagster.postgres.crawl.plan import PlanStore
from ghcrawl_dagster.postgres.questions.selection import Selection
from ghcrawl_dagster.report.exports.manifests import manifest_path
from ghcrawl_dagster.sync.summary import describe_subject
from ghcrawl_dagster.sync.warnings import Warnings
from ghcrawl_dagster.values.crawl.crawls import Crawl
from ghcrawl_dagster.values.syncs import Sync

_RANGES_SHOWN = 200
_ROWS_SHOWN = 10
_WARNINGS_SHOWN = 9


def plan_metadata(crawl: Crawl, plan: PlanStore) -> dict[str, Any]:
    """Describes the plan, and lists its first ranges. The table `crawl_ranges` has all of them."""
    return {
        "crawl": crawl.id,
        "query": crawl.query,
        "target": crawl.target,
        "ranges": crawl.ranges,
        "counted": crawl.planned,
        "points": crawl.total("points"),
        "plan": _table({"search": "string", "count": "int"}, plan.preview(_RANGES_SHOWN)),
    }


def crawl_metadata(crawl: Crawl, ranked: Selection) -> dict[str, Any]:
    changes = asdict(crawl.changes) if crawl.changes else {}
    return {
        "crawl": crawl.id,
        "verdict": crawl.verdict,
        "lowest_star_count": crawl.lowest_stars,
        "points": crawl.total("points"),
        "requests": crawl.total("requests"),
        "seconds": round(crawl.seconds, 1),
        **changes,
        **_rows_metadata(crawl, ranked),
    }


def export_metadata(crawl: Crawl, ranked: Selection, path: Path, sha256: str) -> dict[str, Any]:
    return {
        "crawl": crawl.id,
        "path": MetadataValue.path(path),
        "manifest": MetadataValue.path(manifest_path(path)),
        "sha256": sha256,
        "bytes": path.stat().st_size,
        **_rows_metadata(crawl, ranked),
    }


def sync_metadata(sync: Sync, warnings: Warnings) -> dict[str, Any]:
    """Describes the sync so far, with the warnings of only the step that made the asset."""
    metadata: dict[str, Any] = {
        "sync": sync.id,
        "of": describe_subject(sync),
        "points": sync.total("points"),
        **sync.results,
        "warnings": warnings.count,
    }
    for number, warning in enumerate(warnings.named[:_WARNINGS_SHOWN], start=1):
        metadata[f"warning {number}"] = warning
    if warnings.count > _WARNINGS_SHOWN:
        metadata["more warnings"] = "The run's log and `ghcrawl status --syncs --json` have the rest."
    return metadata


def _rows_metadata(crawl: Crawl, ranked: Selection) -> dict[str, Any]:
    preview = []
    for row in ranked.rows(_ROWS_SHOWN):
        preview.append((row.rank, f"{row.owner}/{row.name}", row.star_count, row.language or ""))
    return {
        "dagster/row_count": crawl.rows,
        "dagster/column_schema": column_schema("crawl_results", without="crawl_id"),
        "preview": _table({"rank": "int", "repository": "string", "stars": "int", "language": "string"}, preview),
    }


def column_schema(table: str, without: str = "") -> TableSchema:
    """Describes the columns of a table or a view for Dagster, except the one that `without` names."""
    columns = [column for column in columns_of(table) if column.name != without]
    return TableSchema([TableColumn(*column) for column in columns])


def _table(column_types: Mapping[str, str], rows: Iterable[Sequence[Any]]) -> TableMetadataValue:
    records = [TableRecord(dict(zip(column_types, row, strict=True))) for row in rows]
    return MetadataValue.table(records, TableSchema.from_name_type_dict(column_types))
