"""One finished crawl against an earlier one. Everything is as of those two, so no later crawl changes an answer."""

from bisect import bisect_right
from collections.abc import Collection
from datetime import date

from ghcrawl_dagster.postgres.batches import Statement, array_literal
from ghcrawl_dagster.postgres.crawl.absences import IS_OPEN
from ghcrawl_dagster.postgres.questions.gains import Gains
from ghcrawl_dagster.postgres.questions.selection import Selection
from ghcrawl_dagster.postgres.views.past_values import join_former_values, value_at
from ghcrawl_dagster.query.parsing import parse_query
from ghcrawl_dagster.values.blind_spots import unexplained
from ghcrawl_dagster.values.crawls import Changes, Crawl
from ghcrawl_dagster.values.growth import OBSERVED, Counts, Mover
from ghcrawl_dagster.values.ranges import MAX_STARS


def _undecided(crawl: str) -> str:
    return f"(select database_id from crawl_absences where crawl_id = :{crawl} and {IS_OPEN})"


# Only the first crawl that misses a repository looks it up, and that may lie anywhere between the two.
_GONE = """(
    select database_id from (
        select distinct on (database_id) database_id, outcome from crawl_absences join crawls c on c.id = crawl_id
        join crawls now on now.id = :crawl and now.query = c.query join crawls earlier on earlier.id = :earlier
        where c.state = 'finished' and c.finished_in > earlier.finished_in and c.finished_in <= now.finished_in
        order by database_id, c.finished_in desc
    ) latest where outcome = 'gone'
)"""
_SPOTS = "unnest(cast(:spot_lows as bigint[]), cast(:spot_highs as bigint[])) as spot (low, high)"
# What else is known of a repository that has entered the ranks which the earlier crawl covered.
_ENTRANT = f"""
select was_unread, case when not was_unread then nullif(greatest(pairs.star_count - most_before, 0), 0) end as bound
from (
    select r.created_at > :earlier_finished_at as is_young, {value_at("star_count", ":earlier_commit")} as known_count
    from repositories r where r.database_id = pairs.database_id
) stored, lateral (
    select
        pairs.database_id in {_undecided("earlier")} or (
            not is_young and exists (select from {_SPOTS} where pairs.star_count between low and high)
        ) as was_unread,
        case
            when is_young and known_count is null then 0
            when not :is_ranked_by_stars_alone or known_count > :earlier_lowest then pairs.star_count
            else greatest(:earlier_lowest, (select max(high) from {_SPOTS} where low <= pairs.star_count))
        end as most_before
) judged
"""
# A full join, since PostgreSQL cannot plan that as a nested loop, however it misjudges the size of an unnest.
_MOVES = f"""
with pairs as materialized (
    select database_id, a.rank, a.star_count, b.rank as old_rank, b.star_count as start_count
    from (select * from crawl_ranks where crawl_id = :crawl) a
    full join (select * from crawl_ranks where crawl_id = :earlier) b using (database_id)
), entrants as materialized (
    select pairs.*, was_unread, bound from pairs, lateral ({_ENTRANT}) entrant where old_rank is null and rank <= :reach
), moves as (
    select *, star_count - start_count as gained, :since as since, :until as until, '{OBSERVED}'::text as source,
        was_unread is false as is_new, database_id in {_GONE} as is_gone,
        rank is null and old_rank <= :target and database_id not in {_undecided("crawl")} as has_left
    from (
        select * from entrants
        union all select *, null, null from pairs where (old_rank is null and rank <= :reach) is not true
    ) everyone (database_id, rank, star_count, old_rank, start_count, was_unread, gained_at_least)
)"""


def _names_in(crawl: str) -> str:
    """The names that one of the two crawls has for the candidates."""
    return f"""(
        select r.database_id, coalesce(own.owner, {value_at("owner", "c.finished_in")}) as owner,
            coalesce(own.name, {value_at("name", "c.finished_in")}) as name
        from candidates join repositories r using (database_id) join crawls c on c.id = :{crawl}
        {join_former_values("c.finished_in")}
        left join crawl_readings own on own.crawl_id = c.id and own.database_id = r.database_id
    )"""


