"""Parses GraphQL nodes into pydantic models, and holds the base classes of the asks that fetch one node.

A *node* is one object in GitHub's GraphQL API, such as a repository or a comment. Nothing about its JSON is trusted.
A node that is null, incomplete or accompanied by an error becomes an `Unread`, and never a model with missing values.

GraphQL reports errors in a list beside the data. An error's `path`, such as `["a0", "edges", 3, "node"]`, says which
part of the data it is about. Each parser is given only the errors for its own part, with paths relative to that part.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictInt, ValidationError
from pydantic.alias_generators import to_camel

from ghcrawl_dagster.github.transport.asks import Answer, GraphQLAsk, Json, Variables
from ghcrawl_dagster.github.transport.steps import Steps, fetch
from ghcrawl_dagster.github.transport.unread import Unread

# A number must be below these to fit PostgreSQL's `integer` and `bigint` columns.
INTEGER_LIMIT = 2**31
BIGINT_LIMIT = 2**63

_MAX_ATTEMPTS = 5
# PostgreSQL can store neither a NUL character nor half of a surrogate pair.
_UNSTORABLE_CHARACTER = re.compile("[\x00\ud800-\udfff]")
# No field's type accepts this value, so a validator returns it to make the validation fail.
_MISSING = object()


def _replace_unstorable_characters(value: object) -> object:
    if isinstance(value, str):
        return _UNSTORABLE_CHARACTER.sub("\N{REPLACEMENT CHARACTER}", value)
    return value


# This is a short identifier, such as an id, a login or a state: 1 to 255 characters, none of them a control character.
Identifier = Annotated[str, Field(pattern=r"^\P{Cc}{1,255}$")]
# This is free text of any length, such as a description.
Text = Annotated[str, BeforeValidator(_replace_unstorable_characters)]
Count = Annotated[StrictInt, Field(ge=0, lt=INTEGER_LIMIT)]
NumericId = Annotated[StrictInt, Field(ge=0, lt=BIGINT_LIMIT)]


class Node(BaseModel):
    """The base class of all models of GitHub's objects.

    A field is named after the database column that it fills, and one that fills no column is marked `exclude=True`.
    It is read from the JSON key of the same name in camel case, unless it has an alias. Fields that come from GitHub
    have no default, so that one that is left out of a query fails validation and is not silently stored as null.
    """

    model_config = ConfigDict(frozen=True, alias_generator=to_camel)


class NumberedNode(Node):
    """A node that several processes may read at about the same time.

    It carries the number of the request that fetched it, so that the database can keep the later of two readings.
    """

    request_number: int = Field(default=0, exclude=True)


Model = TypeVar("Model", bound=Node)


def with_request_number(node: Model | Unread, request_number: int) -> Model | Unread:
    if isinstance(node, NumberedNode):
        return node.model_copy(update={"request_number": request_number})
    return node


def nested_value(key: str) -> BeforeValidator:
    """Returns a validator that takes a field's value out of a nested object, such as "Go" from `{"name": "Go"}`.

    A null in place of the object gives None. An object that lacks the key fails the validation.
    """

    def unwrap(wrapper: object) -> object:
        if wrapper is None:
            return None
        return as_object(wrapper).get(key, _MISSING)

    return BeforeValidator(unwrap)


def as_object(value: object) -> Json:
    """Returns the value if it is a JSON object, and otherwise an empty one, so that `.get` is always safe."""
    return value if isinstance(value, dict) else {}


def has_path(error: Json) -> bool:
    """Whether the error says which part of the data it is about. One that does not may be about any part."""
    return isinstance(error.get("path"), list)


def errors_under(errors: Sequence[Json], *path: str | int) -> list[Json]:
    """Returns the errors that may be about the data at `path`, with their paths made relative to it.

    These are the errors at or below that path, and those that have no path.
    """
    relevant_errors = []
    for error in errors:
        if not has_path(error):
            relevant_errors.append(error)
        elif error["path"][: len(path)] == list(path):
            relative_path = error["path"][len(path) :]
            relevant_errors.append(error | {"path": relative_path})
    return relevant_errors


def errors_outside(errors: Sequence[Json], fields: Collection[str]) -> list[Json]:
    """Returns the errors whose path does not start with one of these fields."""
    excluded_prefixes = [[field] for field in fields]
    return [error for error in errors if not has_path(error) or error["path"][:1] not in excluded_prefixes]


def exceeds_resources(errors: Sequence[Json]) -> bool:
    """Whether GitHub says that the request asked for too much at once."""
    return any("RESOURCE_LIMIT" in str(error.get("type")) for error in errors)


def read_node(model: type[Model], value: object, errors: Sequence[Json]) -> Model | Unread:
    """Parses a node's JSON into the model, or says why that cannot be done. Error paths are relative to the node."""
    if errors:
        unread = _unread_because_of_errors(value, errors)
        if unread:
            return unread
    try:
        return model.model_validate(value)
    except ValidationError:
        return Unread.BROKEN


def _unread_because_of_errors(value: object, errors: Sequence[Json]) -> Unread | None:
    """Returns why the node cannot be trusted, or None if these errors did not affect it."""
    own_errors = [error for error in errors if has_path(error)]
    # An empty path means the node itself. NOT_FOUND for one of its fields does not mean that the node is gone.
    is_not_found = any(error.get("type") == "NOT_FOUND" and error["path"] == [] for error in own_errors)
    if value is None and is_not_found:
        return Unread.NOT_FOUND
    if any(error.get("type") == "FORBIDDEN" for error in own_errors):
        return Unread.DENIED
    # GraphQL sets a field that failed to null. So even beside an error with no path, a null may be a lost value.
    has_null_field = None in as_object(value).values()
    if own_errors or has_null_field:
        return Unread.BROKEN
    return None


class ModelAsk(GraphQLAsk[Answer], Generic[Model, Answer]):
    """An ask whose nodes are all parsed into one model. A subclass sets `model`, or overrides `read_one`."""

    @property
    def model(self) -> Any:
        raise NotImplementedError

    def read_one(self, value: object, errors: Sequence[Json]) -> Model | Unread:
        node: Model | Unread = read_node(self.model, value, errors)
        return node


class NodeAsk(ModelAsk[Model, Model | Unread]):
    """An ask for a single node. Its answer is the model, or an `Unread`."""

    def read(self, value: Any, errors: Sequence[Json]) -> Model | Unread | None:
        node = self.read_one(value, errors)
        if node is Unread.BROKEN and exceeds_resources(errors):
            # The request was too large and the node is not at fault, so it is retried in a smaller request.
            return None
        return node

    def add_request_number(self, answer: Model | Unread, request_number: int) -> Model | Unread:
        return with_request_number(answer, request_number)

    def fallback_answer(self, why: Unread) -> Unread:
        return why


@dataclass(frozen=True)
class NodeByIdAsk(NodeAsk[Model]):
    """An ask for the node with this id. A subclass sets `kind`, `model`, and `fragments` with one named `node`."""

    github_id: str

    @property
    def selection(self) -> str:
        return "node(id: $id) { ...node }"

    def variables(self) -> Variables:
        return {"id": ("ID!", self.github_id)}


def fetch_node(ask: NodeAsk[Model]) -> Steps[Model | Unread]:
    """Fetches a node, and tries again a few times if it comes back as `Unread.BROKEN`."""
    for _ in range(_MAX_ATTEMPTS):
        node = yield from fetch(ask)
        if node is not Unread.BROKEN:
            break
    return node
