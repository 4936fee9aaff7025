"""Where the database is."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlsplit

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.settings.variables import Variables

DATABASE_PARTS = ("DB_HOST", "DB_PORT", "DB_NAME", "DB_USER", "DB_PASSWORD")
# The password runs to the last @, so that it may be pasted unescaped.
_DATABASE_URL = re.compile(r"postgres(?:ql)?(?:\+\w+)?://(?:([^:/]*)(?::(.*))?@)?([^@]*)", re.DOTALL | re.IGNORECASE)


@dataclass(frozen=True)
class DatabaseAddress:
    setting: str  # what an error should tell the user to check
    host: str | None
    port: int | None
    name: str
    user: str | None
    password: str | None = field(default=None, repr=False)
    options: Mapping[str, str] = field(default_factory=dict, repr=False)


def read_database(variables: Variables) -> DatabaseAddress | None:
    if url := variables.text("DATABASE_URL"):
        return _parse_database_url(url)
    if not any(variables.text(name) for name in DATABASE_PARTS):
        return None
    return DatabaseAddress(
        setting="DB_HOST, DB_PORT, DB_NAME, DB_USER and DB_PASSWORD",
        host=variables.text("DB_HOST") or "localhost",
        port=variables.count("DB_PORT", 65_535) if variables.text("DB_PORT") else 5432,
        name=variables.text("DB_NAME") or "postgres",
        user=variables.text("DB_USER") or "postgres",
        password=variables.get("DB_PASSWORD", "").rstrip("\r\n") or None,
    )


def _parse_database_url(url: str) -> DatabaseAddress:
    try:
        if not (match := _DATABASE_URL.fullmatch(url)):
            raise ValueError
        rest = urlsplit(f"//{match[3]}")
        port = rest.port
    except ValueError:
        raise GhcrawlError("DATABASE_URL must look like postgresql://user:password@host:5432/database.") from None
    options = dict(parse_qsl(rest.query))
    user = options.pop("user", None) or unquote(match[1] or "") or None
    return DatabaseAddress(
        setting="DATABASE_URL",
        host=options.pop("host", None) or unquote(rest.hostname or "") or None,
        port=port,
        name=unquote(rest.path.removeprefix("/")) or user or "postgres",
        user=user,
        password=options.pop("password", None) or unquote(match[2] or "") or None,
        options=options,
    )
