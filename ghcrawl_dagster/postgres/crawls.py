"""Reads the records of crawls."""

from datetime import date, datetime

from sqlalchemy import Connection, text

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.connection import Database, Lock, holders
from ghcrawl_dagster.query import Query
from ghcrawl_dagster.values.crawls import Changes, Crawl
from ghcrawl_dagster.values.ranges import Gap

MEMBERS = "select unnest(database_ids) from crawl_sightings where crawl_id = :crawl"
PREVIOUS_CRAWL = """
    select p.id from crawls p join crawls c using (query)
    where c.id = :crawl and p.id <> c.id and p.state = 'finished'
        and p.finished_at < coalesce(c.finished_at, 'infinity')
    order by p.finished_at desc limit 1
"""


def load_crawls(connection: Connection, clauses: str, **parameters: object) -> list[Crawl]:
    """`clauses` filter, order and limit the table `crawls`."""
    sql = f"""
        select id, query, target, state, id in {holders(Lock.CRAWL)} as running, attempts, endpoint, version,
            started_at, attempted_at, active_at, finished_at, export_pending, error, read, recovered, undecided,
            gap_percent, exhausted, ranked as rows, lowest_stars, changes, token_limit, counters,
            plan.ranges, plan.ranges_done, plan.planned, plan.counted,
            plan.unreadable + (select coalesce(sum(unreadable), 0) from crawl_recounts where crawl_id = c.id)
                as unreadable,
            (select json_agg(json_build_array(search, size) order by size desc, search)
             from crawl_gaps where crawl_id = c.id) as gaps
        from (select *, row_number() over () as place from (select * from crawls {clauses}) chosen) c, lateral (
            select count(*) as ranges, count(read_at) as ranges_done, coalesce(sum(planned), 0) as planned,
                coalesce(sum(counted), 0) as counted, coalesce(sum(unreadable), 0) as unreadable
            from crawl_ranges where crawl_id = c.id
        ) plan
        order by place
    """
    crawls = []
    for row in connection.execute(text(sql), parameters).mappings():
        gaps = [Gap(*gap) for gap in row["gaps"] or []]
        crawls.append(Crawl(**{**row, "gaps": gaps, "changes": row["changes"] and Changes(**row["changes"])}))
    return crawls


class CrawlStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, crawl_id: int) -> Crawl:
        if not (crawl := self._first("where id = :id", id=crawl_id)):
            raise GhcrawlError(f"There is no crawl {crawl_id}; `ghcrawl status` lists them.")
        return crawl

    def latest(self, limit: int, query: Query | None = None) -> list[Crawl]:
        """Whatever their state, the most recently tried first."""
        clauses = "where query = coalesce(:query, query) order by attempted_at desc, id desc limit :limit"
        return self._load(clauses, query=query and str(query), limit=limit)

    def current(self, query: Query, since: datetime) -> list[Crawl]:
        """Those that are unfinished, or were tried or active since that moment."""
        clauses = "where query = :query and (greatest(attempted_at, active_at) >= :since or state = 'unfinished')"
        return self._load(clauses, query=str(query), since=since)

    def last_finished(self, query: Query, on_or_before: date = date.max) -> Crawl | None:
        return self._first(
            """
            where query = :query and state = 'finished' and finished_at::date <= :day
            order by finished_at desc limit 1
            """,
            query=str(query),
            day=on_or_before,
        )

    def first_finished(self, query: Query) -> Crawl | None:
        return self._first("where query = :query and state = 'finished' order by finished_at limit 1", query=str(query))

    def previous(self, crawl: Crawl) -> Crawl | None:
        return self._first(f"where id = ({PREVIOUS_CRAWL})", crawl=crawl.id)

    def _first(self, clauses: str, **parameters: object) -> Crawl | None:
        return next(iter(self._load(clauses, **parameters)), None)

    def _load(self, clauses: str, **parameters: object) -> list[Crawl]:
        return self._database.transact(lambda connection: load_crawls(connection, clauses, **parameters))
