"""What assets hand on, kept so that another process, or a later run, goes on with the same work."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.batches import Statement
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.crawl.crawls import CrawlStore

_KEPT = 10_000


def save_reference(
    run_id: str, asset: str, reference: Mapping[str, object], configured: Mapping[str, str]
) -> Statement:
    sql = f"""
        insert into ghcrawl_references (run_id, asset, reference, configured)
        values (:run, :asset, :value, :configured);
        delete from ghcrawl_references where id < (select max(id) from ghcrawl_references) - {_KEPT}
    """
    return Statement(
        sql, {"run": run_id, "asset": asset, "value": json.dumps(reference), "configured": json.dumps(configured)}
    )


def load_reference(database: Database, run_id: str, asset: str, configured: Mapping[str, str]) -> dict[str, Any] | None:
    """That run's. Failing that the latest, among those made under the settings that are `configured` now."""
    sql = """
        select reference from ghcrawl_references where asset = :asset and (run_id = :run or configured @> :configured)
        order by run_id = :run desc, id desc limit 1
    """
    reference: dict[str, Any] | None = database.value(sql, run=run_id, asset=asset, configured=json.dumps(configured))
    return reference


def last_launched_sync(database: Database, asset: str) -> int | None:
    """The sync that the asset last handed on, leaving out the one-off syncs of `ghcrawl sync NAME`."""
    sql = """
        select (reference ->> 'sync_id')::integer from ghcrawl_references
        where asset = :asset and not reference @> '{"is_one_off": true}' order by id desc limit 1
    """
    sync_id: int | None = database.value(sql, asset=asset)
    return sync_id


def crawl_exported_to(database: Database, path: Path) -> int | None:
    """The crawl that a run last wrote to this file."""
    sql = """
        select (reference ->> 'crawl_id')::integer from ghcrawl_references
        where asset = 'export_csv' and reference ->> 'path' = :path order by id desc limit 1
    """
    crawl_id: int | None = database.value(sql, path=str(path))
    return crawl_id


def unrecorded_reference(database: Database, asset: str, query: str) -> dict[str, Any]:
    """A crawl can be there without a reference: it came in a backup, or its planning was cut short."""
    table = {"star_ranges": "crawl_ranges", "repositories": "crawl_results"}.get(asset)
    crawls = CrawlStore(database)
    if table and (latest := crawls.latest(1, crawls.population_of(query))):
        return {"table": table, "crawl_id": latest[0].id}
    raise GhcrawlError(f"There is nothing to go on from: materialize `{'star_ranges' if table else asset}` first.")
