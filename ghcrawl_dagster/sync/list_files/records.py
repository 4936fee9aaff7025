"""Reads the lists that are JSON: an array of records, or a record on each line."""

import json
import re
from collections.abc import Iterator, Sequence

from ghcrawl_dagster.names import Name, read_name, unusable_name
from ghcrawl_dagster.sync.list_files.cells import (
    GITHUB_HEADINGS,
    GROUP_HEADINGS,
    NAME_HEADINGS,
    OWNER_HEADINGS,
    REPOSITORY_HEADINGS,
    heading_key,
    paired_name,
    unambiguous_name,
)
from ghcrawl_dagster.sync.list_files.columns import NODE_ID
from ghcrawl_dagster.sync.list_files.entry import Entry, UnusableList
from ghcrawl_dagster.sync.list_files.groups import groups_in_cell, tidy_groups
from ghcrawl_dagster.sync.list_files.text import Text

_URL_KEYS = {"url", "htmlurl", "cloneurl", "sshurl", "link", "source"}
_SAMPLE_CHARACTERS = 1_000
# This matches a text that begins with [" or [{ or {". A bracket alone could also begin a Markdown link.
_START_OF_JSON = re.compile(r'\s*(?:\[\s*["{]|\{\s*")')
# This matches the commas and whitespace between the items of an array.
_BETWEEN_ITEMS = re.compile(r"[\s,]*")


def looks_like_json(text: Text) -> bool:
    return bool(_START_OF_JSON.match(text.read(_SAMPLE_CHARACTERS)))


def json_entries(text: Text, host: str) -> Iterator[Entry]:
    is_array = text.read(_SAMPLE_CHARACTERS).lstrip().startswith("[")
    records = _array_items(text.read()) if is_array else _line_records(text)
    for number, (line, record) in enumerate(records, 1):
        yield _record_entry(record, number, line, host)


def _record_entry(record: object, number: int, line: int, host: str) -> Entry:
    if isinstance(record, str):
        return Entry.from_text(record, read_name(record), line)
    fields: dict[str, object] = {}
    if isinstance(record, dict):
        fields = {heading_key(key): value for key, value in record.items()}

    name = _repository_of(fields, host)
    if name is None:
        # A whole array can stand on one line, so the message gives the record's number too.
        name = unusable_name(f"record {number}, which names no single repository")
    github_id = str(fields.get("githubid"))
    known_id = github_id if NODE_ID.fullmatch(github_id) else None
    return Entry(name, line, known_id, groups=_groups_of(fields))


def _groups_of(fields: dict[str, object]) -> tuple[str, ...]:
    groups: list[str] = []
    for key, value in fields.items():
        if key in GROUP_HEADINGS and isinstance(value, str):
            groups += groups_in_cell(value)
        elif key in GROUP_HEADINGS and isinstance(value, list):
            groups += tidy_groups(name for name in value if isinstance(name, str))
    return tuple(groups)


def _line_records(text: Text) -> Iterator[tuple[int, object]]:
    """Yields the line number and the decoded record of each line that is not blank."""
    for number, line in enumerate(text, 1):
        if not line.strip():
            continue
        try:
            yield number, json.loads(line)
        except ValueError:
            raise UnusableList(f"line {number} is not JSON; write one array, or a whole record on each line") from None
        except RecursionError:
            raise UnusableList(f"line {number} is nested too deeply") from None


def _array_items(source: str) -> Iterator[tuple[int, object]]:
    """Yields the line number and the decoded value of each item of a JSON array.

    The items are decoded one at a time, because `json.loads` does not tell on which line an item is.
    """
    decoder = json.JSONDecoder()
    position = source.index("[") + 1
    previous_item_start = 0
    line = 1
    while True:
        if separator := _BETWEEN_ITEMS.match(source, position):
            position = separator.end()
        line += source.count("\n", previous_item_start, position)
        previous_item_start = position
        if source.startswith("]", position):
            break
        try:
            item, position = decoder.raw_decode(source, position)
        except json.JSONDecodeError as error:
            raise UnusableList(f"line {error.lineno} is not JSON, or the array is not closed") from None
        except RecursionError:
            raise UnusableList(f"line {line} is nested too deeply") from None
        yield line, item
    if source[position + 1 :].strip():
        raise UnusableList(f"more text follows the array that ends on line {line}; write one array")


def _repository_of(fields: dict[str, object], host: str) -> Name | None:
    """Returns the record's repository, or None if it names none or if two equally preferred keys disagree."""
    names_by_key = {}
    for key, value in fields.items():
        if not isinstance(value, str):
            continue
        name = unambiguous_name(value.strip(), host)
        if name and name.is_repository:
            names_by_key[key] = name

    under_repository_key = [name for key, name in names_by_key.items() if key in REPOSITORY_HEADINGS]
    under_github_key = [name for key, name in names_by_key.items() if key in GITHUB_HEADINGS]
    urls = [name for key, name in names_by_key.items() if key in _URL_KEYS and name.host]
    pair = _owner_and_name(fields)
    pairs = [pair] if pair else []
    under_general_key = [name for key, name in names_by_key.items() if key in ("url", "name")]

    # The groups are in order of preference, and the first one that is not empty decides.
    for group in (under_repository_key, under_github_key, urls, pairs, under_general_key):
        if group:
            distinct_names = {str(name).lower() for name in group}
            return group[0] if len(distinct_names) == 1 else None
    return None


def _owner_and_name(fields: dict[str, object]) -> Name | None:
    """Returns the repository of a record that has the owner and the name under separate keys."""
    owner = _first_present(fields, OWNER_HEADINGS)
    repository = _first_present(fields, NAME_HEADINGS)
    if isinstance(owner, dict):
        owner = owner.get("login")  # GitHub's API gives the owner as an object.
    if not isinstance(owner, str) or not isinstance(repository, str | int):
        return None
    return paired_name(owner, str(repository))


def _first_present(fields: dict[str, object], keys: Sequence[str]) -> object:
    """Returns the value of the first of `keys` that the record has, or None."""
    for key in keys:
        if key in fields:
            return fields[key]
    return None
