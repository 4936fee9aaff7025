"""Reads and stores past stars."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.tables.watch import star_arrivals, star_backfills
from ghcrawl_dagster.postgres.writing.batches import Statement
from ghcrawl_dagster.postgres.writing.deletions import delete_and_list
from ghcrawl_dagster.postgres.writing.upsert import upsert

_DELETE_EMPTIED_DAYS = delete_and_list(
    "star_arrivals", "database_id = :id and day >= :from_day and day not in (select unnest(cast(:days as date[])))"
)


@dataclass(frozen=True)
class Backfill:
    """Where the next reading of a repository's past stars may stop, and what their sum should then be."""

    database_id: int
    newest_day: date  # This is the last day of the newest week that was read.
    excess: int  # The sum of all days exceeded the star count by so many, when all were last read.


class ArrivalStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def backfills(self) -> dict[int, Backfill]:
        rows = self._database.rows("select * from star_backfills")
        return {row.database_id: Backfill(**row._mapping) for row in rows}

    def stars_before(self, database_id: int, day: date) -> int:
        sql = "select coalesce(sum(stars), 0) from star_arrivals where database_id = :id and day < :day"
        return int(self._database.value(sql, id=database_id, day=day))

    def days_after(self, database_id: int, day: date) -> dict[date, int]:
        sql = "select day, stars from star_arrivals where database_id = :id and day > :day"
        return {row.day: row.stars for row in self._database.rows(sql, id=database_id, day=day)}


def save_days(backfill: Backfill, stars_by_day: Mapping[date, int], from_day: date) -> list[Statement]:
    """Replaces every stored day from `from_day` on. A star that is removed leaves the day on which it was given."""
    days_with_stars = [day for day, stars in stars_by_day.items() if stars]
    rows = [{"database_id": backfill.database_id, "day": day, "stars": stars_by_day[day]} for day in days_with_stars]
    return [
        Statement(_DELETE_EMPTIED_DAYS, {"id": backfill.database_id, "from_day": from_day, "days": days_with_stars}),
        upsert(star_arrivals, rows),
        upsert(star_backfills, [backfill]),
    ]
