"""Repositories, and how they have changed."""

from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, ForeignKey, Integer, String

from ghcrawl_dagster.postgres.tables.base import Time, column, table

repositories = table(
    "repositories",
    "The latest known values of every repository that was ever read. No row is deleted.",
    column("github_id", String(255), "GitHub's node id, in the new format", primary_key=True),
    column("owner", String(255), "The owner's login"),
    column("name", String(255), "Not unique: names move between repositories"),
    column("star_count", Integer, "Stars"),
    column("crawled_at", Time, "When this database first saw the repository", info={"first": ":now"}),
    column("updated_at", Time, "When one of its values last changed in this database", info={"always": ":now"}),
    column("database_id", BigInteger, "GitHub's numeric id", unique=True),
    column("created_at", Time, "When the repository was created"),
    column("language", String(255), "The primary language, if any", nullable=True),
    column("is_archived", Boolean, "Whether it is archived"),
    column("gone_at", Time, "When it was found deleted or private; null again if it comes back", nullable=True),
    column("updated_in", Integer, "Internal: the commit that last changed it", info={"always": ":commit"}),
    info={"key": ["database_id"]},
)

EXPORTED = [each for each in repositories.c if each.name not in ("gone_at", "updated_in")]
# Whatever else is exported has its old values kept, so that a past export can be written again.
KEPT = [each for each in EXPORTED if not each.info and each.name not in ("github_id", "database_id", "star_count")]


def kept_columns() -> list[Column[Any]]:
    """Copies of those columns, for another table."""
    return [column(each.name, each.type, str(each.comment), nullable=bool(each.nullable)) for each in KEPT]


# It has no primary key: a plain index on the id, whose repeats PostgreSQL folds, is a fifth of the size.
star_history = table(
    "star_history",
    "Each change of a star count that was observed, up or down.",
    column("database_id", BigInteger, "The repository", ForeignKey(repositories.c.database_id), index=True),
    column("observed_at", Time, "When the new count was read"),
    column("star_count", Integer, "The new count"),
    column("observed_in", Integer, "The commit that stored it: the true order, whatever a clock said"),
)

former_details = table(
    "former_details",
    "A repository's values as they were before one of them was replaced.",
    column("database_id", BigInteger, "The repository", ForeignKey(repositories.c.database_id), primary_key=True),
    column("held_from", Time, "When these values were first read"),
    column("replaced_at", Time, "When others were"),
    *kept_columns(),
    column("held_in", Integer, "Internal: the commit that replaced the values before these, or 0"),
    column("replaced_in", Integer, "Internal: the commit that replaced these", primary_key=True),
)
