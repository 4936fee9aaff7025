"""The five tables, and what the simulator says that they should hold."""

from ghcrawl_dagster_tests.rig import DAY

TABLES = {
    "Issue": ("issues", "number, title, state, labels, created_at, updated_at, closed_at"),
    "PullRequest": ("pull_requests", "number, title, state, labels, created_at, updated_at, closed_at, merged_at"),
    "IssueComment": ("comments", "issue_id, pull_request_id, created_at, updated_at"),
    "PullRequestReview": ("reviews", "pull_request_id, state, submitted_at"),
    "PullRequestReviewComment": ("review_comments", "pull_request_id, review_id, created_at, updated_at"),
}


def now(rig):
    return int(rig.api.clock.now())


def watch_trackers(rig, *sizes):
    """Repositories whose last activity was two days ago."""
    rig.api.has_star_history = False
    rig.set(GHCRAWL_ACTIVITY="true")
    rig.watch(*(repos := rig.world.top(len(sizes))))
    filled = zip(repos, sizes, strict=True)
    return [rig.world.tracker(repo.id).fill(size, now(rig) - 400 * DAY, now(rig) - 2 * DAY) for repo, size in filled]


def stored(rig):
    rows = {}
    for table, columns in TABLES.values():
        sql = f"select github_id, repository_id, database_id, author, author_is_bot, body, {columns} from {table}"
        for key, *values in rig.sql(f"{sql} where gone_at is null"):
            rows[key] = [int(each.timestamp()) if hasattr(each, "tzinfo") else each for each in values]
    return rows


def truth(rig, since=0):
    posts = (post for tracker in rig.world.trackers.values() for kind in TABLES for post in tracker.visible(kind))
    return {post.node_id: _values(post) for post in posts if post.item.updated >= since}


def writers(rig):
    return dict(row for table, _ in TABLES.values() for row in rig.sql(f"select github_id, xmin::text from {table}"))


def _values(post):
    item, times = post.item, [post.created, post.updated]
    head = [post.number, post.title, post.state, sorted(post.labels), *times, post.closed]
    own = {
        "Issue": head,
        "PullRequest": [*head, post.closed if post.state == "MERGED" else None],
        "IssueComment": [item.node_id if item.kind == kind else None for kind in ("Issue", "PullRequest")] + times,
        "PullRequestReview": [item.node_id, post.state, post.created],
        "PullRequestReviewComment": [item.node_id, post.review and post.review.node_id, *times],
    }[post.kind]
    author = [post.author, post.author == "tidy-bot"]
    return [f"R_made_up_{post.repo_id}", 2**32 + post.serial, *author, post.body.replace("\x00", "\ufffd"), *own]
