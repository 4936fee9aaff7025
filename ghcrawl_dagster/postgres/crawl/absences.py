"""The repositories that earlier crawls knew and this one has not seen, and what became of them."""

from collections.abc import Mapping

from ghcrawl_dagster.postgres.batches import Statement
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.crawl.crawls import MEMBERS, CrawlStore
from ghcrawl_dagster.postgres.crawl.proof import ProofStore
from ghcrawl_dagster.postgres.repositories import mark_gone
from ghcrawl_dagster.postgres.tables.crawls import crawl_absences
from ghcrawl_dagster.postgres.upsert import upsert
from ghcrawl_dagster.values.crawls import OPEN_OUTCOMES, Absentee, Crawl, OpenAbsence, Outcome

IS_OPEN = "outcome in ({})".format(", ".join(f"'{outcome}'" for outcome in OPEN_OUTCOMES))
_ABSENT = f"""
select github_id, database_id from repositories where database_id = any(array(
    select database_id from (
        select database_id from crawl_ranks where crawl_id = any(:earlier) and (rank <= :target or star_count > :floor)
        union all select database_id from crawl_absences where crawl_id = any(:earlier) and {IS_OPEN}
    ) known where database_id > :after
    except {MEMBERS} order by 1 limit :limit
)) order by database_id
"""


class AbsenceStore:
    def __init__(self, database: Database, crawl: Crawl) -> None:
        self._database, self._crawl = database, crawl
        self.crawl_id = crawl.id
        self._earlier = [each.id for each in CrawlStore(database).earlier(crawl)]

    def absentees(self, floor: int, after: int, limit: int) -> list[Absentee]:
        """Who ranked within this target, had more stars than `floor`, or was undecided. In the order of their ids."""
        if not self._earlier:
            return []
        values = {"crawl": self._crawl.id, "target": self._crawl.target, "earlier": self._earlier}
        return [Absentee(*row) for row in self._database.rows(_ABSENT, floor=floor, after=after, limit=limit, **values)]

    def save(self, outcomes: Mapping[Absentee, Outcome]) -> list[Statement]:
        gone = [absentee.github_id for absentee, outcome in outcomes.items() if outcome is Outcome.GONE]
        recovered = [absentee.database_id for absentee, outcome in outcomes.items() if outcome is Outcome.RECOVERED]
        crawl_id = self.crawl_id
        rows = [
            {"crawl_id": crawl_id, "database_id": absentee.database_id, "outcome": outcome}
            for absentee, outcome in outcomes.items()
        ]
        return [upsert(crawl_absences, rows), *mark_gone(gone), ProofStore(self._database, crawl_id).recover(recovered)]

    def still_open(self) -> list[OpenAbsence]:
        """Those that may belong in this crawl and are not in it, the most starred first."""
        sql = f"""
            select owner || '/' || name, star_count, outcome from crawl_absences join repositories using (database_id)
            where crawl_id = :crawl and {IS_OPEN} and database_id in (
                select database_id from crawl_absences where crawl_id = :crawl except {MEMBERS}
            ) order by star_count desc, database_id
        """
        rows = self._database.rows(sql, crawl=self.crawl_id)
        return [OpenAbsence(name, stars, outcome == Outcome.FORBIDDEN) for name, stars, outcome in rows]
