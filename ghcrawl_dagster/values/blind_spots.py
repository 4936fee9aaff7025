"""Where in the ranking a crawl counted repositories that it could not read, and whose ids it therefore lacks."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

_DRIFT = 0.05  # Stars move between two readings, so a repository may lie this share outside the span that it was in.


@dataclass(frozen=True)
class BlindSpot:
    min_stars: int
    max_stars: int
    size: int

    @property
    def lowest_plausible(self) -> int:
        return int(self.min_stars * (1 - _DRIFT))

    @property
    def highest_plausible(self) -> int:
        return int(self.max_stars * (1 + _DRIFT))

    def may_hold(self, other: "BlindSpot") -> bool:
        return other.min_stars <= self.highest_plausible and self.lowest_plausible <= other.max_stars


def unexplained(spots: Iterable[BlindSpot], explanations: Iterable[BlindSpot]) -> list[BlindSpot]:
    """What is left of `spots` when each repository of `explanations` has accounted for one with about its stars."""
    ordered_explanations = sorted(explanations, key=lambda each: each.max_stars)
    unused = [each.size for each in ordered_explanations]
    left = []
    for spot in sorted(spots, key=lambda each: each.max_stars):
        size = spot.size
        for place, explanation in enumerate(ordered_explanations):
            if spot.may_hold(explanation):
                matched = min(size, unused[place])
                size -= matched
                unused[place] -= matched
        if size:
            left.append(replace(spot, size=size))
    return left
