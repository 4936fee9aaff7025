"""Compares a finished crawl with an earlier one.

Every value is as of one of those two crawls, so no later crawl changes an answer. In the SQL, `:crawl` is the later
crawl and `:earlier` the earlier one. The terms are:

- An entrant is within the ranks that the earlier crawl covered, but was not ranked by it.
- A newcomer is an entrant, unless the earlier crawl may have lacked it only because it could not read it.
- A blind spot is a span of star counts in which a crawl could not read some repositories.
"""

from bisect import bisect_right
from collections.abc import Collection
from datetime import date

from ghcrawl_dagster.postgres.crawl.absences import IS_OPEN_ABSENCE
from ghcrawl_dagster.postgres.questions.gains import Gains
from ghcrawl_dagster.postgres.questions.selection import Selection
from ghcrawl_dagster.postgres.views.past_values import join_former_values, value_at
from ghcrawl_dagster.postgres.writing.batches import Statement, array_literal
from ghcrawl_dagster.query.parsing import parse_query
from ghcrawl_dagster.values.crawl.blind_spots import unexplained
from ghcrawl_dagster.values.crawl.crawls import Changes, Crawl
from ghcrawl_dagster.values.crawl.ranges import MAX_STARS
from ghcrawl_dagster.values.stars.growth import OBSERVED, Counts, Event, Mover


def _undecided_in(crawl: str) -> str:
    """Returns a subquery of the ids whose absence a crawl left open. `crawl` is an SQL expression for its id."""
    return f"(select database_id from crawl_absences where crawl_id = {crawl} and {IS_OPEN_ABSENCE})"


def _values_in(crawl: str) -> str:
    """Returns a subquery of the name and the archived flag that a crawl has for each id in the CTE `maybe_changed`."""
    return f"""(
        select
            repo.database_id,
            coalesce(own.owner, {value_at("owner", "crawls.finished_in")})
                || '/' || coalesce(own.name, {value_at("name", "crawls.finished_in")}) as full_name,
            coalesce(own.is_archived, {value_at("is_archived", "crawls.finished_in")}) as is_archived
        from maybe_changed
        join repositories repo using (database_id)
        join crawls on crawls.id = {crawl}
        {join_former_values("crawls.finished_in")}
        left join crawl_readings own on own.crawl_id = crawls.id and own.database_id = repo.database_id
    )"""


# Finds the repositories that were renamed or archived. To save time, values are only compared for those that had one
# replaced between the two crawls, or that are in `crawl_readings`.
_RENAMED_OR_ARCHIVED = f"""(
    with maybe_changed as (
        select database_id
        from former_details
        where replaced_in > (select finished_in from crawls where id = :earlier)
            and replaced_in <= (select finished_in from crawls where id = :crawl)
        union
        select database_id
        from crawl_readings
        where crawl_id in (:earlier, :crawl)
    )
    select
        database_id,
        nullif(earlier.full_name, later.full_name) as former_name,
        later.is_archived and not earlier.is_archived as was_archived
    from {_values_in(":crawl")} later
    join {_values_in(":earlier")} earlier using (database_id)
    where later.full_name <> earlier.full_name or (later.is_archived and not earlier.is_archived)
)"""

# Finds the repositories whose last lookup since the earlier crawl found them deleted or private. The crawls between the
# two are searched as well, since only the first crawl that misses a repository looks it up.
_GONE_IDS = """(
    select database_id
    from (
        select distinct on (database_id) database_id, outcome
        from crawl_absences
        join crawls lookup_crawl on lookup_crawl.id = crawl_id
        join crawls later_crawl on later_crawl.id = :crawl and later_crawl.query = lookup_crawl.query
        join crawls earlier_crawl on earlier_crawl.id = :earlier
        where lookup_crawl.state in ('finished', 'pruned')
            and lookup_crawl.finished_in > earlier_crawl.finished_in
            and lookup_crawl.finished_in <= later_crawl.finished_in
        order by database_id, lookup_crawl.finished_in desc
    ) last_lookups
    where outcome = 'gone'
)"""

# These are the earlier crawl's blind spots that the later crawl does not have.
_CLEARED_SPOTS = "unnest(cast(:spot_lows as bigint[]), cast(:spot_highs as bigint[])) as spot (low, high)"

# The earlier crawl may have failed to read an entrant if it left its absence open, or if the entrant already existed
# and its star count lies in a cleared blind spot.
_WAS_UNREAD = f"""
pairs.database_id in {_undecided_in(":earlier")}
or (not is_young and exists (select from {_CLEARED_SPOTS} where pairs.star_count between low and high))
"""

