"""The columns of rows that are on their way to a file."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

# Times travel as ISO 8601 text, and `texts` as lists.
Kind = Literal["text", "texts", "integer", "number", "boolean", "time", "date"]
Rows = Iterable[Sequence[object]]


class Field(NamedTuple):
    name: str
    kind: Kind
