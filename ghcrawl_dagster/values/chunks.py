"""Cuts a stream into lists. From Python 3.12 on, `itertools.batched` does the same."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

Element = TypeVar("Element")


def chunks(items: Iterable[Element], size: int) -> Iterator[Sequence[Element]]:
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk
