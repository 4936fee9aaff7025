"""The places in a ranking where a crawl counted repositories that it could not read.

The ids of those repositories are unknown, so they can be matched with known repositories only by their star counts.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

# Stars move between two readings, so a repository may lie outside its blind spot by this share of its stars.
_DRIFT_SHARE = 0.05


@dataclass(frozen=True)
class BlindSpot:
    """Stands for `size` unidentified repositories that each have between `min_stars` and `max_stars` stars."""

    min_stars: int
    max_stars: int
    size: int

    @property
    def lowest_plausible(self) -> int:
        return int(self.min_stars * (1 - _DRIFT_SHARE))

    @property
    def highest_plausible(self) -> int:
        return int(self.max_stars * (1 + _DRIFT_SHARE))

    def may_hold(self, other: "BlindSpot") -> bool:
        """Say whether the two overlap once drift is allowed for, so that they may mean the same repository."""
        return other.min_stars <= self.highest_plausible and self.lowest_plausible <= other.max_stars


def unexplained(spots: Iterable[BlindSpot], explanations: Iterable[BlindSpot]) -> list[BlindSpot]:
    """Return what is left of `spots` after matching their repositories with those of `explanations`.

    Each repository of an explanation cancels at most one repository of a spot, which must have about the same stars.
    """
    ordered_explanations = sorted(explanations, key=lambda explanation: explanation.max_stars)
    unused_sizes = [explanation.size for explanation in ordered_explanations]
    remaining_spots = []
    for spot in sorted(spots, key=lambda spot: spot.max_stars):
        unmatched = spot.size
        for index, explanation in enumerate(ordered_explanations):
            if spot.may_hold(explanation):
                matched = min(unmatched, unused_sizes[index])
                unmatched -= matched
                unused_sizes[index] -= matched
        if unmatched:
            remaining_spots.append(replace(spot, size=unmatched))
    return remaining_spots
