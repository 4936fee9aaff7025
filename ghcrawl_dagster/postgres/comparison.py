"""One finished crawl against an earlier one. Everything is as of those two, so no later crawl changes an answer."""

from collections.abc import Sequence

from ghcrawl_dagster.postgres.batches import Statement
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.values.crawls import Changes, Crawl
from ghcrawl_dagster.values.growth import Mover


def _outcome(crawl: str, outcome: str) -> str:
    return f"(select database_id from crawl_absences where crawl_id = :{crawl} and outcome = '{outcome}')"


# A full join, since PostgreSQL cannot plan that as a nested loop, however it misjudges the size of an unnest.
_MOVES = f"""
with moves as materialized (
    select database_id, a.rank, a.star_count, b.rank as old_rank, b.star_count as old_stars,
        a.star_count - b.star_count as gained,
        b.rank is null and a.rank <= :reach and database_id not in {_outcome("earlier", "undecided")} as is_new,
        a.rank is null and b.rank <= :target and database_id not in {_outcome("crawl", "undecided")} as has_left,
        database_id in {_outcome("crawl", "gone")} as is_gone
    from (select * from crawl_ranks where crawl_id = :crawl) a
    full join (select * from crawl_ranks where crawl_id = :earlier) b using (database_id)
)"""
_CHANGES = f"""
{_MOVES}, renamed as (
    select f.database_id from crawls c
    join crawls p on p.id = :earlier
    join former_details f on f.held_in <= p.finished_in and f.replaced_in between p.finished_in + 1 and c.finished_in
    join repositories r on r.database_id = f.database_id
    left join former_details g
        on g.database_id = f.database_id and g.held_in <= c.finished_in and c.finished_in < g.replaced_in
    where c.id = :crawl and (f.owner, f.name) <> (coalesce(g.owner, r.owner), coalesce(g.name, r.name))
)
select jsonb_build_object(
    'since_crawl', :earlier,
    'new', count(*) filter (where is_new),
    'changed', count(*) filter (where gained <> 0),
    'renamed', count(*) filter (where gained is not null and database_id in (select * from renamed)),
    'dropped', count(*) filter (where has_left and not is_gone),
    'gone', count(*) filter (where has_left and is_gone)
) from moves
"""


class Comparison:
    """A newcomer lies within the ranks that the earlier crawl covered. An undecided one neither comes nor goes."""

    def __init__(self, database: Database, crawl: Crawl, earlier: Crawl) -> None:
        self._database = database
        self._crawls = {"crawl": crawl.id, "target": crawl.target, "earlier": earlier.id, "reach": earlier.reach}

    def changes(self) -> Changes:
        return Changes(**self._database.value(_CHANGES, **self._crawls))

    def save_changes(self) -> Statement:
        return Statement(f"update crawls set changes = ({_CHANGES}) where id = :crawl", self._crawls)

    def gainers(self, limit: int, *, by_percent: bool = False, languages: Sequence[str] = ()) -> list[Mover]:
        order = "gained::numeric / nullif(old_stars, 0) desc nulls last" if by_percent else "gained desc"
        return self._movers("crawl", "gained > 0", f"{order}, rank", limit, languages)

    def newcomers(self, limit: int, languages: Sequence[str] = ()) -> list[Mover]:
        return self._movers("crawl", "is_new", "rank", limit, languages)

    def departures(self, limit: int) -> list[Mover]:
        """As they last ranked."""
        return self._movers("earlier", "has_left", "old_rank", limit, ())

    def gone(self) -> set[int]:
        return {database_id for (database_id,) in self._database.rows(_outcome("crawl", "gone"), **self._crawls)}

    def _movers(self, as_of: str, condition: str, order: str, limit: int, languages: Sequence[str]) -> list[Mover]:
        results = f"select * from crawl_results where crawl_id = :{as_of}"
        if languages:
            condition += f" and database_id in (select database_id from ({results}) r where language = any(:languages))"
        rows = self._database.rows(
            f"""
            {_MOVES}, chosen as materialized (
                select *, row_number() over (order by {order}) as place from moves
                where {condition} order by place limit :limit
            ), described as materialized ({results} and database_id = any(array(select database_id from chosen)))
            select d.rank, owner, name, language, d.star_count, gained,
                round(100.0 * gained / nullif(old_stars, 0), 2)::float8, github_id, database_id
            from chosen join described d using (database_id) order by place
            """,
            limit=limit,
            languages=list(languages),
            **self._crawls,
        )
        return [Mover(*row) for row in rows]
