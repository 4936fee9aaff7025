"""The current time and sleeping, behind a class that tests and the demo can replace."""

import threading
import time
from datetime import UTC, date, datetime

_LONGEST_SLEEP_S = 30


class Clock:
    def now(self) -> float:
        return time.time()

    def today(self) -> date:
        return self.utcnow().date()

    def utcnow(self) -> datetime:
        return datetime.fromtimestamp(self.now(), UTC)

    def sleep_until(self, moment: float, interrupt: threading.Event) -> None:
        """Sleep until a time in epoch seconds, or until `interrupt` is set."""
        # A timer stands still while a laptop is suspended, so the time is checked again after each short sleep.
        while True:
            remaining_s = moment - self.now()
            if remaining_s <= 0:
                return
            was_interrupted = interrupt.wait(min(remaining_s, _LONGEST_SLEEP_S))
            if was_interrupted:
                return


def iso(moment: datetime | float) -> str:
    """Format a datetime or epoch seconds as ISO 8601 in UTC, to the second."""
    in_utc = moment.astimezone(UTC) if isinstance(moment, datetime) else datetime.fromtimestamp(moment, UTC)
    return in_utc.strftime("%Y-%m-%dT%H:%M:%SZ")
