"""The command among files, terminals and settings that are not as hoped."""

import os
import subprocess
import sys

import pytest

from ghcrawl_dagster.files import replacing
from ghcrawl_dagster.simulator.api import Response
from ghcrawl_dagster_tests.rig import BIN, DAY, ROOT


def shell(command):
    variables = os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}"}
    return subprocess.run(["bash", "-c", command], env=variables, capture_output=True, text=True, errors="replace")


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_an_error_of_the_system_is_one_line(rig):
    rig.crawl()
    (rig.folder / "loop.csv").symlink_to("loop.csv")
    for command, words in {
        "ghcrawl --help > /dev/full": "No space left",
        "ghcrawl export --output - > /dev/full": "No space left",
        "ulimit -f 20; ghcrawl export --output top.xlsx": "too large",
        "ghcrawl export --output loop.csv": "loop of symbolic links",
        "DATABASE_URL= GHCRAWL_HOME=loop.csv/home ghcrawl status": "loop of symbolic links",
        "ghcrawl report --output '~nobody-at-all/report.html'": "unknown user",
        "ghcrawl export --output $'caf\\xe9.csv'": "not UTF-8",
    }.items():
        done = shell(command)
        assert done.returncode == 1
        [error] = [line for line in done.stderr.splitlines() if not line.startswith("Crawl 1, ")]
        assert words in error
    assert not list(rig.folder.glob(".ghcrawl-*"))
    rig.database.execute("update crawls set error = '\u2605 \u00e9'")
    assert "? " in shell("PYTHONIOENCODING=latin-1 ghcrawl status").stdout


def test_a_replaced_file_keeps_its_mode_and_only_a_dead_writers_draft_is_removed(tmp_path):
    path, dead = tmp_path / "top.csv", tmp_path / ".ghcrawl-0123abcd.part"
    path.touch()
    path.chmod(0o640)
    dead.touch()
    with replacing(path, "--output") as live:
        with replacing(tmp_path / "other.csv", "--output"):
            assert live.exists()
            assert not dead.exists()
        live.write_text("new")
    assert path.read_text() == "new"
    assert path.stat().st_mode & 0o777 == 0o640


def test_a_dot_env_is_read_only_when_asked_for_and_the_environment_wins(rig):
    rig.set(GHCRAWL_TARGET="")
    (rig.folder / ".env").write_text("\ufeff# ours\r\nexport GHCRAWL_TARGET='7'\r\nDATABASE_URL=secret\nTHEIRS=\n")
    notice = rig.cli("status").stderr.splitlines()[0]
    assert notice == "Note: .env sets GHCRAWL_TARGET, but only `ghcrawl --env-file .env ...` reads it."
    result = rig.cli("--env-file", ".env", "crawl")
    assert result.exit_code == 0
    assert "Note" not in result.stderr
    assert len(rig.exported()) == 7


@pytest.mark.parametrize(
    ("content", "words"),
    [(None, "No such file"), (b"A=1\n\nB='secret", "line 3"), (b"A=secret\xe9", "not UTF-8"), (b"A=\0", "line 1")],
)
def test_a_bad_file_of_settings_is_refused_and_not_shown(rig, content, words):
    if content:
        (rig.folder / ".env").write_bytes(content)
    result = rig.cli("--env-file", ".env", "status")
    assert result.exit_code == 1
    assert words in result.stderr
    assert "secret" not in result.output
    assert rig.cli("status").exit_code == 0


def test_the_check_fails_for_no_crawl_an_old_one_and_a_failed_one(rig):
    def check(*flags):
        result = rig.cli("status", "--check", *flags)
        assert result.output.count("\n") == 1
        return result.exit_code, result.output

    assert "There is no crawl yet" in check()[1]
    rig.set(GHCRAWL_TARGET=5)
    rig.crawl()
    rig.clock.advance(1.4 * DAY)
    assert check()[0] == 0
    rig.clock.advance(0.2 * DAY)
    assert "over 36 h" in check()[1]
    assert check("--max-age-hours", 48)[0] == 0
    rig.api.intercept = lambda _: Response(401, b"")
    assert rig.cli("crawl", "--query", "language:rust").exit_code == 1
    assert "GitHub rejects" in check("--max-age-hours", 48, "--query", "language:rust")[1]
    assert check("--max-age-hours", 48)[0] == 0
    rig.calm()
    for repo in rig.world.top(50):
        repo.forbidden = True
    assert not rig.materialize().success
    assert "failed its proof" in check()[1]


def test_make_refuses_an_unsupported_python_and_replaces_the_venv_for_another(tmp_path):
    def make(*words):
        command = ["make", "-f", ROOT / "Makefile", *words]
        return subprocess.run(command, cwd=tmp_path, env={"PATH": os.environ["PATH"]}, capture_output=True, text=True)

    (tmp_path / ".venv/bin").mkdir(parents=True)
    (tmp_path / ".venv/bin/python").symlink_to(sys.executable)
    (tmp_path / ".venv/bin/pip").touch()
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.version_info, sys.version = (3, 15, 0), '3.15.0'")
    future = f"PYTHON=env PYTHONPATH={tmp_path} {sys.executable}"
    assert "--clear" not in make("--dry-run", ".venv/bin/pip", f"PYTHON={sys.executable}").stdout
    assert "--clear" in make("--dry-run", ".venv/bin/pip", future).stdout
    assert "3.11 to 3.14, not 3.15" in make(".venv/bin/pip", future).stderr
    assert (tmp_path / ".venv/bin/pip").exists()
