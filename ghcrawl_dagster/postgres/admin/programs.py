"""Finds the machine's own PostgreSQL programs."""

import os
import re
import subprocess
from pathlib import Path
from typing import Any

from psycopg2.extensions import make_dsn

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.settings import DatabaseAddress

# Where Debian, Red Hat and Homebrew keep programs that are not on PATH.
_FOLDERS = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
)


def installed(program: str) -> dict[int, Path]:
    """The folder that holds `program`, for each major version that is installed."""
    folders = [folder for pattern in _FOLDERS for folder in Path("/").glob(pattern)]
    folders += map(Path, reversed(os.get_exec_path()))
    found = {}
    for path in dict.fromkeys(
        (folder / program).resolve() for folder in folders if os.access(folder / program, os.X_OK)
    ):
        if path.name == program:  # and not Debian's wrapper, which chooses a version by rules of its own
            printed = subprocess.run([path, "--version"], capture_output=True, text=True, check=False).stdout
            if version := re.search(r"\(PostgreSQL\) (\d+)", printed):
                found[int(version[1])] = path.parent
    return found


def connecting_to(address: DatabaseAddress) -> tuple[str, dict[str, str]]:
    """A program's argument, and its environment. The password is in that, as others can read the list of processes."""
    place: dict[str, Any] = {"host": address.host, "port": address.port, "dbname": address.name, "user": address.user}
    password = {"PGPASSWORD": address.password} if address.password else {}
    return make_dsn(**place | dict(address.options)), {**os.environ, **password}


def missing(what: str, debian_package: str, brew_package: str) -> GhcrawlError:
    return GhcrawlError(f"{what}: `apt-get install {debian_package}` or `brew install {brew_package}`.")
