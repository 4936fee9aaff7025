"""Turns the text of environment variables into values, or refuses it by name."""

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
    "GHCRAWL_CONCURRENCY": "4",
    "GHCRAWL_OUTAGE_S": "900",
    "GHCRAWL_GAP_PERCENT": "0.1",
    "GHCRAWL_STALE_HOURS": "12",
    "GHCRAWL_DAILY_AT": "03:17",
    "GHCRAWL_WORKERS": "2",
}
_YES = ("1", "true", "yes", "on")
_NO = ("0", "false", "no", "off", "")


def parse_switch(text: str) -> bool:
    if text.lower() not in _YES + _NO:
        raise ValueError
    return text.lower() in _YES


def parse_amount(text: str, most: int, unit: str) -> Decimal:
    """Reads a number from 0 to `most`, which may have a fraction and may be followed by its unit."""
    digits = text.removesuffix(unit).strip()
    if not re.fullmatch(r"\d*\.?\d+", digits, re.ASCII) or Decimal(digits) > most:
        raise ValueError
    return Decimal(digits)


class Variables(dict[str, str]):
    """An empty variable counts as unset."""

    def __repr__(self) -> str:
        return "Variables(...)"  # some are secrets

    def overridden(self, values: Mapping[str, object]) -> "Variables":
        return Variables(self | {name: str(value) for name, value in values.items() if value is not None})

    def given(self, name: str) -> str:
        return self.get(name, "").strip()

    def text(self, name: str) -> str:
        return self.given(name) or _DEFAULTS.get(name, "")

    def path(self, name: str, default: str = "") -> Path:
        return usable_path(self.text(name) or default, name)

    def switch(self, name: str) -> bool:
        try:
            return parse_switch(self.text(name))
        except ValueError:
            raise self.refusal(name, "true or false") from None

    def count(self, name: str, most: int, flag: str = "") -> int:
        try:
            number = parse_count(self.text(name))
        except ValueError:
            number = 0
        if not 1 <= number <= most:
            raise self.refusal(name, f"a whole number from 1 to {most:,}", flag)
        return number

    def amount(self, name: str, most: int, unit: str) -> Decimal:
        try:
            return parse_amount(self.text(name), most, unit)
        except ValueError:
            raise self.refusal(name, f"a number from 0 to {most:,}") from None

    def refusal(self, name: str, wanted: str, flag: str = "") -> GhcrawlError:
        return GhcrawlError(
            f"{name}{f' ({flag})' if flag else ''} must be {wanted}, not '{one_line(self.text(name))}'."
        )
