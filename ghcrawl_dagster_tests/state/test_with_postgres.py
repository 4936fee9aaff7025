"""The workflow's commands, and those for a laptop, with real crawls in a real PostgreSQL."""

import io
import zipfile

import pytest
import yaml

from ghcrawl_dagster.simulator.api import TOKEN
from ghcrawl_dagster.state.names import StateName, checksum_of
from ghcrawl_dagster_tests.inbox import SECRET
from ghcrawl_dagster_tests.rig import DAY, ROOT, name_of
from ghcrawl_dagster_tests.state.github_model import REPOSITORY
from ghcrawl_dagster_tests.state.machines import RealMachine
from ghcrawl_dagster_tests.state.runner import Runner
from ghcrawl_dagster_tests.sync.activity.truth import now

COMMENT = "Words that their author may delete."
RELEASED_BACKUP = ROOT / "ghcrawl_dagster_tests/releases/2c861b9/ghcrawl.dump"


@pytest.fixture
def laptop(rig, github):
    github.tokens[TOKEN] = {"contents": "write"}
    rig.set(GITHUB_API_URL=github.urls["api"])
    return rig


def succeed(laptop, *words):
    result = laptop.cli("state", *words)
    assert result.exit_code == 0, result.output


def refusal(laptop, *words):
    result = laptop.cli("state", *words)
    assert result.exit_code == 1, result.output
    return result.output


def as_step(laptop, github):
    """Gives the laptop's commands the variables of a new run."""
    run = github.new_run()
    github.tokens[TOKEN] = {"contents": "write", "actions": "read"}
    laptop.set(
        GITHUB_REPOSITORY=REPOSITORY,
        GITHUB_RUN_ID=run.id,
        GITHUB_RUN_NUMBER=run.number,
        GITHUB_RUN_ATTEMPT=1,
        GITHUB_OUTPUT=laptop.folder / "output",
        RUNNER_TEMP=laptop.folder,
        ON_DEFAULT_BRANCH="true",
    )


def use_as_service(laptop, new_database):
    laptop.set(DATABASE_URL="", **RealMachine(new_database).start_service())


@pytest.mark.slow
def test_a_second_run_in_an_empty_database_goes_on_from_the_first(rig, github, new_database):
    runner = Runner(github, RealMachine(new_database), rig.folder)
    runner.variables = {
        "GHCRAWL_TARGET": "1200",
        "GHCRAWL_ACTIVITY": "true",
        "GHCRAWL_WATCH": str(rig.folder / "watchlist.txt"),
    }
    watched = rig.world.top(2_000)[-1]
    rig.watch(watched)
    tracker = rig.world.tracker(watched.id)
    tracker.add("IssueComment", tracker.open("Issue", now(rig) - 2 * DAY), now(rig) - DAY).body = COMMENT
    results = []
    for _ in range(2):
        rig.world.next_day()
        results.append(runner.run())
        assert not results[-1].failed_steps, results[-1].log
        github.clock.advance(-DAY)  # The steps are real processes, which go by the real time.

    assert "begins with an empty database" in results[0].summary
    assert "1 renamed" in results[1].summary
    assert "1 brought up to date" in results[1].summary
    published = {}
    for artifact in github.artifacts:
        with zipfile.ZipFile(io.BytesIO(artifact.content)) as archive:
            published |= {name: archive.read(name) for name in archive.namelist()}
    assert {artifact.name for artifact in github.artifacts} == {"repositories", "report", "site"}
    assert not [name for name in published if name.endswith(".dump")]
    rig.output.write_bytes(published["repositories.csv"])
    assert rig.exported() == rig.truth()
    assert b"Top gainers" in published["report.html"]

    rig.use(runner.machine.service)
    assert rig.sql("show log_min_messages") == [("panic",)]
    public_text = str(published) + "".join(result.log + result.summary for result in results)
    assert rig.sql("select count(*) from comments where body = :body", body=COMMENT) == [(1,)]
    assert COMMENT not in public_text


@pytest.mark.slow
@pytest.mark.parametrize("flags", [[], ["--skip-crawl"]], ids=["with a crawl", "the list alone"])
def test_the_file_of_init_gives_another_repository_its_export_site_and_digest(rig, github, new_database, inbox, flags):
    rig.cli("init", "--from", "them/ghcrawl", *flags)
    caller = yaml.safe_load((rig.folder / ".github/workflows/ghcrawl.yml").read_text())["jobs"]["crawl"]
    watched = rig.world.top(2_000)[-1]
    runner = Runner(github, RealMachine(new_database), rig.folder)
    runner.caller_inputs = caller.get("with", {})
    runner.secrets = {"GHCRAWL_NOTIFY": inbox.address}
    runner.variables = {"GHCRAWL_TARGET": "50"}
    # The caller's own files must change nothing.
    runner.files = {"watchlist.txt": name_of(watched), ".env": "GHCRAWL_TARGET=3", "tenacity.py": "raise SystemExit(1)"}

    inbox.status = 500
    first = runner.run()
    assert first.failed_steps == ["write-digest", "notify-failure"], first.log
    assert len(github.assets) == 1
    github.clock.advance(-DAY)  # The steps are real processes, which go by the real time.
    inbox.status = 200
    second = runner.run()
    assert not second.failed_steps, second.log
    assert "Continuing from the state" in second.summary
    assert "## GitHub stars" in second.summary
    assert "the list watchlist" in inbox.messages[0]["message"]
    assert SECRET not in first.log + first.summary + second.log + second.summary

    archives = {artifact.name: zipfile.ZipFile(io.BytesIO(artifact.content)) for artifact in github.artifacts}
    assert len(archives["repositories"].read("repositories.csv").splitlines()) == (2 if flags else 51)
    assert f"charts/{name_of(watched)}.svg" in archives["site"].namelist()
    rig.use(runner.machine.service)
    assert rig.sql("select count(*) from sent_digests") == [(1,)]


