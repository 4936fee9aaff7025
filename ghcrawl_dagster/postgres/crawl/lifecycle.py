"""Starts, resumes, abandons and finishes a crawl, and holds the locks that let only one process run it."""

import hashlib
import logging
from datetime import datetime, timedelta

from pydantic_core import to_json

from ghcrawl_dagster import __version__
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.connection import Database, Lock
from ghcrawl_dagster.postgres.crawl.crawls import PROOF_FIGURES, CrawlStore
from ghcrawl_dagster.postgres.crawl.own_readings import keep_overwritten, own_counts
from ghcrawl_dagster.postgres.writing.batches import Statement, commit
from ghcrawl_dagster.settings.environment import CrawlSettings
from ghcrawl_dagster.values.crawl.crawls import Crawl

log = logging.getLogger(__name__)

# A crawl may always be idle this long between two steps of a run. Otherwise GHCRAWL_STALE_HOURS=0, which means "never
# resume", would abandon every crawl right after it was planned.
_IDLE_TIME_BETWEEN_STEPS = timedelta(minutes=5)
_RANKS_PER_ROW = 1000

_START = """
insert into crawls (
    query, target, endpoint, version, gap_percent,
    started_at, active_at, progressed_at, attempted_at, attempted_in
) values (
    :query, :target, :endpoint, :version, :gap_percent,
    :now, :now, :now, :now, :commit
)
"""

# Records another attempt. A finished crawl keeps the `gap_percent` that it was judged by, and a crawl that has read
# nothing yet gets a new start time.
_RESUME = """
update crawls
set attempts = attempts + 1,
    attempted_at = :now,
    attempted_in = :commit,
    error = null,
    endpoint = :endpoint,
    gap_percent = case when state = 'unfinished' then :gap_percent else gap_percent end,
    started_at = case when read = 0 and state = 'unfinished' then :now else started_at end
where id = :crawl
"""

# Abandons an unfinished crawl. A finished one keeps its state, and only its pending export is cancelled.
_ABANDON = """
update crawls
set export_pending = false,
    state = case when state = 'unfinished' then 'abandoned' else state end
where id = :crawl
"""

# Ranks what the crawl read, down to its target. Of two repositories with as many stars, the older comes first.
_TOP_N = f"""
select
    database_id,
    star_count,
    row_number() over (order by star_count desc, created_at, database_id) as rank
from {own_counts()} counts
order by rank
limit :target
"""

_VERDICT_ASSIGNMENTS = """
finished_at = :now,
progressed_at = :now,
finished_in = :commit,
verdict = :verdict,
proof = :proof,
undecided = :undecided
"""

# Stores the ranking as rows of arrays, and marks the crawl as finished.
_FINISH_AS_PASSED = f"""
insert into rankings (crawl_id, first_rank, min_stars, max_stars, database_ids, star_counts)
select
    :crawl,
    min(rank),
    min(star_count),
    max(star_count),
    array_agg(database_id order by rank),
    array_agg(star_count order by rank)
from ({_TOP_N}) top_n
group by (rank - 1) / {_RANKS_PER_ROW};

update crawls
set state = 'finished',
    {_VERDICT_ASSIGNMENTS},
    export_pending = :will_export,
    (ranked, lowest_stars) = (
        select coalesce(sum(cardinality(star_counts)), 0), min(min_stars)
        from rankings
        where crawl_id = :crawl
    )
where id = :crawl
"""

# Marks the crawl as failed. It records the size of the ranking, but does not store the ranking.
_FINISH_AS_FAILED = f"""
update crawls
set state = 'failed',
    {_VERDICT_ASSIGNMENTS},
    (ranked, lowest_stars) = (select count(*), min(star_count) from ({_TOP_N}) top_n)
where id = :crawl
"""


def begin(database: Database, settings: CrawlSettings, endpoint: str, fresh: bool) -> Crawl:
    """Resumes the crawl of this query and target, or starts one. No other process can then crawl the same query."""
    query = str(settings.query)
    _lock_population(database, query)
    resumed_id = _choose_crawl_to_resume(database, settings, fresh)
    parameters = {
        "crawl": resumed_id,
        "query": query,
        "target": settings.target,
        "gap_percent": settings.gap_percent,
        "endpoint": endpoint,
        "version": __version__,
    }
    commit(database, [Statement(_RESUME if resumed_id else _START, parameters)])
    crawl = CrawlStore(database).latest(1, query)[0]
    database.hold(Lock.CRAWL, crawl.id)
    return crawl


