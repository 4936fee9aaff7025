"""The table of contributor counts."""

from sqlalchemy import Integer

from ghcrawl_dagster.postgres.tables.base import changed_in, column, table
from ghcrawl_dagster.postgres.tables.repositories import repository_key

contributor_counts = table(
    "contributor_counts",
    "The number of each repository's contributors, as last read.",
    repository_key(),
    column(
        "contributor_count",
        Integer,
        "Authors of commits, with the anonymous ones; null if GitHub finds the history too large to list them",
        nullable=True,
    ),
    changed_in(),
)