# This is the most stars that an entrant can have had at the earlier crawl:
# 1. It had none if it did not exist yet.
# 2. It may have had all of its stars if it can have entered without gaining any, or if it was already stored with
#    enough stars to rank.
# 3. Otherwise it had at most the earlier crawl's lowest count, or the top of a blind spot that it can have been in.
_MOST_STARS_BEFORE = f"""
case
    when is_young and stored_count is null then 0
    when not :is_ranked_by_stars_alone or stored_count > :earlier_lowest then pairs.star_count
    else greatest(:earlier_lowest, (select max(high) from {_CLEARED_SPOTS} where low <= pairs.star_count))
end
"""

# For one entrant in `pairs`, finds whether it was unread before and, if not, how many stars it gained at least.
_ENTRANT_FACTS = f"""
select
    was_unread,
    case when not was_unread then nullif(greatest(pairs.star_count - most_stars_before, 0), 0) end as gained_at_least
from (
    select
        repo.created_at > :earlier_finished_at as is_young,
        {value_at("star_count", ":earlier_commit")} as stored_count
    from repositories repo
    where repo.database_id = pairs.database_id
) at_earlier_crawl,
lateral (
    select {_WAS_UNREAD} as was_unread, {_MOST_STARS_BEFORE} as most_stars_before
) inferred
"""

_IS_ENTRANT = "old_rank is null and rank <= :reach"

# Declares the CTE `moves` that `Gains` needs, with a row for each repository that either crawl ranks. `was_unread` is
# null for all but the entrants.
#
# `pairs` uses full joins, which PostgreSQL cannot plan as a nested loop even if it misjudges the size of an unnest.
_MOVES = f"""
with pairs as materialized (
    select
        database_id,
        later.rank,
        later.star_count,
        earlier.rank as old_rank,
        earlier.star_count as start_count,
        earlier.star_count - before.star_count as gained_before
    from (select * from crawl_ranks where crawl_id = :crawl) later
    full join (select * from crawl_ranks where crawl_id = :earlier) earlier using (database_id)
    full join (select * from crawl_ranks where crawl_id = :before) before using (database_id)
    where later.rank is not null or earlier.rank is not null
), entrants as materialized (
    select pairs.*, was_unread, gained_at_least
    from pairs, lateral ({_ENTRANT_FACTS}) facts
    where {_IS_ENTRANT}
), moves as (
    select
        *,
        star_count as total,
        star_count - start_count as gained,
        :since as since,
        :until as until,
        '{OBSERVED}'::text as source,
        was_unread is false as is_new,
        database_id in {_GONE_IDS} as is_gone,
        rank is null and old_rank <= :target and database_id not in {_undecided_in(":crawl")} as has_left
    from (
        select * from entrants
        union all
        select *, null as was_unread, null as gained_at_least from pairs where ({_IS_ENTRANT}) is not true
    ) all_pairs
)"""

# Counts the changes, as JSON with the fields of `Changes`. A `where` clause may follow.
_COUNT_CHANGES = f"""
{_MOVES}, renamed as (
    select database_id from {_RENAMED_OR_ARCHIVED} changed where former_name is not null
)
select jsonb_build_object(
    'since_crawl', :earlier,
    'new', count(*) filter (where is_new),
    'changed', count(*) filter (where gained <> 0),
    'renamed', count(*) filter (where gained is not null and database_id in (select * from renamed)),
    'dropped', count(*) filter (where has_left and not is_gone),
    'gone', count(*) filter (where has_left and is_gone)
)
from moves
"""

# For each repository, lists the commits at which its known star count changed, and the count from each one on. The
# count becomes null when a crawl finds the repository absent. Reading every day's ranks instead would take seconds.
_COUNT_TIMELINES = """
select
    database_id,
    json_agg(changed_in order by changed_in) as commits,
    json_agg(star_count order by changed_in) as star_counts
from (
    select database_id, observed_in, star_count
    from star_history
    where database_id = any(cast(:ids as bigint[]))

    union all

    select database_id, finished_in, null
    from crawl_absences
    join crawls on crawls.id = crawl_id
    where database_id in (select unnest(cast(:ids as bigint[])))
        and outcome <> 'recovered'
        and query = :query
        and state in ('finished', 'pruned')
) changes (database_id, changed_in, star_count)
group by database_id
"""

_OWN_COUNTS = """
select crawl_id, database_id, star_count
from crawl_readings
where database_id = any(cast(:ids as bigint[]))
"""

_CRAWLS_IN_PERIOD = """
select id, finished_at::date, finished_in, lowest_stars
from crawls
where query = :query
    and state = 'finished'
    and ranked > 0
    and finished_at::date >= :first_day
    and finished_in <= :last_commit
order by finished_in
"""


