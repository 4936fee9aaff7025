"""Saves and loads the references that one Dagster asset passes to the next.

A reference is a small JSON object that says where an asset's result is, such as a table and a crawl's id, or a file's
path. It is kept in PostgreSQL, so that a step in another process, or in a later run, continues the same crawl or sync.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.crawl.crawls import CrawlStore
from ghcrawl_dagster.postgres.writing.batches import Statement

_REFERENCES_KEPT = 10_000
_TABLE_OF_CRAWL_ASSET = {"star_ranges": "crawl_ranges", "repositories": "crawl_results"}


def save_reference(
    run_id: str, asset: str, reference: Mapping[str, object], configured: Mapping[str, str]
) -> Statement:
    """Saves a reference, and deletes the oldest. `configured` has the query and the output, if the run set them."""
    sql = f"""
        insert into ghcrawl_references (run_id, asset, reference, configured)
        values (:run_id, :asset, :reference, :configured);

        delete from ghcrawl_references
        where id < (select max(id) from ghcrawl_references) - {_REFERENCES_KEPT}
    """
    parameters = {
        "run_id": run_id,
        "asset": asset,
        "reference": json.dumps(reference),
        "configured": json.dumps(configured),
    }
    return Statement(sql, parameters)


def load_reference(database: Database, run_id: str, asset: str, configured: Mapping[str, str]) -> dict[str, Any] | None:
    """Returns the asset's reference from this run, or else the latest one that was saved with the same settings.

    Only the variables in `configured` are compared, so a run that sets none gets the latest reference of all.
    """
    # The operator @> means "contains". Sorting by `run_id = :run_id` puts this run's own reference first.
    sql = """
        select reference
        from ghcrawl_references
        where asset = :asset and (run_id = :run_id or configured @> :configured)
        order by (run_id = :run_id) desc, id desc
        limit 1
    """
    reference: dict[str, Any] | None = database.value(
        sql, run_id=run_id, asset=asset, configured=json.dumps(configured)
    )
    return reference


def last_launched_sync(database: Database, asset: str) -> int | None:
    """Returns the id of the sync in the asset's latest reference, ignoring the one-off syncs of `ghcrawl sync NAME`."""
    sql = """
        select (reference ->> 'sync_id')::integer
        from ghcrawl_references
        where asset = :asset and not reference @> '{"is_one_off": true}'
        order by id desc
        limit 1
    """
    sync_id: int | None = database.value(sql, asset=asset)
    return sync_id


def crawl_exported_to(database: Database, path: Path) -> int | None:
    """Returns the id of the crawl that the asset `export_csv` last wrote to this file."""
    sql = """
        select (reference ->> 'crawl_id')::integer
        from ghcrawl_references
        where asset = 'export_csv' and reference ->> 'path' = :path
        order by id desc
        limit 1
    """
    crawl_id: int | None = database.value(sql, path=str(path))
    return crawl_id


def fallback_reference(database: Database, asset: str, query: str) -> dict[str, Any]:
    """Builds a reference to the query's latest crawl, for an asset that has no saved one. It raises if it cannot.

    A crawl has no reference if it was restored from a backup, or if its planning was interrupted.
    """
    table = _TABLE_OF_CRAWL_ASSET.get(asset)
    if not table:
        raise _missing_upstream_error(asset)
    crawls = CrawlStore(database)
    latest_crawls = crawls.latest(1, crawls.population_of(query))
    if not latest_crawls:
        raise _missing_upstream_error("star_ranges")
    return {"table": table, "crawl_id": latest_crawls[0].id}


def _missing_upstream_error(asset: str) -> GhcrawlError:
    return GhcrawlError(f"There is no upstream result to use: materialize `{asset}` first.")
