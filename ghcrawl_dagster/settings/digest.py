"""Reads the settings of the digest, and the addresses to which it goes."""

import re
from dataclasses import dataclass

from ghcrawl_dagster.settings.variables import Variables
from ghcrawl_dagster.values.crawl.ranges import MAX_STARS

# An address can hold commas of its own, as in `?to=a,b`. So a separator counts only before the next scheme.
_BETWEEN_ADDRESSES = re.compile(r"""["']?[\s,;]+["']?(?=[a-z][a-z0-9+.-]*://)""", re.IGNORECASE)


@dataclass(frozen=True)
class DigestSettings:
    since: str  # This is a span such as 7d, or a date.
    min_gain: int


def read_digest(variables: Variables) -> DigestSettings:
    return DigestSettings(variables.text("GHCRAWL_DIGEST_SINCE"), read_min_gain(variables))


def read_min_gain(variables: Variables) -> int:
    if variables.text("GHCRAWL_DIGEST_MIN_GAIN") == "0":
        return 0
    return variables.count("GHCRAWL_DIGEST_MIN_GAIN", MAX_STARS, flag="--min-gain")


def read_addresses(variables: Variables) -> list[str]:
    """Returns each address in GHCRAWL_NOTIFY once. They are secrets."""
    text = variables.given("GHCRAWL_NOTIFY").strip("\"',; ")
    return list(dict.fromkeys(_BETWEEN_ADDRESSES.split(text))) if text else []
