"""Which repositories' details are due, by the ledger."""

from collections.abc import Collection
from datetime import datetime

from ghcrawl_dagster.postgres.connection import Database, Row
from ghcrawl_dagster.postgres.syncs import MEMBER
from ghcrawl_dagster.values.syncs import Member

_AMONG = """
select database_id from crawl_ranks where crawl_id = :crawl
union all select database_id from sync_members where sync_id = :sync
"""
# Those that were read in the future are due too, since some clock was wrong.
_IS_FRESH = "is_complete and stale_at > :now and read_at between :fresh_after and :now + interval '1 hour'"


class DueDetails:
    """Of a crawl's top N, or of a sync's members."""

    def __init__(self, database: Database, fresh_after: datetime, *, crawl_id: int = 0, sync_id: int = 0) -> None:
        self._database = database
        self._parameters = {"crawl": crawl_id, "sync": sync_id, "fresh_after": fresh_after}

    def count(self) -> int:
        return int(self._rows("count(*)")[0][0])

    def among(self) -> int:
        return int(self._database.value(f"select count(*) from ({_AMONG}) ids", **self._parameters))

    def oldest(self, limit: int, but: Collection[int]) -> list[Member]:
        order = (
            "and database_id <> all(cast(:but as bigint[])) order by read_at nulls first, star_count desc limit :limit"
        )
        return list(map(Member._make, self._rows(MEMBER, order, limit=limit, but=list(but))))

    def _rows(self, selected: str, rest: str = "", **parameters: object) -> list[Row]:
        sql = f"""
            select {selected} from repositories r
            left join (select * from readings where part = 'details') ledger using (database_id)
            where database_id in ({_AMONG}) and ({_IS_FRESH}) is not true {rest}
        """
        return self._database.rows(sql, now=self._database.clock.utcnow(), **self._parameters, **parameters)
