"""Holds what the crawls say of each repository on the site: its gains, and its stars and rank on each day.

There can be 24 million points, so they are kept in arrays, with a row for each repository in the order of the ids.
"""

from collections.abc import Collection, Sequence
from datetime import date

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ghcrawl_dagster.postgres.questions.daily_rankings import daily_crawls_up_to, ranking_of
from ghcrawl_dagster.report.changes import RankingChanges
from ghcrawl_dagster.report.site.content import Content
from ghcrawl_dagster.report.site.thinning import thinned_crawl_days
from ghcrawl_dagster.values.chunks import chunks

_GAINS_PER_BATCH = 10_000


class CrawlFigures:
    def __init__(self, content: Content, ids: Collection[int]) -> None:
        # The last row belongs to no repository. It is where the search for an id above all others ends.
        self._ids = np.array([*sorted(ids), np.iinfo(np.int64).max], dtype=np.int64)
        self._gains = {period: self._read_gains(overview.ranking) for period, overview in content.overviews.items()}

        main = content.subjects.main
        crawls = daily_crawls_up_to(main.database, main.crawl) if main.crawl else []
        self.all_day_count = len(crawls)
        crawls = thinned_crawl_days(crawls, main.size)
        self.days: list[date] = [crawl.day for crawl in crawls]

        # Both are zero on a day on which a repository was not ranked.
        self._stars = np.zeros((len(ids), len(crawls)), dtype=np.int32)
        self._ranks = np.zeros_like(self._stars)
        for column, crawl in enumerate(crawls):
            ranking = ranking_of(main.database, crawl.crawl_id)
            is_on_site, rows = self._find(ranking.ids)
            self._stars[rows, column] = ranking.star_counts[is_on_site]
            self._ranks[rows, column] = np.flatnonzero(is_on_site) + 1

    def gain_columns(self, ids: Sequence[int]) -> dict[str, NDArray[np.float64]]:
        """Returns columns such as `week_gained` and `week_percent`. In JSON, a value that is not known becomes null."""
        _, rows = self._find(ids)
        columns = {}
        for period, gains in self._gains.items():
            columns[f"{period}_gained"] = gains[rows, 0]
            columns[f"{period}_percent"] = gains[rows, 1]
        return columns

    def history_columns(self, ids: Sequence[int]) -> dict[str, NDArray[np.int32]]:
        """Returns each day's change from the day before, which compresses far better than the counts themselves."""
        _, rows = self._find(ids)
        return {
            "star_changes": np.diff(self._stars[rows], prepend=0),
            "rank_changes": np.diff(self._ranks[rows], prepend=0),
        }

    def _read_gains(self, changes: RankingChanges | None) -> NDArray[np.float64]:
        """Returns two columns, the gain and its percentage. They are NaN where they are not known."""
        gains = np.full((len(self._ids), 2), np.nan)
        for batch in chunks(changes.gains.known_gains() if changes else (), _GAINS_PER_BATCH):
            values = np.array(list(map(tuple, batch)), dtype=np.float64)
            is_on_site, rows = self._find(values[:, 0])
            gains[rows] = values[is_on_site, 1:]
        return gains

    def _find(self, ids: ArrayLike) -> tuple[NDArray[np.bool_], NDArray[np.intp]]:
        """Says which of these repositories are on the site, and returns the rows of those that are."""
        wanted = np.array(ids, dtype=np.int64)
        rows = np.searchsorted(self._ids, wanted)
        is_on_site = self._ids[rows] == wanted
        return is_on_site, rows[is_on_site]
