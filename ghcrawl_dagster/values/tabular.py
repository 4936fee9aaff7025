"""Describes the rows and columns of a table that is to be written to a file, whatever the file's format."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Literal, NamedTuple

# A column's kind says what its values are in a row. Times are ISO 8601 text: a `time` is in UTC, and a `local_time` has
# no zone. A value of `texts` is a list, a `number` is a float, and a `decimal` is a Decimal.
ColumnType = Literal["text", "texts", "integer", "number", "decimal", "boolean", "time", "local_time", "date"]
Rows = Iterable[Sequence[object]]

LARGEST_EXACT_FLOAT = 2**53  # Beyond this, a float cannot hold every whole number.


class Field(NamedTuple):
    name: str
    kind: ColumnType


def digits(number: Decimal) -> str:
    """Write a number with all of its digits and no exponent."""
    return format(number, "f")
