"""Questions about the rankings of finished crawls."""

from collections.abc import Iterator

from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.values.crawls import Crawl
from ghcrawl_dagster.values.growth import ExportRow, Mover

_EXPORT_COLUMNS = ", ".join(
    f"""to_char({name}, 'YYYY-MM-DD"T"HH24:MI:SS"Z"')""" if name.endswith("_at") else name for name in ExportRow._fields
)
_LANGUAGE = """
    (cast(:language as text) is null
     or database_id in (select database_id from repositories where lower(language) = lower(:language)))
"""
# A full join, since PostgreSQL cannot plan that as a nested loop, however it misjudges the size of an unnest.
_BOTH = """
    with both_ranks as materialized (
        select database_id, a.rank, a.star_count, b.rank as other_rank, b.star_count as other_stars
        from (select * from crawl_ranks where crawl_id = :crawl) a
        full join (select * from crawl_ranks where crawl_id = :other) b using (database_id)
    )
"""


class RankingStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def rows(self, crawl: Crawl, limit: int | None = None) -> Iterator[ExportRow]:
        sql = f"select {_EXPORT_COLUMNS} from crawl_results where crawl_id = :crawl and rank <= :limit order by rank"
        return map(ExportRow._make, self._database.stream(sql, crawl=crawl.id, limit=limit or crawl.target))

    def gainers(
        self, now: Crawl, then: Crawl, limit: int, *, by_percent: bool = False, language: str | None = None
    ) -> list[Mover]:
        gained = "star_count - other_stars"
        order = f"({gained})::numeric / nullif(other_stars, 0) desc nulls last" if by_percent else f"{gained} desc"
        return self._movers(now, then, f"{gained} > 0", f"{order}, rank", limit, language)

    def newcomers(self, now: Crawl, then: Crawl, limit: int, language: str | None = None) -> list[Mover]:
        return self._movers(now, then, "other_rank is null", "rank", limit, language)

    def departures(self, now: Crawl, then: Crawl, limit: int) -> list[Mover]:
        """As they last ranked."""
        return self._movers(then, now, f"other_rank is null and rank <= {now.target}", "rank", limit, None)

    def gone(self, database_ids: list[int]) -> set[int]:
        sql = "select database_id from repositories where database_id = any(:ids) and gone_at is not null"
        return {database_id for (database_id,) in self._database.rows(sql, ids=database_ids)}

    def languages(self, crawl: Crawl) -> dict[str | None, int]:
        sql = "select language, count(*) from crawl_results where crawl_id = :crawl group by 1 order by 2 desc, 1"
        return {language: count for language, count in self._database.rows(sql, crawl=crawl.id)}  # noqa: C416

    def star_bands(self, crawl: Crawl, starts: list[int]) -> dict[int, int]:
        """How many repositories lie in the band that begins at each of `starts`."""
        sql = "select width_bucket(star_count, :starts), count(*) from crawl_ranks where crawl_id = :crawl group by 1"
        return {starts[band - 1]: count for band, count in self._database.rows(sql, crawl=crawl.id, starts=starts)}

    def _movers(
        self, crawl: Crawl, other: Crawl, condition: str, order: str, limit: int, language: str | None
    ) -> list[Mover]:
        rows = self._database.rows(
            f"""
            {_BOTH}, chosen as (
                select *, row_number() over (order by {order}) as place from both_ranks
                where rank is not null and {condition} and {_LANGUAGE} order by place limit :limit
            )
            select rank, owner, name, language, chosen.star_count, chosen.star_count - other_stars,
                round(100.0 * (chosen.star_count - other_stars) / nullif(other_stars, 0), 2)::float8,
                github_id, database_id
            from chosen join repositories using (database_id) order by place
            """,
            crawl=crawl.id,
            other=other.id,
            limit=limit,
            language=language,
        )
        return [Mover(*row) for row in rows]
