"""Parses the text of environment variables into numbers, switches and paths, and holds their defaults.

A bad value raises a `GhcrawlError` that names the variable and says what was expected.
"""

import re
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path

from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.files import usable_path
from ghcrawl_dagster.query.counts import parse_count

_DEFAULTS = {
    "GITHUB_GRAPHQL_URL": "https://api.github.com/graphql",
    "GHCRAWL_TARGET": "100000",
    "GHCRAWL_OUTPUT": "repositories.csv",
    "GHCRAWL_SAMPLE_SEED": "0",
    "GHCRAWL_SAMPLE_OUTPUT": "sample.csv",
    "GHCRAWL_SITE": "site",
    "GHCRAWL_DIGEST_SINCE": "7d",
    "GHCRAWL_DIGEST_MIN_GAIN": "1",
    "GHCRAWL_OUTAGE_S": "900",
    "GHCRAWL_GAP_PERCENT": "0.1",
    "GHCRAWL_STALE_HOURS": "12",
    "GHCRAWL_DAILY_AT": "03:17",
    "GHCRAWL_WORKERS": "2",
}
_TRUE_WORDS = ("1", "true", "yes", "on")
_FALSE_WORDS = ("0", "false", "no", "off", "")


def parse_switch(text: str) -> bool:
    word = text.lower()
    if word in _TRUE_WORDS:
        return True
    if word in _FALSE_WORDS:
        return False
    raise ValueError


def parse_amount(text: str, maximum: int, unit: str) -> Decimal:
    """Reads a number from 0 to `maximum`, which may have a fraction and may be followed by its unit."""
    digits = text.removesuffix(unit).strip()
    if not re.fullmatch(r"\d*\.?\d+", digits, re.ASCII) or Decimal(digits) > maximum:
        raise ValueError
    return Decimal(digits)


class Variables(dict[str, str]):
    """Environment variables by name, with methods that parse them. An empty variable counts as unset."""

    def __repr__(self) -> str:
        return "Variables(...)"  # Some values are secrets, which must not appear in a log or a traceback.

    def overridden(self, values: Mapping[str, object]) -> "Variables":
        """Returns a copy with these variables set. A value of None leaves its variable as it is."""
        overrides = {name: str(value) for name, value in values.items() if value is not None}
        return Variables(self | overrides)

    def given(self, name: str) -> str:
        """Returns the text that the user set, or "" if there is none. It never returns a default."""
        return self.get(name, "").strip()

    def text(self, name: str) -> str:
        """Returns the text that the user set, or else the variable's default."""
        return self.given(name) or _DEFAULTS.get(name, "")

    def path(self, name: str, default: str = "") -> Path:
        return usable_path(self.text(name) or default, name)

    def switch(self, name: str) -> bool:
        try:
            return parse_switch(self.text(name))
        except ValueError:
            raise self.refusal(name, "true or false") from None

    def count(self, name: str, maximum: int, flag: str = "") -> int:
        """Parses a whole number from 1 to `maximum`, such as 5000 or 5k."""
        expected = f"a whole number from 1 to {maximum:,}"
        try:
            number = parse_count(self.text(name))
        except ValueError:
            raise self.refusal(name, expected, flag) from None
        if not 1 <= number <= maximum:
            raise self.refusal(name, expected, flag)
        return number

    def amount(self, name: str, maximum: int, unit: str) -> Decimal:
        try:
            return parse_amount(self.text(name), maximum, unit)
        except ValueError:
            raise self.refusal(name, f"a number from 0 to {maximum:,}") from None

    def refusal(self, name: str, expected: str, flag: str = "") -> GhcrawlError:
        """Returns the error for a bad value. It also names `flag`, if a flag can set the variable."""
        setting = f"{name} ({flag})" if flag else name
        return GhcrawlError(f"{setting} must be {expected}, not '{one_line(self.text(name))}'.")
