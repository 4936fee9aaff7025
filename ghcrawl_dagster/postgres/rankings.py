"""Questions about one finished crawl's top N."""

from collections.abc import Iterator

from sqlalchemy import DateTime

from ghcrawl_dagster.postgres.connection import Database, Row
from ghcrawl_dagster.postgres.views import EXPORT_COLUMNS
from ghcrawl_dagster.values.crawls import Crawl

EXPORT_HEADER = [column.name for column in EXPORT_COLUMNS]
_SELECTED = ", ".join(
    f"""to_char({c.name}, 'YYYY-MM-DD"T"HH24:MI:SS"Z"') as {c.name}""" if isinstance(c.type, DateTime) else c.name
    for c in EXPORT_COLUMNS
)


class RankingStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def rows(self, crawl: Crawl, limit: int | None = None) -> Iterator[Row]:
        """With the export's columns. Times are ISO 8601 text in UTC."""
        sql = f"select {_SELECTED} from crawl_results where crawl_id = :crawl and rank <= :limit order by rank"
        return self._database.stream(sql, crawl=crawl.id, limit=limit or crawl.target)

    def languages(self, crawl: Crawl) -> dict[str | None, int]:
        sql = "select language, count(*) from crawl_results where crawl_id = :crawl group by 1 order by 2 desc, 1"
        return {language: count for language, count in self._database.rows(sql, crawl=crawl.id)}  # noqa: C416

    def stored_languages(self) -> list[str]:
        sql = "select array(select language from repositories union select language from former_details)"
        return sorted(filter(None, self._database.value(sql)))

    def star_bands(self, crawl: Crawl, starts: list[int]) -> dict[int, int]:
        """How many repositories lie in the band that begins at each of `starts`."""
        sql = "select width_bucket(star_count, :starts), count(*) from crawl_ranks where crawl_id = :crawl group by 1"
        return {starts[band - 1]: count for band, count in self._database.rows(sql, crawl=crawl.id, starts=starts)}
