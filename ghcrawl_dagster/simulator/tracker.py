"""Made-up issues and pull requests, with their comments and reviews, and the events that change them.

An *item* is an issue or a pull request. A *post* is an item or anything below one. Times are epoch seconds.

A tracker's random numbers are seeded with its repository's id. To add, drop or reorder a draw changes all later posts.
"""

import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count

ITEMS = ("Issue", "PullRequest")

# These events move their item's `updated_at`. "comment" is listed twice, so that a random choice picks it more often.
EVENTS_THAT_UPDATE_ITEM = ("open", "comment", "comment", "review", "close", "retitle", "edit_comment", "delete_comment")
# These events leave their item's `updated_at` as it is, so a sync that goes by that time does not see them.
SILENT_EVENTS = ("edit_review_comment", "hide_comment", "hide_item", "bring_back")
# These events apply to one kind of post. All others apply to an issue or a pull request, which is chosen at random.
_KIND_BY_EVENT = {
    "review": "PullRequest",
    "edit_comment": "IssueComment",
    "delete_comment": "IssueComment",
    "hide_comment": "IssueComment",
    "edit_review_comment": "PullRequestReviewComment",
}

# None stands for a deleted account.
_AUTHORS = ("ada-made-up", "bo-made-up", "cy-made-up", "di-made-up", "ed-made-up", "flo-made-up", "tidy-bot", None)
_ASSOCIATION_BY_AUTHOR: dict[str | None, str] = {
    "ada-made-up": "OWNER",
    "bo-made-up": "COLLABORATOR",
    "cy-made-up": "CONTRIBUTOR",
}
_LABELS = ("bug", "docs", "idea")

# `fill` draws its counts and delays from exponential distributions with these means.
_MEAN_COMMENTS = 4
_MEAN_REVIEWS = 2
_MEAN_REPLY_DELAY_S = 30_000
_MEAN_CLOSE_DELAY_S = 90_000
_SHARE_CLOSED = 0.8
_SHARE_MERGED = 0.8  # This share of the closed pull requests is merged.

_serials = count(1)


@dataclass(eq=False, slots=True)
class Post:
    """An issue, a pull request, a comment, a review or a review thread."""

    kind: str  # This is the GraphQL type, such as "Issue" or "IssueComment".
    repo_id: int
    parent: "Post | None"  # An item has no parent.
    author: str | None
    created: int
    updated: int
    body: str = "Made-up words."
    number: int = 0
    title: str = ""
    state: str = "OPEN"
    closed: int | None = None
    labels: tuple[str, ...] = ()
    review: "Post | None" = None  # A review comment may belong to a review, although its parent is its thread.
    published: int | None = None  # A review comment that was drafted earlier became visible at this time.
    sorted_as: int | None = None  # A list that is sorted by update uses this time, to simulate an index that lags.
    hidden: bool = False  # The API treats a hidden post, and everything below it, as deleted.
    forbidden: bool = False  # The API lists a forbidden post, but returns null and an error for it.
    serial: int = field(default_factory=lambda: next(_serials))  # This is unique among the posts of all trackers.
    children: list["Post"] = field(default_factory=list)

    @property
    def node_id(self) -> str:
        return f"P_{self.repo_id}_{self.serial}"

    @property
    def association(self) -> str:
        return _ASSOCIATION_BY_AUTHOR.get(self.author, "NONE")

    @property
    def item(self) -> "Post":
        """Returns the issue or pull request that this post belongs to, which may be the post itself."""
        return self.parent.item if self.parent else self

    @property
    def is_visible(self) -> bool:
        if self.hidden:
            return False
        return self.parent is None or self.parent.is_visible

    def under(self, kind: str) -> list["Post"]:
        """Returns the posts of this kind that are directly below this one and are not hidden."""
        return [child for child in self.children if child.kind == kind and not child.hidden]


