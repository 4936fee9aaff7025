"""Builds the SQL of `monthly_activity`, which lists every event and then aggregates the events by month.

An item is an issue or a pull request. A post is a comment, a review or a review comment on an item.
"""

from typing import Any, NamedTuple

from sqlalchemy import BigInteger, Date, Double

# Items that were imported into GitHub can have 1970 in place of a missing date.
_EARLIEST_REAL_DATE = "timestamptz '1971-01-01T00:00:00Z'"
# Others see a review comment only once it is published, which can be weeks after it was drafted.
_REVIEW_COMMENT_VISIBLE_AT = """
greatest(post.created_at, post.published_at, (select submitted_at from reviews where github_id = post.review_id))
"""
_POST_TIME_BY_TABLE = {
    "comments": "created_at",
    "reviews": "submitted_at",
    "review_comments": _REVIEW_COMMENT_VISIBLE_AT,
}
# These are the logins that were configured as bots when the repository was last synced.
STORED_BOTS = "ledger.settings -> 'bots'"


class MonthlyColumn(NamedTuple):
    name: str
    type: Any
    description: str
    sql: str


def _count(item_table: str, event: str) -> str:
    return f"count(*) filter (where item_table = '{item_table}' and event = '{event}')"


def _median_hours(condition: str) -> str:
    """Returns SQL for the median wait of the events that meet the condition.

    Negative waits are left out. An import or a transfer can date a reply or a merge before its item, and then the true
    wait is not known.
    """
    return f"""
        percentile_cont(0.5) within group (order by extract(epoch from wait) / 3600)
        filter (where {condition} and wait >= interval '0' and opened_at >= {_EARLIEST_REAL_DATE})
    """


KEY_COLUMNS = [
    MonthlyColumn("database_id", BigInteger, "The repository", "database_id"),
    MonthlyColumn(
        "month", Date, "The first day of the month", "date_trunc('month', happened_at at time zone 'UTC')::date"
    ),
]
FIGURES = [
    MonthlyColumn("issues_opened", BigInteger, "Issues opened", _count("issues", "opened")),
    MonthlyColumn(
        "issues_closed",
        BigInteger,
        "Issues that are closed now and were last closed in this month",
        _count("issues", "ended"),
    ),
    MonthlyColumn("pull_requests_opened", BigInteger, "Pull requests opened", _count("pull_requests", "opened")),
    MonthlyColumn("pull_requests_merged", BigInteger, "Pull requests merged", _count("pull_requests", "ended")),
    MonthlyColumn(
        "median_reply_hours",
        Double,
        "Median hours until another person first commented or reviewed, for the issues and pull requests that were "
        "opened in this month and have a reply",
        _median_hours("event = 'opened'"),
    ),
    MonthlyColumn(
        "median_merge_hours",
        Double,
        "Median hours from opening to merging, for the pull requests that were merged in this month",
        _median_hours("event = 'ended' and item_table = 'pull_requests'"),
    ),
    MonthlyColumn(
        "participants",
        BigInteger,
        "People who opened an issue or a pull request, commented or reviewed",
        "count(distinct author) filter (where not is_bot)",
    ),
    MonthlyColumn(
        "bots",
        BigInteger,
        "Bots that opened an issue or a pull request, commented or reviewed",
        "count(distinct author) filter (where is_bot)",
    ),
]


def grouped_events(bots: str) -> str:
    """Returns the SQL that follows the select list, which must start with `KEY_COLUMNS`.

    `bots` is an SQL expression for a JSON array of logins in lower case.
    """
    return f"""
        from {_all_events(bots)} events
        where happened_at >= {_EARLIEST_REAL_DATE}
        group by 1, 2
    """


def opened_in_period(bots: str) -> str:
    """Returns a query of the items that the repository `:id` got from `:first_day` to `:last_day`, and of replies."""
    return f"""
        select
            {_count("issues", "opened")} as issues_opened,
            {_count("pull_requests", "opened")} as pull_requests_opened,
            count(wait) as answered,
            {_median_hours("true")} as median_reply_hours
        from {_all_events(bots)} events
        where database_id = :id and event = 'opened' and opened_at::date between :first_day and :last_day
    """


def _all_events(bots: str) -> str:
    issue_events = _events("issues", "issue_id", "closed_at", ["comments"], bots)
    pull_request_events = _events("pull_requests", "pull_request_id", "merged_at", list(_POST_TIME_BY_TABLE), bots)
    return f"({issue_events} union all {pull_request_events})"


def _events(item_table: str, parent_column: str, end_column: str, post_tables: list[str], bots: str) -> str:
    """Returns a query with a row for each event of each item. There are three kinds of event:

    - `opened`, whose `wait` is the time until the first post by another person;
    - `ended`, when an issue was closed or a pull request merged, whose `wait` is the time since it was opened;
    - `post`, for each post on the item.
    """
    posts = " union all ".join(_posts_on_item(table, parent_column, bots) for table in post_tables)
    wait_for_reply = f"""(
        select min(posted_at) - item.created_at
        from ({posts}) posts
        where not is_bot and author is distinct from item.author
    )"""
    return f"""
        select repo.database_id, '{item_table}' as item_table, item.created_at as opened_at, item_events.*
        from repositories repo
        left join readings ledger on ledger.database_id = repo.database_id and part = 'activity'
        join {item_table} item on item.repository_id = repo.github_id and item.gone_at is null,
        lateral (
            select 'opened', item.created_at, item.author, {_is_bot("item", bots)}, {wait_for_reply}

            union all
            select 'ended', item.{end_column}, null, null, item.{end_column} - item.created_at
            where item.state <> 'OPEN'

            union all
            select 'post', posted_at, author, is_bot, null
            from ({posts}) posts
        ) item_events (event, happened_at, author, is_bot, wait)
    """


def _posts_on_item(table: str, parent_column: str, bots: str) -> str:
    return f"""
        select author, {_is_bot("post", bots)} as is_bot, {_POST_TIME_BY_TABLE[table]} as posted_at
        from {table} post
        where {parent_column} = item.github_id and gone_at is null
    """


def _is_bot(alias: str, bots: str) -> str:
    """An author is a bot if GitHub says so, or if the login is in the array `bots`."""
    return f"""({alias}.author_is_bot or ({bots}) ? lower({alias}.author collate "C")) is true"""
