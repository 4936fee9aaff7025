"""Issues, pull requests and what hangs under them. Their times and states are GitHub's own."""

from typing import Any

from sqlalchemy import ARRAY, BigInteger, Boolean, Column, ForeignKey, Index, Integer, String, Table, Text
from sqlalchemy.dialects.postgresql import JSONB

from ghcrawl_dagster.postgres.tables.base import Time, column, table
from ghcrawl_dagster.postgres.tables.repositories import repositories
from ghcrawl_dagster.postgres.tables.watch import repository_key


def _posts(name: str, description: str, *parts: Any) -> Table:
    return table(
        name,
        f"{description} No row is deleted.",
        column("github_id", Text, "GitHub's node id", primary_key=True),
        column("database_id", BigInteger, "GitHub's numeric id", nullable=True),
        column("repository_id", String(255), "The repository's node id", ForeignKey(repositories.c.github_id)),
        column("author", Text, "A login; null if the account was deleted", nullable=True),
        column("author_is_bot", Boolean, "Whether GitHub says that the author is an app"),
        column("body", Text, "Markdown; NUL is replaced"),
        *parts,
        column("gone_at", Time, "When it was found to have vanished; null again if it comes back", nullable=True),
    )


def _times() -> list[Column[Any]]:
    return [
        column("created_at", Time, "When it was written"),
        column("updated_at", Time, "When GitHub last marked it as updated"),
    ]


def _count(name: str, what: str) -> Column[Any]:
    return column(name, Integer, f"GitHub's count of its {what}; null until they have all been read", nullable=True)


def _items(name: str, description: str, states: str, *more: Column[Any]) -> Table:
    return _posts(
        name,
        description,
        column("number", Integer, "Within its repository"),
        column("title", Text, "Any text"),
        column("state", Text, states),
        column("labels", ARRAY(Text), "Their names, in alphabetical order"),
        *_times(),
        column("closed_at", Time, "When it was last closed", nullable=True),
        _count("comment_count", "comments"),
        *more,
        Index(f"ix_{name}_repository", "repository_id", "created_at"),
    )


def _parent(name: str, parent: Table, nullable: bool = False) -> Column[Any]:
    return column(
        name, Text, f"Its parent in `{parent.name}`", ForeignKey(parent.c.github_id), nullable=nullable, index=True
    )


issues = _items("issues", "The issues of watched repositories.", "OPEN or CLOSED")
pull_requests = _items(
    "pull_requests",
    "The pull requests of watched repositories.",
    "OPEN, CLOSED or MERGED",
    column("merged_at", Time, "When it was merged", nullable=True),
    _count("review_count", "reviews"),
    _count("review_comment_count", "review comments"),
)
comments = _posts(
    "comments",
    "The conversation under issues and pull requests.",
    _parent("issue_id", issues, nullable=True),
    _parent("pull_request_id", pull_requests, nullable=True),
    *_times(),
)
reviews = _posts(
    "reviews",
    "Submitted reviews of pull requests.",
    _parent("pull_request_id", pull_requests),
    column("state", Text, "APPROVED, CHANGES_REQUESTED, COMMENTED or DISMISSED"),
    column("submitted_at", Time, "When", nullable=True),
)
review_comments = _posts(
    "review_comments",
    "Comments on the lines of pull requests.",
    _parent("pull_request_id", pull_requests),
    column("review_id", Text, "Its review's node id; old comments have none", nullable=True),
    column("path", Text, "The file"),
    *_times(),
    column("published_at", Time, "When others could first see it; `created_at` is when it was drafted", nullable=True),
)

# Each row is a `Bookmark` of `values.activity`, which explains the columns at more length.
activity_bookmarks = table(
    "activity_bookmarks",
    "Internal: how far the copy of a repository's issues, or of its pull requests, has come.",
    repository_key(),
    column("item_table", Text, "issues or pull_requests", primary_key=True),
    column("covered_from", Time, "The copy holds the items that were updated from then on", nullable=True),
    column("changes_from", Time, "Items updated from then on, by GitHub's clock, are read again", nullable=True),
    column("read_in_full_at", Time, "When the last finished full read began", nullable=True),
    column("scan", JSONB, "The unfinished scan, with its cursors", nullable=True),
    column("github_count", Integer, "GitHub's count of the items that the copy covers, if it has one", nullable=True),
    column("failed_items", Integer, "How many items were listed and could not be read"),
    column("unexplained_difference", Integer, "GitHub's count minus the stored count, after ids were last compared"),
    column("problem", Text, "Why the items could not be read", nullable=True),
    column("is_failing", Boolean, "Whether the problem is a fault, and not a definite answer from GitHub"),
)
