"""Reads the history of one repository: its names, its star counts and its rank in each crawl.

In the SQL, `:id` is the repository's `database_id`.
"""

from collections.abc import Sequence

from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.crawl.absences import IS_OPEN_ABSENCE
from ghcrawl_dagster.postgres.ledger import readings_of
from ghcrawl_dagster.values.readings import PAST_STARS
from ghcrawl_dagster.values.stars.growth import Arrivals, FormerName, Observation, ObservedCount, RepositoryHistory

_MOST_NAMES_FOR_SUGGESTIONS = 200_000

# Finds the repositories that have or had a name. `named_until` is null for one that has it now.
_EVER_NAMED = """
select database_id, owner || '/' || name as full_name
from (
    select database_id, null::integer as named_until
    from repositories
    where lower(name collate "C") = :name and lower(owner collate "C") = :owner

    union all

    select database_id, replaced_in
    from former_details
    where lower(name collate "C") = :name and lower(owner collate "C") = :owner
) named
join repositories using (database_id)
order by named_until desc nulls first, gone_at desc nulls first, changed_in desc
"""

_CURRENT_VALUES = """
select
    github_id, database_id, owner, name, star_count, gone_at, created_at,
    exists (select from list_members where database_id = :id) as is_watched
from repositories
where database_id = :id
"""

# `former_details` also gains a row when only the language changes, so a row counts only if the next name differs.
_FORMER_NAMES = """
select owner, name, replaced_at
from (
    select *, lead(owner || '/' || name, 1, :current_name) over (order by replaced_in) as next_name
    from former_details
    where database_id = :id
) versions
where owner || '/' || name <> next_name
order by replaced_in
"""

# Joins each crawl with the repository's star count as of that crawl (`known.star_count`), and with its rank, or null
# (`ranking.rank`). The star count tells which rows of `rankings` can hold the repository, so only those are searched.
# The crawls are sorted first, so that a search for the latest one can stop at its first match.
_CRAWLS_WITH_RANK = """
(select * from crawls order by finished_in desc) crawls
left join lateral (
    select coalesce(
        (select star_count from crawl_readings where crawl_id = crawls.id and database_id = :id),
        (
            select star_count
            from star_history
            where database_id = :id and observed_in <= crawls.finished_in
            order by observed_in desc
            limit 1
        )
    ) as star_count
) known on true
left join lateral (
    select min(first_rank + array_position(database_ids, cast(:id as bigint)) - 1) as rank
    from rankings
    where crawl_id = crawls.id and known.star_count between min_stars and max_stars
) ranking on true
"""

# A crawl observed the repository's star count if it ranked it, if its lookup found that it had left the top N, or if
# it read it in a range but below the cut-off.
_WAS_OBSERVED = """
ranking.rank is not null
or exists (
    select from crawl_absences
    where crawl_id = crawls.id and database_id = :id and outcome = 'left'
)
or exists (
    select from crawl_ranges ranges
    join crawl_sightings sightings on sightings.crawl_id = crawls.id and sightings.range_number = ranges.number
    where ranges.crawl_id = crawls.id
        and known.star_count between min_stars and max_stars
        and :id = any(database_ids)
)
"""

# A pruned crawl is among these only for a repository that was watched, and that it read.
_OBSERVATIONS = f"""
with observations as (
    select
        crawls.id as crawl_id,
        ranking.rank,
        case when ranking.rank is not null then known.star_count end as star_count,
        case when {_WAS_OBSERVED} then known.star_count end as observed_star_count,
        exists (
            select from crawl_absences
            where crawl_id = crawls.id and database_id = :id and {IS_OPEN_ABSENCE}
        ) as is_undecided
    from {_CRAWLS_WITH_RANK}
    where crawls.state = 'finished' and crawls.query = :query

    union all

    select crawl_id, rank, case when rank is not null then star_count end, star_count, false
    from kept_ranks
    where database_id = :id
)
select crawl_id, finished_at, rank, star_count, observed_star_count, is_undecided
from observations
join crawls on crawls.id = crawl_id
where query = :query and finished_in <= coalesce(:up_to, finished_in)
order by finished_in
"""

