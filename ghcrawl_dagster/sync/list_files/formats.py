"""Unpacks a list's file, and chooses the reader for its format."""

import gzip
import zlib
from collections.abc import Iterator
from pathlib import PurePath
from typing import IO

from ghcrawl_dagster.sync.list_files.entry import Entry, UnusableList
from ghcrawl_dagster.sync.list_files.markdown import markdown_entries
from ghcrawl_dagster.sync.list_files.records import json_entries, looks_like_json
from ghcrawl_dagster.sync.list_files.sheets import parquet_entries, workbook_entries
from ghcrawl_dagster.sync.list_files.text import Text, csv_entries, plain_entries

MOST_ENTRIES = 500_000
MOST_BYTES = 200 * 10**6


def file_entries(file: IO[bytes], file_name: str, host: str) -> Iterator[Entry]:
    name = file_name.lower()
    data = _read_bytes(file, is_compressed=name.endswith(".gz"))
    suffix = PurePath(name.removesuffix(".gz")).suffix
    count = 0
    for entry in _entries_by_format(data, suffix, host):
        count += 1
        if count > MOST_ENTRIES:
            raise UnusableList(f"it has more than {MOST_ENTRIES:,} entries")
        yield entry
    if count == 0:
        raise UnusableList("it has no entry; write one owner/name on each line")


def _read_bytes(file: IO[bytes], is_compressed: bool) -> bytes:
    source = gzip.GzipFile(fileobj=file) if is_compressed else file
    try:
        # One byte more than the limit is enough to tell that the file is too large.
        data = source.read(MOST_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise UnusableList(f"it is damaged, or is not what its name says ({error})") from None
    if len(data) > MOST_BYTES:
        raise UnusableList(f"it is larger than {MOST_BYTES // 10**6} MB")
    return data


def _entries_by_format(data: bytes, suffix: str, host: str) -> Iterator[Entry]:
    if suffix == ".xlsx":
        return workbook_entries(data, host)
    if suffix == ".parquet":
        return parquet_entries(data, host)
    text = Text(data)
    if suffix in (".md", ".markdown"):
        return markdown_entries(text, host)
    if suffix in (".json", ".jsonl") or looks_like_json(text):
        return json_entries(text, host)
    if suffix in (".csv", ".tsv"):
        return csv_entries(text, host)
    return plain_entries(text, host)
