"""Reads the names of groups from a table's cell, and from the headings of a Markdown page."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from ghcrawl_dagster.errors import one_line
from ghcrawl_dagster.values.groups import group_key

_LONGEST_NAME = 100
_REMEMBERED_CELLS = 4_096  # A long list repeats a few cells many times.
_NO_GROUP = {"", "-", "?", "n/a", "#n/a"}
_STRONG_SEPARATOR = re.compile(r"[;|\n]")
# A comma inside parentheses, as in "Testing (unit, browser)", separates nothing.
_COMMA = re.compile(r",(?![^()]*\))")
# This matches an emoji that is written as :rocket:, and an anchor that is written as {#web}.
_HEADING_MARKUP = re.compile(r":[a-z0-9_+-]+:|\{#[^}]*\}")
# This matches the emoji, arrows and punctuation around a heading's words. It keeps the ends of .NET, C++ and C#.
_DECORATION = re.compile(r"^[^\w.(]+|[^\w+#)]+$")


@lru_cache(maxsize=_REMEMBERED_CELLS)
def groups_in_cell(text: str) -> tuple[str, ...]:
    """Splits a cell at its semicolons or, if it has none, at its commas. So a name can hold a comma too."""
    separator = _STRONG_SEPARATOR if _STRONG_SEPARATOR.search(text) else _COMMA
    return tuple(tidy_groups(separator.split(text)))


def tidy_groups(names: Iterable[str]) -> list[str]:
    tidied = [one_line(" ".join(name.split()))[:_LONGEST_NAME] for name in names]
    return [name for name in tidied if name.lower() not in _NO_GROUP]


@dataclass(frozen=True)
class Heading:
    line: int
    level: int
    text: str  # This is empty for a heading that names no group, such as one that links to a repository.


class Outline:
    """The groups of each line of a page: one for each heading above it, other than the page's title."""

    def __init__(self, headings: Sequence[Heading]) -> None:
        levels = [heading.level for heading in headings]
        has_title = levels[:1] == [1] and levels.count(1) == 1
        sections = headings[1:] if has_title else headings
        self._first_lines = [heading.line for heading in sections]
        self._paths = _paths(sections)

        parents_by_key: defaultdict[str, set[tuple[str, ...]]] = defaultdict(set)
        for path in filter(None, self._paths):
            parents_by_key[group_key(path[-1])].add(tuple(map(group_key, path[:-1])))
        self._ambiguous_keys = {key for key, parents in parents_by_key.items() if len(parents) > 1}

    def groups_of(self, line: int) -> list[str]:
        """A name such as "Other" that stands under several headings is spelt with them, as in "Web / Other"."""
        section = bisect_right(self._first_lines, line) - 1
        path = self._paths[section] if section >= 0 else []
        names = []
        for depth, name in enumerate(path, 1):
            is_ambiguous = group_key(name) in self._ambiguous_keys
            names.append(" / ".join(path[:depth]) if is_ambiguous else name)
        return tidy_groups(names)


def _paths(headings: Sequence[Heading]) -> list[list[str]]:
    """Returns, for each heading, its own name after those of the headings that it stands under."""
    paths = []
    open_headings: list[Heading] = []
    for heading in headings:
        open_headings = [above for above in open_headings if above.level < heading.level]
        open_headings.append(heading)
        names = [_DECORATION.sub("", _HEADING_MARKUP.sub("", each.text)) for each in open_headings]
        paths.append(tidy_groups(names))
    return paths
