"""Loads settings from the file that `--env-file` names.

A .env file is never loaded unless the user asks for it, because it may belong to another application.
"""

import io
import os
from pathlib import Path

from dotenv import dotenv_values
from dotenv.parser import Binding, parse_stream

from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.files import usable_path
from ghcrawl_dagster.settings.database import DATABASE_PARTS
from ghcrawl_dagster.settings.variables import Variables

# All other settings of ghcrawl begin with GHCRAWL_.
_SETTINGS_WITHOUT_PREFIX = ("GITHUB_TOKEN", "GH_TOKEN", "GITHUB_GRAPHQL_URL", "DATABASE_URL", *DATABASE_PARTS)
# The token and the database can each be set under a second name.
_ALTERNATIVE_NAMES = {"GITHUB_TOKEN": "GH_TOKEN", "DATABASE_URL": "DB_HOST"}
_MAX_CHARACTERS = 2**20


def load(path: Path) -> None:
    """Copies the file's variables into the environment, so that the programs that ghcrawl starts get them too."""
    text = _read_text(usable_path(path, "--env-file"))
    for binding in parse_stream(io.StringIO(text)):
        if _is_malformed(binding):
            raise GhcrawlError(f"--env-file: line {_line_number(binding)} of {path} is not NAME=value.")
    file_values = dotenv_values(stream=io.StringIO(text))
    os.environ.update(_missing_from_environment(file_values))


def unloaded_setting_names() -> list[str]:
    """Returns the names of the settings that the current folder's .env would change if it were loaded."""
    path = Path(".env")
    try:
        if not path.is_file():
            return []
        text = _read_text(path)
    except (GhcrawlError, OSError):
        return []
    bindings = parse_stream(io.StringIO(text))
    file_values = {binding.key: binding.value for binding in bindings if binding.key}
    return [one_line(name) for name in _missing_from_environment(file_values) if _is_ghcrawl_setting(name)]


def _is_ghcrawl_setting(name: str) -> bool:
    return name.startswith("GHCRAWL_") or name in _SETTINGS_WITHOUT_PREFIX


def _is_malformed(binding: Binding) -> bool:
    """Returns whether a statement of the file cannot be parsed, or cannot be put into the environment."""
    has_null_character = "\0" in binding.original.string
    has_equals_in_name = binding.key is not None and "=" in binding.key
    return binding.error or has_null_character or has_equals_in_name


def _line_number(binding: Binding) -> int:
    """Returns the line on which a statement's text starts. The parser counts from the blank lines before it."""
    statement = binding.original.string
    leading_whitespace = statement.removesuffix(statement.lstrip())
    return binding.original.line + leading_whitespace.count("\n")


def _read_text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(_MAX_CHARACTERS + 1)
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise GhcrawlError(f"--env-file: cannot read {path}: {cause}.") from None
    if len(text) > _MAX_CHARACTERS:
        raise GhcrawlError(f"--env-file: {path} is too large to be a file of settings.")
    return text


def _missing_from_environment(file_values: dict[str, str | None]) -> dict[str, str]:
    """Returns the file's values that the environment does not set already, under that name or an alternative one.

    The environment always wins over the file. So the file's GITHUB_TOKEN is dropped if the environment has GH_TOKEN.
    """
    environment = Variables(os.environ)
    missing = {}
    for name, text in file_values.items():
        if not text or environment.given(name):
            continue
        if name in _ALTERNATIVE_NAMES and environment.given(_ALTERNATIVE_NAMES[name]):
            continue
        missing[name] = text
    return missing
