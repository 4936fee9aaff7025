"""What the Dagster UI shows for each materialization. Its size does not grow with the crawl."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

from dagster import MetadataValue, TableColumn, TableSchema

from ghcrawl_dagster.postgres.ranges import RangeStore
from ghcrawl_dagster.postgres.rankings import RankingStore
from ghcrawl_dagster.report.summary import markdown_text
from ghcrawl_dagster.values.crawls import Crawl

_RANGES_SHOWN, _ROWS_SHOWN = 200, 10
COLUMN_SCHEMA = TableSchema(
    [
        TableColumn("github_id", "varchar", "GitHub's node id; the primary key"),
        TableColumn("owner", "varchar", "The owner's login"),
        TableColumn("name", "varchar", "Not unique: names move between repositories"),
        TableColumn("star_count", "integer", "Stars"),
        TableColumn("crawled_at", "timestamptz", "When first crawled"),
        TableColumn("updated_at", "timestamptz", "When one of the values last changed"),
        TableColumn("database_id", "bigint", "GitHub's numeric id"),
        TableColumn("created_at", "timestamptz", "When the repository was created"),
        TableColumn("language", "varchar", "The primary language, if any"),
        TableColumn("is_archived", "boolean", "Whether it is archived"),
        TableColumn("rank", "integer", "The place in this crawl, from 1"),
    ]
)


def plan_metadata(crawl: Crawl, ranges: RangeStore) -> dict[str, Any]:
    more = f"\n\nAnd {crawl.ranges - _RANGES_SHOWN:,} more in `crawl_ranges`." if crawl.ranges > _RANGES_SHOWN else ""
    return {
        "crawl": crawl.id,
        "query": crawl.query,
        "target": crawl.target,
        "ranges": crawl.ranges,
        "counted": crawl.planned,
        "points": crawl.total("points"),
        "plan": MetadataValue.md(_table(["search", "count"], ranges.preview(_RANGES_SHOWN)) + more),
    }


def crawl_metadata(crawl: Crawl, results: RankingStore) -> dict[str, Any]:
    changes = asdict(crawl.changes) if crawl.changes else {}
    return {
        "crawl": crawl.id,
        "verdict": crawl.verdict,
        "lowest_star_count": crawl.lowest_stars,
        "points": crawl.total("points"),
        "requests": crawl.total("requests"),
        "seconds": round(crawl.seconds, 1),
        **changes,
        **rows_metadata(crawl, results),
    }


def rows_metadata(crawl: Crawl, results: RankingStore) -> dict[str, Any]:
    top = [(r.rank, f"{r.owner}/{r.name}", r.star_count, r.language or "") for r in results.rows(crawl, _ROWS_SHOWN)]
    return {
        "dagster/row_count": crawl.rows,
        "dagster/column_schema": COLUMN_SCHEMA,
        "preview": MetadataValue.md(_table(["rank", "repository", "stars", "language"], top)),
    }


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *([markdown_text(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
