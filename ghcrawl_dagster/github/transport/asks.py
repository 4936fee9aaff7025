"""An ask is one thing to learn from GitHub. It brings what to send, how heavy that is, and how to read the answer."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Self, TypeVar

from ghcrawl_dagster.github.transport.unread import Unread

Json = dict[str, Any]
Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Kind:
    """Asks of one kind share requests, whose summed load adapts between `least` and `most`."""

    name: str
    start: int
    least: int
    most: int
    fewest_asks: int = 1  # to put in one request, even if that leaves other slots idle


class Ask(ABC, Generic[Answer]):
    bucket: ClassVar[str]  # the hourly limit that it counts against

    @property
    @abstractmethod
    def kind(self) -> Kind: ...

    @property
    def load(self) -> int:
        return 1

    @property
    def delay_s(self) -> float:
        """How long to leave GitHub alone first."""
        return 0

    def fitted(self, left: int, room: int) -> Self:
        """This ask, or a smaller one if it can shrink and should, to fit what is left of a request's room."""
        return self

    def lighter(self) -> Self:
        """What to send in its place when it keeps timing out."""
        return self

    def given_up(self, why: Unread) -> Answer | None:
        """Its answer if it keeps failing while GitHub answers others. None if the work cannot go on without it."""
        return None

    def numbered(self, answer: Answer, request_number: int) -> Answer:
        """The answer, with the number of its request on each node that keeps one."""
        return answer

    def nodes_in(self, answer: Answer) -> int:
        """For the counters."""
        return 1


class FieldAsk(Ask[Answer]):
    """One field at the root of a GraphQL query."""

    bucket = "graphql"

    @property
    @abstractmethod
    def selection(self) -> str: ...

    @property
    def fragments(self) -> str:
        return ""

    @abstractmethod
    def variables(self) -> Mapping[str, tuple[str, object]]:
        """The type and the value of each. All text travels this way, never inside the document."""

    @abstractmethod
    def read(self, value: Any, errors: Sequence[Json]) -> Answer | None:
        """None if it must be asked again. The errors' paths start at this field."""


class Ping(FieldAsk[str]):
    """Shows whether GitHub answers at all."""

    kind = Kind("ping", start=1, least=1, most=1)
    selection = "__typename"

    def variables(self) -> Mapping[str, tuple[str, object]]:
        return {}

    def read(self, value: Any, errors: Sequence[Json]) -> str | None:
        return value if isinstance(value, str) else None


class RestAsk(Ask[Answer]):
    """One GET, which has a request to itself."""

    bucket = "core"

    @abstractmethod
    def path(self) -> str: ...

    @abstractmethod
    def read(self, status: int, value: Any, has_next: bool) -> Answer | None:
        """None if it must be asked again."""


def request_body(asks: Sequence[FieldAsk[Any]]) -> Json:
    """Ask number n answers under the alias `a<n>`, and its variables end in n."""
    declarations, fields, variables = [], [], {}
    for n, ask in enumerate(asks):
        for name, (type_name, value) in ask.variables().items():
            declarations.append(f"${name}{n}: {type_name}")
            variables[f"{name}{n}"] = value
        fields.append(f"a{n}: " + re.sub(r"\$\w+", rf"\g<0>{n}", ask.selection))
    fragments = " ".join(dict.fromkeys(ask.fragments for ask in asks))
    head = f"query({', '.join(declarations)})" if declarations else "query"
    query = f"{head} {{ {' '.join(fields)} rateLimit {{ limit cost remaining resetAt }} }} {fragments}"
    return {"query": query, "variables": variables}
