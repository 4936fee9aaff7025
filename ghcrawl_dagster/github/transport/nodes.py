"""Reads one node into a pydantic model, trusting nothing about its shape."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictInt, ValidationError
from pydantic.alias_generators import to_camel

from ghcrawl_dagster.github.transport.asks import Answer, FieldAsk, Json
from ghcrawl_dagster.github.transport.steps import Steps, fetch
from ghcrawl_dagster.github.transport.unread import Unread

Name = Annotated[str, Field(pattern=r"^\P{Cc}{1,255}$")]
# PostgreSQL holds neither NUL nor half of a surrogate pair.
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
Text = Annotated[str, BeforeValidator(lambda text: _UNSTORABLE.sub("\ufffd", text) if isinstance(text, str) else text)]
Count = Annotated[StrictInt, Field(ge=0, lt=2**31)]
NumericId = Annotated[StrictInt, Field(ge=0, lt=2**63)]


class Node(BaseModel):
    """Its fields are named as the columns that they fill, and one that fills none is marked with `exclude`.

    Each is required, so none can drop out of a query unseen.
    """

    model_config = ConfigDict(frozen=True, alias_generator=to_camel)


class NumberedNode(Node):
    """One that several processes may read at once. The number tells which of their readings is the later."""

    request_number: int = Field(default=0, exclude=True)


_TRIES = 5
Model = TypeVar("Model", bound=Node)


def with_request_number(node: Model | Unread, request_number: int) -> Model | Unread:
    if isinstance(node, NumberedNode):
        return node.model_copy(update={"request_number": request_number})
    return node


def inside(key: str) -> BeforeValidator:
    """For a value that GitHub wraps in an object, which may be null."""
    return BeforeValidator(lambda wrapper: None if wrapper is None else as_object(wrapper).get(key, ...))


def as_object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def errors_under(errors: Sequence[Json], *path: str | int) -> list[Json]:
    """The errors at or below a path, with the rest of their path, and those that name no place."""
    found = []
    for error in errors:
        place = error.get("path")
        if not isinstance(place, list):
            found.append(error)
        elif place[: len(path)] == list(path):
            found.append(error | {"path": place[len(path) :]})
    return found


def errors_outside(errors: Sequence[Json], fields: Collection[str]) -> list[Json]:
    """Those that are not about one of these fields, or anything in it."""
    inner_paths = [[field] for field in fields]
    return [
        error for error in errors if not isinstance(error.get("path"), list) or error["path"][:1] not in inner_paths
    ]


def exceeds_resources(errors: Sequence[Json]) -> bool:
    return any("RESOURCE_LIMIT" in str(error.get("type")) for error in errors)


def read_node(model: type[Model], value: object, errors: Sequence[Json]) -> Model | Unread:
    if errors:
        placed = [error for error in errors if isinstance(error.get("path"), list)]
        if value is None and any(error.get("type") == "NOT_FOUND" and not error["path"] for error in placed):
            return Unread.NOT_FOUND
        if any(error.get("type") == "FORBIDDEN" for error in placed):
            return Unread.DENIED
        if placed or None in as_object(value).values():  # beside an error, a null may be a lost value and not "none"
            return Unread.BROKEN
    try:
        return model.model_validate(value)
    except ValidationError:
        return Unread.BROKEN


class ModelAsk(FieldAsk[Answer], Generic[Model, Answer]):
    """A field whose nodes are of one model."""

    @property
    def model(self) -> Any:
        raise NotImplementedError

    def read_one(self, value: object, errors: Sequence[Json]) -> Model | Unread:
        node: Model | Unread = read_node(self.model, value, errors)
        return node


class NodeAsk(ModelAsk[Model, Model | Unread]):
    """A field that gives one node."""

    def read(self, value: Any, errors: Sequence[Json]) -> Model | Unread | None:
        node = self.read_one(value, errors)
        return None if node is Unread.BROKEN and exceeds_resources(errors) else node

    def numbered(self, answer: Model | Unread, request_number: int) -> Model | Unread:
        return with_request_number(answer, request_number)

    def given_up(self, why: Unread) -> Unread:
        return why


@dataclass(frozen=True)
class ById(NodeAsk[Model]):
    """A subclass gives the kind, the model, and a fragment called `node`."""

    github_id: str

    @property
    def selection(self) -> str:
        return "node(id: $id) { ...node }"

    def variables(self) -> Mapping[str, tuple[str, object]]:
        return {"id": ("ID!", self.github_id)}


def fetch_node(ask: NodeAsk[Model]) -> Steps[Model | Unread]:
    """Asks again while it comes back broken."""
    for _ in range(_TRIES):
        if (node := (yield from fetch(ask))) is not Unread.BROKEN:
            break
    return node
