"""The table of repositories, and the two tables that record how they changed.

A column whose name ends in `_in` holds the number of a commit, which `batches.commit` explains. `upsert.py` explains
the `info` of a column or a table.
"""

from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, ForeignKey, Integer, String

from ghcrawl_dagster.postgres.tables.base import Time, changed_in, column, table

repositories = table(
    "repositories",
    "The latest known values of every repository that was ever read. Only `ghcrawl forget` deletes a row.",
    column("github_id", String(255), "GitHub's node id, in the new format", primary_key=True),
    column("owner", String(255), "The owner's login"),
    column("name", String(255), "The name without the owner. Not unique, since a name can pass to another repository"),
    column("star_count", Integer, "Stars"),
    column("crawled_at", Time, "When this database first saw the repository", info={"first": ":now"}),
    column("updated_at", Time, "When one of its values last changed in this database", info={"always": ":now"}),
    column("database_id", BigInteger, "GitHub's numeric id", unique=True),
    column("created_at", Time, "When the repository was created"),
    column("language", String(255), "The primary language, if any", nullable=True),
    column("is_archived", Boolean, "Whether the repository is archived"),
    column("gone_at", Time, "When it was found deleted or private; null again if it comes back", nullable=True),
    changed_in(),
    info={"key": ["database_id"]},
)

EXPORTED = [declared for declared in repositories.c if declared.name not in ("gone_at", "changed_in")]


def repository_key() -> Column[Any]:
    """Returns a new `database_id` column that refers to `repositories` and is part of the primary key."""
    return column("database_id", BigInteger, "The repository", ForeignKey(repositories.c.database_id), primary_key=True)


def _is_versioned(exported: Column[Any]) -> bool:
    """The ids never change, the star count has its own history, and the upsert computes the columns with `info`."""
    return not exported.info and exported.name not in ("github_id", "database_id", "star_count")


# `former_details` keeps the old values of these columns, so that a past export can be written again.
VERSIONED = [exported for exported in EXPORTED if _is_versioned(exported)]
VERSIONED_NAMES = [versioned.name for versioned in VERSIONED]


def copy_versioned_columns() -> list[Column[Any]]:
    """Returns new columns like those of `VERSIONED`, since SQLAlchemy lets a column belong to only one table."""
    return [
        column(original.name, original.type, str(original.comment), nullable=bool(original.nullable))
        for original in VERSIONED
    ]


# This table has no primary key. PostgreSQL deduplicates a plain index on the id, which makes it a fifth of the size.
star_history = table(
    "star_history",
    "Each observed change of a repository's star count, up or down.",
    column("database_id", BigInteger, "The repository", ForeignKey(repositories.c.database_id), index=True),
    column("observed_at", Time, "When the new count was read"),
    column("star_count", Integer, "The new count"),
    column("observed_in", Integer, "The commit that stored it. This gives the true order even if a clock was wrong"),
    info={"key": ["database_id", "observed_in"]},
)

former_details = table(
    "former_details",
    "A repository's earlier values. A row is added each time that one of them changes.",
    repository_key(),
    column("held_from", Time, "When these values were first read"),
    column("replaced_at", Time, "When newer values replaced them"),
    *copy_versioned_columns(),
    column("held_in", Integer, "Internal: the commit that stored these values, or 0 if they were the first"),
    column("replaced_in", Integer, "The commit that replaced these values", primary_key=True),
)
