"""Reads the records of crawls. Which crawl stands for a day, and which one it is compared with, is settled here."""

from datetime import date, datetime

from pydantic import TypeAdapter
from sqlalchemy import Connection, text

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.connection import Database, Lock, holders
from ghcrawl_dagster.postgres.views.declarations import REACH
from ghcrawl_dagster.query.parsing import stored_spelling
from ghcrawl_dagster.values.crawls import Crawl

MEMBERS = "select unnest(database_ids) from crawl_sightings where crawl_id = :crawl"
_FINISHED = "query = :query and state = 'finished'"


# The keys of the column `proof`. Until a crawl is judged, their values come from its working data.
PROOF_FIGURES = ("ranges", "ranges_done", "planned", "counted", "unreadable", "gaps", "blind_spots", "missing_names")
_FIGURES_SO_FAR = """(
    select jsonb_build_object(
        'ranges', count(*), 'ranges_done', count(read_at),
        'planned', coalesce(sum(planned), 0), 'counted', coalesce(sum(counted), 0),
        'unreadable', coalesce(sum(unreadable), 0)
            + (select coalesce(sum(unreadable), 0) from crawl_recounts where crawl_id = c.id),
        'gaps', array(
            select jsonb_build_object('search', search, 'size', size) from crawl_gaps
            where crawl_id = c.id order by size desc, search
        ),
        'blind_spots', '[]'::jsonb, 'missing_names', '[]'::jsonb
    ) from crawl_ranges where crawl_id = c.id
)"""
_CRAWL = TypeAdapter(Crawl)


def _load(connection: Connection, clauses: str, **parameters: object) -> list[Crawl]:
    """`clauses` filter, order and limit the table `crawls`."""
    sql = f"""
        select {REACH} as reach, finished_in, id, query, target, state, coalesce(verdict, state) as verdict,
            id in {holders(Lock.CRAWL)} as running, attempts, endpoint, version,
            started_at, attempted_at, active_at, progressed_at, finished_at,
            export_pending, error, read, recovered, undecided,
            gap_percent, exhausted, ranked as rows, lowest_stars, changes, token_limit, counters,
            coalesce(proof, {_FIGURES_SO_FAR}) as proof
        from (select *, row_number() over () as place from (select * from crawls {clauses}) chosen) c
        order by place
    """
    rows = connection.execute(text(sql), parameters).mappings()
    return [_CRAWL.validate_python({**row, **row["proof"]}) for row in rows]


class CrawlStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, crawl_id: int) -> Crawl:
        if not (crawl := self._first("where id = :id", id=crawl_id)):
            raise GhcrawlError(f"There is no crawl {crawl_id}; `ghcrawl status` lists them.")
        return crawl

    def latest(self, limit: int, query: str | None = None) -> list[Crawl]:
        """Whatever their state, the most recently tried first."""
        clauses = "where query = coalesce(:query, query) order by attempted_in desc, id desc limit :limit"
        return self._all(clauses, query=query, limit=limit)

    def covering(self, query: str, target: int) -> list[Crawl]:
        """The latest crawls of this target, whatever their state, and the finished ones that cover it."""
        clauses = f"""
            where query = :query and (target = :target or state = 'finished' and {REACH} >= :target)
            order by attempted_in desc, id desc limit 100
        """
        return self._all(clauses, query=query, target=target)

    def open(self, query: str) -> list[Crawl]:
        """A finished crawl whose run died before the export counts too: the export is all that is left of it."""
        return self._all("where query = :query and (state = 'unfinished' or export_pending) order by id", query=query)

    def current(self, query: str, since: datetime) -> list[Crawl]:
        """Those that are unfinished, or were tried or active in the day from that moment."""
        clauses = """
            where query = :query
            and (greatest(attempted_at, active_at) - :since between '0' and '1 day' or state = 'unfinished')
        """
        return self._all(clauses, query=query, since=since)

    def populations(self) -> list[str]:
        """Those with a finished crawl, the most recent first."""
        sql = "select query from crawls where state = 'finished' group by query order by max(finished_in) desc"
        return [query for (query,) in self._database.rows(sql)]

    def population_of(self, typed: str) -> str:
        return stored_spelling(typed, [query for (query,) in self._database.rows("select distinct query from crawls")])

    def after(self, crawl: Crawl) -> list[Crawl]:
        """The population's crawls that were tried since this one finished, the latest first."""
        clauses = "where query = :query and attempted_in > :finished and id <> :id order by attempted_in desc limit 50"
        return self._all(clauses, query=crawl.query, finished=crawl.finished_in, id=crawl.id)

    def of_day(self, query: str, on_or_before: date = date.max) -> Crawl | None:
        """The crawl that stands for the last day that had one."""
        clauses = f"""
            where id = (select crawl_id from daily_crawls where query = :query and day = (
                select finished_at::date from crawls where {_FINISHED} and finished_at::date <= :day
                order by finished_in desc limit 1
            ))
        """
        return self._first(clauses, query=query, day=on_or_before)

    def earlier(self, crawl: Crawl, on_or_before: date = date.max) -> list[Crawl]:
        """Back from this crawl, each that covers more ranks than all after it, up to one that covers its target."""
        clauses = f"""
            where {_FINISHED} and finished_in < coalesce(:before, finished_in + 1) and finished_at::date <= :day
            and {REACH} > :reach order by finished_in desc limit 1
        """
        found: list[Crawl] = []
        before, reach = crawl.finished_in, 0
        while reach < crawl.target and (
            each := self._first(clauses, query=crawl.query, before=before, day=on_or_before, reach=reach)
        ):
            found.append(each)
            before, reach = each.finished_in, each.reach
        return found

    def baseline(self, crawl: Crawl, on_or_before: date = date.max) -> Crawl | None:
        """What a crawl is compared with: the last earlier one that covers its target or, if none does, the largest."""
        return next(reversed(self.earlier(crawl, on_or_before)), None)

    def first_like(self, crawl: Crawl) -> Crawl | None:
        """The first earlier crawl among those that cover the most of its target."""
        clauses = (
            f"where {_FINISHED} and finished_in < :before order by least({REACH}, :target) desc, finished_in limit 1"
        )
        return self._first(clauses, query=crawl.query, before=crawl.finished_in, target=crawl.target)

    def _first(self, clauses: str, **parameters: object) -> Crawl | None:
        return next(iter(self._all(clauses, **parameters)), None)

    def _all(self, clauses: str, **parameters: object) -> list[Crawl]:
        return self._database.transact(lambda connection: _load(connection, clauses, **parameters))
