"""`ghcrawl doctor` against the simulator and a real database."""

import json
import re
import uuid
from dataclasses import replace

import pytest

from ghcrawl_dagster.postgres.admin import programs
from ghcrawl_dagster.postgres.schema import upgrade
from ghcrawl_dagster.simulator import api as simulated_api
from ghcrawl_dagster.simulator.api import TOKEN, Api, Response
from ghcrawl_dagster.simulator.execution import NodeError
from ghcrawl_dagster.simulator.objects import Objects
from ghcrawl_dagster.simulator.world import World
from ghcrawl_dagster_tests.postgres.databases import dump_everything, use_encoding
from ghcrawl_dagster_tests.postgres.test_hosted import behind_pgbouncer
from ghcrawl_dagster_tests.rig import DAY, database_url, name_of, once
from ghcrawl_dagster_tests.servers import free_port


class Report:
    def __init__(self, rig):
        result = rig.cli("doctor", "--json")
        self.exit_code = result.exit_code
        self.output = result.output
        self.json = json.loads(result.stdout)
        self.outcomes = {check["check"]: check["outcome"] for check in self.json["checks"]}
        self.messages = {check["check"]: check["message"] for check in self.json["checks"]}
        self.amiss = {name: outcome for name, outcome in self.outcomes.items() if outcome != "ok"}

    def checks_that(self, outcome):
        return [name for name in self.outcomes if self.outcomes[name] == outcome]


def add_activity(rig):
    now = int(rig.clock.now())
    for repo in rig.world.top(10):
        rig.world.tracker(repo.id).fill(20, now - 60 * DAY, now - 2 * DAY)


@pytest.fixture(autouse=True)
def _activity(rig):
    add_activity(rig)


def forbid_field(monkeypatch, field):
    def refuse(**_):
        raise NodeError("FORBIDDEN")

    real = Objects._repository
    monkeypatch.setattr(Objects, "_repository", lambda objects, repo: real(objects, repo) | {field: refuse})


def connect_as_new_user(rig, **changes):
    user = f"user_{uuid.uuid4().hex}"
    rig.database.execute(f"create role {user} login")
    rig.set(DATABASE_URL=database_url(replace(rig.database.address, user=user, **changes)))
    return user


def test_a_healthy_setup_passes_every_check_within_the_points(rig):
    report = Report(rig)
    assert report.amiss == {}
    assert report.exit_code == 0
    assert report.json["points"] == rig.api.stats["points"] <= 25
    github = report.json["github"]
    assert github["rate_limits"]["graphql"]["remaining"] == 5_000 - report.json["points"]
    assert github["rate_limits"]["rest"]["limit"] == 5_000
    assert {"Search count", "Search page", "Details", "Past stars"} <= set(github["latency_s"])
    kinds = {kind for request in github["requests"] for kind in request["kinds"]}
    assert kinds >= {"count", "page", "id", "name", "lookup", "owner", "owned", "details", "star_history"}
    assert kinds >= {"glance", "issues", "pull_requests", "stamps", "children", "exists"}


def test_the_text_has_a_line_for_each_check_and_a_verdict(rig):
    *lines, _, verdict = rig.cli("doctor").stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["ok"] * len(Report(rig).outcomes)
    assert "Nothing was found that would stop a crawl" in verdict


def test_a_rejected_token_fails_and_the_database_is_still_checked(rig):
    rig.set(GITHUB_TOKEN="expired")
    report = Report(rig)
    assert report.exit_code == 1
    assert report.checks_that("failed") == ["Token"]
    assert "GitHub rejects GITHUB_TOKEN" in report.messages["Token"]
    assert report.outcomes["Search page"] == "not tried"
    assert report.outcomes["Rights"] == "ok"


@pytest.mark.parametrize(
    ("variable", "value", "check"),
    [
        ("GITHUB_TOKEN", "", "Token"),
        ("GHCRAWL_QUERY", "stars:many", "Settings"),
        ("GHCRAWL_DETAILS_DAYS", "often", "Settings"),
        ("DATABASE_URL", "mysql://localhost", "Database"),
        ("GHCRAWL_OUTPUT", "missing/top.csv", "Output"),
        ("GHCRAWL_OUTPUT", "top.doc", "Output"),
    ],
)
def test_a_bad_setting_fails_only_its_own_check(rig, variable, value, check):
    rig.set(**{variable: value})
    report = Report(rig)
    assert report.checks_that("failed") == [check]
    assert report.exit_code == 1


@pytest.mark.parametrize(
    ("response", "words"),
    [
        (Response(503, b""), "no good answer"),
        (Response(0, b""), "no good answer"),
        (Response(403, {"message": "Blocked by a policy"}), "Blocked by a policy"),
        (Response(403, {"message": "A secondary rate limit"}, {"retry-after": 600}), "secondary rate limit"),
    ],
)
def test_a_server_that_is_down_or_refusing_is_not_waited_for(rig, response, words):
    rig.api.intercept = lambda _: response
    report = Report(rig)
    assert report.checks_that("failed") == ["Token"]
    assert words in report.messages["Token"]
    assert report.json["seconds"] < 30


