"""The contract that every part keeps. A new part is tested here as soon as it is in the list of parts."""

import subprocess
import sys
from contextlib import closing

import pytest

from ghcrawl_dagster.doctor.sender import Sender
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.simulator.api import Response
from ghcrawl_dagster.sync.parts import PARTS
from ghcrawl_dagster.values.syncs import Member
from ghcrawl_dagster_tests.rig import DAY, ROOT, name_of
from ghcrawl_dagster_tests.sync.activity.truth import now

# These columns say when a row was stored, and so differ between two databases.
READING_TIMES = "{read_at, observed_at, observed_in, changed_in}"


@pytest.fixture(params=PARTS, ids=lambda part: part.name)
def part(request, rig):
    """It is the only part that is switched on."""
    for each in PARTS:
        if each.switch:
            rig.set(**{each.switch_option.variable: each is request.param})
    return request.param


@pytest.fixture
def repos(rig):
    repos = rig.world.top(3)
    for repo in repos:
        repo.created = now(rig) - 500 * DAY
        rig.world.tracker(repo.id).fill(12, now(rig) - 60 * DAY, now(rig) - 2 * DAY)
        for days_ago in range(40, 0, -1):
            rig.world.releases(repo.id).publish(now(rig) - days_ago * DAY)
    rig.watch(*repos)
    return repos


def rows_of(rig, part):
    sql = "select (to_jsonb(t) - cast(:ignored as text[]))::text from {} t order by 1"
    return {table: rig.sql(sql.format(table), ignored=READING_TIMES) for table in part.tables}


def ledger(rig, part):
    rows = rig.database.rows("select * from readings where part = :part", part=part.name)
    return {row.database_id: row for row in rows}


def requests_of(rig, run):
    before = rig.api.stats["requests"] + rig.api.stats["gets"]
    run()
    return rig.api.stats["requests"] + rig.api.stats["gets"] - before


def test_a_first_read_fills_the_tables_and_the_ledger_and_a_quiet_day_changes_no_data(rig, part, repos):
    began = rig.clock.utcnow()
    first_cost = requests_of(rig, rig.sync)
    first_rows = rows_of(rig, part)
    assert all(first_rows.values())
    assert set(ledger(rig, part)) == {repo.id for repo in repos}
    for reading in ledger(rig, part).values():
        assert reading.is_complete
        assert reading.problem is None
        assert began <= reading.read_in_full_at
        assert began <= reading.read_at <= rig.clock.utcnow() < reading.stale_at
    assert part.title in rig.cli("status").stdout

    rig.clock.advance(DAY)
    next_day = rig.clock.utcnow()
    assert requests_of(rig, rig.sync) <= first_cost
    assert rows_of(rig, part) == first_rows
    assert all(reading.is_complete and reading.read_at >= next_day for reading in ledger(rig, part).values())


@pytest.mark.slow
@pytest.mark.parametrize("share", [0.5, 0.99])
def test_a_sync_that_is_cut_short_resumes_to_the_same_rows(rig, part, repos, new_database, share):
    rig.set(GHCRAWL_CONCURRENCY=1, GHCRAWL_OUTAGE_S=1)
    answered = []
    rig.api.intercept = answered.append
    rig.sync()
    whole = rows_of(rig, part)

    rig.use(new_database())
    allowed = iter(range(int(len(answered) * share)))
    rig.api.intercept = lambda _: Response(503, b"") if next(allowed, None) is None else None
    with pytest.raises(GhcrawlError):
        rig.sync()
    assert sum(reading.is_complete for reading in ledger(rig, part).values()) < len(repos)
    assert rig.cli("status", "--syncs", "--check").exit_code == 1

    rig.calm()
    assert rig.sync().state == "finished"
    assert rows_of(rig, part) == whole
    assert [reading.is_complete for reading in ledger(rig, part).values()] == [True] * len(repos)


