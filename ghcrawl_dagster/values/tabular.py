"""The columns of rows that are on their way to a file."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Literal, NamedTuple

# Times travel as ISO 8601 text: a `time` is in UTC, and a `local_time` has no zone.
# `texts` travel as lists, a `number` as a float, and a `decimal` as a Decimal.
Kind = Literal["text", "texts", "integer", "number", "decimal", "boolean", "time", "local_time", "date"]
Rows = Iterable[Sequence[object]]

LARGEST_EXACT_FLOAT = 2**53  # Beyond this, a float cannot hold every whole number.


class Field(NamedTuple):
    name: str
    kind: Kind


def digits(number: Decimal) -> str:
    """All of them, and no exponent."""
    return format(number, "f")
