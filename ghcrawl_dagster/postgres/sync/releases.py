"""Stores releases and their assets, and records each change of a download count."""

from collections.abc import Collection, Mapping, Sequence

from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.tables.releases import release_assets, releases
from ghcrawl_dagster.postgres.writing.batches import Statement
from ghcrawl_dagster.postgres.writing.upsert import upsert

Rows = Sequence[Mapping[str, object]]

# This CTE is added to the upsert, where it still sees the old counts.
_RECORD_DOWNLOADS = """
, recorded as (
    insert into download_history (asset_id, observed_at, observed_in, download_count)
    select github_id, :now, :commit, changed.download_count
    from changed
    left join release_assets old using (github_id)
    where changed.download_count is distinct from old.download_count
)
"""

_MARK_GONE = """
update releases
set gone_at = :now, changed_in = :commit
where github_id = any(cast(:release_ids as text[])) and gone_at is null;

update release_assets
set gone_at = :now, changed_in = :commit
where (github_id = any(cast(:asset_ids as text[])) or release_id = any(cast(:release_ids as text[])))
    and gone_at is null
"""

_STORED_IDS = """
select
    github_id as release_id,
    array(select github_id from release_assets where release_id = releases.github_id and gone_at is null) as asset_ids
from releases
where repository_id = :repository and gone_at is null
"""


def stored_asset_ids(database: Database, repository_id: str) -> dict[str, list[str]]:
    """Returns the ids of a repository's assets, by the id of their release. What is gone is left out."""
    return {row.release_id: row.asset_ids for row in database.rows(_STORED_IDS, repository=repository_id)}


def save_releases(release_rows: Rows, asset_rows: Rows) -> list[Statement]:
    return [upsert(releases, release_rows), upsert(release_assets, asset_rows, _RECORD_DOWNLOADS)]


def mark_gone(release_ids: Collection[str], asset_ids: Collection[str]) -> Statement:
    """Marks these assets as gone, and these releases with all of their assets."""
    return Statement(_MARK_GONE, {"release_ids": list(release_ids), "asset_ids": list(asset_ids)})
