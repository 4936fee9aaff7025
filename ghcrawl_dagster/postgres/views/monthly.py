"""The SQL behind `monthly_activity`: every event of every item, added up by month."""

from typing import Any, NamedTuple

from sqlalchemy import BigInteger, Date, Double

# An import can leave a missing date as 1970, which no event really has.
_EARLIEST_REAL_DATE = "timestamptz '1971-01-01T00:00:00Z'"
# Others see a review comment only once it is published, which can be weeks after it was drafted.
_VISIBLE_AT = "greatest(p.created_at, p.published_at, (select submitted_at from reviews where github_id = p.review_id))"
_POST_TIMES = {"comments": "created_at", "reviews": "submitted_at", "review_comments": _VISIBLE_AT}
STORED_BOTS = "ledger.settings -> 'bots'"  # the logins that the repository's last sync was told are bots


class MonthlyColumn(NamedTuple):
    name: str
    type: Any
    description: str
    sql: str


def _count(items: str, event: str) -> str:
    return f"count(*) filter (where items = '{items}' and event = '{event}')"


def _median_hours(condition: str) -> str:
    """An import or a transfer can date a reply or a merge before its item, and then the true wait is not known."""
    return f"""
        percentile_cont(0.5) within group (order by extract(epoch from took) / 3600)
        filter (where {condition} and took >= interval '0' and opened_at >= {_EARLIEST_REAL_DATE})
    """


KEY_COLUMNS = [
    MonthlyColumn("database_id", BigInteger, "The repository", "database_id"),
    MonthlyColumn("month", Date, "Its first day", "date_trunc('month', at at time zone 'UTC')::date"),
]
FIGURES = [
    MonthlyColumn("issues_opened", BigInteger, "Issues opened", _count("issues", "opened")),
    MonthlyColumn(
        "issues_closed", BigInteger, "Issues that are closed, and were last closed then", _count("issues", "ended")
    ),
    MonthlyColumn("pull_requests_opened", BigInteger, "Pull requests opened", _count("pull_requests", "opened")),
    MonthlyColumn("pull_requests_merged", BigInteger, "Pull requests merged", _count("pull_requests", "ended")),
    MonthlyColumn(
        "median_reply_hours",
        Double,
        "To the first comment or review by another person, for what was opened then and has had one",
        _median_hours("event = 'opened'"),
    ),
    MonthlyColumn(
        "median_merge_hours",
        Double,
        "From opening to merging, for what was merged then",
        _median_hours("event = 'ended' and items = 'pull_requests'"),
    ),
    MonthlyColumn(
        "participants",
        BigInteger,
        "People who opened, commented or reviewed",
        "count(distinct author) filter (where not is_bot)",
    ),
    MonthlyColumn("bots", BigInteger, "Bots that did", "count(distinct author) filter (where is_bot)"),
]


def grouped_events(bots: str) -> str:
    """What follows the select list. `bots` is SQL for a JSON array of logins in small letters."""
    issues = _events("issues", "issue_id", "closed_at", ["comments"], bots)
    pull_requests = _events("pull_requests", "pull_request_id", "merged_at", list(_POST_TIMES), bots)
    return f"from ({issues} union all {pull_requests}) events where at >= {_EARLIEST_REAL_DATE} group by 1, 2"


def _events(items: str, parent_column: str, ended_at: str, post_tables: list[str], bots: str) -> str:
    """Of each item: its opening, with the wait for a reply; its closing or merging; and each post under it."""
    posts = " union all ".join(
        f"""
        select author, {_is_bot("p", bots)} as is_bot, {_POST_TIMES[table]} as at from {table} p
        where {parent_column} = i.github_id and gone_at is null
        """
        for table in post_tables
    )
    return f"""
        select r.database_id, '{items}' as items, i.created_at as opened_at, e.* from repositories r
        left join readings ledger on ledger.database_id = r.database_id and part = 'activity'
        join {items} i on i.repository_id = r.github_id and i.gone_at is null, lateral (
            select 'opened', i.created_at, i.author, {_is_bot("i", bots)}, (
                select min(at) - i.created_at from ({posts}) posts
                where not is_bot and author is distinct from i.author
            )
            union all select 'ended', i.{ended_at}, null, null, i.{ended_at} - i.created_at where i.state <> 'OPEN'
            union all select 'post', at, author, is_bot, null from ({posts}) posts
        ) e (event, at, author, is_bot, took)
    """


def _is_bot(alias: str, bots: str) -> str:
    return f"""({alias}.author_is_bot or ({bots}) ? lower({alias}.author collate "C")) is true"""
