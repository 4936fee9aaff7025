"""Finds a crawl's absentees, and stores what looking them up by id showed.

An absentee is a repository that earlier crawls knew and that search did not return to this crawl. Its absence is open
if the lookup could not tell whether it still belongs in the top N.
"""

from collections.abc import Mapping

from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.crawl.crawls import CrawlStore
from ghcrawl_dagster.postgres.crawl.proof import ProofStore
from ghcrawl_dagster.postgres.repositories import mark_gone
from ghcrawl_dagster.postgres.tables.crawls import crawl_absences
from ghcrawl_dagster.postgres.writing.batches import Statement
from ghcrawl_dagster.postgres.writing.upsert import upsert
from ghcrawl_dagster.values.crawl.crawls import OPEN_OUTCOMES, Absentee, Crawl, OpenAbsence, Outcome

_QUOTED_OPEN_OUTCOMES = ", ".join(f"'{outcome}'" for outcome in OPEN_OUTCOMES)
IS_OPEN_ABSENCE = f"outcome in ({_QUOTED_OPEN_OUTCOMES})"

_IDS_READ_BY_CRAWL = "select unnest(database_ids) from crawl_sightings where crawl_id = :crawl"

# Takes the ids that the earlier crawls lead us to expect, removes those that this crawl read, and returns one page.
_ABSENTEES = f"""
select github_id, database_id
from repositories
where database_id = any(array(
    select database_id
    from (
        select database_id
        from crawl_ranks
        where crawl_id = any(:earlier) and (rank <= :target or star_count > :floor)

        union all

        select database_id
        from crawl_absences
        where crawl_id = any(:earlier) and {IS_OPEN_ABSENCE}
    ) expected
    where database_id > :after

    except {_IDS_READ_BY_CRAWL}
    order by database_id
    limit :limit
))
order by database_id
"""

# Finds the open absences, apart from repositories that the crawl has read after all.
_STILL_OPEN = f"""
select owner || '/' || name as full_name, star_count, outcome
from crawl_absences
join repositories using (database_id)
where crawl_id = :crawl
    and {IS_OPEN_ABSENCE}
    and database_id in (
        select database_id from crawl_absences where crawl_id = :crawl
        except {_IDS_READ_BY_CRAWL}
    )
order by star_count desc, database_id
"""


class AbsenceStore:
    def __init__(self, database: Database, crawl: Crawl) -> None:
        self._database = database
        self._target = crawl.target
        self.crawl_id = crawl.id
        self._earlier_ids = [earlier.id for earlier in CrawlStore(database).earlier(crawl)]

    def absentees(self, floor: int, after: int, limit: int) -> list[Absentee]:
        """Returns the next absentees with an id above `after`, in the order of their ids.

        A repository is expected if an earlier crawl ranked it within this crawl's target, ranked it with more stars
        than `floor`, or left its absence open.
        """
        if not self._earlier_ids:
            return []
        rows = self._database.rows(
            _ABSENTEES,
            crawl=self.crawl_id,
            target=self._target,
            earlier=self._earlier_ids,
            floor=floor,
            after=after,
            limit=limit,
        )
        return [Absentee(*row) for row in rows]

    def save(self, outcomes: Mapping[Absentee, Outcome]) -> list[Statement]:
        """Stores each outcome, marks the gone repositories as gone, and adds the recovered ones to the crawl."""
        rows = []
        gone_ids = []
        recovered_ids = []
        for absentee, outcome in outcomes.items():
            rows.append({"crawl_id": self.crawl_id, "database_id": absentee.database_id, "outcome": outcome})
            if outcome is Outcome.GONE:
                gone_ids.append(absentee.github_id)
            elif outcome is Outcome.RECOVERED:
                recovered_ids.append(absentee.database_id)
        proof = ProofStore(self._database, self.crawl_id)
        return [upsert(crawl_absences, rows), *mark_gone(gone_ids), proof.recover(recovered_ids)]

    def still_open(self) -> list[OpenAbsence]:
        """Returns the repositories that may belong in this crawl but are not in it, the most starred first."""
        return [
            OpenAbsence(row.full_name, row.star_count, is_forbidden=row.outcome == Outcome.FORBIDDEN)
            for row in self._database.rows(_STILL_OPEN, crawl=self.crawl_id)
        ]
