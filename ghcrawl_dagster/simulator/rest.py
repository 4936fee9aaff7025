"""Answers the REST endpoint that gives a repository's stars by the day on which they were given."""

import re
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from ghcrawl_dagster.simulator.execution import Json
from ghcrawl_dagster.simulator.world import World

# This matches a path such as /repositories/42/stargazers/history?per_page=30&page=1.
_STAR_HISTORY_PATH = re.compile(
    r"/repositories/(?P<repo_id>\d+)/stargazers/history\?per_page=(?P<per_page>\d+)&page=(?P<page>\d+)"
)


@dataclass(frozen=True)
class RestPage:
    status: int
    body: list[Json] | Json
    has_next: bool = False


NOT_FOUND = RestPage(404, {"message": "Not for you"})
_FORBIDDEN = RestPage(403, {"message": "Not for you"})


def star_history(world: World, path: str, today: date) -> RestPage:
    """Returns one page of weeks, with the current week first. A week runs from Sunday to Saturday."""
    match = _STAR_HISTORY_PATH.fullmatch(path)
    if not match:
        return NOT_FOUND
    repo = world.repos.get(int(match["repo_id"]))
    if repo is None:
        return NOT_FOUND
    if repo.forbidden:
        return _FORBIDDEN

    stars_by_day = world.arrivals(repo, today)
    days_since_sunday = today.isoweekday() % 7
    latest_sunday = today - timedelta(days=days_since_sunday)
    # Besides the full weeks in between, there are the current week and the week in which the repository was created.
    full_weeks = (latest_sunday - repo.created_on).days // 7
    week_count = full_weeks + 2

    per_page = int(match["per_page"])
    page_end = int(match["page"]) * per_page
    page_start = page_end - per_page
    weeks = []
    for weeks_ago in range(week_count)[page_start:page_end]:
        sunday = latest_sunday - timedelta(weeks=weeks_ago)
        weeks.append(_week(sunday, stars_by_day))
    return RestPage(200, weeks, has_next=page_end < week_count)


def _week(sunday: date, stars_by_day: Counter[date]) -> Json:
    """Returns the week's start in epoch seconds, and the stars of each of its seven days."""
    starts_at = datetime.combine(sunday, time.min, UTC)
    daily_stars = [stars_by_day[sunday + timedelta(days=offset)] for offset in range(7)]
    return {"week": int(starts_at.timestamp()), "days": daily_stars}