@pytest.mark.parametrize("points", [1, 8])
def test_a_spent_rate_limit_is_reported_and_not_tried_again(rig, points):
    rig.api.points = points
    report = Report(rig)
    (failed,) = report.checks_that("failed")
    assert "limit is used up" in report.messages[failed]
    assert rig.api.stats["refused"] == 1
    assert report.json["seconds"] < 30


def test_a_passing_fault_is_retried_and_recorded(rig):
    rig.api.intercept = once(lambda _: Response(502, b""))
    report = Report(rig)
    assert report.amiss == {}
    assert report.json["github"]["requests"][0]["fault"] == "timeout"


def test_a_request_that_is_too_heavy_is_split(rig):
    rig.api.intercept = lambda variables: Response(502, b"") if "q6" in variables else None
    report = Report(rig)
    assert report.outcomes["Search sums"] == "ok"
    assert report.exit_code == 0


def test_retries_stay_within_the_points(rig):
    rig.api.intercept = lambda _: Response(500, b"") if rig.api.stats["requests"] % 2 else None
    report = Report(rig)
    assert report.json["points"] == 25
    assert rig.api.stats["points"] < 25
    assert report.outcomes["Search cap"] == "not tried"
    assert report.exit_code == 0


def test_a_slow_server_gets_no_request_after_a_minute(rig):
    rig.api.intercept = lambda _: rig.clock.advance(8)
    report = Report(rig)
    assert report.json["seconds"] < 75
    assert report.outcomes["Search cap"] == "not tried"


def test_a_page_that_fails_until_the_time_is_up_fails(rig):
    def fail_pages_slowly(variables):
        if "sort:" not in str(variables):
            return None
        rig.clock.advance(60)
        return Response(504, b"")

    rig.api.intercept = fail_pages_slowly
    report = Report(rig)
    assert report.checks_that("failed") == ["Search page"]
    assert "504" in report.messages["Search page"]


@pytest.mark.parametrize(("query", "outcome"), [("language:rust", "ok"), ("language:rustt", "failed")])
def test_the_configured_query_is_tried(rig, query, outcome):
    rig.set(GHCRAWL_QUERY=query)
    assert Report(rig).outcomes["Query"] == outcome


def test_a_bad_switch_and_a_missing_list_are_named(rig):
    rig.set(GHCRAWL_PAST_STARS="x", GHCRAWL_WATCH="missing.txt")
    report = Report(rig)
    assert report.amiss == {"Settings": "failed", "Watch list": "warning"}
    assert "GHCRAWL_PAST_STARS" in report.messages["Settings"]
    assert "missing.txt" in report.messages["Watch list"]


@pytest.mark.parametrize(
    ("on_tables", "on_sequences", "outcome"),
    [("select, insert", "usage", "failed"), ("all", "select", "failed"), ("all", "usage", "warning")],
)
def test_a_user_needs_every_right_that_a_run_uses(rig, on_tables, on_sequences, outcome):
    rig.cli("setup-db")
    rig.database.execute(f"grant {on_tables} on all tables in schema public to public")
    rig.database.execute(f"grant {on_sequences} on all sequences in schema public to public")
    connect_as_new_user(rig)
    assert Report(rig).outcomes["Rights"] == outcome


def test_a_forbidden_field_of_a_part_is_a_warning_with_githubs_words(rig, monkeypatch):
    forbid_field(monkeypatch, "pullRequests")
    report = Report(rig)
    assert report.amiss == {"Details": "warning", "Activity": "warning"}
    assert "Not for you" in report.messages["Details"]
    assert "GHCRAWL_ACTIVITY=false" in report.messages["Activity"]
    assert report.exit_code == 0


def test_a_forbidden_field_of_the_crawl_fails(rig, monkeypatch):
    forbid_field(monkeypatch, "primaryLanguage")
    report = Report(rig)
    assert report.checks_that("failed") == ["Search page"]
    assert "forbidden to this token" in report.messages["Search page"]


def test_a_repository_that_is_closed_to_lookups_is_not_the_sample(rig):
    names_the_sample = Report(rig).messages["Lookup"]
    closed = next(repo for repo in rig.world.top(10) if name_of(repo) in names_the_sample)

    def close_outside_search(variables):
        closed.forbidden = "q0" not in variables

    rig.api.intercept = close_outside_search
    assert Report(rig).amiss == {}


def test_what_a_small_server_lacks_is_only_a_warning(rig):
    rig.api.world = World(3, most_stars=0)
    rig.api.points = None
    rig.api.has_star_history = False
    report = Report(rig)
    absent = ["GraphQL limit", "REST limit", "Past stars", "Activity", "Search cap"]
    assert report.amiss == dict.fromkeys(absent, "warning")
    assert report.exit_code == 0


def test_a_server_with_no_repository_cannot_be_crawled(rig):
    rig.api.world = World(0)
    assert Report(rig).checks_that("failed") == ["Search count"]


