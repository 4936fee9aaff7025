"""Questions about one repository."""

from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.values.growth import FormerName, Observation, RepositoryHistory

_NAMES_COMPARED = 200_000


class HistoryStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def ever_named(self, owner: str, name: str) -> dict[int, str]:
        """Each repository that has had this name, with its present one. Who has it now comes first."""
        rows = self._database.rows(
            """
            select database_id, owner || '/' || name
            from (
                select database_id, 'infinity'::timestamptz as until from repositories
                where lower(name) = lower(:name) and lower(owner) = lower(:owner)
                union all
                select database_id, replaced_at from former_details
                where lower(name) = lower(:name) and lower(owner) = lower(:owner)
            ) named join repositories using (database_id)
            order by until desc, gone_at desc nulls first, updated_at desc
            """,
            owner=owner,
            name=name,
        )
        return {database_id: present for database_id, present in rows}  # noqa: C416

    def best_known_names(self) -> list[str]:
        sql = "select array(select owner || '/' || name from repositories order by star_count desc limit :limit)"
        return list(self._database.value(sql, limit=_NAMES_COMPARED))

    def history(self, database_id: int, query: str) -> RepositoryHistory:
        ((github_id, owner, name, stars, gone_at),) = self._database.rows(
            "select github_id, owner, name, star_count, gone_at from repositories where database_id = :id",
            id=database_id,
        )
        former = self._database.rows(
            """
            select owner, name, replaced_at from (
                select *, lead(owner || '/' || name, 1, :present) over (order by replaced_at) as next_name
                from former_details where database_id = :id
            ) details where owner || '/' || name <> next_name order by replaced_at
            """,
            id=database_id,
            present=f"{owner}/{name}",
        )
        names = [FormerName(*row) for row in former]
        return RepositoryHistory(
            github_id, database_id, owner, name, stars, gone_at, names, self.observations(database_id, query)
        )

    def observations(self, database_id: int, query: str) -> list[Observation]:
        """Its place in each finished crawl of the query. The stars that it had then say which row of ranks to open."""
        rows = self._database.rows(
            """
            with changes as materialized (select * from star_history where database_id = :id)
            select c.id, c.finished_at, placed.rank, case when placed.rank is not null then had.star_count end
            from crawls c
            left join lateral (
                select star_count from changes where observed_at <= c.finished_at order by observed_at desc limit 1
            ) had on true
            left join lateral (
                select min(first_rank + array_position(database_ids, cast(:id as bigint)) - 1) as rank from rankings
                where crawl_id = c.id and had.star_count between min_stars and max_stars
            ) placed on true
            where c.query = :query and c.state = 'finished' order by c.finished_at
            """,
            id=database_id,
            query=query,
        )
        return [Observation(*row) for row in rows]
