"""A tracker's posts as GraphQL objects."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from ghcrawl_dagster.clock import iso
from ghcrawl_dagster.simulator.execution import Json, NodeError
from ghcrawl_dagster.simulator.shapes import connection, made
from ghcrawl_dagster.simulator.tracker import Post, Tracker


@dataclass
class Posts:
    tracker: Tracker
    stats: Counter[str]

    def items(
        self,
        kind: str,
        first: int = 0,
        after: str | None = None,
        orderBy: Json | None = None,
        filterBy: Json | None = None,
        states: Sequence[str] = (),
    ) -> Json:
        listed, order = self.tracker.items(kind), orderBy or {}
        if since := (filterBy or {}).get("since"):
            start = datetime.fromisoformat(since).timestamp()
            listed = [item for item in listed if item.updated >= start]
        listed = [item for item in listed if item.state in states] if states else listed
        sign, by_stamp = -1 if order.get("direction") == "DESC" else 1, order.get("field") == "UPDATED_AT"

        def key(item: Post) -> int:
            return sign * (((item.sorted_as or item.updated) if by_stamp else item.created) * 10**9 + item.serial)

        return connection(kind, sorted(listed, key=key), self.show, first, after, key)

    def by_serial(self, serial: int) -> Json:
        if not (post := self.tracker.posts.get(serial)) or not post.is_visible:
            raise NodeError("NOT_FOUND")
        return self.show(post)

    def show(self, post: Post) -> Json:
        self.stats["posts" if post.parent else "items"] += 1
        if post.forbidden:
            raise NodeError("FORBIDDEN")
        created, closed = iso(post.created), post.closed and iso(post.closed)
        is_thread = post.kind == "PullRequestReviewThread"
        return made(
            post.kind,
            id=post.node_id,
            fullDatabaseId=str(2**32 + post.serial),
            author=post.author and made("Bot" if post.author.endswith("-bot") else "User", login=post.author),
            body=post.body,
            createdAt=created,
            submittedAt=created,
            publishedAt=iso(post.published or post.created),
            updatedAt=iso(post.updated),
            closedAt=closed,
            mergedAt=closed if post.state == "MERGED" else None,
            number=post.number,
            title=post.title,
            state=post.state,
            path="made/up.py",
            repository=made("Repository", databaseId=post.repo_id),
            pullRequestReview=post.review and made("PullRequestReview", id=post.review.node_id),
            labels=partial(connection, "Label", post.labels, lambda name: made("Label", name=name)),
            comments=partial(self._under, post, "PullRequestReviewComment" if is_thread else "IssueComment"),
            reviews=partial(self._under, post, "PullRequestReview"),
            reviewThreads=partial(self._under, post, "PullRequestReviewThread"),
        )

    def _under(self, post: Post, kind: str, first: int, after: str | None = None, states: Sequence[str] = ()) -> Json:
        children = post.under(kind)
        if states:
            children = [child for child in children if child.state in states]
        return connection(kind, children, self.show, first, after, lambda child: child.serial)
