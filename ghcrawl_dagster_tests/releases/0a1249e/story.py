"""How this folder's files were made. It runs only in a checkout of that release: `pytest story.py`."""

import json
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.simulator.api import Response
from ghcrawl_dagster.simulator.world import World
from ghcrawl_dagster_tests.rig import DAY, name_of

HERE = Path(__file__).parent


def test_story(rig):
    rig.clock.advance(datetime(2026, 12, 10, 12, tzinfo=UTC).timestamp() - rig.clock.now())
    rig.api.world = World(300, most_stars=2_000)
    rig.set(GHCRAWL_TARGET=12)
    steady, banned, large, named = rig.world.top(4)
    owned = rig.world.top(300)[-2:]
    for repo in owned:
        repo.owner = "acme"
    now = int(rig.clock.now())
    for repo in (steady, banned, large, named, *owned):
        repo.created = now - 100 * DAY
    for repo, size in ((steady, 12), (banned, 4), (large, 260)):
        rig.world.tracker(repo.id).fill(size, now - 90 * DAY, now - 2 * DAY)
    rig.watch(steady, banned, "acme", "nobody/nothing")

    # Four days. On the second and third, one watched repository cannot be read, and on the third the sync is all.
    for day in range(4):
        steady.stars += 10
        banned.stars += 7
        if day != 2:
            rig.crawl(GHCRAWL_DETAILS=day == 0)
        banned.forbidden = day in (1, 2)
        rig.sync(GHCRAWL_ACTIVITY=True)
        banned.forbidden = False
        rig.clock.advance(DAY)

    # The last day has a sync of one name, a crawl that is within limits, and a sync that stops in a first copy.
    rig.sync(name_of(named))
    rig.crawl(GHCRAWL_QUERY="stars:>=1", GHCRAWL_TARGET=120)
    hidden = rig.world.top(20)[-1]
    hidden.forbidden = True
    rig.crawl(GHCRAWL_QUERY="stars:>=1", GHCRAWL_TARGET=120)
    rig.watch(steady, banned, large, "acme", "nobody/nothing")
    stop_at = rig.api.stats["items"] + 170
    rig.api.intercept = lambda _: Response(503, b"") if rig.api.stats["items"] > stop_at else None
    with suppress(GhcrawlError):
        rig.sync(GHCRAWL_ACTIVITY=True, GHCRAWL_CONCURRENCY=1, GHCRAWL_OUTAGE_S=5)

    tables = ["issues", "pull_requests", "comments", "reviews", "star_arrivals", "repository_details"]
    commands = [
        ["status", "--json", "--limit", "50"],
        ["status", "--syncs", "--json", "--limit", "50"],
        ["trending", "--json"],
        ["trending", "--json", "--since", "3d", "--per", "owner"],
        *(["history", "--json", name_of(repo)] for repo in (steady, named)),
        *(["activity", "--json", name_of(repo)] for repo in (steady, large)),
        *(["export", "--output", "-", "--as-of", str(crawl)] for crawl in range(1, 6)),
        ["export", "--output", "-", "--details"],
        ["export", "--output", "-", "--filter", "license:mit"],
        ["export", "--output", "-", "--watched", "--details"],
        ["sql", "select * from watched_repositories order by 1", "--output", "-"],
        *(
            ["sql", f"select count(*), md5(string_agg(t::text, '' order by t::text collate \"C\")) from {table} t"]
            for table in tables
        ),
        ["sql", "select github_id, review_id, created_at from review_comments order by database_id", "--output", "-"],
    ]
    cases = []
    for command in commands:
        result = rig.cli(*command)
        assert result.exit_code == 0, result.output
        printed = json.loads(result.stdout) if "--json" in command else result.stdout
        cases.append(json.dumps({"command": command, "stdout": printed}))
    (HERE / "printed.json").write_text("[\n" + ",\n".join(cases) + "\n]\n")
    assert rig.cli("backup", HERE / "ghcrawl.dump").exit_code == 0
