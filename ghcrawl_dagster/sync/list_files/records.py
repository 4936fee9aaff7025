"""Reads the lists that are JSON: an array of records, or a record on each line."""

import json
import re
from collections.abc import Iterator

from ghcrawl_dagster.names import Name, read_name, unusable_name
from ghcrawl_dagster.sync.list_files.cells import (
    GITHUB_HEADINGS,
    NAME_HEADINGS,
    OWNER_HEADINGS,
    REPOSITORY_HEADINGS,
    certain_name,
    heading_key,
    paired_name,
)
from ghcrawl_dagster.sync.list_files.columns import NODE_ID
from ghcrawl_dagster.sync.list_files.entry import Entry, UnusableList
from ghcrawl_dagster.sync.list_files.text import Text

_URL_KEYS = {"url", "htmlurl", "cloneurl", "sshurl", "link", "source"}
_SAMPLE_CHARACTERS = 1_000
_START_OF_JSON = re.compile(r'\s*(?:\[\s*["{]|\{\s*")')
_BETWEEN_ITEMS = re.compile(r"[\s,]*")


def looks_like_json(text: Text) -> bool:
    return bool(_START_OF_JSON.match(text.read(_SAMPLE_CHARACTERS)))


def json_entries(text: Text, host: str) -> Iterator[Entry]:
    is_array = text.read(_SAMPLE_CHARACTERS).lstrip().startswith("[")
    records = _array_items(text.read()) if is_array else _line_records(text)
    for number, (line, record) in enumerate(records, 1):
        if isinstance(record, str):
            yield Entry(read_name(record), line)
            continue
        fields = {heading_key(key): value for key, value in record.items()} if isinstance(record, dict) else {}
        # A whole array can stand on one line, so the record's number is given too.
        name = _repository_of(fields, host) or unusable_name(f"record {number}, which names no single repository")
        github_id = str(fields.get("githubid"))
        yield Entry(name, line, github_id if NODE_ID.fullmatch(github_id) else None)


def _line_records(text: Text) -> Iterator[tuple[int, object]]:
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
    """The items with their lines. They are decoded one at a time, since the library gives no positions."""
    decoder = json.JSONDecoder()
    position = source.index("[") + 1
    counted_up_to = 0
    line = 1
    while True:
        if separator := _BETWEEN_ITEMS.match(source, position):
            position = separator.end()
        line += source.count("\n", counted_up_to, position)
        counted_up_to = position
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
    """None if the record names no repository, or if two keys of the same rank disagree."""
    names = {
        key: name
        for key, value in fields.items()
        if isinstance(value, str) and (name := certain_name(value.strip(), host)) and name.is_repository
    }
    # The first of these that is not empty decides.
    choices = (
        [name for key, name in names.items() if key in REPOSITORY_HEADINGS],
        [name for key, name in names.items() if key in GITHUB_HEADINGS],
        [name for key, name in names.items() if key in _URL_KEYS and name.host],
        _owner_and_name(fields),
        [name for key, name in names.items() if key in ("url", "name")],
    )
    candidates = next((each for each in choices if each), [])
    spellings = {str(name).lower() for name in candidates}
    return candidates[0] if len(spellings) == 1 else None


def _owner_and_name(fields: dict[str, object]) -> list[Name]:
    """The repository as a list of one name, or an empty list."""
    owner = next((fields[key] for key in OWNER_HEADINGS if key in fields), None)
    repository = next((fields[key] for key in NAME_HEADINGS if key in fields), None)
    if isinstance(owner, dict):
        owner = owner.get("login")  # as GitHub's API gives it
    if not isinstance(owner, str) or not isinstance(repository, str | int):
        return []
    name = paired_name(owner, str(repository))
    return [name] if name else []