@pytest.mark.parametrize(("pattern", "words"), [(r"stars:\d+\.\.", "by stars"), ("created:>=", "by creation time")])
def test_counts_that_do_not_add_up_fail(rig, pattern, words):
    def inflated(text):
        count, repos = Api._search(rig.api, text)
        return (count + 50 if re.search(pattern, text) else count), repos

    rig.api._search = inflated
    report = Report(rig)
    assert report.amiss == {"Search sums": "failed"}
    assert words in report.messages["Search sums"]


def test_a_page_that_is_shorter_than_its_count_fails(rig):
    for repo in rig.world.top(15)[10:]:
        repo.phantom = True
    report = Report(rig)
    assert report.amiss == {"Search sums": "failed"}
    assert "but returns" in report.messages["Search sums"]


@pytest.mark.parametrize(("cap", "outcome"), [(500, "failed"), (1_500, "warning")])
def test_another_cap_is_noticed(rig, monkeypatch, cap, outcome):
    monkeypatch.setattr(simulated_api, "SEARCH_CAP", cap)
    assert Report(rig).amiss == {"Search cap": outcome}


def test_an_unreachable_database_fails_and_github_is_still_checked(rig):
    rig.set(DATABASE_URL=f"postgresql://someone@127.0.0.1:{free_port()}/stars")
    report = Report(rig)
    assert report.checks_that("failed") == ["Database"]
    assert report.outcomes["Encoding"] == "not tried"
    assert report.outcomes["Search cap"] == "ok"


@pytest.mark.parametrize(
    ("spoil", "check"),
    [
        (lambda rig: use_encoding(rig, "LATIN1"), "Encoding"),
        (connect_as_new_user, "Rights"),
        (lambda rig: rig.database.execute("create table repositories ()"), "Schema"),
        (lambda rig: rig.database.execute("create table ghcrawl_version as select '9999' version_num"), "Schema"),
        pytest.param(lambda rig: behind_pgbouncer(rig, "pool_mode = transaction"), "Session", marks=pytest.mark.slow),
    ],
)
def test_an_unfit_database_fails(rig, spoil, check):
    spoil(rig)
    assert Report(rig).checks_that("failed") == [check]


def test_the_database_of_another_github_server_fails(rig):
    rig.crawl(GHCRAWL_TARGET=5)
    rig.database.execute("update ghcrawl_server set endpoint = 'https://github.invalid/api/graphql'")
    assert Report(rig).amiss == {"Stored data": "failed"}


def test_missing_programs_stop_only_the_private_server(rig, monkeypatch):
    monkeypatch.setattr(programs, "installed", lambda _: {})
    assert Report(rig).amiss == {"Backups": "warning"}
    monkeypatch.delenv("DATABASE_URL")
    assert Report(rig).checks_that("failed") == ["Database"]


def test_a_home_that_cannot_be_created_fails(rig, monkeypatch):
    monkeypatch.delenv("DATABASE_URL")
    (rig.folder / "file").touch()
    rig.set(GHCRAWL_HOME=rig.folder / "file" / "home")
    assert Report(rig).amiss == {"Database": "failed"}


@pytest.mark.parametrize(
    "prepare",
    [
        lambda rig: None,
        lambda rig: rig.database.transact(lambda connection: upgrade(connection, "0001")),
        lambda rig: rig.cli("setup-db"),
        lambda rig: rig.crawl(GHCRAWL_TARGET=5),
    ],
    ids=["empty", "old", "set up", "crawled"],
)
def test_it_changes_neither_the_database_nor_a_file(rig, prepare):
    prepare(rig)
    dump = dump_everything(rig)
    files = sorted(rig.folder.rglob("*"))
    assert Report(rig).amiss == {}
    assert sorted(rig.folder.rglob("*")) == files
    assert dump_everything(rig) == dump


def test_it_does_not_create_the_private_server(rig, monkeypatch):
    monkeypatch.delenv("DATABASE_URL")
    assert Report(rig).amiss == {}
    assert list(rig.folder.iterdir()) == []


@pytest.mark.slow
def test_it_checks_a_private_server_that_exists(rig, monkeypatch):
    monkeypatch.delenv("DATABASE_URL")
    rig.cli("setup-db")
    report = Report(rig)
    assert report.amiss == {}
    assert "up to date" in report.messages["Schema"]


def test_it_gives_the_learnt_pace(rig):
    rig.cli("setup-db")
    rig.database.execute("insert into learnt_paces (token_kind, in_flight, learnt_at) values ('other', 7, now())")
    assert [pace["in_flight"] for pace in Report(rig).json["database"]["learnt_paces"]] == [7]


@pytest.mark.parametrize("failing_request", ["path", "q0"])
def test_no_secret_is_printed_even_if_a_server_repeats_it(rig, failing_request):
    address = replace(rig.database.address, user="secret-user", password="secret-password")
    rig.set(DATABASE_URL=database_url(address))
    refusal = Response(403, {"message": f"Not for {TOKEN}"})
    rig.api.intercept = lambda variables: refusal if failing_request in variables else None
    for output in (Report(rig).output, rig.cli("doctor").output):
        assert "Not for ***" in output
        assert TOKEN not in output
        assert "secret-" not in output
