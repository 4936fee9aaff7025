"""Past stars: what has been read, and storing more."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

from ghcrawl_dagster.postgres.batches import Statement
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.tables.watch import star_arrivals, star_backfills
from ghcrawl_dagster.postgres.upsert import upsert


@dataclass(frozen=True)
class Backfill:
    """Where the next reading of a repository's past stars may stop, and what their sum should then be."""

    database_id: int
    newest_day: date
    excess: int


class ArrivalStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def backfills(self) -> dict[int, Backfill]:
        return {
            row.database_id: Backfill(**row._mapping) for row in self._database.rows("select * from star_backfills")
        }

    def stars_before(self, database_id: int, day: date) -> int:
        sql = "select coalesce(sum(stars), 0) from star_arrivals where database_id = :id and day < :day"
        return int(self._database.value(sql, id=database_id, day=day))

    def save(self, backfill: Backfill, stars_by_day: Mapping[date, int], from_day: date) -> list[Statement]:
        """They replace every day from that one on: a star that is taken back leaves the day that it was given."""
        days = {day: stars for day, stars in stars_by_day.items() if stars}
        rows = [{"database_id": backfill.database_id, "day": day, "stars": stars} for day, stars in days.items()]
        emptied = """
            delete from star_arrivals
            where database_id = :id and day >= :first and day not in (select unnest(cast(:days as date[])))
        """
        values = {"id": backfill.database_id, "first": from_day, "days": list(days)}
        return [Statement(emptied, values), upsert(star_arrivals, rows), upsert(star_backfills, [backfill])]
