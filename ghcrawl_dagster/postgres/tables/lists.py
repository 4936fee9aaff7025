"""Watch lists. Each keeps its own entries, members and observed counts."""

from typing import Any

from sqlalchemy import ARRAY, Column, Date, ForeignKey, Integer, Text

from ghcrawl_dagster.postgres.tables.base import Time, column, table
from ghcrawl_dagster.postgres.tables.watch import repository_key, syncs

table(
    "watched_repositories",
    "The members of the list that was synced last.",
    repository_key(),
    column("watched_since", Time, "When it joined that list"),
)

watch_lists = table(
    "watch_lists",
    "Internal: each list that has been synced.",
    column("name", Text, "Its file's name, without the folder and the suffix", primary_key=True),
    column("sync_id", Integer, "The last sync that read all of its entries", ForeignKey(syncs.c.id)),
    column("synced_in", Integer, "The commit that stored its members"),
    column("problem_count", Integer, "How many of its entries could not be read, or not wholly"),
    column("problems", ARRAY(Text), "The first of those, each with the reason"),
)


def _list_key() -> Column[Any]:
    return column("list_name", Text, "The list", ForeignKey(watch_lists.c.name, onupdate="CASCADE"), primary_key=True)


watch_entries = table(
    "watch_entries",
    "Internal: the repository or owner that each entry of a list stands for, whoever has its name now.",
    _list_key(),
    column("entry", Text, "The name, in small letters", primary_key=True),
    column("github_id", Text, "GitHub's node id"),
)

table(
    "list_members",
    "Internal: the repositories that each list stood for at its last sync.",
    _list_key(),
    repository_key(),
    column("watched_since", Time, "When it joined the list"),
    column("star_count", Integer, "As this list last read it"),
    column("owner_entry", Text, "The entry of its owner, if that is how it is on the list", nullable=True),
)

table(
    "list_observations",
    "Internal: a run of UTC days on each of which a sync of the list read the repository, and found this count.",
    _list_key(),
    repository_key(),
    column("first_day", Date, "The run's first day", primary_key=True),
    column("last_day", Date, "Its last"),
    column("star_count", Integer, "Stars"),
)
