"""Turns a watch list, in any of its file formats, into entries.

No row of a list is dropped silently. A row that cannot be used becomes an entry whose name is not valid, so that it is
reported. If the file as a whole is in doubt, it is refused.

- `reading` is the way in. It has `limits` run `child` in a separate process, where `formats` chooses a reader.
- The readers are `text` (plain lines and CSV), `sheets` (workbooks and Parquet), `records` (JSON) and `markdown`, which
  finds its links with `links`.
- `tables` turns the rows of any format into entries, with the help of `columns` and `cells`.
- `groups` reads the groups that a column or the headings of a page put the entries into.
"""

from ghcrawl_dagster.sync.list_files.entry import Entry
from ghcrawl_dagster.sync.list_files.reading import given_entries, read_entries

__all__ = ["Entry", "given_entries", "read_entries"]
