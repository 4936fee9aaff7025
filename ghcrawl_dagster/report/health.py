"""Whether the daily work is being done, for a monitor. Only the configured crawl, or the configured list, counts."""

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
from ghcrawl_dagster.values.crawls import Crawl, describe_extent
from ghcrawl_dagster.values.wording import duration, population


@dataclass(frozen=True)
class Health:
    is_ok: bool
    message: str  # one line
    basis: Basis | None = None


def crawl_health(database: Database, settings: Settings, now: datetime, max_age_hours: int) -> Health:
    """A running crawl has not failed yet, so then only the age of the last finished one counts."""
    store = CrawlStore(database)
    query = store.population_of(settings.query_text)
    crawls = store.covering(query, settings.target)
    finished = next((crawl for crawl in crawls if crawl.state == "finished"), None)
    basis = basis_of.crawl(finished, settings.demo) if finished else None

    if crawls and (failure := _failure(crawls[0])):
        return Health(False, failure, basis)
    if not finished or not finished.finished_at or not basis:
        wanted = f"{describe_extent(settings.target)} of {population(query)}"
        return Health(False, f"No crawl of {wanted} has finished. To check another, give --target or --query.")
    return _judge_age(basis, finished.finished_at, now, max_age_hours)


def sync_health(database: Database, settings: Settings, now: datetime, max_age_hours: int) -> Health:
    """No other list stands in for the configured one, even if that has never been synced."""
    lists = ListStore(database)
    name = lists.configured_name(settings)
    watch_list = lists.selected(settings) if name is None else lists.named(name)
    syncs = SyncStore(database).latest(1, "list", watch_list.name if watch_list and name is None else name)
    basis = basis_of.watch_list(database, watch_list, settings.demo, now=None) if watch_list else None

    if syncs and syncs[0].state not in ("finished", "running"):
        return Health(False, f"Sync {syncs[0].id} stopped unfinished. {syncs[0].error or 'It was interrupted.'}", basis)
    if not watch_list or not basis:
        return Health(False, "The watch list was never synced.")
    return _judge_age(basis, watch_list.synced_at, now, max_age_hours)


def _failure(crawl: Crawl) -> str | None:
    if crawl.running:
        return None
    if crawl.state == "failed":
        return f"Crawl {crawl.id} failed its proof. {describe_proof(crawl)}"
    if crawl.state != "finished" or crawl.export_pending:
        when = "before its export" if crawl.export_pending else "unfinished"
        return f"Crawl {crawl.id} stopped {when}. {crawl.error or 'It was interrupted.'}"
    return None


def _judge_age(basis: Basis, read_at: datetime, now: datetime, max_age_hours: int) -> Health:
    age_s = max((now - read_at).total_seconds(), 0)
    is_recent = age_s <= max_age_hours * 3600
    limit = "" if is_recent else f", which is over {max_age_hours} h (--max-age-hours)"
    return Health(is_recent, " ".join([basis.headline, f"It is {duration(age_s)} old{limit}.", *basis.warnings]), basis)
