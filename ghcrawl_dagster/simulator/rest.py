"""Answers the REST endpoints: a repository's stars by the day on which they were given, and its contributors."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from ghcrawl_dagster.simulator.execution import Json
from ghcrawl_dagster.simulator.world import Repo, World

# This matches a path such as /repositories/42/stargazers/history?per_page=30&page=1.
_STAR_HISTORY_PATH = re.compile(
    r"/repositories/(?P<repo_id>\d+)/stargazers/history\?per_page=(?P<per_page>\d+)&page=(?P<page>\d+)"
)
_CONTRIBUTORS_PATH = re.compile(r"/repositories/(?P<repo_id>\d+)/contributors\?per_page=1&anon=1")


@dataclass(frozen=True)
class RestPage:
    status: int
    body: list[Json] | Json | bytes
    last_page: int | None = None  # This is set if more pages follow.


NOT_FOUND = RestPage(404, {"message": "Not for you"})
_FORBIDDEN = RestPage(403, {"message": "Not for you"})
_TOO_LARGE = RestPage(403, {"message": "The history or contributor list is too large to list them."})


def rest_page(world: World, path: str, today: date) -> RestPage:
    match = _STAR_HISTORY_PATH.fullmatch(path) or _CONTRIBUTORS_PATH.fullmatch(path)
    if not match:
        return NOT_FOUND
    repo = world.repos.get(int(match["repo_id"]))
    if repo is None:
        return NOT_FOUND
    if repo.forbidden:
        return _FORBIDDEN
    if match.re is _CONTRIBUTORS_PATH:
        return _first_contributor(repo)
    return _star_history(world, repo, today, int(match["page"]), int(match["per_page"]))


def _first_contributor(repo: Repo) -> RestPage:
    if not repo.commits:
        return RestPage(204, b"")
    if repo.contributors is None:
        return _TOO_LARGE
    return RestPage(200, [{"login": "someone"}], last_page=repo.contributors if repo.contributors > 1 else None)


def _star_history(world: World, repo: Repo, today: date, page: int, per_page: int) -> RestPage:
    """Returns one page of weeks, with the current week first. A week runs from Sunday to Saturday."""
    stars_by_day = world.arrivals(repo, today)
    days_since_sunday = today.isoweekday() % 7
    latest_sunday = today - timedelta(days=days_since_sunday)
    # Besides the full weeks in between, there are the current week and the week in which the repository was created.
    full_weeks = (latest_sunday - repo.created_on).days // 7
    week_count = full_weeks + 2

    page_end = page * per_page
    page_start = page_end - per_page
    weeks = []
    for weeks_ago in range(week_count)[page_start:page_end]:
        sunday = latest_sunday - timedelta(weeks=weeks_ago)
        weeks.append(_week(sunday, stars_by_day))
    last_page = math.ceil(week_count / per_page)
    return RestPage(200, weeks, last_page if page < last_page else None)


def _week(sunday: date, stars_by_day: Counter[date]) -> Json:
    """Returns the week's start in epoch seconds, and the stars of each of its seven days."""
    starts_at = datetime.combine(sunday, time.min, UTC)
    daily_stars = [stars_by_day[sunday + timedelta(days=offset)] for offset in range(7)]
    return {"week": int(starts_at.timestamp()), "days": daily_stars}
