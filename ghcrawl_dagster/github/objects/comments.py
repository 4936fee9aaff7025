"""The models and the asks for the *children* of an issue or a pull request.

Both have labels and comments. A pull request also has reviews and review threads, and each thread has review comments.
"""

from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import AwareDatetime, BeforeValidator, Field, PlainValidator, TypeAdapter

from ghcrawl_dagster.github.transport.asks import RequestKind
from ghcrawl_dagster.github.transport.connections import NestedPageAsk, page_selection
from ghcrawl_dagster.github.transport.nodes import (
    BIGINT_LIMIT,
    Identifier,
    Node,
    NodeByIdAsk,
    Text,
    as_object,
    nested_value,
)

# `fullDatabaseId` is used because `databaseId` is deprecated on most of these types, whose ids have passed 2^31.
POST_FIELDS = "id fullDatabaseId author { __typename login } authorAssociation"

# A page of a long list counts as one unit of load for every this many children.
_CHILDREN_PER_LOAD = 6

# GitHub sends `fullDatabaseId` as a string, so this type converts strings, unlike `NumericId`.
_FullDatabaseId = Annotated[int, Field(ge=0, lt=BIGINT_LIMIT)]
# A body that was not asked for is None. One that was asked for and came as null is a fault.
_Body = Annotated[str | None, PlainValidator(TypeAdapter(Text).validate_python)]


def _is_bot(author: object) -> bool:
    return as_object(author).get("__typename") == "Bot"


class NodeWithId(Node):
    github_id: Identifier = Field(alias="id")


class Label(Node):
    name: Text


class Post(NodeWithId):
    """The fields of anything that has an author and a body: an issue, a pull request, a comment or a review."""

    database_id: _FullDatabaseId | None = Field(alias="fullDatabaseId")
    author: Annotated[Identifier | None, nested_value("login")]
    author_is_bot: Annotated[bool, BeforeValidator(_is_bot)] = Field(alias="author")
    author_association: Identifier
    body: _Body = None


def fields_with_body(model: type[Node], fields: str, with_bodies: bool) -> str:
    """Adds `body` to the GraphQL fields of a post, if bodies are wanted."""
    return f"{fields} body" if with_bodies and issubclass(model, Post) else fields


class Comment(Post):
    created_at: AwareDatetime
    updated_at: AwareDatetime


class Review(Post):
    state: Identifier
    submitted_at: AwareDatetime | None


class ReviewComment(Comment):
    review_id: Annotated[Identifier | None, nested_value("id")] = Field(alias="pullRequestReview")
    path: Text
    published_at: AwareDatetime | None
    state: Identifier = Field(exclude=True)


@dataclass(frozen=True)
class ChildList:
    """Describes how to fetch and parse one list of children, such as an issue's comments."""

    field: str  # This is the list's GraphQL field on its parent.
    model: type[Node]
    fields: str  # These GraphQL fields are selected for each child.
    arguments: str = ""  # These are the list's GraphQL arguments, besides those for paging.

    def page_selection(self, with_bodies: bool) -> str:
        return page_selection(fields_with_body(self.model, self.fields, with_bodies))


LABELS = ChildList(field="labels", model=Label, fields="name")
COMMENTS = ChildList(field="comments", model=Comment, fields=f"{POST_FIELDS} createdAt updatedAt")
REVIEWS = ChildList(
    field="reviews",
    model=Review,
    fields=f"{POST_FIELDS} state submittedAt",
    # The state PENDING is left out, because such a review is a private draft by the owner of the token.
    arguments="states: [APPROVED, CHANGES_REQUESTED, COMMENTED, DISMISSED]",
)
# Review comments are reached through their threads, because old ones belong to no review. A pull request comes with
# only the ids of its threads, since nesting their comments as a third level of lists would cost many points.
THREADS = ChildList(field="reviewThreads", model=NodeWithId, fields="id")
THREAD_COMMENTS = ChildList(
    field="comments",
    model=ReviewComment,
    fields=f"{COMMENTS.fields} publishedAt path state pullRequestReview {{ id }}",
)


@dataclass(frozen=True)
class ChildPage(NestedPageAsk[Any]):
    """An ask for one page of a parent's children."""

    parent: str  # This is the parent's GraphQL type, such as "Issue".
    child_list: ChildList
    with_bodies: bool

    # The threads of a page of pull requests should fit one request. Resource limits are reported from about 200 on.
    kind = RequestKind("children", initial_capacity=50, min_capacity=1, max_capacity=160, min_asks=160)

    @property
    def selection(self) -> str:
        child_list = self.child_list
        arguments = f"first: $first, after: $after {child_list.arguments}"
        list_selection = f"list: {child_list.field}({arguments}) {child_list.page_selection(self.with_bodies)}"
        return f"node(id: $id) {{ ... on {self.parent} {{ {list_selection} }} }}"

    @property
    def model(self) -> type[Node]:
        return self.child_list.model

    @property
    def load(self) -> int:
        is_first_page_of_thread = self.child_list is THREAD_COMMENTS and not self.after
        if is_first_page_of_thread:
            # Most threads hold only one or two comments.
            return 1
        # A short list comes complete with its parent, so any other list that needs an ask of its own is a long one.
        return max(self.first // _CHILDREN_PER_LOAD, 1)

    def shrink_to_fit(self, free_capacity: int, capacity: int) -> Self:
        """Leaves the page as it is. `PageAsk` would shorten it as if each child were one unit of load."""
        return self


class Exists(NodeByIdAsk[NodeWithId]):
    """An ask that checks whether a node of any type still exists. If not, the answer is `Unread.NOT_FOUND`."""

    kind = RequestKind("exists", initial_capacity=100, min_capacity=1, max_capacity=100, min_asks=100)
    fragments = "fragment node on Node { id }"
    model = NodeWithId
