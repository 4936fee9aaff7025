"""Reads the rows out of an archive of pg_dump's. None of its SQL is ever run, so a backup can change only rows."""

import re
import subprocess
import tempfile
from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from ghcrawl_dagster.errors import GhcrawlError, one_line

_COPY = re.compile(rb'COPY (.+)\.(\w+) \(((?:"?\w+"?(?:, )?)+)\) FROM stdin;\n')
_END = b"\\.\n"


@dataclass
class TableData:
    """One table's rows in COPY's text format, to be read like a file, once."""

    schema: str
    table: str
    columns: str
    _lines: IO[bytes]
    _ended: bool = False

    def read(self, size: int) -> bytes:
        chunk = bytearray()
        while not self._ended and len(chunk) < size:
            line = self._lines.readline()
            self._ended = line in (_END, b"")
            chunk += b"" if self._ended else line
        return bytes(chunk)


def read_tables(pg_restore: Path, archive: Path, tables: list[str]) -> Generator[TableData, None, None]:
    """Those of these names, in whichever schema. Raises at the end if the archive was not whole."""
    command = [
        str(pg_restore),
        "--data-only",
        "--file=-",
        *(f"--table={name}" for name in tables),
        str(archive.resolve()),
    ]
    with (
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors) as process,
    ):
        assert process.stdout
        for line in process.stdout:
            if match := _COPY.fullmatch(line):
                schema, table, columns = (part.decode(errors="replace") for part in match.groups())
                yield (data := TableData(schema, table, columns, process.stdout))
                while data.read(2**20):  # what the caller left, in which a row may look like a command
                    pass
        if process.wait():
            errors.seek(0)
            cause = one_line(errors.read().decode(errors="replace"))
            hint = " A newer PostgreSQL client made it: install that one." if "unsupported version" in cause else ""
            raise GhcrawlError(f"Nothing was changed, as {archive} cannot be read: {cause}.{hint}")
