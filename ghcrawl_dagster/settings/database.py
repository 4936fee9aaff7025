"""Reads the database's address, from DATABASE_URL or else from the DB_* variables."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlsplit

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.settings.variables import Variables

DATABASE_PARTS = ("DB_HOST", "DB_PORT", "DB_NAME", "DB_USER", "DB_PASSWORD")
_DEFAULT_PORT = 5432
_HIGHEST_PORT = 65_535

# This matches a URL such as postgresql+psycopg://user:password@host:5432/database?sslmode=require.
_DATABASE_URL = re.compile(
    r"""
    postgres(?:ql)?(?:\+\w+)?://    # The scheme may name a driver.
    (?:
        (?P<user>[^:/]*)
        (?::(?P<password>.*))?      # The password runs to the last @, so that it may be pasted unescaped.
        @
    )?
    (?P<location>[^@]*)             # This holds the host, the port, the database and the options.
    """,
    re.DOTALL | re.IGNORECASE | re.VERBOSE,
)
_MALFORMED_URL = "DATABASE_URL must look like postgresql://user:password@host:5432/database."


@dataclass(frozen=True)
class DatabaseAddress:
    setting: str  # An error message tells the user to check this setting.
    host: str | None
    port: int | None
    name: str
    user: str | None
    password: str | None = field(default=None, repr=False)
    options: Mapping[str, str] = field(default_factory=dict, repr=False)


def read_database(variables: Variables) -> DatabaseAddress | None:
    """Returns the database that the variables name, or None if they name none."""
    if url := variables.text("DATABASE_URL"):
        return _address_from_url(url)
    if any(variables.text(name) for name in DATABASE_PARTS):
        return _address_from_parts(variables)
    return None


def _address_from_parts(variables: Variables) -> DatabaseAddress:
    port = _DEFAULT_PORT
    if variables.text("DB_PORT"):
        port = variables.count("DB_PORT", _HIGHEST_PORT)
    # A password may begin or end with a space, so only a line break at its end is removed.
    password = variables.get("DB_PASSWORD", "").rstrip("\r\n")
    return DatabaseAddress(
        setting="DB_HOST, DB_PORT, DB_NAME, DB_USER and DB_PASSWORD",
        host=variables.text("DB_HOST") or "localhost",
        port=port,
        name=variables.text("DB_NAME") or "postgres",
        user=variables.text("DB_USER") or "postgres",
        password=password or None,
    )


def _address_from_url(url: str) -> DatabaseAddress:
    match = _DATABASE_URL.fullmatch(url)
    if not match:
        raise GhcrawlError(_MALFORMED_URL)
    try:
        location = urlsplit(f"//{match['location']}")
        port = location.port  # Reading the port also checks it.
    except ValueError:
        raise GhcrawlError(_MALFORMED_URL) from None

    # As in PostgreSQL's own programs, an option such as ?host=... wins over the same part of the URL.
    options = dict(parse_qsl(location.query))
    host = options.pop("host", None) or _decoded(location.hostname)
    user = options.pop("user", None) or _decoded(match["user"])
    password = options.pop("password", None) or _decoded(match["password"])
    name = _decoded(location.path.removeprefix("/"))
    return DatabaseAddress(
        setting="DATABASE_URL",
        host=host,
        port=port,
        name=name or user or "postgres",
        user=user,
        password=password,
        options=options,
    )


def _decoded(url_part: str | None) -> str | None:
    """Undoes the percent-encoding of a part of a URL. A part that is missing or empty gives None."""
    return unquote(url_part) if url_part else None
