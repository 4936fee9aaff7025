"""The watch list and past stars, and the details of the top N. Each runs only when it is asked for."""

from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import urlsplit

import dagster as dg
from pydantic import Field

from ghcrawl_dagster.defs.accounting import accounted
from ghcrawl_dagster.defs.daily_runs import is_duplicate
from ghcrawl_dagster.defs.io_manager import Stored, Stream, streaming_asset
from ghcrawl_dagster.defs.reporting import write_step_summary
from ghcrawl_dagster.defs.resources import DatabaseParam, GitHubResource, SettingsParam
from ghcrawl_dagster.defs.top import GROUP, crawl_of, export_csv, is_selected
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.github.dispatcher import Dispatcher
from ghcrawl_dagster.postgres.batches import Batch
from ghcrawl_dagster.postgres.columns import count_rows
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.details import DueDetails
from ghcrawl_dagster.postgres.lists import ListStore
from ghcrawl_dagster.postgres.syncs import SyncStore, end_part
from ghcrawl_dagster.report.export import require_finished
from ghcrawl_dagster.settings import Settings
from ghcrawl_dagster.sync.details import read_details
from ghcrawl_dagster.sync.members import Resolver
from ghcrawl_dagster.sync.past_stars import ArrivalReader
from ghcrawl_dagster.sync.summary import sync_summary
from ghcrawl_dagster.values.lists import list_name
from ghcrawl_dagster.values.syncs import Sync
from ghcrawl_dagster.watch.entries import given_entries, read_entries

WATCH_GROUP = "watch_list"
_KINDS = {"github", "postgres"}


def after_the_export(place: int) -> dict[str, Any]:
    """In a run that has both, nothing may cost the day's export its time."""
    return {"dagster/priority": -place}


def _is_crawling(context: dg.AssetExecutionContext) -> bool:
    return any(is_selected(context, asset) for asset in ("star_ranges", "repositories", "export_csv"))


def _wants_details(context: dg.AssetExecutionContext, settings: Settings) -> bool:
    """To materialize it without a crawl is to ask for it."""
    return not _is_crawling(context) or settings.details.wanted


def _has_list(context: dg.AssetExecutionContext, settings: Settings) -> bool:
    if is_duplicate(context):
        return False
    return bool(settings.watch_list) or not _is_crawling(context)


@streaming_asset(_wants_details, group_name=GROUP, kinds=_KINDS, deps=[export_csv], op_tags=after_the_export(4))
def repository_details(
    context: dg.AssetExecutionContext,
    repositories: Stored,
    github: GitHubResource,
    ghcrawl_settings: SettingsParam,
    ghcrawl_db: DatabaseParam,
) -> Stream:
    """The description, licence, topics and counts of each of the top N. Beside a crawl, only with GHCRAWL_DETAILS."""
    database = ghcrawl_db.connect()
    crawl, dispatcher = require_finished(crawl_of(repositories, database)), github.connect(ghcrawl_settings, database)
    sync = SyncStore(database).begin("details", False, ["repository_details"], ghcrawl_settings.stale_after)
    fresh_after = min(sync.reusable_after(sync.started_at), sync.started_at - ghcrawl_settings.details.fresh_for)
    due = DueDetails(database, fresh_after, crawl_id=crawl.id)
    batches = read_details(due, sync.id, ghcrawl_settings.details, dispatcher)
    return (yield from part_of(sync, "repository_details", batches, dispatcher, database, ghcrawl_settings))


class SyncConfig(dg.Config):
    # Any, since Dagster would replace `{env: NAME}` in a field of text with that variable, even a secret.
    names: list[Any] = Field([], description="Sync these once, in place of the list, and leave the watched set alone.")
    full: bool = Field(False, description="Read everything again, and write only the differences.")


@streaming_asset(_has_list, group_name=WATCH_GROUP, kinds=_KINDS, op_tags=after_the_export(1))
def watched_repositories(
    context: dg.AssetExecutionContext,
    config: SyncConfig,
    github: GitHubResource,
    ghcrawl_settings: SettingsParam,
    ghcrawl_db: DatabaseParam,
) -> Stream:
    """The repositories that the watch list stands for, with their stars and details. Only when there is a list."""
    settings = github.applied_to(ghcrawl_settings)
    name = None
    if config.names:
        entries = given_entries([str(name) for name in config.names])
    elif settings.watch_list:
        entries = read_entries(settings.watch_list, urlsplit(settings.github.endpoint).hostname or "")
        name = list_name(settings.watch_list)
    else:
        raise GhcrawlError(
            "There is no watch list: write one owner/name a line in watchlist.txt, or set GHCRAWL_WATCH."
        )
    database = ghcrawl_db.connect()
    dispatcher = github.connect(settings, database)
    parts = [asset for asset in ("watched_repositories", "star_arrivals") if is_selected(context, asset)]
    parts += ["issues"] if settings.activity.wanted and is_selected(context, "issues") else []
    subject = "names" if config.names else "list"
    sync = SyncStore(database).begin(subject, config.full, parts, settings.stale_after, name)

    def batches() -> Iterator[Batch]:
        yield from Resolver(sync, database, dispatcher, settings.github.endpoint).batches(entries)
        due = DueDetails(database, sync.reusable_after(sync.started_at), sync_id=sync.id)
        yield from read_details(due, sync.id, settings.details, dispatcher)

    return (yield from part_of(sync, "watched_repositories", batches(), dispatcher, database, settings))


@streaming_asset(group_name=WATCH_GROUP, kinds=_KINDS, op_tags=after_the_export(2))
def star_arrivals(
    context: dg.AssetExecutionContext,
    watched_repositories: Stored,
    github: GitHubResource,
    ghcrawl_settings: SettingsParam,
    ghcrawl_db: DatabaseParam,
) -> Stream:
    """Today's stargazers by the day that they starred, back to each repository's creation."""
    database = ghcrawl_db.connect()
    dispatcher = github.connect(ghcrawl_settings, database)
    sync = take_up(context, watched_repositories, "star_arrivals", database, ghcrawl_settings)
    batches = ArrivalReader(sync, SyncStore(database).members(sync.id), database, dispatcher).batches()
    return (yield from part_of(sync, "star_arrivals", batches, dispatcher, database, ghcrawl_settings))


def take_up(
    context: dg.AssetExecutionContext, upstream: Stored, asset: str, database: Database, settings: Settings
) -> Sync:
    """In a run of its own, an asset means the watch list, and not the names that were last synced."""
    if is_selected(context, "watched_repositories"):
        return SyncStore(database).take_up(upstream.sync_id, asset)
    watch_list = ListStore(database).meant(settings)
    return SyncStore(database).take_up(watch_list.sync_id if watch_list else None, asset, alone=True)


def part_of(
    sync: Sync, asset: str, batches: Iterable[Batch], github: Dispatcher, database: Database, settings: Settings
) -> Stream:
    """One asset's share of a sync."""
    yield from accounted(batches, github, "syncs", sync.id)
    yield Batch([end_part(sync.id, asset)])
    sync = SyncStore(database).get(sync.id)
    if not sync.pending:
        write_step_summary(settings, sync_summary(sync))
    figures = {"sync": sync.id, "points": sync.total("points"), "warnings": len(sync.notes), **sync.results}
    return Stored(asset, sync_id=sync.id), {"dagster/row_count": count_rows(database, asset), **figures}