# `star_history` has no row for a count that was read and had not changed. This finds such readings: each day of a
# watch list's runs of days, the latest syncs, and the last crawl of any query that ranked the repository.
_OTHER_READINGS = f"""
select generate_series(first_day, last_day, interval '1 day'), star_count
from list_observations
where database_id = :id

union

select started_at, star_count
from sync_members
join syncs on syncs.id = sync_id
where database_id = :id and star_count is not null

union (
    select crawls.finished_at, known.star_count
    from {_CRAWLS_WITH_RANK}
    where crawls.state = 'finished' and ranking.rank is not null
    order by crawls.finished_in desc
    limit 1
)
"""


class HistoryStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def ever_named(self, owner: str, name: str) -> dict[int, str]:
        """Returns the current name of each repository that ever had this name, by id. Its latest holder comes first."""
        rows = self._database.rows(_EVER_NAMED, owner=owner.lower(), name=name.lower())
        return {row.database_id: row.full_name for row in rows}

    def full_name(self, database_id: int) -> str:
        """It is empty if no such repository is stored."""
        sql = "select owner || '/' || name from repositories where database_id = :id"
        return str(self._database.value(sql, id=database_id) or "")

    def best_known_names(self) -> list[str]:
        """Returns the names of the most starred repositories, from which to suggest one for a mistyped name."""
        sql = "select array(select owner || '/' || name from repositories order by star_count desc limit :limit)"
        return list(self._database.value(sql, limit=_MOST_NAMES_FOR_SUGGESTIONS))

    def history(self, database_id: int, query: str) -> RepositoryHistory:
        """Returns all that is stored about the repository's names and stars, with its ranks in the query's crawls."""
        (current,) = self._database.rows(_CURRENT_VALUES, id=database_id)
        former_names = self._former_names(database_id, f"{current.owner}/{current.name}")
        count_changes = self._count_changes(database_id)
        arrivals = self._arrivals(database_id)
        seen_by_crawls = self.observations(database_id, query)
        all_counts = self._all_observed_counts(database_id, count_changes, seen_by_crawls)
        return RepositoryHistory(
            **current._mapping,
            last_read_at=all_counts[-1].observed_at,
            past_stars=readings_of(self._database, PAST_STARS, [database_id]).get(database_id),
            former_names=former_names,
            history=seen_by_crawls,
            observed=count_changes,
            arrivals=arrivals,
            observed_by_day={count.observed_at.date(): count.star_count for count in all_counts},
        )

    def observations(self, database_id: int, query: str, up_to: int | None = None) -> list[Observation]:
        """Returns what each finished crawl of the query saw of the repository, up to the commit `up_to`."""
        rows = self._database.rows(_OBSERVATIONS, id=database_id, query=query, up_to=up_to)
        return [Observation(*row) for row in rows]

    def populations_ranking(self, database_id: int) -> list[str]:
        """Returns the queries of the finished crawls that ranked the repository."""
        sql = f"""
            select distinct crawls.query
            from {_CRAWLS_WITH_RANK}
            where crawls.state = 'finished' and ranking.rank is not null
            order by crawls.query
        """
        return [row.query for row in self._database.rows(sql, id=database_id)]

    def _former_names(self, database_id: int, current_name: str) -> list[FormerName]:
        rows = self._database.rows(_FORMER_NAMES, id=database_id, current_name=current_name)
        return [FormerName(*row) for row in rows]

    def _count_changes(self, database_id: int) -> list[ObservedCount]:
        sql = "select observed_at, star_count from star_history where database_id = :id order by observed_in"
        return [ObservedCount(*row) for row in self._database.rows(sql, id=database_id)]

    def _arrivals(self, database_id: int) -> list[Arrivals]:
        """Leaves out the days before the ledger's `covers_from`, which are out of date."""
        sql = """
            select day, stars
            from star_arrivals
            join readings using (database_id)
            where database_id = :id
                and part = 'past_stars'
                and (covers_from is null or day >= (covers_from at time zone 'America/Los_Angeles')::date)
            order by day
        """
        return [Arrivals(*row) for row in self._database.rows(sql, id=database_id)]

    def _all_observed_counts(
        self, database_id: int, count_changes: Sequence[ObservedCount], seen_by_crawls: Sequence[Observation]
    ) -> list[ObservedCount]:
        """Returns every star count that is known to have been read, changed or not, in the order of time."""
        counts = [ObservedCount(*row) for row in self._database.rows(_OTHER_READINGS, id=database_id)]
        for observation in seen_by_crawls:
            if observation.observed_star_count is not None:
                counts.append(ObservedCount(observation.finished_at, observation.observed_star_count))
        counts.extend(count_changes)
        return sorted(counts, key=lambda count: count.observed_at)
