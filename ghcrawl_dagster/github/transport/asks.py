"""Defines `Ask`, the unit of work that the transport carries.

An **ask** is an immutable description of one thing to fetch from GitHub, such as one repository or one page of a
search. It says what to send, how much work that is for GitHub (its *load*), and how to parse the result into a typed
value (its *answer*). It does no I/O itself.

An ask is not an HTTP request. The dispatcher packs many GraphQL asks into one request, and retries those that fail,
so the caller only ever sees the answers. To fetch something new, subclass `GraphQLAsk` or `RestAsk`.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Self, TypeVar

from ghcrawl_dagster.github.transport.unread import Unread

Json = dict[str, Any]
Answer = TypeVar("Answer")
# Maps the name of each GraphQL variable to its type and its value, as in {"first": ("Int!", 100)}.
Variables = Mapping[str, tuple[str, object]]

_VARIABLE_REFERENCE = re.compile(r"\$\w+")
_RATE_LIMIT_FIELD = "rateLimit { limit cost remaining resetAt }"


@dataclass(frozen=True)
class RequestKind:
    """A kind of request. Only asks of the same kind are packed into one request.

    A request's *capacity* is the total load of the asks that it may hold. It adapts to GitHub's response times.
    """

    name: str  # The usage counters are stored under this name, as in `requests.<name>`.
    initial_capacity: int
    min_capacity: int
    max_capacity: int
    # Asks are spread over parallel requests, but not so thinly that a request gets fewer than this.
    min_asks: int = 1


class Ask(ABC, Generic[Answer]):
    """One thing to fetch from GitHub. The type parameter is the type of its answer."""

    # GitHub has a separate hourly rate limit for each bucket: "graphql", and "core" for REST.
    bucket: ClassVar[str]

    @property
    @abstractmethod
    def kind(self) -> RequestKind: ...

    @property
    def load(self) -> int:
        """How much of a request's capacity this ask uses. The unit is roughly one returned node."""
        return 1

    @property
    def delay_s(self) -> float:
        """How long the dispatcher holds back all requests once this ask is submitted."""
        return 0

    def shrink_to_fit(self, free_capacity: int, capacity: int) -> Self:
        """Returns this ask, or a smaller one that fits a request which has only `free_capacity` left."""
        return self

    def lighter_version(self) -> Self:
        """Returns a cheaper ask to send when this one keeps timing out, or an equal ask if there is none."""
        return self

    def fallback_answer(self, why: Unread) -> Answer | None:
        """Returns the answer to use if this ask keeps failing while GitHub answers others.

        None means that the work cannot go on without a real answer, so the ask is retried until the run fails.
        """
        return None

    def add_request_number(self, answer: Answer, request_number: int) -> Answer:
        """Returns the answer with the request's number set on each `NumberedNode` in it."""
        return answer

    def count_nodes(self, answer: Answer) -> int:
        """Returns how many nodes the answer holds, for the usage counters."""
        return 1


class GraphQLAsk(Ask[Answer]):
    """An ask for one top-level field of a GraphQL query."""

    bucket = "graphql"

    @property
    @abstractmethod
    def selection(self) -> str:
        """The GraphQL text of the field, such as `node(id: $id) { id }`."""

    @property
    def fragments(self) -> str:
        """The definitions of the GraphQL fragments that the selection uses."""
        return ""

    @abstractmethod
    def variables(self) -> Variables:
        """Returns the variables that the selection uses.

        Text from users or from GitHub must always be passed as a variable, so that it cannot alter the query.
        """

    @abstractmethod
    def read(self, value: Any, errors: Sequence[Json]) -> Answer | None:
        """Parses the field's JSON value into the answer, or returns None to have the ask retried.

        The paths in `errors` are relative to this field.
        """


class Ping(GraphQLAsk[str]):
    """The cheapest possible ask, which shows whether GitHub is answering at all."""

    kind = RequestKind("ping", initial_capacity=1, min_capacity=1, max_capacity=1)
    selection = "__typename"

    def variables(self) -> Variables:
        return {}

    def read(self, value: Any, errors: Sequence[Json]) -> str | None:
        return value if isinstance(value, str) else None


class RestAsk(Ask[Answer]):
    """An ask for one GET of the REST API. It never shares a request with other asks."""

    bucket = "core"

    @abstractmethod
    def path(self) -> str:
        """Returns the path and the query string, relative to the root of the REST API."""

    @abstractmethod
    def read(self, status: int, value: Any, links: Mapping[str, str]) -> Answer | None:
        """Parses the HTTP status and the JSON body into the answer, or returns None to have the ask retried.

        `links` has the addresses in the Link header, by their relation, such as "next" or "last".
        """


def field_alias(position: int) -> str:
    """Returns the key under which a response holds the data for the ask at this position in the request."""
    return f"a{position}"


def request_body(asks: Sequence[GraphQLAsk[Any]]) -> Json:
    """Combines the asks into the JSON body of one GraphQL request.

    Each ask gets its own alias, and its position is appended to the names of its variables, so that asks cannot
    collide. For example, the second ask's `node(id: $id)` becomes `a1: node(id: $id1)`.
    """
    declarations = []
    fields = []
    variable_values = {}
    for position, ask in enumerate(asks):
        for name, (type_name, value) in ask.variables().items():
            unique_name = f"{name}{position}"
            declarations.append(f"${unique_name}: {type_name}")
            variable_values[unique_name] = value
        selection = _VARIABLE_REFERENCE.sub(rf"\g<0>{position}", ask.selection)
        fields.append(f"{field_alias(position)}: {selection}")
    fields.append(_RATE_LIMIT_FIELD)

    # GraphQL rejects a fragment that is defined twice.
    distinct_fragments = dict.fromkeys(ask.fragments for ask in asks)
    operation = f"query({', '.join(declarations)})" if declarations else "query"
    query = f"{operation} {{ {' '.join(fields)} }} {' '.join(distinct_fragments)}"
    return {"query": query, "variables": variable_values}
