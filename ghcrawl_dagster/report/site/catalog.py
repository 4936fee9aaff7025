"""Writes the data files in which the pages look up repositories.

| File | Holds |
|---|---|
| `ranked-N` | A part of the ranking, with what the search needs |
| `watched` | The same for the watch list, with the list's own gains |
| `shard-N` | All that is known of a few repositories, apart from what only a sync reads |
| `places-N` | The number of the shard of each repository whose id leaves the remainder N |

Each table is stored column by column, since that compresses better. `rowsOf` in site.js turns it back into rows.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from ghcrawl_dagster.postgres.connection import Row
from ghcrawl_dagster.report.changes import ListChanges
from ghcrawl_dagster.report.pages.templating import web_address
from ghcrawl_dagster.report.site.content import Content
from ghcrawl_dagster.report.site.crawl_figures import CrawlFigures
from ghcrawl_dagster.report.site.data_files import DataFiles
from ghcrawl_dagster.values.chunks import chunks

Columns = dict[str, Any]  # Each value is a list or an array, with an item for each repository.

_SHARD_ROWS = 250
_RANKED_PART_ROWS = 20_000  # This is a multiple of the rows of a shard.
_PLACES_PER_FILE = 5_000
# The search loads every part, so only this many rows of them have their description.
MAX_SEARCHED_DESCRIPTIONS = 100_000
_PLAIN_DETAILS = (
    "license",
    "topics",
    "fork_count",
    "commit_count",
    "issue_count",
    "open_issue_count",
    "pull_request_count",
)


@dataclass(frozen=True)
class Catalog:
    """What the pages must know to read the files."""

    ranked_part_count: int
    places_file_count: int
    crawl_days: list[date]
    all_crawl_day_count: int
    languages: list[str]  # The commonest comes first.


def write_catalog(content: Content, files: DataFiles) -> Catalog:
    return _CatalogWriter(content, files).write()


class _CatalogWriter:
    def __init__(self, content: Content, files: DataFiles) -> None:
        self._content = content
        self._files = files
        ids = content.rank_by_id.keys() | content.watched_names.keys()
        self._figures = CrawlFigures(content, ids)
        self._places_file_count = max(math.ceil(len(ids) / _PLACES_PER_FILE), 1)
        self._shard_by_id: dict[int, int] = {}
        self._shard_count = 0
        self._languages: Counter[str] = Counter()

    def write(self) -> Catalog:
        subjects = self._content.subjects
        ranked_rows = subjects.ranked.rows(details=True) if subjects.ranked else ()
        part_count = 0
        for rows in chunks(ranked_rows, _RANKED_PART_ROWS):
            searched, details = self._columns_of(rows)
            self._write_ranked_part(part_count, searched)
            self._write_shards(searched | details)
            part_count += 1

        members = list(subjects.watched.rows(details=True)) if subjects.watched else []
        searched, _ = self._columns_of(members)
        self._write_watched(searched)
        searched, details = self._columns_of(
            [row for row in members if row.database_id not in self._content.rank_by_id]
        )
        self._write_shards(searched | details)
        self._write_places()
        return Catalog(
            ranked_part_count=part_count,
            places_file_count=self._places_file_count,
            crawl_days=self._figures.days,
            all_crawl_day_count=self._figures.all_day_count,
            languages=[language for language, _ in self._languages.most_common()],
        )

    def _write_ranked_part(self, number: int, searched: Columns) -> None:
        columns = searched | self._figures.gain_columns(searched["id"])
        if number * _RANKED_PART_ROWS >= MAX_SEARCHED_DESCRIPTIONS:
            columns["description"] = [None] * len(searched["id"])
        self._files.write(f"ranked-{number}", columns)

    def _write_watched(self, searched: Columns) -> None:
        ids = searched["id"]
        columns = searched | {"groups": [self._content.groups_by_id.get(database_id, []) for database_id in ids]}
        for period, overview in self._content.overviews.items():
            if overview.watched:
                columns |= _list_gain_columns(period, overview.watched, ids)
        self._files.write("watched", columns)

    def _write_shards(self, all_columns: Columns) -> None:
        self._languages.update(language for language in all_columns["language"] if language)
        for start in range(0, len(all_columns["id"]), _SHARD_ROWS):
            columns = {name: values[start : start + _SHARD_ROWS] for name, values in all_columns.items()}
            ids = columns["id"]
            columns |= self._figures.gain_columns(ids) | self._figures.history_columns(ids)
            self._files.write(f"shard-{self._shard_count}", columns)
            self._shard_by_id |= dict.fromkeys(ids, self._shard_count)
            self._shard_count += 1

    def _write_places(self) -> None:
        places: dict[int, dict[int, int]] = defaultdict(dict)
        for database_id, shard in self._shard_by_id.items():
            places[database_id % self._places_file_count][database_id] = shard
        for number in range(self._places_file_count):
            self._files.write(f"places-{number}", places[number])

    def _columns_of(self, rows: Sequence[Row]) -> tuple[Columns, Columns]:
        """Returns the columns that the search needs, and those that only a repository's page shows."""
        stored: Columns = defaultdict(tuple)
        if rows:
            stored.update(zip(rows[0]._fields, zip(*rows, strict=True), strict=True))
        ids = stored["database_id"]
        names = [f"{owner}/{name}" for owner, name in zip(stored["owner"], stored["name"], strict=True)]
        searched = {
            "id": ids,
            "name": names,
            "former_names": list(map(self._content.former_names, ids, names)),
            "rank": list(map(self._content.rank_by_id.get, ids)),
            "stars": stored["star_count"],
            "language": stored["language"],
            "created": list(map(_day, stored["created_at"])),
            "is_archived": stored["is_archived"],
            "description": stored["description"],
        }
        details = {name: stored[name] for name in _PLAIN_DETAILS}
        details["homepage"] = list(map(web_address, stored["homepage"]))
        details["pushed"] = list(map(_day, stored["pushed_at"]))
        details["details_read"] = list(map(_day, stored["details_read_at"]))
        details["is_watched"] = [database_id in self._content.watched_names for database_id in ids]
        return searched, details


def _list_gain_columns(period: str, changes: ListChanges, ids: Sequence[int]) -> Columns:
    mover_by_id = {mover.database_id: mover for mover in changes.members}
    movers = [mover_by_id[database_id] for database_id in ids]
    return {
        f"{period}_gained": [mover.gained for mover in movers],
        f"{period}_percent": [mover.percent for mover in movers],
        f"{period}_note": [changes.unusual_source_or_days(mover) for mover in movers],
    }


def _day(time: str | None) -> str | None:
    return time.partition("T")[0] if time else None
