"""Declares the five tables of activity, and the bookmarks that record how far they have been filled.

Issues and pull requests are called *items*. Comments, reviews and review comments are their *children*. A *post* is any
of the five, since all have an author and a body. Apart from `gone_at`, their times and states are GitHub's own.
"""

from typing import Any

from sqlalchemy import ARRAY, BigInteger, Boolean, Column, ForeignKey, Index, Integer, String, Table, Text
from sqlalchemy.dialects.postgresql import JSONB

from ghcrawl_dagster.postgres.tables.base import Time, changed_in, column, table
from ghcrawl_dagster.postgres.tables.repositories import repositories, repository_key

_ASSOCIATION = (
    "The author's tie to the repository when the row was last read, such as OWNER, MEMBER, COLLABORATOR, CONTRIBUTOR "
    "or NONE; null if an earlier release read it"
)


def _post_table(name: str, description: str, *own_parts: Any) -> Table:
    """Declares a table with the columns that every post has. `own_parts` are its further columns and indexes."""
    return table(
        name,
        f"{description} A sync deletes no row.",
        column("github_id", Text, "GitHub's node id", primary_key=True),
        column(
            "database_id", BigInteger, "GitHub's numeric id of this row itself, not of its repository", nullable=True
        ),
        column("repository_id", String(255), "The repository's node id", ForeignKey(repositories.c.github_id)),
        column(
            "author", Text, "A login; null if the account was deleted; `forgotten:N` if it was forgotten", nullable=True
        ),
        column("author_is_bot", Boolean, "Whether GitHub says that the author is an app"),
        column("author_association", Text, _ASSOCIATION, nullable=True),
        column("body", Text, "Markdown; null if bodies were off, or if the author was forgotten", nullable=True),
        *own_parts,
        column("gone_at", Time, "When it was found to have vanished; null again if it comes back", nullable=True),
        changed_in(),
        column("repository_database_id", BigInteger, "The repository's numeric id, as in `repositories.database_id`"),
    )


def _timestamp_columns() -> list[Column[Any]]:
    return [
        column("created_at", Time, "When it was written"),
        column("updated_at", Time, "When GitHub last marked it as updated"),
    ]


def _child_count_column(name: str, children: str) -> Column[Any]:
    return column(name, Integer, f"GitHub's count of its {children}; null until they have all been read", nullable=True)


def _item_table(name: str, description: str, states: str, *own_columns: Column[Any]) -> Table:
    """Declares a table with the columns that issues and pull requests share. `states` describes the column `state`."""
    return _post_table(
        name,
        description,
        column("number", Integer, "Its number within its repository"),
        column("title", Text, "Its title, which can be any text; null if the author was forgotten", nullable=True),
        column("state", Text, states),
        column("labels", ARRAY(Text), "The names of its labels, in alphabetical order"),
        *_timestamp_columns(),
        column("closed_at", Time, "When it was last closed", nullable=True),
        _child_count_column("comment_count", "comments"),
        *own_columns,
        Index(f"ix_{name}_repository", "repository_id", "created_at"),
    )


def _parent_column(name: str, parent: Table, nullable: bool = False) -> Column[Any]:
    return column(
        name, Text, f"Its parent in `{parent.name}`", ForeignKey(parent.c.github_id), nullable=nullable, index=True
    )


issues = _item_table("issues", "The issues of watched repositories.", "OPEN or CLOSED")
pull_requests = _item_table(
    "pull_requests",
    "The pull requests of watched repositories.",
    "OPEN, CLOSED or MERGED",
    column("merged_at", Time, "When it was merged", nullable=True),
    _child_count_column("review_count", "reviews"),
    _child_count_column("review_comment_count", "review comments"),
)
comments = _post_table(
    "comments",
    "The conversation under issues and pull requests.",
    _parent_column("issue_id", issues, nullable=True),
    _parent_column("pull_request_id", pull_requests, nullable=True),
    *_timestamp_columns(),
)
reviews = _post_table(
    "reviews",
    "Submitted reviews of pull requests.",
    _parent_column("pull_request_id", pull_requests),
    column("state", Text, "APPROVED, CHANGES_REQUESTED, COMMENTED or DISMISSED"),
    column("submitted_at", Time, "When it was submitted", nullable=True),
)
review_comments = _post_table(
    "review_comments",
    "Comments on the lines of pull requests.",
    _parent_column("pull_request_id", pull_requests),
    column("review_id", Text, "Its review's node id; old comments have none", nullable=True),
    column("path", Text, "The file that it comments on"),
    *_timestamp_columns(),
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
    column("lacks_bodies", Boolean, "Whether the last sync ran with bodies off"),
)

table(
    "forgotten_authors",
    "Internal: the people whose logins and texts are no longer stored.",
    column("id", Integer, "The number in their pseudonym", primary_key=True),
    column("login_hash", Text, "The SHA-256 of the login in lower case", unique=True),
)
