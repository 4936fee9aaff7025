"""Phrases that messages of every layer share."""

from collections.abc import Sequence

_MAX_LISTED = 5
_MINUTE_S = 60
_HOUR_S = 3_600
_DAY_S = 86_400


def population(query: str) -> str:
    return f"`{query}`" if query else "all public repositories that are not forks"


def duration(seconds: float) -> str:
    """Writes a length of time in the largest unit of which there are at least two."""
    if seconds < 2 * _MINUTE_S:
        return f"{seconds:.0f} s"
    if seconds < 2 * _HOUR_S:
        return f"{seconds / _MINUTE_S:.3g} min"
    if seconds < 2 * _DAY_S:
        return f"{seconds / _HOUR_S:.3g} h"
    return f"{seconds / _DAY_S:.0f} days"


def list_some(names: Sequence[str]) -> str:
    """The first few names, followed by the number of the others."""
    text = ", ".join(names[:_MAX_LISTED])
    if len(names) > _MAX_LISTED:
        text += f", and {len(names) - _MAX_LISTED:,} more"
    return text


def repositories(count: int) -> str:
    return "1 repository" if count == 1 else f"{count:,} repositories"


def percent(gain: float) -> str:
    """Writes a gain in percent with its sign. A small one gets a second decimal, so that it does not read as none."""
    decimals = 2 if 0 < abs(gain) < 1 else 1
    return f"{gain:+,.{decimals}f}%"


def duration_of_hours(hours: float) -> str:
    return duration(hours * _HOUR_S)