_CHANGES = f"""
{_MOVES}, candidates as (
    select database_id from former_details
    where replaced_in > (select finished_in from crawls where id = :earlier)
        and replaced_in <= (select finished_in from crawls where id = :crawl)
    union select database_id from crawl_readings where crawl_id in (:earlier, :crawl)
), renamed as (
    select database_id from ({_names_in("crawl")} except {_names_in("earlier")}) new_names
)
select jsonb_build_object(
    'since_crawl', :earlier,
    'new', count(*) filter (where is_new),
    'changed', count(*) filter (where gained <> 0),
    'renamed', count(*) filter (where gained is not null and database_id in (select * from renamed)),
    'dropped', count(*) filter (where has_left and not is_gone),
    'gone', count(*) filter (where has_left and is_gone)
) from moves
"""
# Reading every day's ranks would take seconds. A count holds until it changes, or a crawl finds the repository absent.
_CHANGED_COUNTS = """
select database_id, json_agg(made_in order by made_in), json_agg(star_count order by made_in) from (
    select database_id, observed_in, star_count from star_history
    where database_id = any(cast(:ids as bigint[]))
    union all
    select database_id, finished_in, null from crawl_absences join crawls c on c.id = crawl_id
    where database_id in (select unnest(cast(:ids as bigint[]))) and outcome <> 'recovered'
        and query = :query and state = 'finished'
) changes (database_id, made_in, star_count) group by database_id
"""
_OWN = "select crawl_id, database_id, star_count from crawl_readings where database_id = any(cast(:ids as bigint[]))"
_CRAWLS = """
select id, finished_at::date, finished_in, lowest_stars from crawls
where query = :query and state = 'finished' and ranked > 0 and finished_at::date >= :first and finished_in <= :last
order by finished_in
"""


class Comparison(Gains):
    """A newcomer lies within the ranks that the earlier crawl covered. One that it could not read is none."""

    def __init__(self, chosen: Selection, earlier: Crawl) -> None:
        assert chosen.crawl, "the watch list has no crawls to compare"
        self.crawl = chosen.crawl
        self.earlier = earlier
        self._chosen_earlier = Selection(chosen.database, earlier, chosen.filter)
        # A spot that is as blind now as it was then has let no repository out.
        cleared_spots = unexplained(earlier.blind_spots, self.crawl.blind_spots)
        parameters = {
            "crawl": self.crawl.id,
            "target": self.crawl.target,
            "earlier": earlier.id,
            "reach": earlier.reach,
            "earlier_commit": earlier.finished_in,
            "earlier_finished_at": earlier.finished_at,
            "earlier_lowest": earlier.lowest_stars,
            "spot_lows": [spot.lowest_plausible for spot in cleared_spots],
            "spot_highs": [spot.highest_plausible for spot in cleared_spots],
            "is_ranked_by_stars_alone": earlier.lowest_stars is not None and _only_gains_admit(earlier.query),
        }
        super().__init__(chosen, earlier.day, self.crawl.day, _MOVES, **parameters)

    def changes(self) -> Changes:
        """A filter judges those that left by what they were."""
        now, then = self.chosen, self._chosen_earlier
        saved = self.crawl.changes
        if saved and saved.since_crawl == self.earlier.id and not now.filter.conditions:
            return saved
        sql = f"{_CHANGES} where case when rank is null then {then.condition} else {now.condition} end"
        return Changes(**self._database.value(sql, **self._parameters, **now.parameters, **then.parameters))

    def save_changes(self) -> Statement:
        return Statement(f"update crawls set changes = ({_CHANGES}) where id = :crawl", self._parameters)

    def newcomers(self, limit: int | None) -> list[Mover]:
        return self._movers(self.chosen, "is_new", "rank", limit)

    def newly_read(self) -> list[Mover]:
        """Those that the earlier crawl may have lacked only because it could not read them."""
        if not self.earlier.blind_spots and not self.earlier.missing_names:
            return []
        return self._movers(self.chosen, "was_unread", "rank", None)

    def departures(self, limit: int) -> list[Mover]:
        """As they last ranked."""
        return self._movers(self._chosen_earlier, "has_left", "old_rank", limit)

    def gone(self) -> set[int]:
        return {database_id for (database_id,) in self._database.rows(_GONE, **self._parameters)}

    def counts(self, movers: Collection[Mover], first: date) -> dict[int, Counts]:
        """A crawl knows nothing of a repository below its lowest count."""
        query = self.crawl.query
        ids = array_literal(mover.database_id for mover in movers)
        crawls = list(map(tuple, self._database.rows(_CRAWLS, query=query, first=first, last=self.crawl.finished_in)))
        own_counts = {(row.crawl_id, row.database_id): row.star_count for row in self._database.rows(_OWN, ids=ids)}

        found: dict[int, Counts] = {}
        for database_id, commits, counts in self._database.rows(_CHANGED_COUNTS, query=query, ids=ids):
            found[database_id] = {}
            for crawl_id, day, finished_in, lowest_stars in crawls:
                changes_by_then = bisect_right(commits, finished_in)
                stored_count = counts[changes_by_then - 1] if changes_by_then else None
                stars = own_counts.get((crawl_id, database_id), stored_count)
                if stars is not None and stars >= lowest_stars:
                    found[database_id][day] = stars
        return found


def _only_gains_admit(query: str) -> bool:
    """Under any other query, a repository can enter by changing its language or the like, without gaining a star."""
    population = parse_query(query)
    return not population.terms and population.span.max_stars == MAX_STARS
