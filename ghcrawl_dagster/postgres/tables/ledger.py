"""The ledger. It says whether each part of a repository's data is complete and current, and what was counted when.

Commands that answer questions look only here. The cursor with which a part resumes its work is private to that part.
"""

from sqlalchemy import BigInteger, Boolean, Date, Text
from sqlalchemy.dialects.postgresql import JSONB

from ghcrawl_dagster.postgres.tables.base import Time, changed_in, column, table
from ghcrawl_dagster.postgres.tables.repositories import repository_key

readings = table(
    "readings",
    "What has been read for each repository and part. A row is committed together with the data that it describes.",
    repository_key(),
    column("part", Text, "The part of a sync, such as details, past_stars or activity", primary_key=True),
    column("read_at", Time, "When the last finished reading began", nullable=True),
    column("read_in_full_at", Time, "When everything was last read, not only the changes", nullable=True),
    column("stale_at", Time, "When the last finished reading stops counting as current", nullable=True),
    column("is_complete", Boolean, "False while a later reading is unfinished, or while something is missing"),
    column("problem", Text, "Why the data is not complete, or what else is wrong with it", nullable=True),
    column("covers_from", Time, "How far back the data reaches; null if it reaches the beginning", nullable=True),
    column("settings", JSONB, "The settings with which the data was read"),
    column("earlier_count", BigInteger, "For past stars, how many were given before covers_from", nullable=True),
    changed_in(),
)

table(
    "observed_counts",
    "The counts other than stars over time. A row is a run of UTC days over which every reading gave the same count.",
    repository_key(),
    column("metric", Text, "What was counted, such as forks or downloads", primary_key=True),
    column("first_day", Date, "The first day on which this count was read", primary_key=True),
    column("last_day", Date, "The last day on which this count was read"),
    column("count", BigInteger, "The count; null if GitHub could not give it", nullable=True),
    changed_in(),
)