@pytest.mark.slow
def test_a_history_of_syncs_goes_to_the_release_and_to_another_machine(laptop, github, new_database):
    laptop.watch(laptop.world.top(1)[0])
    laptop.sync()
    watched = laptop.sql("select * from watched_repositories")
    succeed(laptop, "push", REPOSITORY)

    laptop.use(new_database())
    succeed(laptop, "pull", f"https://github.com/{REPOSITORY}.git")
    assert laptop.sql("select * from watched_repositories") == watched
    [asset] = github.assets
    assert (laptop.folder / asset.name).stat().st_mode & 0o777 == 0o600

    assert "--force" in refusal(laptop, "pull", REPOSITORY)
    succeed(laptop, "pull", REPOSITORY, "--force")
    assert github.operations.count("download") == 1

    # The database is now as a hosted one is after the move, so a run accepts it and refuses an empty one.
    as_step(laptop, github)
    succeed(laptop, "restore")
    laptop.use(new_database())
    assert "is empty, unlike the state of" in refusal(laptop, "restore")


@pytest.mark.slow
def test_a_database_that_lacks_the_newest_state_does_not_take_its_place_unasked(laptop, github, new_database):
    laptop.watch(laptop.world.top(1)[0])
    for _ in range(2):
        laptop.clock.advance(DAY)
        laptop.sync()
        succeed(laptop, "push", REPOSITORY)

    laptop.use(new_database())
    laptop.clock.advance(DAY)
    laptop.sync()
    as_step(laptop, github)
    assert "lacks data of the state" in refusal(laptop, "restore")
    assert "--force" in refusal(laptop, "push", REPOSITORY)
    succeed(laptop, "push", REPOSITORY, "--force")
    assert len(github.assets) == 3


@pytest.mark.slow
def test_an_artifact_of_the_first_release_is_taken_over_whole(laptop, github, new_database):
    github.add_artifact(github.new_run(), "ghcrawl-state", {"ghcrawl.dump": RELEASED_BACKUP.read_bytes()})
    use_as_service(laptop, new_database)
    as_step(laptop, github)
    for step in ("restore", "store", "retire-artifacts"):
        succeed(laptop, step)
    crawls = laptop.json("status")
    assert crawls

    stored, copy = github.assets
    assert copy.content == RELEASED_BACKUP.read_bytes()
    laptop.use(new_database())
    succeed(laptop, "pull", REPOSITORY)
    assert (laptop.folder / stored.name).exists()
    assert laptop.json("status") == crawls


@pytest.mark.slow
def test_a_state_that_cannot_be_restored_shows_no_row_and_cannot_be_stored_over(laptop, github, new_database):
    laptop.watch(laptop.world.top(1)[0])
    laptop.sync()
    laptop.database.execute("alter table syncs alter column token_limit type text using 'a deleted comment'")
    succeed(laptop, "push", REPOSITORY)

    use_as_service(laptop, new_database)
    as_step(laptop, github)
    printed = refusal(laptop, "restore")
    assert github.assets[0].name in printed
    assert "a deleted comment" not in printed
    assert "did not restore one" in refusal(laptop, "store")


def test_pull_takes_an_older_file_by_name_and_replaces_no_other_file(laptop, github):
    draft = github.add_release("ghcrawl-state")
    names = []
    for number in (1, 2):
        laptop.output.write_text(f"State {number}")
        names.append(str(StateName(1, number, github.clock.utcnow(), checksum_of(laptop.output))))
        github.add_asset(draft, names[-1], laptop.output.read_bytes())

    succeed(laptop, "pull", REPOSITORY, "--download-only", "--file", names[0])
    assert (laptop.folder / names[0]).read_text() == "State 1"
    assert names[1] in refusal(laptop, "pull", REPOSITORY, "--file", "ghcrawl.dump")
    (laptop.folder / names[1]).write_text("Mine")
    assert "Move it away" in refusal(laptop, "pull", REPOSITORY)
    assert (laptop.folder / names[1]).read_text() == "Mine"


def test_mistakes_on_a_laptop_are_named(laptop, github):
    github.add_release("ghcrawl-state")
    assert "holds no repository" in refusal(laptop, "push", REPOSITORY)
    assert "OWNER/NAME" in refusal(laptop, "pull", "stars")
    assert "Check that me/other exists" in refusal(laptop, "pull", "me/other")
    assert "is a step of the workflow" in refusal(laptop, "store")
    github.tokens[TOKEN] = {"contents": "read"}
    assert "hides a draft release" in refusal(laptop, "pull", REPOSITORY)
    github.tokens.clear()
    assert "Check GITHUB_TOKEN" in refusal(laptop, "pull", REPOSITORY)
    laptop.set(GITHUB_API_URL=github.urls["api"].replace("http", "ftp"))
    assert "GITHUB_API_URL must be https://" in refusal(laptop, "pull", REPOSITORY)
