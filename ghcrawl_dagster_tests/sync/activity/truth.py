"""Helpers that compare the five tables of activity with what the simulator says that they should hold.

`stored` and `truth` return the same shape, so a test asserts `stored(rig) == truth(rig)`. A *tracker* is the
simulator's set of one repository's issues and pull requests, and a *post* is one of those or anything below one.
"""

from datetime import datetime

from ghcrawl_dagster_tests.rig import DAY

# For each GraphQL type, these are its table and the columns that are compared besides `_SHARED_COLUMNS`.
TABLES = {
    "Issue": ("issues", "number, title, state, labels, created_at, updated_at, closed_at"),
    "PullRequest": ("pull_requests", "number, title, state, labels, created_at, updated_at, closed_at, merged_at"),
    "IssueComment": ("comments", "issue_id, pull_request_id, created_at, updated_at"),
    "PullRequestReview": ("reviews", "pull_request_id, state, submitted_at"),
    "PullRequestReviewComment": ("review_comments", "pull_request_id, review_id, created_at, updated_at"),
}
_SHARED_COLUMNS = "repository_id, repository_database_id, database_id, author, author_is_bot, author_association, body"


def now(rig):
    """Returns the simulated GitHub's time, in epoch seconds."""
    return int(rig.api.clock.now())


def watch_trackers(rig, *sizes):
    """Watches one repository for each size, with that many items, and returns their trackers.

    It turns the sync of activity on. Nothing has happened in the repositories for two days.
    """
    rig.api.has_star_history = False
    rig.set(GHCRAWL_ACTIVITY="true")
    repos = rig.world.top(len(sizes))
    rig.watch(*repos)
    return [
        rig.world.tracker(repo.id).fill(size, now(rig) - 400 * DAY, now(rig) - 2 * DAY)
        for repo, size in zip(repos, sizes, strict=True)
    ]


def stored(rig):
    """Returns the values of each stored row that is not gone, by node id. Times are epoch seconds."""
    rows = {}
    for table, columns in TABLES.values():
        sql = f"select github_id, {_SHARED_COLUMNS}, {columns} from {table} where gone_at is null"
        for node_id, *values in rig.sql(sql):
            rows[node_id] = [int(value.timestamp()) if isinstance(value, datetime) else value for value in values]
    return rows


def truth(rig, since=0):
    """Returns what `stored` should return, for a copy of the items that were updated at or after `since`."""
    rows = {}
    for tracker in rig.world.trackers.values():
        for kind in TABLES:
            for post in tracker.visible(kind):
                if post.item.updated >= since:
                    rows[post.node_id] = _shared_values(post) + _own_values(post)
    return rows


def writers(rig):
    """Returns the transaction that last wrote each row, by node id. Rows that are gone are included."""
    transactions = {}
    for table, _ in TABLES.values():
        transactions.update(rig.sql(f"select github_id, xmin::text from {table}"))
    return transactions


def _shared_values(post):
    repository_id = f"R_made_up_{post.repo_id}"
    database_id = 2**32 + post.serial
    is_bot = post.author == "tidy-bot"
    body = post.body.replace("\x00", "\ufffd")  # PostgreSQL cannot store a NUL in text.
    return [repository_id, post.repo_id, database_id, post.author, is_bot, post.association, body]


def _own_values(post):
    """Returns the values of the columns that `TABLES` lists for the post's type."""
    item = post.item
    if post.kind == "IssueComment":
        issue_id = item.node_id if item.kind == "Issue" else None
        pull_request_id = item.node_id if item.kind == "PullRequest" else None
        return [issue_id, pull_request_id, post.created, post.updated]
    if post.kind == "PullRequestReview":
        return [item.node_id, post.state, post.created]
    if post.kind == "PullRequestReviewComment":
        review_id = post.review.node_id if post.review else None
        return [item.node_id, review_id, post.created, post.updated]

    values = [post.number, post.title, post.state, sorted(post.labels), post.created, post.updated, post.closed]
    if post.kind == "PullRequest":
        merged_at = post.closed if post.state == "MERGED" else None
        values.append(merged_at)
    return values
