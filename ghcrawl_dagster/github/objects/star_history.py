"""Today's stargazers by the day that they starred, which only REST has."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError

from ghcrawl_dagster.errors import one_line
from ghcrawl_dagster.github.transport.asks import RequestKind, RestAsk
from ghcrawl_dagster.github.transport.nodes import Count, Node, as_object
from ghcrawl_dagster.github.transport.unread import Unread

WEEKS_PER_PAGE = 30
LAST_PAGE = 100


class _Week(Node):
    week: Annotated[int, Field(ge=0, lt=2**33)]
    days: Annotated[list[Count], Field(min_length=7, max_length=7)]

    @property
    def sunday(self) -> date:
        """The nearest, since the week's midnight is not promised to be UTC's."""
        return date(1970, 1, 1) + timedelta(days=round(self.week / 86_400))


_WEEKS = TypeAdapter(list[_Week])


@dataclass(frozen=True)
class Weeks:
    stars_by_day: dict[date, int]
    has_older: bool


@dataclass(frozen=True)
class StarHistory(RestAsk[Weeks | Unread]):
    """Thirty weeks, the newest first. By numeric id, which no rename or reused name can lead astray."""

    database_id: int
    page: int

    kind = RequestKind("star_history", initial_capacity=1, min_capacity=1, max_capacity=1)

    def path(self) -> str:
        return f"/repositories/{self.database_id}/stargazers/history?per_page={WEEKS_PER_PAGE}&page={self.page}"

    def read(self, status: int, value: Any, has_next: bool) -> Weeks | Unread | None:
        if status in (403, 451):
            message = one_line(as_object(value).get("message", "no reason given"))
            return Unread(f"refused by GitHub (HTTP {status}: {message})", is_fault=False)
        if status in (404, 405, 410, 501):
            return Unread.NOT_FOUND
        if status != 200:
            return None
        try:
            weeks = _WEEKS.validate_python(value)
        except ValidationError:
            return None
        if not weeks and self.page > 1:  # the page before said that there was more
            return None
        days = {week.sunday + timedelta(days=n): stars for week in weeks for n, stars in enumerate(week.days)}
        return Weeks(days, has_next and bool(weeks) and self.page < LAST_PAGE)

    def fallback_answer(self, why: Unread) -> Unread:
        return why
