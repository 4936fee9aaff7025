"""Settings in a file. It is read only when asked for, since a folder's .env may be another application's."""

import io
import os
from pathlib import Path

from dotenv import dotenv_values
from dotenv.parser import parse_stream

from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.files import usable_path
from ghcrawl_dagster.settings.database import DATABASE_PARTS
from ghcrawl_dagster.settings.variables import Variables

_TOKENS = ("GITHUB_TOKEN", "GH_TOKEN")
_OURS = (*_TOKENS, "GITHUB_GRAPHQL_URL", "DATABASE_URL", *DATABASE_PARTS)
_LARGEST = 2**20


def load(path: Path) -> None:
    """Into the environment, where the programs that ghcrawl starts find them too."""
    text = _read(usable_path(path, "--env-file"))
    for binding in parse_stream(io.StringIO(text)):
        if binding.error or "\0" in binding.original.string or "=" in (binding.key or ""):
            blank = binding.original.string.removesuffix(binding.original.string.lstrip()).count("\n")
            raise GhcrawlError(f"--env-file: line {binding.original.line + blank} of {path} is not NAME=value.")
    os.environ.update(_not_overridden(dotenv_values(stream=io.StringIO(text))))


def unread_settings() -> list[str]:
    """The names of those that this folder's .env would change."""
    path = Path(".env")
    try:
        text = _read(path) if path.is_file() else ""
    except (GhcrawlError, OSError):
        return []
    values = {binding.key: binding.value for binding in parse_stream(io.StringIO(text)) if binding.key}
    return [one_line(name) for name in _not_overridden(values) if name in _OURS or name.startswith("GHCRAWL_")]


def _read(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(_LARGEST + 1)
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise GhcrawlError(f"--env-file: cannot read {path}: {cause}.") from None
    if len(text) > _LARGEST:
        raise GhcrawlError(f"--env-file: {path} is too large to be a file of settings.")
    return text


def _not_overridden(values: dict[str, str | None]) -> dict[str, str]:
    """The environment wins, also where it says the same thing by another name."""
    given = Variables(os.environ).given
    beaten = {"GITHUB_TOKEN": given("GH_TOKEN"), "DATABASE_URL": given("DB_HOST")}
    return {name: text for name, text in values.items() if text and not given(name) and not beaten.get(name)}
