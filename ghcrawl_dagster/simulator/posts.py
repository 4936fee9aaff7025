"""Turns a tracker's issues, pull requests, comments and reviews into GraphQL objects."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from ghcrawl_dagster.clock import iso
from ghcrawl_dagster.simulator.execution import Json, NodeError
from ghcrawl_dagster.simulator.shapes import connection, graphql_object
from ghcrawl_dagster.simulator.tracker import Post, Tracker

# A sort key is the time multiplied by this, plus the serial. So the serial breaks ties, and the key is one integer.
_SERIAL_LIMIT = 10**9
# The database ids start here, so that they do not fit into 32 bits, like many of GitHub's.
_FIRST_DATABASE_ID = 2**32


@dataclass
class Posts:
    """The resolvers for one repository's posts. They count their work in `stats`."""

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
        """Returns a page of the repository's issues or pull requests, filtered and sorted as the query asks."""
        items = self.tracker.items(kind)
        if filterBy and filterBy.get("since"):
            since = datetime.fromisoformat(filterBy["since"]).timestamp()
            items = [item for item in items if item.updated >= since]
        if states:
            items = [item for item in items if item.state in states]

        order = orderBy or {}
        is_by_update = order.get("field") == "UPDATED_AT"
        is_descending = order.get("direction") == "DESC"

        def sort_key(item: Post) -> int:
            indexed_update = item.sorted_as or item.updated
            time = indexed_update if is_by_update else item.created
            key = time * _SERIAL_LIMIT + item.serial
            return -key if is_descending else key

        return connection(kind, sorted(items, key=sort_key), self._post_object, first, after, sort_key)

    def by_serial(self, serial: int) -> Json:
        post = self.tracker.posts.get(serial)
        if post is None or not post.is_visible:
            raise NodeError("NOT_FOUND")
        return self._post_object(post)

    def _post_object(self, post: Post) -> Json:
        """Returns an object with the fields of every kind of post. The schema decides which a query may select."""
        self.stats["posts" if post.parent else "items"] += 1
        if post.forbidden:
            raise NodeError("FORBIDDEN")
        created_at = iso(post.created)
        closed_at = iso(post.closed) if post.closed else None
        is_thread = post.kind == "PullRequestReviewThread"
        comment_kind = "PullRequestReviewComment" if is_thread else "IssueComment"
        return graphql_object(
            post.kind,
            id=post.node_id,
            fullDatabaseId=str(_FIRST_DATABASE_ID + post.serial),
            author=_author(post.author),
            authorAssociation=post.association,
            body=post.body,
            createdAt=created_at,
            submittedAt=created_at,
            publishedAt=iso(post.published or post.created),
            updatedAt=iso(post.updated),
            closedAt=closed_at,
            mergedAt=closed_at if post.state == "MERGED" else None,
            number=post.number,
            title=post.title,
            state=post.state,
            path="made/up.py",
            repository=graphql_object("Repository", databaseId=post.repo_id),
            pullRequestReview=_review_reference(post.review),
            labels=partial(connection, "Label", post.labels, _label),
            comments=partial(self._children, post, comment_kind),
            reviews=partial(self._children, post, "PullRequestReview"),
            reviewThreads=partial(self._children, post, "PullRequestReviewThread"),
        )

    def _children(
        self, post: Post, kind: str, first: int, after: str | None = None, states: Sequence[str] = ()
    ) -> Json:
        """Returns a page of a post's comments, reviews or review threads, in the order in which they were added."""
        children = post.under(kind)
        if states:
            children = [child for child in children if child.state in states]
        return connection(kind, children, self._post_object, first, after, sort_key=lambda child: child.serial)


def _author(login: str | None) -> Json | None:
    """Returns a user or, for a login that ends in -bot, a bot. A deleted account gives None."""
    if not login:
        return None
    typename = "Bot" if login.endswith("-bot") else "User"
    return graphql_object(typename, login=login)


def _review_reference(review: Post | None) -> Json | None:
    return graphql_object("PullRequestReview", id=review.node_id) if review else None


def _label(name: str) -> Json:
    return graphql_object("Label", name=name)
