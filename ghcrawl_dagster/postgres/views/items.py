"""Builds the SQL of `activity_items`, which has one row for each issue and pull request.

An item is an issue or a pull request. A post is a comment, a review or a review comment on an item. Throughout, `bots`
is an SQL expression for a JSON array of the logins, in lower case, that count as bots although they are not apps.
"""

from typing import Any, NamedTuple

from sqlalchemy import BigInteger, Boolean, Integer, Text

from ghcrawl_dagster.postgres.tables.base import Time

# These are the logins that were configured as bots when the repository was last synced.
STORED_BOTS = "ledger.settings -> 'bots'"

# Others see a review comment only once it is published, which can be weeks after it was drafted.
_REVIEW_COMMENT_VISIBLE_AT = """
greatest(post.created_at, post.published_at, (select submitted_at from reviews where github_id = post.review_id))
"""
_SHARED_COLUMNS = """
github_id, repository_id, number, state, author, author_is_bot, author_association, created_at, closed_at, gone_at
"""
_ALL_ITEMS = f"""(
    select 'issue' as kind, {_SHARED_COLUMNS}, null::timestamptz as merged_at from issues
    union all
    select 'pull_request', {_SHARED_COLUMNS}, merged_at from pull_requests
)"""


class ViewColumn(NamedTuple):
    name: str
    type: Any
    description: str
    sql: str


def columns(bots: str) -> list[ViewColumn]:
    return [
        ViewColumn("github_id", Text, "The item's node id, as in `issues` or `pull_requests`", "item.github_id"),
        ViewColumn("repository_database_id", BigInteger, "The repository's numeric id", "repo.database_id"),
        ViewColumn("kind", Text, "issue or pull_request", "item.kind"),
        ViewColumn("number", Integer, "Its number within its repository", "item.number"),
        ViewColumn("state", Text, "OPEN, CLOSED or MERGED", "item.state"),
        ViewColumn("author", Text, "A login; null if the account was deleted", "item.author"),
        ViewColumn("author_is_bot", Boolean, "Whether the author is an app, or listed as a bot", _is_bot("item", bots)),
        ViewColumn("author_association", Text, "The author's tie to the repository", "item.author_association"),
        ViewColumn("opened_at", Time, "When it was opened", "item.created_at"),
        ViewColumn(
            "first_reply_at",
            Time,
            "When another person, who is no bot, first commented or reviewed; null if none has",
            "replies.first_at",
        ),
        ViewColumn(
            "first_maintainer_reply_at",
            Time,
            "The same, for a person who is an OWNER, MEMBER or COLLABORATOR; null if none has, or if that is not known",
            "case when replies.has_associations then replies.first_by_maintainer_at end",
        ),
        ViewColumn(
            "has_associations",
            Boolean,
            "False while some reply's association is unknown, because an earlier release read it",
            "replies.has_associations",
        ),
        ViewColumn(
            "closed_at",
            Time,
            "When it was last closed or merged; null while it is open",
            "case when item.state <> 'OPEN' then item.closed_at end",
        ),
        ViewColumn("merged_at", Time, "When it was merged; null if it was not", "item.merged_at"),
    ]


def source(bots: str) -> str:
    """Returns the SQL that follows the select list of `columns`."""
    return f"""
        from repositories repo
        {join_ledger("repo.database_id")}
        join {_ALL_ITEMS} item on item.repository_id = repo.github_id and item.gone_at is null,
        lateral (
            select
                min(posted_at) as first_at,
                min(posted_at) filter (
                    where author_association in ('OWNER', 'MEMBER', 'COLLABORATOR')
                ) as first_by_maintainer_at,
                count(author_association) = count(*) as has_associations
            from {posts_on_item(bots)} posts
            where not is_bot and author is distinct from item.author
        ) replies
    """


def subquery(bots: str) -> str:
    """Returns the view's rows as they would be with other bots."""
    select_list = ", ".join(f"{column.sql} as {column.name}" for column in columns(bots))
    return f"(select {select_list} {source(bots)})"


def join_ledger(repository: str) -> str:
    """Returns the join that `STORED_BOTS` needs."""
    return f"left join readings ledger on ledger.database_id = {repository} and part = 'activity'"


def posts_on_item(bots: str) -> str:
    """Returns a subquery of the posts on `item`, which must have a `kind` and a `github_id`."""
    selects = [
        _posts("issue", "comments", "created_at", bots),
        _posts("pull_request", "comments", "created_at", bots),
        _posts("pull_request", "reviews", "submitted_at", bots),
        _posts("pull_request", "review_comments", _REVIEW_COMMENT_VISIBLE_AT, bots),
    ]
    return f"({' union all '.join(selects)})"


def _posts(kind: str, table: str, posted_at: str, bots: str) -> str:
    return f"""
        select author, {_is_bot("post", bots)} as is_bot, author_association, {posted_at} as posted_at
        from {table} post
        where item.kind = '{kind}' and {kind}_id = item.github_id and gone_at is null
    """


def _is_bot(alias: str, bots: str) -> str:
    return f"""({alias}.author_is_bot or ({bots}) ? lower({alias}.author collate "C")) is true"""
