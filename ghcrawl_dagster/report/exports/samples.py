"""Draws samples that anyone can draw again. No release may change which rows a seed selects."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from typing import Any

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.questions.selection import Selection

_METHOD = "without replacement: the rows with the lowest SHA-256 of the text '<seed>:<database_id>'"
_ALLOCATION = ", within each stratum; strata are allocated in proportion, by largest remainder, and ties go by name"


@dataclass(frozen=True)
class Sample:
    ids: list[int]
    record: dict[str, Any]  # This describes the sample in the manifest.


def draw_sample(selection: Selection, size: int, seed: int, strata: str | None) -> Sample:
    """Draw `size` of the selected rows. `strata` is "language", "stars", or None for a simple random sample."""
    # The sampling frame maps the id of each row to the value that decides its stratum.
    frame = selection.frame("language" if strata == "language" else "star_count")
    if size > len(frame):
        raise GhcrawlError(f"--sample: cannot draw {size:,} from {len(frame):,} rows.")

    # Without strata, all rows are in one stratum that has no name.
    ids_by_stratum: dict[str, list[int]] = defaultdict(list)
    for database_id, value in frame.items():
        stratum = _stratum_name(value) if strata else ""
        ids_by_stratum[stratum].append(database_id)
    stratum_sizes = {stratum: len(ids) for stratum, ids in ids_by_stratum.items()}
    allocation = _allocate(size, stratum_sizes)

    drawn_ids: list[int] = []
    for stratum, count in allocation.items():
        shuffled_ids = sorted(ids_by_stratum[stratum], key=partial(_seeded_hash, seed))
        drawn_ids += shuffled_ids[:count]

    record: dict[str, Any] = {"size": size, "seed": seed, "frame_size": len(frame), "method": _METHOD, "strata": strata}
    if strata:
        record["method"] += _ALLOCATION
        record["allocation"] = {
            stratum: {"frame_size": stratum_sizes[stratum], "size": count} for stratum, count in allocation.items()
        }
    return Sample(drawn_ids, record)


def _seeded_hash(seed: int, database_id: int) -> bytes:
    return hashlib.sha256(f"{seed}:{database_id}".encode()).digest()


def _stratum_name(value: str | int | None) -> str:
    """The stratum of a language, which is its name, or of a star count, which is a range such as `100..999`."""
    if not isinstance(value, int):
        return value or "(none)"
    digit_count = len(str(value))
    lowest = 0 if digit_count == 1 else 10 ** (digit_count - 1)
    highest = 10**digit_count - 1
    return f"{lowest}..{highest}"


def _allocate(sample_size: int, stratum_sizes: dict[str, int]) -> dict[str, int]:
    """Divide the sample among the strata in proportion to their sizes, by the largest remainder method."""
    frame_size = sum(stratum_sizes.values())
    allocation = {}
    remainders = {}
    for stratum in sorted(stratum_sizes):
        allocation[stratum], remainders[stratum] = divmod(sample_size * stratum_sizes[stratum], frame_size)

    # Rounding down leaves some rows over. The strata with the largest remainders get one each, and ties go by name.
    rows_left_over = sample_size - sum(allocation.values())
    largest_remainder_first = sorted(remainders, key=lambda stratum: (-remainders[stratum], stratum))
    for stratum in largest_remainder_first[:rows_left_over]:
        allocation[stratum] += 1
    return allocation
