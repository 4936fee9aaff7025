"""Reads a pg_dump archive by parsing the script that pg_restore prints. None of the archive's SQL is ever run."""

import re
import subprocess
import tempfile
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.postgres.admin import programs
from ghcrawl_dagster.postgres.schema import VERSION_TABLE, require_known

# pg_dump writes its keywords in capitals, and quotes each name that is not plain lower case.
_NAME = r'(?:"(?:[^"]|"")+"|[a-z_][a-z0-9_]*)'
# The groups are the schema, the table and the list of columns.
_COPY_COMMAND = re.compile(rf"COPY ({_NAME})\.({_NAME}) \((.+)\) FROM stdin;\n")
# The groups are the schema, the table and the lines that define its columns.
_CREATE_TABLE = re.compile(rf"^CREATE (?:UNLOGGED )?TABLE ({_NAME})\.({_NAME}) \(\n(.*?)^\)", re.MULTILINE | re.DOTALL)
# The groups are the name, the type and any options, such as NOT NULL.
_COLUMN_DEFINITION = re.compile(rf"^    ({_NAME}) (.+?)( [A-Z].*?)?,?$", re.MULTILINE)
_END_OF_DATA = b"\\.\n"
_NULL = "\\N"
_CHUNK_BYTES = 2**20
_VERSION_BYTES = 100


@dataclass(frozen=True)
class SavedColumn:
    type_name: str
    is_computed: bool  # The archive has no values for such a column.


@dataclass
class TableData:
    """One table's rows in COPY's text format. They can be read only once, like a stream."""

    schema: str
    table: str
    columns: list[str]
    _lines: IO[bytes]
    _ended: bool = False

    def read(self, size: int) -> bytes:
        """Returns whole lines, at least `size` bytes of them unless the table ends first."""
        chunk = bytearray()
        while not self._ended and len(chunk) < size:
            line = self._lines.readline()
            if line in (_END_OF_DATA, b""):
                self._ended = True
            else:
                chunk += line
        return bytes(chunk)

    def count_rows(self) -> int:
        count = 0
        while chunk := self.read(_CHUNK_BYTES):
            count += chunk.count(b"\n")
        return count

    def skip_rest(self) -> None:
        while self.read(_CHUNK_BYTES):
            pass

    def rows(self) -> Iterator[dict[str, str | None]]:
        """Yields each row as text. COPY's escapes are not undone, so this suits only numbers, times and ids."""
        while line := self.read(1):  # This reads exactly one line.
            cells = line.decode(errors="replace").removesuffix("\n").split("\t")
            yield {name: None if cell == _NULL else cell for name, cell in zip(self.columns, cells, strict=False)}


class Archive:
    """A file that holds ghcrawl's tables in one schema, at a revision that this program knows."""

    def __init__(self, path: Path) -> None:
        self.path = path
        # The newest pg_restore reads the most formats. It never connects, so the server's version does not matter.
        self._pg_restore = programs.newest_client("pg_restore")
        version_by_schema = {data.schema: data.read(_VERSION_BYTES).strip() for data in self._read([VERSION_TABLE])}
        if not version_by_schema:
            raise GhcrawlError(f"{path} is not a backup made by `ghcrawl backup`.")
        if len(version_by_schema) > 1:
            raise GhcrawlError(f"{path} holds ghcrawl's tables in several schemas. Make one with `ghcrawl backup`.")
        self._schema, version = version_by_schema.popitem()
        self.revision = require_known(version.decode(errors="replace"), str(path))
        self.tables = self._definitions()

    def data(self, tables: list[str]) -> Generator[TableData, None, None]:
        """Yields the rows of each of these tables that the archive has. It raises at the end if the file is damaged."""
        for data in self._read(tables):
            if data.schema == self._schema and data.table in tables:
                yield data

    def _definitions(self) -> dict[str, dict[str, SavedColumn]]:
        """Returns the columns of each table. A table outside ghcrawl's schema is called `schema.table`."""
        with self._script("--schema-only") as lines:
            script = lines.read().decode(errors="replace")
        tables = {}
        for schema, table, body in _CREATE_TABLE.findall(script):
            table_name = _unquoted(table)
            if _unquoted(schema) != self._schema:
                table_name = f"{_unquoted(schema)}.{table_name}"
            tables[table_name] = {
                _unquoted(name): SavedColumn(type_name, is_computed=" GENERATED ALWAYS AS (" in options)
                for name, type_name, options in _COLUMN_DEFINITION.findall(body)
            }
        return tables

    def _read(self, tables: list[str]) -> Iterator[TableData]:
        """Yields the rows of the tables with these names, in any schema."""
        with self._script("--data-only", *(f"--table={name}" for name in tables)) as lines:
            for line in lines:
                copy_command = _COPY_COMMAND.fullmatch(line.decode(errors="replace"))
                if not copy_command:
                    continue
                schema, table, column_list = copy_command.groups()
                columns = [_unquoted(name) for name in re.findall(_NAME, column_list)]
                data = TableData(_unquoted(schema), _unquoted(table), columns, lines)
                yield data
                data.skip_rest()  # A row that the caller left unread could be mistaken for a COPY command.

    @contextmanager
    def _script(self, *options: str) -> Iterator[IO[bytes]]:
        """Streams the SQL script that pg_restore prints for these options."""
        command = [str(self._pg_restore), "--file=-", *options, str(self.path.resolve())]
        with (
            tempfile.TemporaryFile() as errors,
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors) as process,
        ):
            assert process.stdout
            yield process.stdout
            if process.wait():
                errors.seek(0)
                cause = one_line(errors.read().decode(errors="replace"))
                hint = " A newer PostgreSQL client made it: install that one." if "unsupported version" in cause else ""
                raise GhcrawlError(f"Nothing was changed, as {self.path} cannot be read as a backup: {cause}.{hint}")


def _unquoted(name: str) -> str:
    if name.startswith('"'):
        return name[1:-1].replace('""', '"')
    return name
