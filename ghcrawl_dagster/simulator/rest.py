"""REST's star history."""

import re
from datetime import UTC, date, datetime, timedelta

from ghcrawl_dagster.simulator.execution import Json
from ghcrawl_dagster.simulator.world import World

_PATH = re.compile(r"/repositories/(\d+)/stargazers/history\?per_page=(\d+)&page=(\d+)")


def star_history(world: World, path: str, today: date) -> tuple[int, list[Json] | Json, bool]:
    """The status, the body, and whether there is another page."""
    repo = world.repos.get(int(match[1])) if (match := _PATH.fullmatch(path)) else None
    if not match or not repo or repo.forbidden:
        return 403 if repo else 404, {"message": "Not for you"}, False
    days, sunday = world.arrivals(repo, today), today - timedelta(days=today.isoweekday() % 7)
    weeks = (sunday - datetime.fromtimestamp(repo.created, UTC).date()).days // 7 + 2
    size, page = int(match[2]), int(match[3])
    body = [
        {"week": (start - date(1970, 1, 1)).days * 86_400, "days": [days[start + timedelta(days=n)] for n in range(7)]}
        for start in (sunday - timedelta(weeks=back) for back in range(weeks)[(page - 1) * size : page * size])
    ]
    return 200, body, page * size < weeks
