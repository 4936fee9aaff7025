"""The database alone: 90 days go through the real stores, without HTTP. Then the questions are timed."""

import shlex
import time
from collections.abc import Iterator
from datetime import UTC, date, datetime
from itertools import count, pairwise

from benchmarks.crawls import TARGET
from benchmarks.stage import Stage
from ghcrawl_dagster.clock import iso
from ghcrawl_dagster.crawl.planner import FILL
from ghcrawl_dagster.github.objects.repositories import Repository
from ghcrawl_dagster.github.transport.steps import chunks
from ghcrawl_dagster.postgres.access import open_database
from ghcrawl_dagster.postgres.batches import Statement, commit
from ghcrawl_dagster.postgres.crawl import lifecycle
from ghcrawl_dagster.postgres.crawl.crawls import CrawlStore
from ghcrawl_dagster.postgres.crawl.plan import PlanStore
from ghcrawl_dagster.postgres.crawl.queue import RangeQueue
from ghcrawl_dagster.postgres.repositories import save_repositories
from ghcrawl_dagster.postgres.sync.arrivals import ArrivalStore, Backfill
from ghcrawl_dagster.postgres.sync.ledger import record_readings
from ghcrawl_dagster.postgres.sync.lists import replace_list
from ghcrawl_dagster.postgres.sync.syncs import SyncStore, add_members
from ghcrawl_dagster.postgres.tables.watch import repository_details
from ghcrawl_dagster.postgres.upsert import upsert
from ghcrawl_dagster.settings import Settings
from ghcrawl_dagster.simulator.server import SimulatedClock
from ghcrawl_dagster.simulator.world import Repo, World
from ghcrawl_dagster.values.lists import Membership
from ghcrawl_dagster.values.ranges import Checkpoint, Range, Span
from ghcrawl_dagster.values.readings import CURRENT_FOR, Part, Reading

DAYS, WATCHED, _WATCHED_EVERY = 90, 200, 100
_ROWS_A_REQUEST = 400
_request_numbers = count(1)
_QUESTIONS = [
    "--help",
    "trending",
    "trending --since 80d --by percent --language rust",
    "trending --since 1mo --filter 'topic:cli license:mit stars:>1k'",
    "trending --since 1mo --per owner",
    "trending --watched --since 1y",
    "trending --since 3mo --output gains.csv",
    "history C",
    "status",
    "export",
    "export --as-of 45",
    "export --output top.parquet",
    "export --output top.xlsx",
    "export --details",
    "export --filter 'language:rust forks:>100'",
    "export --sample 400 --seed 7 --strata language",
    "sql 'select language, count(*) from repositories group by 1'",
    "sql 'select * from repositories' --output all.parquet",
    "sql 'select * from daily_gains where day = current_date order by gained desc limit 10'",
    "chart A B C",
    "chart A B C --log --align --output stars.png",
    "report --watched",
    "report --since 1mo --filter language:rust",
    "report --since 1mo",
    "report",
    "backup",
]


