"""Samples that anyone can draw again. The method is a promise: no release may change what a seed chooses."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.questions.selection import Selection

_METHOD = "without replacement: the rows with the lowest SHA-256 of the text '<seed>:<database_id>'"
_ALLOCATION = ", within each stratum; strata are allocated in proportion, by largest remainder, and ties go by name"


@dataclass(frozen=True)
class Sample:
    ids: list[int]
    record: dict[str, Any]  # for the manifest


def draw(chosen: Selection, size: int, seed: int, strata: str | None) -> Sample:
    frame, members = chosen.frame("language" if strata == "language" else "star_count"), defaultdict(list)
    if size > len(frame):
        raise GhcrawlError(f"--sample: cannot draw {size:,} from {len(frame):,} rows.")
    for database_id, value in frame.items():
        members[_stratum(value) if strata else ""].append(database_id)
    shares = _allocated(size, {name: len(ids) for name, ids in members.items()})

    def lot(database_id: int) -> bytes:
        return hashlib.sha256(f"{seed}:{database_id}".encode()).digest()

    record: dict[str, Any] = {"size": size, "seed": seed, "frame_size": len(frame), "method": _METHOD, "strata": strata}
    if strata:
        record["method"] += _ALLOCATION
        record["allocation"] = {name: {"frame_size": len(members[name]), "size": n} for name, n in shares.items()}
    return Sample([each for name, n in shares.items() for each in sorted(members[name], key=lot)[:n]], record)


def _stratum(value: str | int | None) -> str:
    """A language, or a power of ten of stars."""
    if isinstance(value, int):
        digits = len(str(value))
        return f"{10 ** (digits - 1) if value > 9 else 0}..{10**digits - 1}"
    return value or "(none)"


def _allocated(size: int, sizes: dict[str, int]) -> dict[str, int]:
    total = sum(sizes.values())
    shares = {name: size * sizes[name] // total for name in sorted(sizes)}
    for name in sorted(shares, key=lambda name: -(size * sizes[name] % total))[: size - sum(shares.values())]:
        shares[name] += 1
    return shares
