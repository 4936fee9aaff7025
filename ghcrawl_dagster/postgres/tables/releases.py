"""The tables of releases, of their files, and of the history of the files' download counts."""

from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, ForeignKey, Integer, String, Text

from ghcrawl_dagster.postgres.tables.base import Time, changed_in, column, table
from ghcrawl_dagster.postgres.tables.repositories import repositories


def _gone_at() -> Column[Any]:
    return column("gone_at", Time, "When it was found to have vanished; null again if it comes back", nullable=True)


releases = table(
    "releases",
    "Each published release. A draft is never stored, and a sync deletes no row.",
    column("github_id", Text, "GitHub's node id", primary_key=True),
    column("repository_id", String(255), "The repository's node id", ForeignKey(repositories.c.github_id), index=True),
    column("tag", Text, "The name of its tag"),
    column("published_at", Time, "When it was published", nullable=True),
    column("is_prerelease", Boolean, "Whether it is marked as a pre-release"),
    _gone_at(),
    changed_in(),
)

release_assets = table(
    "release_assets",
    "Each file that was uploaded to a release. A replaced file keeps its row, so a total of downloads needs every row.",
    column("github_id", Text, "GitHub's node id", primary_key=True),
    column("release_id", Text, "The release's node id", ForeignKey(releases.c.github_id), index=True),
    column("name", Text, "The file's name"),
    column("size", BigInteger, "The file's size in bytes"),
    column("download_count", BigInteger, "Its downloads, as last read"),
    _gone_at(),
    changed_in(),
)

table(
    "download_history",
    "The first download count of each file, and each observed change.",
    column("asset_id", Text, "The file's node id", ForeignKey(release_assets.c.github_id), primary_key=True),
    column("observed_at", Time, "When the count was read"),
    column("download_count", BigInteger, "The new count"),
    column("observed_in", Integer, "The commit that stored it, which gives the true order", primary_key=True),
)
