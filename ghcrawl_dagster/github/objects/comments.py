"""What hangs under an issue or a pull request: labels, comments, reviews, threads, and a thread's comments."""

from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import AwareDatetime, BeforeValidator, Field

from ghcrawl_dagster.github.transport.asks import Kind
from ghcrawl_dagster.github.transport.connections import ListOf, page_of
from ghcrawl_dagster.github.transport.nodes import ById, Name, Node, Text, as_object, inside

# `databaseId` is deprecated on most of these, and has passed 2^31.
POST = "id fullDatabaseId author { __typename login } body"


class Identified(Node):
    github_id: Name = Field(alias="id")


class Label(Node):
    name: Text


class Post(Identified):
    database_id: Annotated[int, Field(ge=0, lt=2**63)] | None = Field(alias="fullDatabaseId")
    author: Annotated[Name | None, inside("login")]
    author_is_bot: Annotated[bool, BeforeValidator(lambda author: as_object(author).get("__typename") == "Bot")] = (
        Field(alias="author")
    )
    body: Text


class Comment(Post):
    created_at: AwareDatetime
    updated_at: AwareDatetime


class Review(Post):
    state: Name
    submitted_at: AwareDatetime | None


class ReviewComment(Comment):
    review_id: Annotated[Name | None, inside("id")] = Field(alias="pullRequestReview")
    path: Text
    published_at: AwareDatetime | None
    state: Name = Field(exclude=True)


@dataclass(frozen=True)
class ChildList:
    field: str
    model: type[Node]
    fields: str
    arguments: str = ""


LABELS = ChildList("labels", Label, "name")
COMMENTS = ChildList("comments", Comment, f"{POST} createdAt updatedAt")
# Not PENDING, which is the token's owner's own private draft.
REVIEWS = ChildList(
    "reviews", Review, f"{POST} state submittedAt", "states: [APPROVED, CHANGES_REQUESTED, COMMENTED, DISMISSED]"
)
# Old review comments have no review, so they are reached through threads. A third level inline would cost many points.
THREADS = ChildList("reviewThreads", Identified, "id")
THREAD_COMMENTS = ChildList(
    "comments", ReviewComment, f"{COMMENTS.fields} publishedAt path state pullRequestReview {{ id }}"
)


@dataclass(frozen=True)
class Children(ListOf[Any]):
    """A page of one list under one parent, whose GraphQL type is `parent`."""

    parent: str
    of: ChildList

    kind = Kind("children", start=50, least=1, most=120, fewest_asks=120)  # more may exceed resource limits

    @property
    def selection(self) -> str:
        page = f"list: {self.of.field}(first: $first, after: $after {self.of.arguments}) {page_of(self.of.fields)}"
        return f"node(id: $id) {{ ... on {self.parent} {{ {page} }} }}"

    @property
    def model(self) -> type[Node]:
        return self.of.model

    @property
    def load(self) -> int:
        """Most threads hold one or two comments. Any other list is asked for alone only because it is long."""
        return 1 if self.of is THREAD_COMMENTS and not self.after else max(self.first // 6, 1)

    def fitted(self, left: int, room: int) -> Self:
        return self


class Exists(ById[Identified]):
    kind = Kind("exists", start=100, least=1, most=100, fewest_asks=100)
    fragments, model = "fragment node on Node { id }", Identified
