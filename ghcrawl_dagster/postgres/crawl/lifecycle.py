"""A crawl's beginning and end: who may run it, when it resumes, and how its result is fixed."""

import hashlib
import logging
from datetime import datetime, timedelta

from pydantic_core import to_json

from ghcrawl_dagster import __version__
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.batches import Statement, commit
from ghcrawl_dagster.postgres.connection import Database, Lock
from ghcrawl_dagster.postgres.crawl.crawls import PROOF_FIGURES, CrawlStore
from ghcrawl_dagster.postgres.crawl.own_readings import keep_overwritten, own_counts
from ghcrawl_dagster.settings import CrawlSettings
from ghcrawl_dagster.values.crawls import Crawl

log = logging.getLogger(__name__)

_BETWEEN_STEPS = timedelta(minutes=5)  # so that a limit of zero means "never resume", and not "never read"
_START = """
insert into crawls (
    query, target, endpoint, version, gap_percent, started_at, active_at, progressed_at, attempted_at, attempted_in
) values (:query, :target, :endpoint, :version, :gap_percent, :now, :now, :now, :now, :commit)
"""
_RESUME = """
update crawls set attempts = attempts + 1, attempted_at = :now, attempted_in = :commit, error = null,
    endpoint = :endpoint,
    gap_percent = case when state = 'unfinished' then :gap_percent else gap_percent end,
    started_at = case when read = 0 and state = 'unfinished' then :now else started_at end
where id = :crawl
"""
_CLOSE = """
update crawls set export_pending = false, state = case when state = 'unfinished' then 'abandoned' else state end
where id = :crawl
"""
_RANKED = f"""
select database_id, star_count, row_number() over (order by star_count desc, created_at, database_id) as rank
from {own_counts()} counts order by rank limit :target
"""
_JUDGED = """
finished_at = :now, progressed_at = :now, finished_in = :commit,
verdict = :verdict, proof = :proof, undecided = :undecided
"""
_PASS = f"""
insert into rankings
select :crawl, min(rank), min(star_count), max(star_count),
    array_agg(database_id order by rank), array_agg(star_count order by rank)
from ({_RANKED}) ranked group by (rank - 1) / 1000;
update crawls set state = 'finished', {_JUDGED}, export_pending = :will_export,
    (ranked, lowest_stars) = (
        select coalesce(sum(cardinality(star_counts)), 0), min(min_stars) from rankings where crawl_id = :crawl
    )
where id = :crawl
"""
_FAIL = f"""
update crawls set state = 'failed', {_JUDGED},
    (ranked, lowest_stars) = (select count(*), min(star_count) from ({_RANKED}) ranked)
where id = :crawl
"""


def begin(database: Database, settings: CrawlSettings, endpoint: str, fresh: bool) -> Crawl:
    """Resume the crawl of this query and target, or start one, and keep every other process off its population."""
    crawls, query, resumed = CrawlStore(database), str(settings.query), None
    _hold_population(database, query)
    for crawl in crawls.open(query):
        is_stale = _is_stale(database, crawl.progressed_at, settings.stale_after)
        if is_stale or (fresh and crawl.target == settings.target):
            _close(database, crawl, "" if fresh else " (GHCRAWL_STALE_HOURS)")
        elif crawl.target == settings.target:
            resumed = crawl.id
    values = {"query": query, "target": settings.target, "gap_percent": settings.gap_percent, "crawl": resumed}
    commit(
        database, [Statement(_RESUME if resumed else _START, values | {"endpoint": endpoint, "version": __version__})]
    )
    crawl = crawls.latest(1, query)[0]
    database.hold(Lock.CRAWL, crawl.id)
    return crawl


def take_up(database: Database, crawl_id: int, stale_after: timedelta) -> Crawl:
    """Go on with a crawl that was begun, perhaps long ago and by another process."""
    crawls = CrawlStore(database)
    _hold_population(database, crawls.get(crawl_id).query)
    crawl = crawls.get(crawl_id)
    # A crawl that `begin` has just resumed gets its chance to make progress.
    idle_since = max(crawl.progressed_at, crawl.attempted_at)
    if crawl.state == "unfinished" and _is_stale(database, idle_since, max(stale_after, _BETWEEN_STEPS)):
        _close(database, crawl, " (GHCRAWL_STALE_HOURS)")
        raise GhcrawlError(
            f"Crawl {crawl.id} lay idle beyond GHCRAWL_STALE_HOURS: materialize `star_ranges` to start another."
        )
    if crawl.state != "unfinished" and not crawl.export_pending:
        raise GhcrawlError(f"Crawl {crawl.id} is {crawl.state}: materialize `star_ranges` to start another.")
    database.hold(Lock.CRAWL, crawl.id)
    return crawl


def _is_stale(database: Database, idle_since: datetime, stale_after: timedelta) -> bool:
    """A crawl that is dated in the future has no known age."""
    return abs(database.clock.utcnow() - idle_since) > stale_after


def _close(database: Database, crawl: Crawl, reason: str) -> None:
    commit(database, [Statement(_CLOSE, {"crawl": crawl.id})])
    if crawl.state == "unfinished":
        log.info("Unfinished crawl %s is abandoned%s.", crawl.id, reason)


def still_unfinished(crawl_id: int) -> Statement:
    """The first statement of each of a crawl's batches."""
    sql = "update crawls set active_at = :now, error = null where id = :crawl and state = 'unfinished'"
    return Statement(sql, {"crawl": crawl_id}, otherwise=f"Crawl {crawl_id} was ended by another process.")


def finish(crawl: Crawl, will_export: bool) -> list[Statement]:
    """Only a crawl that passes keeps a ranking."""
    values = {
        "crawl": crawl.id,
        "target": crawl.target,
        "will_export": will_export,
        "verdict": crawl.judge(),
        "proof": to_json({name: getattr(crawl, name) for name in PROOF_FIGURES}).decode(),
        "undecided": crawl.undecided,
    }
    if crawl.disproved:
        return [Statement(_FAIL, values)]
    return [keep_overwritten(crawl.id), Statement(_PASS, values)]


def exported(crawl_id: int) -> Statement:
    return Statement("update crawls set export_pending = false where id = :crawl", {"crawl": crawl_id})


def let_go(database: Database) -> None:
    """So that whatever the run goes on to, however long it takes, holds up no other crawl."""
    database.release(Lock.POPULATION, Lock.CRAWL)


def _hold_population(database: Database, query: str) -> None:
    key = int.from_bytes(hashlib.sha256(query.encode()).digest()[:4]) // 2
    if not database.hold(Lock.POPULATION, key):
        raise GhcrawlError("Another crawl of this population is already running; `ghcrawl status` shows it.")
