"""Decides whether the daily crawl or sync is healthy, for `ghcrawl status --check`.

It is healthy if its last run did not fail and its result is recent enough. Only the configured query and target, or the
configured list, count. Some other crawl that succeeded cannot hide a daily one that fails.
"""

from dataclasses import dataclass
from datetime import datetime

from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.crawl.crawls import CrawlStore
from ghcrawl_dagster.postgres.sync.lists import ListStore
from ghcrawl_dagster.postgres.sync.syncs import SyncStore
from ghcrawl_dagster.report import basis_of
from ghcrawl_dagster.report.basis import Basis
from ghcrawl_dagster.report.summary import describe_proof
from ghcrawl_dagster.settings.environment import Settings
from ghcrawl_dagster.values.crawl.crawls import Crawl, describe_extent
from ghcrawl_dagster.values.wording import duration, population

_SECONDS_PER_HOUR = 3_600


@dataclass(frozen=True)
class Health:
    is_ok: bool
    message: str  # This is always one line.
    basis: Basis | None = None  # This describes the last good result, if there is one.


def crawl_health(database: Database, settings: Settings, now: datetime, max_age_hours: int) -> Health:
    """Checks the configured crawl. While one is running, only the age of the last finished one counts."""
    store = CrawlStore(database)
    query = store.population_of(settings.query_text)
    crawls_newest_first = store.covering(query, settings.target)
    last_finished = next((crawl for crawl in crawls_newest_first if crawl.state == "finished"), None)
    basis = basis_of.crawl(last_finished, settings.demo) if last_finished else None

    failure = _describe_failure(crawls_newest_first[0]) if crawls_newest_first else None
    if failure:
        return Health(is_ok=False, message=failure, basis=basis)
    if not last_finished or not last_finished.finished_at or not basis:
        configured_crawl = f"{describe_extent(settings.target)} of {population(query)}"
        message = f"No crawl of {configured_crawl} has finished. To check another, give --target or --query."
        return Health(is_ok=False, message=message)
    return _health_by_age(basis, last_finished.finished_at, now, max_age_hours)


def sync_health(database: Database, settings: Settings, now: datetime, max_age_hours: int) -> Health:
    """Checks the configured list, even if it was never synced. If none is configured, it checks the last one synced."""
    lists = ListStore(database)
    list_name = lists.configured_name(settings)
    if list_name is None:
        watch_list = lists.selected(settings)
        list_name = watch_list.name if watch_list else None
    else:
        watch_list = lists.named(list_name)
    latest_syncs = SyncStore(database).latest(1, "list", list_name)
    last_sync = latest_syncs[0] if latest_syncs else None
    basis = basis_of.watch_list(database, watch_list, settings.demo, now=None) if watch_list else None

    if last_sync and last_sync.state not in ("finished", "running"):
        cause = last_sync.error or "It was interrupted."
        return Health(is_ok=False, message=f"Sync {last_sync.id} stopped unfinished. {cause}", basis=basis)
    if not watch_list or not basis:
        return Health(is_ok=False, message="The watch list was never synced.")
    return _health_by_age(basis, watch_list.synced_at, now, max_age_hours)


def _describe_failure(crawl: Crawl) -> str | None:
    """Says how the crawl went wrong. It returns None if the crawl succeeded or is still running."""
    if crawl.running:
        return None
    if crawl.state == "failed":
        return f"Crawl {crawl.id} failed its proof. {describe_proof(crawl)}"
    cause = crawl.error or "It was interrupted."
    if crawl.export_pending:
        return f"Crawl {crawl.id} stopped before its export. {cause}"
    if crawl.state != "finished":
        return f"Crawl {crawl.id} stopped unfinished. {cause}"
    return None


def _health_by_age(basis: Basis, read_at: datetime, now: datetime, max_age_hours: int) -> Health:
    age_s = max((now - read_at).total_seconds(), 0)  # The host that read the data may have a clock that is ahead.
    is_recent = age_s <= max_age_hours * _SECONDS_PER_HOUR
    if is_recent:
        age_sentence = f"It is {duration(age_s)} old."
    else:
        age_sentence = f"It is {duration(age_s)} old, which is over {max_age_hours} h (--max-age-hours)."
    message = " ".join([basis.headline, age_sentence, *basis.warnings])
    return Health(is_ok=is_recent, message=message, basis=basis)
