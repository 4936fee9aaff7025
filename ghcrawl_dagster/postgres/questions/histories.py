"""Questions about one repository."""

from collections.abc import Sequence

from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.crawl.absences import IS_OPEN
from ghcrawl_dagster.postgres.sync.ledger import readings_of
from ghcrawl_dagster.values.growth import Arrivals, FormerName, Observation, ObservedCount, RepositoryHistory
from ghcrawl_dagster.values.readings import PAST_STARS

_NAMES_COMPARED = 200_000
# The stars that a crawl read say which row of ranks to open.
_PLACES = """
from crawls c
left join lateral (
    select coalesce(
        (select star_count from crawl_readings where crawl_id = c.id and database_id = :id),
        (select star_count from star_history
         where database_id = :id and observed_in <= c.finished_in order by observed_in desc limit 1)
    ) as star_count
) had on true
left join lateral (
    select min(first_rank + array_position(database_ids, cast(:id as bigint)) - 1) as rank from rankings
    where crawl_id = c.id and had.star_count between min_stars and max_stars
) placed on true
where c.state = 'finished'
"""
# The readings that may have stored no change: both ends of a list's runs of days, the latest syncs, and the last crawl
# of any query that ranked it.
_OTHER_READINGS = f"""
select unnest(array[first_day, last_day])::timestamptz, star_count from list_observations where database_id = :id
union select started_at, star_count from sync_members join syncs on id = sync_id
    where database_id = :id and star_count is not null
union (select c.finished_at, had.star_count {_PLACES} and placed.rank is not null order by c.finished_in desc limit 1)
"""


class HistoryStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def ever_named(self, owner: str, name: str) -> dict[int, str]:
        """Each repository that has had this name, with its present one. Who has it now comes first."""
        rows = self._database.rows(
            """
            select database_id, owner || '/' || name
            from (
                select database_id, null::integer as until from repositories
                where lower(name collate "C") = :name and lower(owner collate "C") = :owner
                union all
                select database_id, replaced_in from former_details
                where lower(name collate "C") = :name and lower(owner collate "C") = :owner
            ) named join repositories using (database_id)
            order by until desc nulls first, gone_at desc nulls first, updated_in desc
            """,
            owner=owner.lower(),
            name=name.lower(),
        )
        return {database_id: present for database_id, present in rows}  # noqa: C416

    def full_name(self, database_id: int) -> str:
        sql = "select owner || '/' || name from repositories where database_id = :id"
        return str(self._database.value(sql, id=database_id))

    def best_known_names(self) -> list[str]:
        sql = "select array(select owner || '/' || name from repositories order by star_count desc limit :limit)"
        return list(self._database.value(sql, limit=_NAMES_COMPARED))

    def history(self, database_id: int, query: str) -> RepositoryHistory:
        (present,) = self._database.rows(
            """
            select github_id, database_id, owner, name, star_count, gone_at, created_at,
                exists (select from list_members where database_id = :id) as is_watched
            from repositories where database_id = :id
            """,
            id=database_id,
        )
        former = self._database.rows(
            """
            select owner, name, replaced_at from (
                select *, lead(owner || '/' || name, 1, :present) over (order by replaced_in) as next_name
                from former_details where database_id = :id
            ) details where owner || '/' || name <> next_name order by replaced_in
            """,
            id=database_id,
            present=f"{present.owner}/{present.name}",
        )
        sql = "select observed_at, star_count from star_history where database_id = :id order by observed_in"
        observed = [ObservedCount(*row) for row in self._database.rows(sql, id=database_id)]
        sql = "select day, stars from star_arrivals where database_id = :id order by day"
        arrivals = [Arrivals(*row) for row in self._database.rows(sql, id=database_id)]

        seen_by_crawls = self.observations(database_id, query)
        sightings = self._sightings(database_id, observed, seen_by_crawls)
        return RepositoryHistory(
            **present._mapping,
            last_read_at=sightings[-1].observed_at,
            past_stars=readings_of(self._database, PAST_STARS, [database_id]).get(database_id),
            former_names=[FormerName(*row) for row in former],
            history=seen_by_crawls,
            observed=observed,
            arrivals=arrivals,
            observed_by_day={each.observed_at.date(): each.star_count for each in sightings},
        )

    def _sightings(
        self, database_id: int, changes: Sequence[ObservedCount], seen_by_crawls: Sequence[Observation]
    ) -> list[ObservedCount]:
        """The changes of its count, and the other times at which it is known to have been read, in order."""
        sightings = [ObservedCount(*row) for row in self._database.rows(_OTHER_READINGS, id=database_id)]
        for each in seen_by_crawls:
            if each.observed_star_count is not None:
                sightings.append(ObservedCount(each.finished_at, each.observed_star_count))
        return sorted([*sightings, *changes], key=lambda each: each.observed_at)

    def observations(self, database_id: int, query: str, up_to: int | None = None) -> list[Observation]:
        """What each finished crawl of the query saw of it, up to the commit `up_to`."""
        rows = self._database.rows(
            f"""
            select c.id, c.finished_at, placed.rank, case when placed.rank is not null then had.star_count end,
                case when placed.rank is not null or exists (
                    select from crawl_absences where crawl_id = c.id and database_id = :id and outcome = 'left'
                ) or exists (
                    select from crawl_ranges r join crawl_sightings s on (s.crawl_id, range_number) = (c.id, number)
                    where r.crawl_id = c.id and had.star_count between min_stars and max_stars
                        and :id = any(database_ids)
                ) then had.star_count end,
                exists (select from crawl_absences where crawl_id = c.id and database_id = :id and {IS_OPEN})
            {_PLACES} and c.query = :query and c.finished_in <= coalesce(:up_to, c.finished_in) order by c.finished_in
            """,
            id=database_id,
            query=query,
            up_to=up_to,
        )
        return [Observation(*row) for row in rows]

    def populations_ranking(self, database_id: int) -> list[str]:
        sql = f"select distinct c.query {_PLACES} and placed.rank is not null order by 1"
        return [query for (query,) in self._database.rows(sql, id=database_id)]
