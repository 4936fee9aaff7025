"""Made-up issues and pull requests, what hangs under them, and what happens to them."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count

ITEMS = ("Issue", "PullRequest")
SIGNALLED = ("open", "comment", "comment", "review", "close", "retitle", "edit_comment", "delete_comment")
SILENT = ("edit_review_comment", "hide_comment", "hide_item", "bring_back")
_PEOPLE = ("ada-made-up", "bo-made-up", "cy-made-up", "di-made-up", "ed-made-up", "flo-made-up", "tidy-bot", None)
_serials = count(1)


@dataclass(eq=False, slots=True)
class Post:
    """`kind` is its GraphQL type. A hidden one, and all under it, is as good as deleted."""

    kind: str
    repo_id: int
    parent: "Post | None"
    author: str | None
    created: int
    updated: int
    body: str = "Made-up words."
    number: int = 0
    title: str = ""
    state: str = "OPEN"
    closed: int | None = None
    labels: tuple[str, ...] = ()
    review: "Post | None" = None
    published: int | None = None  # when a review comment that was drafted earlier became visible
    sorted_as: int | None = None  # the time that a list by update goes by, if it trails `updated`
    hidden: bool = False
    forbidden: bool = False
    serial: int = field(default_factory=_serials.__next__)
    children: list["Post"] = field(default_factory=list)

    @property
    def node_id(self) -> str:
        return f"P_{self.repo_id}_{self.serial}"

    @property
    def item(self) -> "Post":
        return self.parent.item if self.parent else self

    @property
    def is_visible(self) -> bool:
        return not self.hidden and (not self.parent or self.parent.is_visible)

    def under(self, kind: str) -> list["Post"]:
        return [child for child in self.children if child.kind == kind and not child.hidden]


class Tracker:
    """One repository's. It is empty until it is filled."""

    def __init__(self, repo_id: int) -> None:
        self.repo_id, self.random, self.has_issues = repo_id, random.Random(repo_id), True
        self.posts: dict[int, Post] = {}
        self._items: list[Post] = []

    def items(self, kind: str) -> list[Post]:
        shown = kind != "Issue" or self.has_issues
        return [item for item in self._items if item.kind == kind and not item.hidden and shown]

    def visible(self, kind: str) -> Iterator[Post]:
        return (post for post in self.posts.values() if post.kind == kind and post.is_visible)

    def fill(self, items: int, first: int, last: int) -> "Tracker":
        draw = self.random
        for created in sorted(draw.randint(first, last) for _ in range(items)):
            item = self.open(draw.choice(ITEMS), created)
            for _ in range(int(draw.expovariate(1 / 4))):
                self.add("IssueComment", item, min(item.updated + int(draw.expovariate(1 / 30_000)), last))
            for _ in range(int(draw.expovariate(1 / 2)) * (item.kind == "PullRequest")):
                self.add_review(item, min(item.updated + int(draw.expovariate(1 / 30_000)), last))
            if draw.random() < 0.8:
                self._close(item, min(item.updated + int(draw.expovariate(1 / 90_000)), last))
        return self

    def open(self, kind: str, at: int) -> Post:
        item = self.add(kind, None, at)
        item.number, item.title = len(self._items), f"Made-up title {len(self._items)}"
        item.labels = tuple(self.random.sample(("bug", "docs", "idea"), self.random.randrange(3)))
        return item

    def add(self, kind: str, parent: Post | None, at: int) -> Post:
        post = Post(kind, self.repo_id, parent, self.random.choice(_PEOPLE), at, at)
        self.posts[post.serial] = post
        (parent.children if parent else self._items).append(post)
        post.item.updated = max(post.item.updated, at)
        return post

    def add_review(self, item: Post, at: int) -> Post:
        review = self.add("PullRequestReview", item, at)
        review.state = self.random.choice(("APPROVED", "COMMENTED"))
        for _ in range(self.random.randrange(3)):
            thread = self.add("PullRequestReviewThread", item, at)
            for owner in (review, None)[: self.random.randint(1, 2)]:
                self.add("PullRequestReviewComment", thread, at).review = owner
        return review

    def happen(self, event: str, at: int) -> None:
        """Nothing happens if the event does not fit what is picked. Only a signalled one moves the item's stamp."""
        draw = self.random
        kinds = {"review": "PullRequest", "edit_review_comment": "PullRequestReviewComment"}
        kind = kinds.get(event) or ("IssueComment" if "_comment" in event else draw.choice(ITEMS))
        candidates = [p for p in self.posts.values() if p.hidden] if event == "bring_back" else list(self.visible(kind))
        if event == "open":
            self.open(kind, at)
        elif candidates:
            post = draw.choice(candidates)
            if event == "comment":
                self.add("IssueComment", post, at)
            elif event == "review":
                self.add_review(post, at)
            elif event == "close":
                self._close(post, at)
            elif event == "retitle":
                post.title, post.labels = f"{post.title}!", (*post.labels, f"label-{len(post.labels)}")
            elif event.startswith("edit"):
                post.body, post.updated = f"{post.body} Edited.", at
            else:
                post.hidden = event != "bring_back"
            post.item.updated = at if event in SIGNALLED else post.item.updated

    def _close(self, item: Post, at: int) -> None:
        item.state = "MERGED" if item.kind == "PullRequest" and self.random.random() < 0.8 else "CLOSED"
        item.closed = item.updated = at
