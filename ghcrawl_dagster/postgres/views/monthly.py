"""Builds the SQL of `monthly_activity`, which lists the events of each row of `activity_items`, and adds them up."""

from sqlalchemy import BigInteger, Date, Double

from ghcrawl_dagster.postgres.views.items import STORED_BOTS, ViewColumn, join_ledger, posts_on_item, subquery

# Items that were imported into GitHub can have 1970 in place of a missing date.
_EARLIEST_REAL_DATE = "timestamptz '1971-01-01T00:00:00Z'"


def _count(kind: str, event: str) -> str:
    return f"count(*) filter (where kind = '{kind}' and event = '{event}')"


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
    ViewColumn("database_id", BigInteger, "The repository", "database_id"),
    ViewColumn(
        "month", Date, "The first day of the month", "date_trunc('month', happened_at at time zone 'UTC')::date"
    ),
]
FIGURES = [
    ViewColumn("issues_opened", BigInteger, "Issues opened", _count("issue", "opened")),
    ViewColumn(
        "issues_closed",
        BigInteger,
        "Issues that are closed now and were last closed in this month",
        _count("issue", "ended"),
    ),
    ViewColumn("pull_requests_opened", BigInteger, "Pull requests opened", _count("pull_request", "opened")),
    ViewColumn("pull_requests_merged", BigInteger, "Pull requests merged", _count("pull_request", "ended")),
    ViewColumn(
        "median_reply_hours",
        Double,
        "Median hours until another person first commented or reviewed, for the issues and pull requests that were "
        "opened in this month and have a reply",
        _median_hours("event = 'opened'"),
    ),
    ViewColumn(
        "median_merge_hours",
        Double,
        "Median hours from opening to merging, for the pull requests that were merged in this month",
        _median_hours("event = 'ended' and kind = 'pull_request'"),
    ),
    ViewColumn(
        "participants",
        BigInteger,
        "People who opened an issue or a pull request, commented or reviewed",
        "count(distinct author) filter (where not is_bot)",
    ),
    ViewColumn(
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
            {_count("issue", "opened")} as issues_opened,
            {_count("pull_request", "opened")} as pull_requests_opened,
            count(wait) as answered,
            {_median_hours("true")} as median_reply_hours
        from {_all_events(bots)} events
        where database_id = :id and event = 'opened' and opened_at::date between :first_day and :last_day
    """


def _all_events(bots: str) -> str:
    """Returns a subquery with a row for each event of each item. There are three kinds of event:

    - `opened`, whose `wait` is the time until the first post by another person;
    - `ended`, when an issue was closed or a pull request merged, whose `wait` is the time since it was opened;
    - `post`, for each post on the item.
    """
    items = "activity_items" if bots == STORED_BOTS else subquery(bots)
    ended_at = "case when item.kind = 'issue' then item.closed_at else item.merged_at end"
    return f"""(
        select item.repository_database_id as database_id, item.kind, item.opened_at, item_events.*
        from {items} item
        {join_ledger("item.repository_database_id")},
        lateral (
            select 'opened', item.opened_at, item.author, item.author_is_bot, item.first_reply_at - item.opened_at

            union all
            select 'ended', {ended_at}, null, null, {ended_at} - item.opened_at

            union all
            select 'post', posted_at, author, is_bot, null
            from {posts_on_item(bots)} posts
        ) item_events (event, happened_at, author, is_bot, wait)
    )"""