def history(stage: Stage) -> Iterator[str]:
    settings, world, clock = stage.settings("http://127.0.0.1:9/unused"), World(TARGET * 11 // 10), SimulatedClock()
    clock.advance(-DAYS * 86_400)
    empty, first = _megabytes(settings), _store_day(settings, world, clock)
    yield f"the first day adds {_megabytes(settings) - empty:.0f} MB"
    again = _store_day(settings, world, clock)
    yield f"{TARGET / first:,.0f} rows/s at first; {first / again:.1f} x that unchanged ({TARGET / again:,.0f} rows/s)"

    sizes = [_megabytes(settings)]
    for _ in range(DAYS - 2):
        world.next_day()
        _store_day(settings, world, clock)
        sizes.append(_megabytes(settings))
    mean, worst = (sizes[-1] - sizes[0]) / (len(sizes) - 1), max(b - a for a, b in pairwise(sizes))
    yield f"a day adds {mean:.1f} MB on average and {worst:.1f} MB at most; {sizes[-1]:.0f} MB after {DAYS} days"

    _store_details_and_list(settings, world, clock)
    yield from _questions(stage, settings, world)


def _questions(stage: Stage, settings: Settings, world: World) -> Iterator[str]:
    top = world.top(TARGET // 2)
    names = {"A": top[0], "B": top[_WATCHED_EVERY], "C": top[-1]}
    for question in _QUESTIONS:
        words = [f"{names[w].owner}/{names[w].name}" if w in names else w for w in shlex.split(question)]
        yield f"`ghcrawl {question}` takes {stage.run(settings, *words).seconds:.1f} s"
    sizes_mb = [(stage.folder / file).stat().st_size / 1e6 for file in ("report.html", "ghcrawl.dump")]
    yield "the report has {:.1f} MB and the backup {:.0f} MB".format(*sizes_mb)


def _store_details_and_list(settings: Settings, world: World, clock: SimulatedClock) -> None:
    """Details of every repository, and a watch list with past stars."""
    top, now = world.top(TARGET), clock.utcnow()
    details = [
        {"database_id": r.id, "description": r.description, "license": r.license, "topics": r.topics, "read_at": now}
        | {"fork_count": r.stars // 9, "size_kb": r.id % 90_000, "pushed_at": iso(r.created), "commit_count": r.commits}
        | dict.fromkeys(("issue_count", "open_issue_count", "pull_request_count"), 0)
        | {"homepage": None}
        for r in top
    ]
    watched = top[::_WATCHED_EVERY][:WATCHED]
    with open_database(settings, clock) as database:
        commit(database, [upsert(repository_details, details), _read(Part.DETAILS, top, now)])
        sync = SyncStore(database).begin("list", False, [], settings.stale_after, "watchlist")
        members = [Membership(repo.node_id, repo.stars) for repo in watched]
        commit(database, [add_members(sync.id, members), *replace_list(sync, {}, [])])
        commit(database, [_read(Part.PAST_STARS, watched, now)])
        for repo in watched:
            backfill = Backfill(repo.id, now.date(), 0)
            commit(database, ArrivalStore(database).save(backfill, world.arrivals(repo, now.date()), date.min))
        database.execute("analyze")  # as autovacuum would have within a minute


def _read(part: Part, repos: list[Repo], now: datetime) -> Statement:
    return record_readings([Reading(repo.id, part, now, now, now + CURRENT_FOR) for repo in repos])


def _as_read(repo: Repo, request_number: int) -> Repository:
    return Repository.model_construct(
        github_id=repo.node_id,
        database_id=repo.id,
        owner=repo.owner,
        name=repo.name,
        star_count=repo.stars,
        created_at=datetime.fromtimestamp(repo.created, UTC),
        language=repo.language,
        is_archived=repo.archived,
        request_number=request_number,
    )


def _store_day(settings: Settings, world: World, clock: SimulatedClock) -> float:
    """Returns the seconds spent committing batches."""
    clock.advance(86_400)
    rows = []
    for page in chunks(world.top(TARGET), _ROWS_A_REQUEST):
        request_number = next(_request_numbers)
        rows += [_as_read(repo, request_number) for repo in page]
    with open_database(settings, clock) as database:
        crawl, ranges = lifecycle.begin(database, settings.crawl, settings.github.endpoint, fresh=True), TARGET // FILL
        commit(database, PlanStore(database, crawl.id).add(settings.query, [Range(Span(), FILL)] * ranges, False))
        queue = RangeQueue(database, crawl.id)
        queue.claim(ranges, [])
        started = time.perf_counter()
        for start in range(0, TARGET, 1000):
            checkpoints = list(_checkpoints(rows, start, start + 1000))
            commit(database, [save_repositories(rows[start : start + 1000], crawl.id), queue.save(checkpoints)])
        seconds = time.perf_counter() - started
        commit(database, lifecycle.finish(CrawlStore(database).get(crawl.id), will_export=False))
        assert CrawlStore(database).get(crawl.id).rows == TARGET
    return seconds


def _checkpoints(rows: list[Repository], start: int, end: int) -> Iterator[Checkpoint]:
    """A batch has one for each range that it touches."""
    for first, last in pairwise(sorted({start, end, *(n for n in range(start, end) if n % FILL == 0)})):
        ids = [row.database_id for row in rows[first:last]]
        yield Checkpoint(first // FILL + 1, ids, "cursor", FILL, 0, [], done=last % FILL == 0)


def _megabytes(settings: Settings) -> float:
    """With no manual vacuum."""
    with open_database(settings) as database:
        return float(database.value("select pg_database_size(current_database())")) / 1e6
