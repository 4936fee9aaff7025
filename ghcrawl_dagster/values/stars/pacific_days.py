"""Days in US Pacific time. GitHub counts past stars by these days, whatever time zone its labels suggest."""

from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

_PACIFIC = ZoneInfo("America/Los_Angeles")


def pacific_day(moment: datetime) -> date:
    return moment.astimezone(_PACIFIC).date()


def pacific_midnight(day: date) -> datetime:
    return datetime.combine(day, time(), _PACIFIC)


def start_of_pacific_day(moment: datetime) -> datetime:
    return pacific_midnight(pacific_day(moment))


def last_ended_day(moment: datetime) -> date:
    """Return the latest Pacific day that was over at this moment, and whose count is therefore complete."""
    return pacific_day(moment) - timedelta(days=1)
