"""Measures the database by itself.

90 days of crawls are written through the real stores, without HTTP. Then the commands that read them are timed.
"""

import shlex
import subprocess
import time
from collections.abc import Iterator
from datetime import UTC, date, datetime
from itertools import count, pairwise
from statistics import fmean

from benchmarks.crawls import TARGET
from benchmarks.site import measure_site
from benchmarks.stage import GHCRAWL, Stage, database_mb
from ghcrawl_dagster.clock import iso
from ghcrawl_dagster.crawl.planner import TARGET_RANGE_SIZE
from ghcrawl_dagster.github.objects.repositories import Repository
from ghcrawl_dagster.postgres.access import open_database
from ghcrawl_dagster.postgres.crawl import lifecycle
from ghcrawl_dagster.postgres.crawl.crawls import CrawlStore
from ghcrawl_dagster.postgres.crawl.plan import PlanStore
from ghcrawl_dagster.postgres.crawl.queue import RangeQueue
from ghcrawl_dagster.postgres.ledger import record_readings
from ghcrawl_dagster.postgres.repositories import save_repositories
from ghcrawl_dagster.postgres.sync.arrivals import Backfill, save_days
from ghcrawl_dagster.postgres.sync.lists import replace_list
from ghcrawl_dagster.postgres.sync.syncs import SyncStore, add_members
from ghcrawl_dagster.postgres.tables.watch import repository_details
from ghcrawl_dagster.postgres.writing.batches import Statement, commit
from ghcrawl_dagster.postgres.writing.upsert import upsert
from ghcrawl_dagster.settings.environment import Settings
from ghcrawl_dagster.simulator.server import SimulatedClock
from ghcrawl_dagster.simulator.world import Repo, World
from ghcrawl_dagster.values.chunks import chunks
from ghcrawl_dagster.values.crawl.ranges import Checkpoint, Range, Span
from ghcrawl_dagster.values.lists import Membership
from ghcrawl_dagster.values.readings import CURRENT_FOR, DETAILS, PAST_STARS, Reading

_DAYS = 90
_DAY_S = 86_400
# The watch list holds every hundredth repository from the top, until it has 200.
_WATCHED_COUNT = 200
_WATCHED_EVERY = 100
_ROWS_PER_REQUEST = 400
_ROWS_PER_BATCH = 1_000
_request_numbers = count(1)
# A week in the middle of the history has a share of each table, by its number of rows.
_BYTES_OF_A_WEEK = """
with week as (select date_trunc('week', current_date - 40) as start)
select sum(pg_total_relation_size(table_name) * share)
from (
    select 'star_history' as table_name, avg((date_trunc('week', observed_at) = start)::integer) as share
    from star_history, week
    union all
    select table_name, avg((date_trunc('week', finished_at) = start)::integer)
    from (
        select 'rankings' as table_name, crawl_id from rankings
        union all select 'kept_ranks', crawl_id from kept_ranks
        union all select 'crawl_ranges', crawl_id from crawl_ranges
        union all select 'crawl_sightings', crawl_id from crawl_sightings
        union all select 'crawl_absences', crawl_id from crawl_absences
        union all select 'crawls', id from crawls
    ) rows_of_crawls
    join crawls on crawls.id = crawl_id, week
    group by table_name
) shares
"""
# A, B and C stand for repositories, whose names `_time_commands` fills in.
_COMMANDS = [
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
    "digest",
    "backup",
]