class Tracker:
    """The issues and pull requests of one repository. There are none until `fill` or `open` is called."""

    def __init__(self, repo_id: int) -> None:
        self.repo_id = repo_id
        self.random = random.Random(repo_id)
        self.has_issues = True  # A repository can turn its issues off, but not its pull requests.
        self.posts: dict[int, Post] = {}  # The keys are the serials.
        self._items: list[Post] = []

    def items(self, kind: str) -> list[Post]:
        """Returns the issues, or the pull requests, that the API lists."""
        if kind == "Issue" and not self.has_issues:
            return []
        return [item for item in self._items if item.kind == kind and not item.hidden]

    def visible(self, kind: str) -> Iterator[Post]:
        return (post for post in self.posts.values() if post.kind == kind and post.is_visible)

    def fill(self, items: int, first: int, last: int) -> "Tracker":
        """Adds this many random items, with comments and reviews. All their times lie from `first` to `last`."""
        creation_times = sorted(self.random.randint(first, last) for _ in range(items))
        for created in creation_times:
            item = self.open(self.random.choice(ITEMS), created)
            self._add_discussion(item, last)
            if self.random.random() < _SHARE_CLOSED:
                self._close(item, self._time_after_update(item, _MEAN_CLOSE_DELAY_S, last))
        return self

    def _add_discussion(self, item: Post, last: int) -> None:
        """Adds a random number of comments and, to a pull request, of reviews."""
        comment_count = self._draw_exponential(_MEAN_COMMENTS)
        for _ in range(comment_count):
            self.add("IssueComment", item, self._time_after_update(item, _MEAN_REPLY_DELAY_S, last))
        review_count = self._draw_exponential(_MEAN_REVIEWS)
        if item.kind == "PullRequest":
            for _ in range(review_count):
                self.add_review(item, self._time_after_update(item, _MEAN_REPLY_DELAY_S, last))

    def _draw_exponential(self, mean: int) -> int:
        return int(self.random.expovariate(1 / mean))

    def _time_after_update(self, item: Post, mean_delay_s: int, last: int) -> int:
        """Returns a random time after the item's latest update, but not after `last`."""
        return min(item.updated + self._draw_exponential(mean_delay_s), last)

    def open(self, kind: str, at: int) -> Post:
        """Adds an issue or a pull request, with the next number and up to two labels."""
        item = self.add(kind, None, at)
        item.number = len(self._items)
        item.title = f"Made-up title {item.number}"
        label_count = self.random.randint(0, 2)
        item.labels = tuple(self.random.sample(_LABELS, label_count))
        return item

    def add(self, kind: str, parent: Post | None, at: int) -> Post:
        """Adds a post by a random author, and moves its item's `updated_at` forward to that time."""
        author = self.random.choice(_AUTHORS)
        post = Post(kind, self.repo_id, parent, author, created=at, updated=at)
        self.posts[post.serial] = post
        if parent:
            parent.children.append(post)
        else:
            self._items.append(post)
        post.item.updated = max(post.item.updated, at)
        return post

    def add_review(self, item: Post, at: int) -> Post:
        """Adds a review with up to two threads. Each has a comment of the review, and may have a reply outside it."""
        review = self.add("PullRequestReview", item, at)
        review.state = self.random.choice(("APPROVED", "COMMENTED"))
        thread_count = self.random.randint(0, 2)
        for _ in range(thread_count):
            thread = self.add("PullRequestReviewThread", item, at)
            comment_count = self.random.randint(1, 2)
            first_comment = self.add("PullRequestReviewComment", thread, at)
            first_comment.review = review
            if comment_count == 2:
                self.add("PullRequestReviewComment", thread, at)
        return review

    def happen(self, event: str, at: int) -> None:
        """Applies one of the events that are listed above to a random post. If no post fits, nothing happens."""
        kind = _KIND_BY_EVENT.get(event) or self.random.choice(ITEMS)
        if event == "open":
            self.open(kind, at)
            return

        if event == "bring_back":
            candidates = [post for post in self.posts.values() if post.hidden]
        else:
            candidates = list(self.visible(kind))
        if not candidates:
            return
        post = self.random.choice(candidates)
        self._apply(event, post, at)
        if event in EVENTS_THAT_UPDATE_ITEM:
            post.item.updated = at

    def _apply(self, event: str, post: Post, at: int) -> None:
        match event:
            case "comment":
                self.add("IssueComment", post, at)
            case "review":
                self.add_review(post, at)
            case "close":
                self._close(post, at)
            case "retitle":
                post.title += "!"
                post.labels = (*post.labels, f"label-{len(post.labels)}")
            case "edit_comment" | "edit_review_comment":
                post.body += " Edited."
                post.updated = at
            case "delete_comment" | "hide_comment" | "hide_item":
                post.hidden = True
            case "bring_back":
                post.hidden = False
            case _:
                raise ValueError(f"There is no event called {event}.")

    def _close(self, item: Post, at: int) -> None:
        is_merged = item.kind == "PullRequest" and self.random.random() < _SHARE_MERGED
        item.state = "MERGED" if is_merged else "CLOSED"
        item.closed = at
        item.updated = at
