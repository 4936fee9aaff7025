"""Reads the whole ranking of each day, for the charts of the site."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ghcrawl_dagster.postgres.connection import Database, Row
from ghcrawl_dagster.values.crawl.crawls import Crawl


class Ranking(NamedTuple):
    """Both arrays are in the order of rank."""

    ids: NDArray[np.int64]
    star_counts: NDArray[np.int64]


def daily_crawls_up_to(database: Database, crawl: Crawl) -> list[Row]:
    """Returns the `day` and the `crawl_id` of each day that has a crawl of the same query, the oldest first."""
    sql = "select day, crawl_id from daily_crawls where query = :query and day <= :day order by day"
    return database.rows(sql, query=crawl.query, day=crawl.day)


def ranking_of(database: Database, crawl_id: int) -> Ranking:
    # NumPy parses a text of numbers several times faster than the driver builds a list of them.
    sql = """
        select
            coalesce(string_agg(array_to_string(database_ids, ' '), ' ' order by first_rank), '') as ids,
            coalesce(string_agg(array_to_string(star_counts, ' '), ' ' order by first_rank), '') as star_counts
        from rankings
        where crawl_id = :crawl
    """
    (row,) = database.rows(sql, crawl=crawl_id)
    return Ranking(np.fromstring(row.ids, np.int64, sep=" "), np.fromstring(row.star_counts, np.int64, sep=" "))
