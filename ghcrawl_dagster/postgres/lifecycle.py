"""A crawl's beginning and end: who may run it, when it resumes, and how its result is fixed."""

import hashlib
import json
import logging
from datetime import datetime

from sqlalchemy import Connection, text

from ghcrawl_dagster import __version__
from ghcrawl_dagster.clock import Clock
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.connection import Database, Lock
from ghcrawl_dagster.postgres.crawls import MEMBERS, PREVIOUS_CRAWL, CrawlStore, load_crawls
from ghcrawl_dagster.postgres.writing import Write, begin_write
from ghcrawl_dagster.settings import Settings
from ghcrawl_dagster.values.crawls import Crawl
from ghcrawl_dagster.values.ranges import Usage

log = logging.getLogger(__name__)

_RANK = f"""
insert into rankings
select :crawl, min(rank), min(star_count), max(star_count),
    array_agg(database_id order by rank), array_agg(star_count order by rank)
from (
    select database_id, star_count, row_number() over (order by star_count desc, created_at, database_id) as rank
    from repositories where database_id in ({MEMBERS})
) ranked
where rank <= (select target from crawls where id = :crawl)
group by (rank - 1) / 1000
"""
_COMPARE = """
with today as (select * from crawl_ranks where crawl_id = :crawl),
before as (select * from crawl_ranks where crawl_id = :previous),
moves as (
    select database_id, before.rank is null as is_new, today.star_count <> before.star_count as changed,
        today.rank is not null and before.rank is not null as stayed,
        today.rank is null and before.rank <= (select target from crawls where id = :crawl) as left_out,
        database_id in (select database_id from repositories where gone_at is not null) as is_gone,
        database_id in (
            select database_id from former_details f join repositories r using (database_id)
            join crawls p on p.id = :previous and f.held_from <= p.finished_at and p.finished_at < f.replaced_at
            where (f.owner, f.name) <> (r.owner, r.name)
        ) as renamed
    from today full join before using (database_id)
)
update crawls set changes = (
    select jsonb_build_object(
        'since_crawl', :previous,
        'new', count(*) filter (where is_new),
        'changed', count(*) filter (where changed),
        'renamed', count(*) filter (where stayed and renamed),
        'dropped', count(*) filter (where left_out and not is_gone),
        'gone', count(*) filter (where left_out and is_gone)
    ) from moves
) where id = :crawl
"""


class Lifecycle:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database, self._clock = database, clock

    def begin(self, settings: Settings, fresh: bool) -> Crawl:
        """Resume the crawl of this query and target, or start one, and keep every other process off its population."""
        self._hold_population(str(settings.query))
        crawl_id = self._database.transact(lambda connection: _begin(connection, settings, fresh, self._clock.utcnow()))
        return self.hold(CrawlStore(self._database).get(crawl_id))

    def hold(self, crawl: Crawl) -> Crawl:
        self._hold_population(crawl.query)
        self._database.hold(Lock.CRAWL, crawl.id)
        return crawl

    def record_usage(self, crawl_id: int, usage: Usage) -> None:
        self._database.execute(
            """
            update crawls set token_limit = coalesce(:limit, token_limit), counters = counters || (
                select coalesce(jsonb_object_agg(key, value::numeric + coalesce((counters ->> key)::numeric, 0)), '{}')
                from jsonb_each_text(:counters)
            ) where id = :crawl
            """,
            crawl=crawl_id,
            limit=usage.token_limit,
            counters=json.dumps({key: round(amount, 3) for key, amount in usage.counters.items()}),
        )

    def record_error(self, crawl_id: int, error: GhcrawlError) -> None:
        self._database.execute("update crawls set error = :error where id = :crawl", crawl=crawl_id, error=str(error))

    def finish(self, crawl_id: int, will_export: bool) -> Crawl:
        """Rank what was read and judge it. Only a crawl that passes keeps a ranking."""

        def finish(connection: Connection) -> None:
            # Already done, if the connection was lost just after the commit.
            if load_crawls(connection, "where id = :id and finished_at is null", id=crawl_id):
                _finish(begin_write(connection, crawl_id, self._clock.utcnow()), will_export)

        self._database.transact(finish)
        return CrawlStore(self._database).get(crawl_id)

    def exported(self, crawl_id: int) -> None:
        self._database.execute("update crawls set export_pending = false where id = :crawl", crawl=crawl_id)

    def _hold_population(self, query: str) -> None:
        key = int.from_bytes(hashlib.sha256(query.encode()).digest()[:4]) // 2
        if not self._database.hold(Lock.POPULATION, key):
            raise GhcrawlError("Another crawl of this population is already running; `ghcrawl status` shows it.")


def _begin(connection: Connection, settings: Settings, fresh: bool, now: datetime) -> int:
    values = {
        "query": str(settings.query),
        "target": settings.target,
        "endpoint": settings.endpoint,
        "gap_percent": settings.gap_percent,
        "version": __version__,
        "stale_before": now - settings.stale_after,
        "fresh": fresh,
        "now": now,
    }
    is_open = "query = :query and (state = 'unfinished' or export_pending)"
    close = f"""
        update crawls set export_pending = false, state = case when state = 'unfinished' then 'abandoned' else state end
        where {is_open} and (active_at < :stale_before or :fresh and target = :target) returning id, state
    """
    # A finished crawl whose run died before the export counts as open: the export is all that is left of it.
    resume = f"""
        update crawls set attempts = attempts + 1, attempted_at = :now, error = null, endpoint = :endpoint,
            undecided = case when state = 'unfinished' then 0 else undecided end,
            gap_percent = case when state = 'unfinished' then :gap_percent else gap_percent end,
            started_at = case when read = 0 and state = 'unfinished' then :now else started_at end
        where {is_open} and target = :target returning id
    """
    start = """
        insert into crawls (query, target, endpoint, version, gap_percent, started_at, active_at, attempted_at)
        values (:query, :target, :endpoint, :version, :gap_percent, :now, :now, :now) returning id
    """
    for crawl_id, state in connection.execute(text(close), values):
        if state == "abandoned":
            log.info("Unfinished crawl %s is abandoned%s.", crawl_id, "" if fresh else " (GHCRAWL_STALE_HOURS)")
    return int(connection.scalar(text(resume), values) or connection.scalar(text(start), values))


def _finish(write: Write, will_export: bool) -> None:
    write(_RANK)
    write("""
        update crawls set finished_at = :stamp, (ranked, lowest_stars) = (
            select coalesce(sum(cardinality(star_counts)), 0), min(min_stars) from rankings where crawl_id = :crawl
        ) where id = :crawl
    """)
    (crawl,) = load_crawls(write.connection, "where id = :id", id=write.crawl_id)
    if crawl.disproved:
        write("delete from rankings where crawl_id = :crawl")
        write("update crawls set state = 'failed' where id = :crawl")
        return
    if previous := write(PREVIOUS_CRAWL).scalar():
        write(_COMPARE, previous=previous)
    write("update crawls set state = 'finished', export_pending = :pending where id = :crawl", pending=will_export)
