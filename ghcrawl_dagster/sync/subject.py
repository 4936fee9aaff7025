"""What a sync is of: the watch list, or some names that were given for one sync."""

from collections.abc import Sequence
from dataclasses import dataclass

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.settings.environment import Settings
from ghcrawl_dagster.sync.list_files import Entry, given_entries, read_entries
from ghcrawl_dagster.values.lists import list_name
from ghcrawl_dagster.values.website import host_of


@dataclass(frozen=True)
class Subject:
    list_name: str | None  # It is None for names.
    entries: Sequence[Entry]


def read_subject(settings: Settings, names: Sequence[str]) -> Subject:
    if names:
        return Subject(None, given_entries(names))
    if not settings.watch_list:
        raise GhcrawlError(
            "There is no watch list: write one owner/name a line in watchlist.txt, or set GHCRAWL_WATCH."
        )
    host = host_of(settings.github.endpoint)
    return Subject(list_name(settings.watch_list), read_entries(settings.watch_list, host))
