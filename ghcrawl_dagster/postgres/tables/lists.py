"""The tables of watch lists. Each list has its own entries, members and observed star counts."""

from typing import Any

from sqlalchemy import ARRAY, Column, Date, ForeignKey, Integer, Text

from ghcrawl_dagster.postgres.tables.base import Time, changed_in, column, table
from ghcrawl_dagster.postgres.tables.repositories import repository_key
from ghcrawl_dagster.postgres.tables.watch import syncs

table(
    "watched_repositories",
    "The members of the list that was synced last.",
    repository_key(),
    column("watched_since", Time, "When the repository joined that list"),
    changed_in(),
)

watch_lists = table(
    "watch_lists",
    "Internal: each list that has been synced.",
    column("name", Text, "The list's file name, without the folder and the suffix", primary_key=True),
    column("sync_id", Integer, "The last sync that read all of its entries", ForeignKey(syncs.c.id)),
    column("synced_in", Integer, "The commit that stored its members"),
    column("problem_count", Integer, "How many of its entries could not be read, or only in part"),
    column("problems", ARRAY(Text), "The first of those entries, each with the reason"),
)


def _list_key() -> Column[Any]:
    return column("list_name", Text, "The list", ForeignKey(watch_lists.c.name, onupdate="CASCADE"), primary_key=True)


watch_entries = table(
    "watch_entries",
    "Internal: the repository or owner that each entry of a list refers to. It stays the same after a rename.",
    _list_key(),
    column("entry", Text, "The name as listed, in lower case", primary_key=True),
    column("github_id", Text, "GitHub's node id; null if the entry has never stood for anything", nullable=True),
    column("typed", Text, "The entry as the file first spells it"),
    column("groups", ARRAY(Text), "The groups that the file puts it into"),
    column("outcome", Text, "What the last sync made of it: found, gone or unread"),
)

table(
    "list_members",
    "Internal: the repositories that each list contained at its last sync.",
    _list_key(),
    repository_key(),
    column("watched_since", Time, "When the repository joined the list"),
    column("star_count", Integer, "The star count that a sync of this list last read"),
    column("owner_entry", Text, "The owner's entry, if the list has the repository through its owner", nullable=True),
)

table(
    "list_observations",
    "Internal: each run of consecutive UTC days on which the list's syncs read the same star count.",
    _list_key(),
    repository_key(),
    column("first_day", Date, "The first day of the run", primary_key=True),
    column("last_day", Date, "The last day of the run"),
    column("star_count", Integer, "The star count on each of those days"),
)