class Comparison(Gains):
    """The gains, newcomers and departures of the chosen rows of a crawl, since an earlier crawl."""

    def __init__(self, selection: Selection, earlier: Crawl, before: Crawl | None = None) -> None:
        """`before` is the crawl that lies as far before `earlier` as that lies before the selected one."""
        assert selection.crawl, "the watch list has no crawls to compare"
        self.crawl = selection.crawl
        self.earlier = earlier
        self._earlier_selection = Selection(selection.database, earlier, selection.filter, selection.is_past)
        # A blind spot that both crawls have still hides the same repositories, so no entrant came out of it.
        cleared_spots = unexplained(earlier.blind_spots, self.crawl.blind_spots)
        is_ranked_by_stars_alone = earlier.lowest_stars is not None and _can_enter_only_by_gaining_stars(earlier.query)
        parameters = {
            "crawl": self.crawl.id,
            "target": self.crawl.target,
            "earlier": earlier.id,
            "before": before.id if before else None,
            "reach": earlier.reach,
            "earlier_commit": earlier.finished_in,
            "earlier_finished_at": earlier.finished_at,
            "earlier_lowest": earlier.lowest_stars,
            "spot_lows": [spot.lowest_plausible for spot in cleared_spots],
            "spot_highs": [spot.highest_plausible for spot in cleared_spots],
            "is_ranked_by_stars_alone": is_ranked_by_stars_alone,
        }
        super().__init__(selection, earlier.day, self.crawl.day, _MOVES, **parameters)

    def changes(self) -> Changes:
        """Counts the changes. The filter judges a repository that has left by its values in the earlier crawl."""
        later_rows = self.selection
        earlier_rows = self._earlier_selection
        saved = self.crawl.changes
        if saved and saved.since_crawl == self.earlier.id and not later_rows.filter.conditions:
            return saved
        sql = f"""
            {_COUNT_CHANGES}
            where case when rank is null then {earlier_rows.filter_sql} else {later_rows.filter_sql} end
        """
        parameters = self._parameters | later_rows.filter_parameters | earlier_rows.filter_parameters
        return Changes(**self._database.value(sql, **parameters))

    def save_changes(self) -> Statement:
        """Stores the unfiltered counts on the crawl's row, where `changes` finds them again."""
        return Statement(f"update crawls set changes = ({_COUNT_CHANGES}) where id = :crawl", self._parameters)

    def newcomers(self, limit: int | None) -> list[Mover]:
        return self._movers(self.selection, where="is_new", order_by="rank", limit=limit)

    def newly_read(self) -> list[Mover]:
        """Returns the entrants that the earlier crawl may have lacked only because it could not read them."""
        if not self.earlier.blind_spots and not self.earlier.missing_names:
            return []
        return self._movers(self.selection, where="was_unread", order_by="rank", limit=None)

    def departures(self, limit: int | None) -> list[Mover]:
        """Returns the repositories that have left the top N, with their values in the earlier crawl."""
        return self._movers(self._earlier_selection, where="has_left", order_by="old_rank", limit=limit)

    def renamed_or_archived(self) -> list[Event]:
        """Returns the events of the repositories that both crawls rank, in the order of their ranks."""
        changes = self._database.rows(_RENAMED_OR_ARCHIVED, **self._parameters)
        return self._events(changes, where="gained is not null")

    def gone(self) -> set[int]:
        """Returns the ids of the repositories that were found deleted or private since the earlier crawl."""
        return {row.database_id for row in self._database.rows(_GONE_IDS, **self._parameters)}

    def counts(self, movers: Collection[Mover], first: date) -> dict[int, Counts]:
        """Returns each repository's star count on each day that had a crawl, from the day `first` on.

        A count below a crawl's lowest is left out, since that crawl did not observe it.
        """
        query = self.crawl.query
        ids = array_literal(mover.database_id for mover in movers)
        crawl_rows = self._database.rows(
            _CRAWLS_IN_PERIOD, query=query, first_day=first, last_commit=self.crawl.finished_in
        )
        crawls = [tuple(row) for row in crawl_rows]  # Plain tuples unpack faster in the inner loop.
        own_rows = self._database.rows(_OWN_COUNTS, ids=ids)
        own_counts = {(row.crawl_id, row.database_id): row.star_count for row in own_rows}

        counts_by_id: dict[int, Counts] = {}
        for database_id, commits, star_counts in self._database.rows(_COUNT_TIMELINES, query=query, ids=ids):
            counts_by_day: Counts = {}
            for crawl_id, day, finished_in, lowest_stars in crawls:
                changes_by_then = bisect_right(commits, finished_in)
                stored_count = star_counts[changes_by_then - 1] if changes_by_then else None
                stars = own_counts.get((crawl_id, database_id), stored_count)
                if stars is not None and stars >= lowest_stars:
                    counts_by_day[day] = stars
            counts_by_id[database_id] = counts_by_day
        return counts_by_id


def _can_enter_only_by_gaining_stars(query: str) -> bool:
    """Under a term such as `language:rust`, or an upper limit on stars, a repository can enter in other ways."""
    population = parse_query(query)
    return not population.terms and population.span.max_stars == MAX_STARS
