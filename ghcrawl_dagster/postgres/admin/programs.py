"""Finds the machine's own PostgreSQL programs."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

from psycopg2.extensions import make_dsn

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.settings.database import DatabaseAddress

# Debian, Red Hat and Homebrew install the programs in these folders, which are not on PATH.
_PACKAGE_FOLDERS = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
)
# Each of these installs the system's one version, with its server and its clients.
_OTHER_INSTALL_COMMANDS = {
    "dnf": "dnf install postgresql-server",
    "zypper": "zypper install postgresql-server",
    "pacman": "pacman -S postgresql",
    "apk": "apk add postgresql",
}


def installed(program: str) -> dict[int, Path]:
    """Returns the folder that holds `program`, for each major version that is installed."""
    folder_by_major = {}
    for path in _executables(program):
        if path.name != program:
            continue  # This is a link to Debian's wrapper, which chooses a version by rules of its own.
        printed = subprocess.run([path, "--version"], capture_output=True, text=True, check=False).stdout
        version = re.search(r"\(PostgreSQL\) (\d+)", printed)
        if version:
            folder_by_major[int(version[1])] = path.parent
    return folder_by_major


def newest_client(program: str) -> Path:
    """Returns the newest installed version of a client program, or raises an error that says how to install it."""
    folder_by_major = installed(program)
    if not folder_by_major:
        raise missing_error(f"{program} is missing", "postgresql-client", "postgresql@15")
    return folder_by_major[max(folder_by_major)] / program


def newest_server() -> tuple[int, Path]:
    """Returns the major version and the folder of the newest installed server."""
    folder_by_major = installed("initdb")
    if not folder_by_major:
        problem = "PostgreSQL's programs are missing. Set DATABASE_URL, or install them"
        raise missing_error(problem, "postgresql", "postgresql@15")
    major = max(folder_by_major)
    return major, folder_by_major[major]


def pg_dump_for(server_major: int) -> tuple[int, Path]:
    """Returns the major version and the path of the oldest pg_dump that can dump such a server.

    The oldest is best, since an older pg_restore cannot read a newer dump.
    """
    folder_by_major = installed("pg_dump")
    usable_majors = [major for major in folder_by_major if major >= server_major]
    if not usable_majors:
        problem = f"The server is PostgreSQL {server_major}, and no pg_dump that new is installed"
        raise missing_error(problem, f"postgresql-client-{server_major}", f"postgresql@{server_major}")
    major = min(usable_majors)
    return major, folder_by_major[major] / "pg_dump"


def connecting_to(address: DatabaseAddress) -> tuple[str, dict[str, str]]:
    """Returns the connection string and the environment with which a client program reaches the database.

    The password goes into the environment, since other users can read a program's arguments.
    """
    parts: dict[str, Any] = {"host": address.host, "port": address.port, "dbname": address.name, "user": address.user}
    parts.update(address.options)
    environment = dict(os.environ)
    if address.password:
        environment["PGPASSWORD"] = address.password
    return make_dsn(**parts), environment


def missing_error(problem: str, debian_package: str, brew_package: str) -> GhcrawlError:
    """Returns an error with the one command that installs the package on this system."""
    as_root = "" if os.geteuid() == 0 else "sudo "
    if shutil.which("apt-get"):
        return GhcrawlError(f"{problem}: `{as_root}apt-get update && {as_root}apt-get install {debian_package}`.")
    if shutil.which("brew"):
        return GhcrawlError(f"{problem}: `brew install {brew_package}`.")
    for manager, command in _OTHER_INSTALL_COMMANDS.items():
        if shutil.which(manager):
            return GhcrawlError(f"{problem}: `{as_root}{command}`.")
    return GhcrawlError(f"{problem}: `apt-get install {debian_package}` or `brew install {brew_package}`.")


def _executables(program: str) -> list[Path]:
    """Returns the distinct real paths of the program. The first folder on PATH is searched last, so that it wins."""
    folders = [folder for pattern in _PACKAGE_FOLDERS for folder in Path("/").glob(pattern)]
    folders += [Path(folder) for folder in reversed(os.get_exec_path())]
    paths = [(folder / program).resolve() for folder in folders if os.access(folder / program, os.X_OK)]
    return list(dict.fromkeys(paths))