def resume(database: Database, crawl_id: int, stale_after: timedelta) -> Crawl:
    """Locks and returns a crawl that `begin` returned, perhaps long ago and in another process.

    It raises if the crawl has gone stale, or if nothing is left to do for it.
    """
    crawls = CrawlStore(database)
    _lock_population(database, crawls.get(crawl_id).query)
    crawl = crawls.get(crawl_id)  # Its state may have changed before the lock was granted.

    # The latest attempt counts as activity, so that a crawl that `begin` has just resumed can make progress.
    idle_since = max(crawl.progressed_at, crawl.attempted_at)
    idle_limit = max(stale_after, _IDLE_TIME_BETWEEN_STEPS)
    if crawl.state == "unfinished" and _is_stale(database, idle_since, idle_limit):
        _abandon(database, crawl, " (GHCRAWL_STALE_HOURS)")
        raise GhcrawlError(
            f"Crawl {crawl.id} lay idle beyond GHCRAWL_STALE_HOURS: materialize `star_ranges` to start another."
        )
    if crawl.state != "unfinished" and not crawl.export_pending:
        raise GhcrawlError(f"Crawl {crawl.id} is {crawl.state}: materialize `star_ranges` to start another.")
    database.hold(Lock.CRAWL, crawl.id)
    return crawl


def still_unfinished(crawl_id: int) -> Statement:
    """Marks the crawl as active, or fails the batch if the crawl has ended. Each of its batches starts with this."""
    sql = "update crawls set active_at = :now, error = null where id = :crawl and state = 'unfinished'"
    return Statement(sql, {"crawl": crawl_id}, error_if_no_row=f"Crawl {crawl_id} was ended by another process.")


def finish(crawl: Crawl, will_export: bool) -> list[Statement]:
    """Stores the crawl's verdict and proof and, if it passed its checks, its ranking."""
    proof = {name: getattr(crawl, name) for name in PROOF_FIGURES}
    parameters = {
        "crawl": crawl.id,
        "target": crawl.target,
        "will_export": will_export,
        "verdict": crawl.judge(),
        "proof": to_json(proof).decode(),
        "undecided": crawl.undecided,
    }
    if crawl.fails_checks:
        return [Statement(_FINISH_AS_FAILED, parameters)]
    return [keep_overwritten(crawl.id), Statement(_FINISH_AS_PASSED, parameters)]


def exported(crawl_id: int) -> Statement:
    """Records that the crawl's export was written."""
    return Statement("update crawls set export_pending = false where id = :crawl", {"crawl": crawl_id})


def release_locks(database: Database) -> None:
    """Releases the crawl's locks, so that the later steps of a long run do not block the next crawl."""
    database.release(Lock.POPULATION, Lock.CRAWL)


def _choose_crawl_to_resume(database: Database, settings: CrawlSettings, fresh: bool) -> int | None:
    """Returns the id of the resumable crawl that has the configured query and target, if there is one.

    It first abandons the query's stale crawls, whatever their target. With `fresh`, it abandons those of this target.
    """
    resumed_id = None
    for crawl in CrawlStore(database).resumable(str(settings.query)):
        is_stale = _is_stale(database, crawl.progressed_at, settings.stale_after)
        has_same_target = crawl.target == settings.target
        if is_stale or (fresh and has_same_target):
            log_suffix = "" if fresh else " (GHCRAWL_STALE_HOURS)"
            _abandon(database, crawl, log_suffix)
        elif has_same_target:
            resumed_id = crawl.id
    return resumed_id


def _is_stale(database: Database, idle_since: datetime, stale_after: timedelta) -> bool:
    """A time far in the future came from a wrong clock. That crawl's age is unknown, so it counts as stale too."""
    return abs(database.clock.utcnow() - idle_since) > stale_after


def _abandon(database: Database, crawl: Crawl, log_suffix: str) -> None:
    commit(database, [Statement(_ABANDON, {"crawl": crawl.id})])
    if crawl.state == "unfinished":
        log.info("Unfinished crawl %s is abandoned%s.", crawl.id, log_suffix)


def _lock_population(database: Database, query: str) -> None:
    # The lock's key must fit a signed 32-bit integer, so it is the first 31 bits of the query's hash.
    digest = hashlib.sha256(query.encode()).digest()
    key = int.from_bytes(digest[:4]) // 2
    if not database.hold(Lock.POPULATION, key):
        raise GhcrawlError("Another crawl of this population is already running; `ghcrawl status` shows it.")