def history(stage: Stage) -> Iterator[str]:
    settings = stage.settings("http://127.0.0.1:9/unused")
    world = World(size=TARGET * 11 // 10)
    clock = SimulatedClock()
    clock.advance(-_DAYS * _DAY_S)

    empty_mb = database_mb(settings)
    first_day_s = _store_day(settings, world, clock)
    yield f"the first day adds {database_mb(settings) - empty_mb:.0f} MB"

    # The world does not change before the second day, so that day measures the writing of unchanged rows.
    unchanged_day_s = _store_day(settings, world, clock)
    yield (
        f"{TARGET / first_day_s:,.0f} rows/s at first; "
        f"{first_day_s / unchanged_day_s:.1f} x that unchanged ({TARGET / unchanged_day_s:,.0f} rows/s)"
    )

    sizes_mb = [database_mb(settings)]
    for _ in range(_DAYS - 2):
        world.next_day()
        _store_day(settings, world, clock)
        sizes_mb.append(database_mb(settings))
    daily_growth_mb = [after - before for before, after in pairwise(sizes_mb)]
    yield (
        f"a day adds {fmean(daily_growth_mb):.1f} MB on average and {max(daily_growth_mb):.1f} MB at most; "
        f"{sizes_mb[-1]:.0f} MB after {_DAYS} days"
    )

    _store_details_and_list(settings, world, clock)
    yield from _time_commands(stage, settings, world)
    yield from measure_site(stage, settings)
    yield from _prune(stage, settings)


def _prune(stage: Stage, settings: Settings) -> Iterator[str]:
    measurement = stage.run(settings, "prune", "--older-than", "0d", "--yes")
    subprocess.run([GHCRAWL, "sql"], input=b"vacuum full", env=settings.variables, capture_output=True, check=True)
    with open_database(settings) as database:
        week_bytes = database.value(_BYTES_OF_A_WEEK)
    yield (
        f"`ghcrawl prune` takes {measurement.seconds:.0f} s; after `vacuum full`, a pruned week takes "
        f"{float(week_bytes) / 1e6:.1f} MB and the database {database_mb(settings):.0f} MB"
    )


def _time_commands(stage: Stage, settings: Settings, world: World) -> Iterator[str]:
    top = world.top(TARGET // 2)
    # A and B are on the watch list, and C is only in the crawl.
    repos_by_letter = {"A": top[0], "B": top[_WATCHED_EVERY], "C": top[-1]}
    names_by_letter = {letter: f"{repo.owner}/{repo.name}" for letter, repo in repos_by_letter.items()}
    for command in _COMMANDS:
        arguments = [names_by_letter.get(word, word) for word in shlex.split(command)]
        measurement = stage.run(settings, *arguments)
        yield f"`ghcrawl {command}` takes {measurement.seconds:.1f} s"
    report_mb = (stage.folder / "report.html").stat().st_size / 1e6
    backup_mb = (stage.folder / "ghcrawl.dump").stat().st_size / 1e6
    yield f"the report has {report_mb:.1f} MB and the backup {backup_mb:.0f} MB"


def _store_details_and_list(settings: Settings, world: World, clock: SimulatedClock) -> None:
    """Stores the details of every crawled repository, and a watch list with its past stars."""
    top = world.top(TARGET)
    watched = top[::_WATCHED_EVERY][:_WATCHED_COUNT]
    now = clock.utcnow()
    details = [_details_row(repo) for repo in top]
    with open_database(settings, clock) as database:
        commit(database, [upsert(repository_details, details), _record_in_ledger(DETAILS, top, now)])

        sync = SyncStore(database).begin(
            subject="list", is_full=False, steps=[], stale_after=settings.stale_after, list_name="watchlist"
        )
        members = [Membership(repo.node_id, repo.stars) for repo in watched]
        commit(database, [add_members(sync.id, members), *replace_list(sync, entries=[], problems=[])])

        commit(database, [_record_in_ledger(PAST_STARS, watched, now)])
        for repo in watched:
            backfill = Backfill(repo.id, newest_day=now.date(), excess=0)
            stars_by_day = world.arrivals(repo, now.date())
            commit(database, save_days(backfill, stars_by_day, date.min))

        database.execute("analyze")  # In real use, autovacuum would update the statistics within a minute.


def _details_row(repo: Repo) -> dict[str, object]:
    """Returns a row of `repository_details`. Values that the world does not hold are derived from ones that it does."""
    return {
        "database_id": repo.id,
        "description": repo.description,
        "license": repo.license,
        "topics": repo.topics,
        "fork_count": repo.stars // 9,
        "size_kb": repo.id % 90_000,
        "pushed_at": iso(repo.created),
        "commit_count": repo.commits,
        "issue_count": 0,
        "open_issue_count": 0,
        "pull_request_count": 0,
        "homepage": None,
    }


def _record_in_ledger(part: str, repos: list[Repo], now: datetime) -> Statement:
    """Returns the statement which records that this part of each repository has just been read in full."""
    stale_at = now + CURRENT_FOR
    readings = [Reading(repo.id, part, read_at=now, read_in_full_at=now, stale_at=stale_at) for repo in repos]
    return record_readings(readings)


def _crawled_rows(world: World) -> list[Repository]:
    """Returns the top repositories as a crawl would read them, each with the number of the request that it came in."""
    rows = []
    for repos in chunks(world.top(TARGET), _ROWS_PER_REQUEST):
        request_number = next(_request_numbers)
        rows += [_crawled_row(repo, request_number) for repo in repos]
    return rows


def _crawled_row(repo: Repo, request_number: int) -> Repository:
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
    """Moves the clock on by a day and stores a whole crawl. Returns the seconds spent committing its batches."""
    clock.advance(_DAY_S)
    rows = _crawled_rows(world)
    with open_database(settings, clock) as database:
        crawl = lifecycle.begin(database, settings.crawl, settings.github.endpoint, fresh=True)

        # The plan is made up: it has full ranges of equal size, and this process claims them all.
        range_count = TARGET // TARGET_RANGE_SIZE
        ranges = [Range(Span(), TARGET_RANGE_SIZE)] * range_count
        commit(database, PlanStore(database, crawl.id).add(settings.query, ranges, exhausted=False))
        queue = RangeQueue(database, crawl.id)
        queue.claim(range_count, [])

        started = time.perf_counter()
        for start in range(0, TARGET, _ROWS_PER_BATCH):
            end = start + _ROWS_PER_BATCH
            checkpoints = list(_checkpoints(rows, start, end))
            commit(database, [save_repositories(rows[start:end], crawl.id), queue.save(checkpoints)])
        seconds = time.perf_counter() - started

        crawls = CrawlStore(database)
        commit(database, lifecycle.finish(crawls.get(crawl.id), will_export=False))
        assert crawls.get(crawl.id).rows == TARGET
    return seconds


def _checkpoints(rows: list[Repository], batch_start: int, batch_end: int) -> Iterator[Checkpoint]:
    """Yields a checkpoint for each range that has rows in the batch `rows[batch_start:batch_end]`."""
    start = batch_start
    while start < batch_end:
        range_number = start // TARGET_RANGE_SIZE + 1  # Ranges are numbered from 1.
        range_end = range_number * TARGET_RANGE_SIZE
        end = min(range_end, batch_end)
        yield Checkpoint(
            number=range_number,
            ids=[row.database_id for row in rows[start:end]],
            cursor="cursor",
            count=TARGET_RANGE_SIZE,
            unreadable=0,
            gaps=[],
            done=end == range_end,
        )
        start = end
