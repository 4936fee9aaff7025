"""What earlier runs have learnt of how fast GitHub lets a kind of token go."""

from dataclasses import dataclass
from datetime import datetime, timedelta

# With no concurrency set, a run starts with the first number of requests in flight, and may rise to the second.
FIRST_IN_FLIGHT = 4
MOST_IN_FLIGHT = 16
# For this long after a refusal, no run tries a higher pace.
REFUSAL_HOLDS_FOR = timedelta(weeks=3)


@dataclass(frozen=True)
class LearntPace:
    """A *share* is the response time that a token uses in a minute, divided by 60 s: its average requests in flight."""

    token_kind: str
    in_flight: int  # The next run starts with so many requests in flight.
    safe_share: float | None  # After a refusal, this is the share that stays just under the limit.
    learnt_at: datetime

    def share_in_force(self, now: datetime) -> float | None:
        # A time far in the future came from a wrong clock, and counts as old.
        is_recent = abs(now - self.learnt_at) < REFUSAL_HOLDS_FOR
        return self.safe_share if is_recent else None

    def expected_in_flight(self, concurrency: int | None, now: datetime) -> float:
        """How many requests a run will have in flight, on average. `concurrency` is the user's setting, if any."""
        slots = concurrency or self.in_flight
        return min(slots, self.share_in_force(now) or slots)

    def describe(self, now: datetime) -> str:
        day = f"{self.learnt_at:%Y-%m-%d}"
        if self.safe_share is None:
            return f"GitHub allowed {self.in_flight} requests in flight for {self.token_kind} tokens on {day}."
        refusal = (
            f"GitHub refused {self.token_kind} tokens on {day}, at just over {self.safe_share:.1f} requests in flight"
        )
        if self.share_in_force(now):
            return f"{refusal}. Runs stay under that until {self.learnt_at + REFUSAL_HOLDS_FOR:%Y-%m-%d}."
        return f"{refusal}. The next run may try more."
