"""Thins the old crawls of each query to one a week, and deletes the old crawls' working data.

A pruned crawl keeps its record, and its lookups, which tell a deletion from a drop in rank. In the SQL, `:pruned` are
the crawls to prune, `:old` are those and all other old crawls, and `:cutoff` is the first day that is left alone.
"""

from collections.abc import Sequence
from datetime import date

from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.crawl.crawls import PROOF_SO_FAR
from ghcrawl_dagster.postgres.views.declarations import REACH
from ghcrawl_dagster.postgres.views.past_values import value_at
from ghcrawl_dagster.postgres.writing.batches import Statement, commit
from ghcrawl_dagster.postgres.writing.deletions import Purge, count_rows

# No crawl is old on its query's last day, however long ago that was. One that may still be resumed never is.
_OLD_CRAWLS = """
select id
from crawls old
where state in ('finished', 'failed', 'abandoned')
    and not export_pending
    and coalesce(finished_at, active_at)::date < least(
        :cutoff, (select max(finished_at)::date from crawls where query = old.query and state = 'finished')
    )
order by id
"""

# Two kinds of old crawl stay:
# 1. The first of the largest in each week. A later prune then makes the same choice.
# 2. One that is larger than every later one. The next crawl of its size is checked against it.
_CRAWLS_TO_PRUNE = f"""
with finished as (
    select id, query, finished_at, finished_in, {REACH} as reach from crawls where state = 'finished'
)
select id
from finished crawl
where id = any(:old)
    and id not in (
        select distinct on (query, date_trunc('week', finished_at)) id
        from finished
        where id = any(:old) and id in (select crawl_id from daily_crawls)
        order by query, date_trunc('week', finished_at), reach desc, finished_in
    )
    and exists (
        select from finished where query = crawl.query and finished_in > crawl.finished_in and reach >= crawl.reach
    )
order by id
"""

_WATCHED_IDS = "(select database_id from list_members union select database_id from list_observations)"

# These are the commits whose star counts are still needed, in ascending order.
_NEEDED_COMMITS = """array(
    select finished_in from crawls where state = 'finished' and id <> all(:pruned)
    union
    select stored_in from crawl_sightings join crawls on crawls.id = crawl_id
    where state = 'unfinished' and stored_in is not null
    order by 1
)"""

# A count holds from its own commit until the next count's. It can go if no needed commit lies in that span, which is
# so if as many needed commits lie before the one as before the other.
_IS_UNNEEDED_COUNT = f"""
stored.ctid = any(array(
    select ctid
    from (
        select ctid, *, lead(observed_in) over (partition by database_id order by observed_in) as replaced_in
        from star_history
    ) counts
    where observed_at < :cutoff
        and replaced_in > observed_in
        and width_bucket(observed_in - 1, {_NEEDED_COMMITS}) = width_bucket(replaced_in - 1, {_NEEDED_COMMITS})
        and database_id not in {_WATCHED_IDS}
))
"""

# The second statement adds those that a crawl read below its cut-off, or found to have left by a lookup.
_KEEP_WATCHED_RANKS = f"""
insert into kept_ranks (database_id, crawl_id, rank, star_count)
select database_id, crawl_id, rank, star_count
from crawl_ranks
where crawl_id = any(:pruned) and (database_id in {_WATCHED_IDS}) is true;

insert into kept_ranks (database_id, crawl_id, star_count)
select seen.database_id, seen.crawl_id, coalesce(own.star_count, {value_at("star_count", "crawls.finished_in")})
from (
    select crawl_id, unnest(database_ids) from crawl_sightings where crawl_id = any(:pruned)
    union all
    select crawl_id, database_id from crawl_absences where crawl_id = any(:pruned) and outcome = 'left'
) seen (crawl_id, database_id)
join crawls on crawls.id = seen.crawl_id
join repositories repo on repo.database_id = seen.database_id
left join crawl_readings own on own.crawl_id = seen.crawl_id and own.database_id = seen.database_id
where (seen.database_id in {_WATCHED_IDS}) is true
on conflict do nothing
"""
# An abandoned crawl has no stored proof, and `status` would otherwise show that it had read nothing.
_STORE_MISSING_PROOFS = f"update crawls crawl set proof = {PROOF_SO_FAR} where id = any(:old) and proof is null"
# `history` needs to know which repositories a crawl read below its cut-off. The others are in its ranking.
_KEEP_ONLY_UNRANKED_SIGHTINGS = """
with unranked as (
    select id, coalesce(array_agg(database_id) filter (where rank is null), '{}') as database_ids
    from (select id, crawl_id, unnest(database_ids) as database_id from crawl_sightings where crawl_id = any(:old)) seen
    left join (select * from crawl_ranks where crawl_id = any(:old)) ranks using (crawl_id, database_id)
    group by id
    having count(rank) > 0
)
update crawl_sightings
set database_ids = unranked.database_ids
from unranked
where crawl_sightings.id = unranked.id
"""
_DELETE_EMPTY_SIGHTINGS = "delete from crawl_sightings where crawl_id = any(:old) and database_ids = '{}'"
_MARK_PRUNED = "update crawls set state = 'pruned' where id = any(:pruned)"

_HAS_NO_RANKING = """
crawl_id in (select id from crawls where id = any(:pruned) or (id = any(:old) and state <> 'finished'))
"""
_PURGES = [
    Purge("rankings", "crawl_id = any(:pruned)"),
    Purge("star_history", _IS_UNNEEDED_COUNT),
    Purge("crawl_readings", _HAS_NO_RANKING),
    Purge("crawl_sightings", _HAS_NO_RANKING),
    Purge("crawl_gaps", "crawl_id = any(:old)"),
    Purge("crawl_recounts", "crawl_id = any(:old)"),
    Purge("crawl_ranges", _HAS_NO_RANKING),
]


class Pruning:
    """What a prune would delete. A crawl that finishes meanwhile changes nothing about that, except to need more."""

    def __init__(self, database: Database, cutoff: date) -> None:
        self._database = database
        old_ids = [row.id for row in database.rows(_OLD_CRAWLS, cutoff=cutoff)]
        self.pruned_ids: Sequence[int] = [row.id for row in database.rows(_CRAWLS_TO_PRUNE, old=old_ids)]
        self._parameters = {"cutoff": cutoff, "old": old_ids, "pruned": self.pruned_ids}

    def kept_count(self) -> int:
        """Counts the finished crawls that stay."""
        sql = "select count(*) from crawls where state = 'finished' and id <> all(:pruned)"
        return int(self._database.value(sql, **self._parameters))

    def row_counts(self) -> dict[str, int]:
        return count_rows(self._database, _PURGES, self._parameters)

    def delete(self) -> None:
        all_sql = [
            _KEEP_WATCHED_RANKS,
            _STORE_MISSING_PROOFS,
            *(purge.delete_sql for purge in _PURGES),
            _KEEP_ONLY_UNRANKED_SIGHTINGS,
            _DELETE_EMPTY_SIGHTINGS,
            _MARK_PRUNED,
        ]
        commit(self._database, [Statement(sql, self._parameters) for sql in all_sql])
