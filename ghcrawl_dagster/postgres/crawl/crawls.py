"""Reads the records of crawls, and decides which crawl represents a day and which one a crawl is compared with.

A crawl's population is the set of repositories that its query selects. Its reach is how many ranks it covers once it
has finished: its target, or every rank if it ran out of repositories.
"""

from datetime import date, datetime

from pydantic import TypeAdapter
from sqlalchemy import Connection, text

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.connection import Database, Lock, holders
from ghcrawl_dagster.postgres.views.declarations import REACH
from ghcrawl_dagster.query.parsing import stored_spelling
from ghcrawl_dagster.values.crawl.crawls import Crawl

# These are the keys of the column `crawls.proof`, which is filled in when a crawl ends.
PROOF_FIGURES = ("ranges", "ranges_done", "planned", "counted", "unreadable", "gaps", "blind_spots", "missing_names")

# Until then, this subquery computes the same figures from the crawl's working tables.
PROOF_SO_FAR = """(
    select jsonb_build_object(
        'ranges', count(*),
        'ranges_done', count(read_at),
        'planned', coalesce(sum(planned), 0),
        'counted', coalesce(sum(counted), 0),
        'unreadable', coalesce(sum(unreadable), 0)
            + (select coalesce(sum(unreadable), 0) from crawl_recounts where crawl_id = crawl.id),
        'gaps', array(
            select jsonb_build_object('search', search, 'size', size)
            from crawl_gaps
            where crawl_id = crawl.id
            order by size desc, search
        ),
        'blind_spots', '[]'::jsonb,
        'missing_names', '[]'::jsonb
    )
    from crawl_ranges
    where crawl_id = crawl.id
)"""
_IS_FINISHED_CRAWL_OF_QUERY = "query = :query and state = 'finished'"
_MOST_COVERING_CRAWLS = 100
_MOST_LATER_CRAWLS = 50
_CRAWL_ADAPTER = TypeAdapter(Crawl)


class CrawlStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, crawl_id: int) -> Crawl:
        crawl = self._first("where id = :id", id=crawl_id)
        if not crawl:
            raise GhcrawlError(f"There is no crawl {crawl_id}; `ghcrawl status` lists them.")
        return crawl

    def latest(self, limit: int, query: str | None = None) -> list[Crawl]:
        """Returns crawls in any state, the most recently attempted first. Without a query, it covers all queries."""
        clauses = """
            where query = coalesce(:query, query)
            order by attempted_in desc, id desc
            limit :limit
        """
        return self._all(clauses, query=query, limit=limit)

    def covering(self, query: str, target: int) -> list[Crawl]:
        """Returns the latest crawls that have this target, in any state, or that are finished and cover it."""
        clauses = f"""
            where query = :query
                and (target = :target or (state = 'finished' and {REACH} >= :target))
            order by attempted_in desc, id desc
            limit {_MOST_COVERING_CRAWLS}
        """
        return self._all(clauses, query=query, target=target)

    def resumable(self, query: str) -> list[Crawl]:
        """Returns the crawls that are unfinished, and the finished ones whose run died before the export."""
        clauses = """
            where query = :query and (state = 'unfinished' or export_pending)
            order by id
        """
        return self._all(clauses, query=query)

    def current(self, query: str, since: datetime) -> list[Crawl]:
        """Returns the crawls that are unfinished, or were last attempted or active in the 24 hours from `since`."""
        clauses = """
            where query = :query
                and (greatest(attempted_at, active_at) - :since between '0' and '1 day' or state = 'unfinished')
        """
        return self._all(clauses, query=query, since=since)

    def populations(self) -> list[str]:
        """Returns the queries that have a finished crawl, the most recently finished first."""
        sql = """
            select query
            from crawls
            where state = 'finished'
            group by query
            order by max(finished_in) desc
        """
        return [row.query for row in self._database.rows(sql)]

    def population_of(self, typed: str) -> str:
        """Returns a query that a user typed in the spelling under which its crawls are stored."""
        stored_queries = [row.query for row in self._database.rows("select distinct query from crawls")]
        return stored_spelling(typed, stored_queries)

    def after(self, crawl: Crawl) -> list[Crawl]:
        """Returns the crawls of the same query that were attempted after this one finished, the latest first."""
        clauses = f"""
            where query = :query and attempted_in > :finished_in and id <> :id
            order by attempted_in desc
            limit {_MOST_LATER_CRAWLS}
        """
        return self._all(clauses, query=crawl.query, finished_in=crawl.finished_in, id=crawl.id)

    def of_day(self, query: str, on_or_before: date = date.max) -> Crawl | None:
        """Finds the day of the last finished crawl up to this date, and returns the crawl that represents that day."""
        last_day = f"""(
            select finished_at::date
            from crawls
            where {_IS_FINISHED_CRAWL_OF_QUERY} and finished_at::date <= :day
            order by finished_in desc
            limit 1
        )"""
        clauses = f"where id = (select crawl_id from daily_crawls where query = :query and day = {last_day})"
        return self._first(clauses, query=query, day=on_or_before)

    def pruned_days(self, query: str, first_day: date, last_day: date) -> list[date]:
        """Returns the days of this span that had a crawl, and have none since it was pruned."""
        sql = """
            select finished_at::date as day
            from crawls
            where query = :query and state = 'pruned' and finished_at::date between :first_day and :last_day
            except
            select day from daily_crawls where query = :query
        """
        return [row.day for row in self._database.rows(sql, query=query, first_day=first_day, last_day=last_day)]

    def earlier(self, crawl: Crawl, on_or_before: date = date.max) -> list[Crawl]:
        """Returns the earlier finished crawls that hold the latest result for each of this crawl's ranks.

        The first is the previous crawl. Each further one is the latest that is older and covers more ranks. The list
        ends with a crawl that covers this one's target, if there is one.
        """
        # An unfinished crawl has no `finished_in`, so every finished crawl is earlier than it.
        clauses = f"""
            where {_IS_FINISHED_CRAWL_OF_QUERY}
                and finished_in < coalesce(:before, finished_in + 1)
                and finished_at::date <= :day
                and {REACH} > :reach
            order by finished_in desc
            limit 1
        """
        earlier_crawls: list[Crawl] = []
        before_commit = crawl.finished_in
        ranks_covered = 0
        while ranks_covered < crawl.target:
            older = self._first(clauses, query=crawl.query, before=before_commit, day=on_or_before, reach=ranks_covered)
            if not older:
                break
            earlier_crawls.append(older)
            before_commit = older.finished_in
            ranks_covered = older.reach
        return earlier_crawls

    def baseline(self, crawl: Crawl, on_or_before: date = date.max) -> Crawl | None:
        """Returns the crawl to compare this one with: the last earlier one that covers its target, or the largest."""
        earlier_crawls = self.earlier(crawl, on_or_before)
        return earlier_crawls[-1] if earlier_crawls else None

    def first_like(self, crawl: Crawl) -> Crawl | None:
        """Returns the oldest of the earlier crawls that cover the largest part of this one's target."""
        clauses = f"""
            where {_IS_FINISHED_CRAWL_OF_QUERY} and finished_in < :before
            order by least({REACH}, :target) desc, finished_in
            limit 1
        """
        return self._first(clauses, query=crawl.query, before=crawl.finished_in, target=crawl.target)

    def _first(self, clauses: str, **parameters: object) -> Crawl | None:
        crawls = self._all(clauses, **parameters)
        return crawls[0] if crawls else None

    def _all(self, clauses: str, **parameters: object) -> list[Crawl]:
        return self._database.transact(lambda connection: _load(connection, clauses, **parameters))


def _load(connection: Connection, clauses: str, **parameters: object) -> list[Crawl]:
    """Loads the crawls that `clauses` select, which are the `where`, `order by` and `limit` for the table `crawls`."""
    # The clauses apply first, so that the proof is computed only for the chosen rows. `place` keeps their order.
    sql = f"""
        select
            id, query, target, state, attempts, endpoint, version, export_pending, error,
            started_at, attempted_at, active_at, progressed_at, finished_at, finished_in,
            read, recovered, undecided, gap_percent, exhausted, lowest_stars, changes, token_limit, counters,
            ranked as rows,
            {REACH} as reach,
            coalesce(verdict, state) as verdict,
            id in {holders(Lock.CRAWL)} as running,
            coalesce(proof, {PROOF_SO_FAR}) as proof
        from (
            select *, row_number() over () as place
            from (select * from crawls {clauses}) chosen
        ) crawl
        order by place
    """
    rows = connection.execute(text(sql), parameters).mappings()
    return [_CRAWL_ADAPTER.validate_python({**row, **row["proof"]}) for row in rows]
