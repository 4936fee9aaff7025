"""The ask for a repository's star history: how many of its present stargazers starred it on each day.

Only the REST API has this. It answers in pages of weeks, the newest first, with a count for each day of a week.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from http import HTTPStatus
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError

from ghcrawl_dagster.github.objects.rest import definite_refusal
from ghcrawl_dagster.github.transport.asks import RequestKind, RestAsk
from ghcrawl_dagster.github.transport.nodes import Count, Node
from ghcrawl_dagster.github.transport.unread import Unread

WEEKS_PER_PAGE = 30
LAST_PAGE = 100  # No page after this one is asked for.

_EPOCH = date(1970, 1, 1)
_SECONDS_PER_DAY = 86_400
# This is in the year 2242. A bound keeps an absurd time from overflowing `date`.
_EPOCH_SECONDS_LIMIT = 2**33


class _Week(Node):
    week: Annotated[int, Field(ge=0, lt=_EPOCH_SECONDS_LIMIT)]  # The week starts at this time, in epoch seconds.
    days: Annotated[list[Count], Field(min_length=7, max_length=7)]  # These are the stars of each day, Sunday first.

    @property
    def sunday(self) -> date:
        """The week's first day. It is rounded, because GitHub does not promise that a week starts at midnight UTC."""
        return _EPOCH + timedelta(days=round(self.week / _SECONDS_PER_DAY))


_WEEKS = TypeAdapter(list[_Week])


@dataclass(frozen=True)
class Weeks:
    """One page of star history."""

    stars_by_day: dict[date, int]
    has_older: bool  # True means that there is a further page to ask for.


@dataclass(frozen=True)
class StarHistory(RestAsk[Weeks | Unread]):
    """An ask for one page of a repository's star history. Page 1 holds the latest weeks.

    It uses the numeric id, because after a rename the old name may belong to another repository.
    """

    database_id: int
    page: int

    kind = RequestKind("star_history", initial_capacity=1, min_capacity=1, max_capacity=1)

    def path(self) -> str:
        return f"/repositories/{self.database_id}/stargazers/history?per_page={WEEKS_PER_PAGE}&page={self.page}"

    def read(self, status: int, value: Any, links: Mapping[str, str]) -> Weeks | Unread | None:
        """Parses the response. Returns None if it is unusable, so that the request is tried again."""
        if refusal := definite_refusal(status, value):
            return refusal
        if status != HTTPStatus.OK:
            return None

        try:
            weeks = _WEEKS.validate_python(value)
        except ValidationError:
            return None
        if not weeks and self.page > 1:
            # The page before this one said that there was more, so an empty page is a fault.
            return None

        has_older = "next" in links and bool(weeks) and self.page < LAST_PAGE
        return Weeks(_stars_by_day(weeks), has_older)

    def fallback_answer(self, why: Unread) -> Unread:
        return why


def _stars_by_day(weeks: list[_Week]) -> dict[date, int]:
    stars_by_day = {}
    for week in weeks:
        for days_after_sunday, stars in enumerate(week.days):
            stars_by_day[week.sunday + timedelta(days=days_after_sunday)] = stars
    return stars_by_day
