"""`ghcrawl init`, and the workflow file that it writes."""

import json
import subprocess
from importlib import metadata
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from ghcrawl_dagster.cli.main import ghcrawl
from ghcrawl_dagster.sync.list_files import read_entries
from ghcrawl_dagster_tests.rig import BIN, ROOT
from ghcrawl_dagster_tests.state.runner import WORKFLOWS

WORKFLOW = Path(".github/workflows/ghcrawl.yml")
COMMIT = "0123456789abcdef0123456789abcdef01234567"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def init(*flags):
    return CliRunner().invoke(ghcrawl, ["init", *flags], catch_exceptions=False)


def called():
    return yaml.safe_load(WORKFLOW.read_text())["jobs"]["crawl"]["uses"].replace("/.github/workflows/crawl.yml", "")


def git(*words):
    identity = ["-c", "user.name=test", "-c", "user.email=test@made-up.example"]
    return subprocess.run(["git", *identity, *words], check=True, capture_output=True, text=True).stdout.strip()


def installed_from(monkeypatch, origin):
    Path("ghcrawl.dist-info").mkdir()
    Path("ghcrawl.dist-info/direct_url.json").write_text(json.dumps(origin))
    monkeypatch.setattr(metadata, "distribution", lambda _: metadata.Distribution.at("ghcrawl.dist-info"))


@pytest.mark.parametrize("flags", [[], ["--publish", "pages", "--skip-crawl"], ["--publish", "branch"]], ids=str)
def test_the_file_passes_the_checks_of_our_own_and_grants_exactly_what_it_calls_for(flags):
    assert init("--from", f"them/ghcrawl@{COMMIT}", *flags).exit_code == 0
    subprocess.run([BIN / "check-jsonschema", "--builtin-schema", "vendor.github-workflows", WORKFLOW], check=True)
    subprocess.run([BIN / "zizmor", "--offline", "--quiet", "--strict-collection", WORKFLOW], check=True)

    caller = yaml.safe_load(WORKFLOW.read_text())
    assert "concurrency" not in caller
    assert ("pages" in caller["jobs"]) == ("pages" in flags)
    for job in caller["jobs"].values():
        callee = WORKFLOWS[Path(job["uses"].partition("@")[0]).name]
        interface = callee[True]["workflow_call"] or {}  # YAML reads `on` as True.
        assert [job["permissions"]] == [called_job["permissions"] for called_job in callee["jobs"].values()]
        assert set(job.get("with", {})) <= set(interface.get("inputs", {}))
        assert set(job.get("secrets", {})) == set(interface.get("secrets", {}))
    assert all(entry.name.is_repository for entry in read_entries(Path("watchlist.txt")))


def test_the_readme_shows_the_file():
    init("--from", "OWNER/ghcrawl")
    assert WORKFLOW.read_text() in (ROOT / "README.md").read_text()


def test_it_writes_at_the_root_of_the_repository_and_overwrites_nothing(monkeypatch, tmp_path):
    git("init")
    Path("docs").mkdir()
    Path("watchlist.txt").write_text("mine/own")
    monkeypatch.chdir("docs")
    init("--from", "them/ghcrawl")
    again = init("--from", "other/ghcrawl", "--publish", "pages")
    monkeypatch.chdir(tmp_path)
    assert called() == "them/ghcrawl@main"
    assert Path("watchlist.txt").read_text() == "mine/own"
    assert "other/ghcrawl/.github/workflows/pages.yml" in again.stdout
    assert "Copy what you want" in again.stderr


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        (" Them/ghcrawl@v1.2 ", "Them/ghcrawl@v1.2"),
        ("https://github.com/them/ghcrawl.git", "them/ghcrawl@main"),
        ("git@github.com:them/ghcrawl.git", "them/ghcrawl@main"),
        ("git+https://me:hunter2@github.com/them/ghcrawl@release/2", "them/ghcrawl@release/2"),
        ("them", None),
        ("them/ghcrawl@a b: c", None),
        ("https://gitlab.example/them/ghcrawl", None),
    ],
)
def test_the_source_is_read_as_people_paste_it(typed, expected):
    result = init("--from", typed)
    if expected:
        assert called() == expected
    else:
        assert "--from takes" in result.stderr
        assert not WORKFLOW.exists()


def test_the_default_source_is_the_commit_that_was_installed(monkeypatch):
    installed_from(monkeypatch, {"url": "https://github.com/them/stars.git", "vcs_info": {"commit_id": COMMIT}})
    assert "placeholder" not in init().stderr
    assert called() == f"them/stars@{COMMIT}"


@pytest.mark.parametrize("remote", ["https://me:hunter2@github.com/them/stars", "https://gitlab.example/them/stars"])
def test_a_clone_gives_its_last_pushed_commit_if_it_is_from_github(monkeypatch, tmp_path, remote):
    git("init", "upstream")
    git("-C", "upstream", "commit", "--allow-empty", "--message", "Pushed")
    git("clone", "upstream", "clone")
    git("-C", "clone", "commit", "--allow-empty", "--message", "Not pushed")
    git("-C", "clone", "remote", "set-url", "origin", remote)
    installed_from(monkeypatch, {"url": (tmp_path / "clone").as_uri(), "dir_info": {"editable": True}})
    result = init()
    if "github.com" in remote:
        assert called() == f"them/stars@{git('-C', 'upstream', 'rev-parse', 'HEAD')}"
    else:
        assert called() == "OWNER/ghcrawl@main"
        assert "Replace the placeholder" in result.stderr