def test_a_repository_that_turns_forbidden_is_named_and_keeps_its_rows_and_its_last_reading(rig, part, repos):
    rig.sync()
    rows = rows_of(rig, part)
    forbidden, *others = repos
    last_read_at = ledger(rig, part)[forbidden.id].read_at

    rig.clock.advance(DAY)
    forbidden.forbidden = True
    refusal = Response(403, {"message": "The organization has an IP allow list."})
    rig.api.intercept = lambda request: refusal if f"/{forbidden.id}/" in request.get("path", "") else None
    sync = rig.sync()
    assert sync.state == "finished"
    assert sum(name_of(forbidden) in warning for warning in sync.notes) >= 2  # One is the list's own.
    assert rows_of(rig, part) == rows
    readings = ledger(rig, part)
    assert not readings[forbidden.id].is_complete
    assert readings[forbidden.id].problem
    assert readings[forbidden.id].read_at == last_read_at
    assert all(readings[repo.id].is_complete for repo in others)


def test_a_resumed_sync_reads_again_only_what_was_read_with_other_settings(rig, part, repos):
    rig.sync()
    rig.database.execute("update syncs set pending = '{list}'")
    changed = repos[0].id
    rig.database.execute(f"update readings set settings = '{{\"other\": 1}}' where database_id = {changed}")
    before = ledger(rig, part)
    rig.sync()
    assert [each for each, reading in ledger(rig, part).items() if reading.read_at > before[each].read_at] == [changed]


def test_plan_estimates_it(rig, part, repos):
    assert f"{part.title}:" in rig.cli("plan", "--sync").stdout


def test_the_doctor_probes_it_and_has_points_left_for_every_other_check(rig, part, repos):
    report = rig.json("doctor")
    assert {check["outcome"] for check in report["checks"]} == {"ok"}
    assert part.title in {request["check"] for request in report["github"]["requests"]}


def test_its_probe_reports_a_repository_that_it_cannot_read(rig, part, repos):
    forbidden = repos[0]
    forbidden.forbidden = True
    sample = Member(forbidden.node_id, forbidden.id, name_of(forbidden), forbidden.stars, rig.clock.utcnow(), None)
    settings = rig.settings()
    steps = part.reader_class(settings.variables).probe(sample)
    with closing(Sender(settings.github, rig.clock)) as sender, pytest.raises(GhcrawlError, match=sample.name):
        sender.run(part.title, steps)


@pytest.mark.parametrize("part", [part for part in PARTS if part.switch], ids=lambda part: part.name)
def test_its_flag_overrides_its_variable(rig, part, repos):
    switch = part.switch_option
    rig.set(**{switch.variable: "true"})
    assert part.title not in rig.cli("sync", switch.flag.replace("--", "--no-")).stdout
    assert not any(rows_of(rig, part).values())
    rig.set(**{switch.variable: "false"})
    assert part.title in rig.cli("sync", switch.flag).stdout


def test_a_sync_of_unchanged_repositories_with_every_part_on_rewrites_no_data(rig, repos):
    rig.set(**{part.switch_option.variable: True for part in PARTS if part.switch})
    tables = ["repositories", "star_history", "past_details", "watch_entries", "list_members", "watched_repositories"]
    tables += [table for part in PARTS for table in part.tables]

    def writers():
        return {table: rig.sql(f"select ctid::text, xmin::text from {table} order by 1") for table in tables}

    rig.sync()
    before = writers()
    rig.clock.advance(DAY)
    rig.sync()
    assert writers() == before


def test_the_workflow_passes_on_the_variables_of_every_part():
    workflow = (ROOT / ".github/workflows/crawl.yml").read_text()
    options = [option for part in PARTS for option in part.options]
    switches = [part.switch_option for part in PARTS if part.switch]
    assert [each.variable for each in options + switches if f"vars.{each.variable} " not in workflow] == []


def test_the_declarations_import_no_heavy_library():
    program = "import sys, ghcrawl_dagster.cli.main; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert "ghcrawl_dagster.sync.parts" in loaded
    assert {"dagster", "sqlalchemy", "pydantic", "requests"}.isdisjoint(loaded)
