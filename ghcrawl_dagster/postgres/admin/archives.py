"""Reads an archive of pg_dump's. None of its SQL is ever run."""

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
_COPY = re.compile(rf"COPY ({_NAME})\.({_NAME}) \((.+)\) FROM stdin;\n")
_TABLE = re.compile(rf"^CREATE (?:UNLOGGED )?TABLE ({_NAME})\.({_NAME}) \(\n(.*?)^\)", re.MULTILINE | re.DOTALL)
_COLUMN = re.compile(rf"^    ({_NAME}) (.+?)( [A-Z].*?)?,?$", re.MULTILINE)
_END = b"\\.\n"


@dataclass(frozen=True)
class SavedColumn:
    type_name: str
    is_computed: bool  # The archive has no values for such a column.


@dataclass
class TableData:
    """One table's rows in COPY's text format, to be read like a file, once."""

    schema: str
    table: str
    columns: list[str]
    _lines: IO[bytes]
    _ended: bool = False

    def read(self, size: int) -> bytes:
        chunk = bytearray()
        while not self._ended and len(chunk) < size:
            line = self._lines.readline()
            self._ended = line in (_END, b"")
            chunk += b"" if self._ended else line
        return bytes(chunk)

    def count_rows(self) -> int:
        return sum(chunk.count(b"\n") for chunk in iter(lambda: self.read(2**20), b""))

    def rows(self) -> Iterator[dict[str, str | None]]:
        """For numbers, times and ids: the escapes in free text are left as they are."""
        while line := self.read(1):
            cells = line.decode(errors="replace").removesuffix("\n").split("\t")
            yield {name: None if cell == "\\N" else cell for name, cell in zip(self.columns, cells, strict=False)}


class Archive:
    """A file that holds ghcrawl's tables in one schema, at a revision that this program knows."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._pg_restore = _pg_restore()
        versions = {data.schema: data.read(100).strip() for data in self._read([VERSION_TABLE])}
        if not versions:
            raise GhcrawlError(f"{path} is not a backup made by `ghcrawl backup`.")
        if len(versions) > 1:
            raise GhcrawlError(f"{path} holds ghcrawl's tables in several schemas. Make one with `ghcrawl backup`.")
        self._schema, version = versions.popitem()
        self.revision = require_known(version.decode(errors="replace"), str(path))
        self.tables = self._definitions()

    def data(self, tables: list[str]) -> Generator[TableData, None, None]:
        """Those of these tables that it has. Raises at the end if the archive was not whole."""
        for data in self._read(tables):
            if data.schema == self._schema and data.table in tables:
                yield data

    def _definitions(self) -> dict[str, dict[str, SavedColumn]]:
        """The columns of each table. A table outside ghcrawl's schema is called `schema.table`."""
        with self._script("--schema-only") as lines:
            script = lines.read().decode(errors="replace")
        tables = {}
        for schema, table, body in _TABLE.findall(script):
            prefix = "" if _unquoted(schema) == self._schema else f"{_unquoted(schema)}."
            tables[prefix + _unquoted(table)] = {
                _unquoted(name): SavedColumn(type_name, is_computed=" GENERATED ALWAYS AS (" in rest)
                for name, type_name, rest in _COLUMN.findall(body)
            }
        return tables

    def _read(self, tables: list[str]) -> Iterator[TableData]:
        """The tables of these names, in whichever schema."""
        with self._script("--data-only", *(f"--table={name}" for name in tables)) as lines:
            for line in lines:
                if match := _COPY.fullmatch(line.decode(errors="replace")):
                    columns = [_unquoted(name) for name in re.findall(_NAME, match[3])]
                    data = TableData(_unquoted(match[1]), _unquoted(match[2]), columns, lines)
                    yield data
                    while data.read(2**20):  # A row that the caller left unread may look like a command.
                        pass

    @contextmanager
    def _script(self, *options: str) -> Iterator[IO[bytes]]:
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
    return name[1:-1].replace('""', '"') if name.startswith('"') else name


def _pg_restore() -> Path:
    """The newest reads the most. It never connects, so the server's version does not matter."""
    if not (found := programs.installed("pg_restore")):
        raise programs.missing("pg_restore is missing", "postgresql-client", "postgresql@15")
    return found[max(found)] / "pg_restore"
