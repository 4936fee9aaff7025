"""Time, as something that tests and the demo can replace."""

import threading
import time
from datetime import UTC, datetime


class Clock:
    def now(self) -> float:
        return time.time()

    def utcnow(self) -> datetime:
        return datetime.fromtimestamp(self.now(), UTC)

    def sleep_until(self, moment: float, interrupt: threading.Event) -> None:
        # In short naps, since a timer stands still while a laptop is suspended.
        while (left := moment - self.now()) > 0 and not interrupt.wait(min(left, 30)):
            pass


def iso(moment: datetime | float) -> str:
    """ISO 8601 in UTC, to the second."""
    aware = moment.astimezone(UTC) if isinstance(moment, datetime) else datetime.fromtimestamp(moment, UTC)
    return aware.strftime("%Y-%m-%dT%H:%M:%SZ")
