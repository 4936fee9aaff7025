"""Works out what the rows of a crawl or a watch list gained in a metric other than stars."""

from collections.abc import Collection
from datetime import date

from ghcrawl_dagster.postgres.observed_counts import daily_counts
from ghcrawl_dagster.postgres.questions.observed_gains import ObservedGains, join_observed_counts
from ghcrawl_dagster.postgres.questions.selection import Selection
from ghcrawl_dagster.values.stars.growth import OBSERVED, Counts, Mover

_RUNS = """(
    select first_day, last_day, count
    from observed_counts
    where database_id = member.database_id and metric = :metric and count is not null
)"""


class MetricGains(ObservedGains):
    def __init__(self, selection: Selection, metric: str, since: date) -> None:
        self.metric = metric
        moves_cte = f"""
            with moves as materialized (
                select
                    member.database_id,
                    member.rank,
                    member.star_count,
                    at_end.count as total,
                    null::integer as gained_at_least,
                    '{OBSERVED}'::text as source,
                    case when is_observed then at_start.day else :since end as since,
                    case when is_observed then at_end.day else :until end as until,
                    at_start.count as start_count,
                    case when is_observed then at_end.count - at_start.count end as gained,
                    case when is_observed then at_start.count - at_day_before.count end as gained_before
                from {selection.all_rows_sql} member
                {join_observed_counts(_RUNS)}
            )
        """
        super().__init__(selection, since, selection.day, moves_cte, metric=metric)

    def was_ever_read(self) -> bool:
        """Says whether any of the chosen rows has a reading of the metric."""
        sql = f"""
            select exists (
                select from observed_counts
                join {self.selection.all_rows_sql} all_rows using (database_id)
                where metric = :metric and {self.selection.filter_sql}
            )
        """
        return bool(self._database.value(sql, metric=self.metric, **self.selection.filter_parameters))

    def counts(self, movers: Collection[Mover], first: date) -> dict[int, Counts]:
        return daily_counts(self._database, self.metric, [mover.database_id for mover in movers], first, self.until)
