import os
import shutil
import signal
import subprocess
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.access import open_database
from ghcrawl_dagster.postgres.admin import programs
from ghcrawl_dagster.postgres.admin.private_server import private_server
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.settings.environment import Settings
from ghcrawl_dagster_tests.rig import until


def value(address, sql):
    with closing(Database(address)) as database:
        return database.value(sql)


@pytest.mark.slow
def test_it_keeps_its_data_admits_nobody_else_and_stops_with_its_last_user(folder):
    home = folder / ("a home's path with spaces, too long for a socket " * 2)
    with private_server(home) as address:
        with private_server(home) as second:
            value(second, "create table kept as select 7; select 1")
        assert value(address, "show listen_addresses") == ""
        assert Path(address.host).stat().st_mode & 0o077 == 0
    assert not list(home.rglob("postmaster.pid"))
    assert not Path(address.host).exists()

    (home / "postgres/data/postmaster.pid").write_text(f"{os.getpid()}\n/stale\n0\n")
    with private_server(home) as address:
        assert value(address, "select * from kept") == 7

    (home / "postgres/data/PG_VERSION").write_text("7\n")
    with pytest.raises(GhcrawlError, match="apt-get install postgresql-7"), private_server(home):
        pass


def test_missing_programs_get_one_line_that_says_what_to_install(folder, monkeypatch):
    monkeypatch.setattr(programs, "installed", lambda _: {})
    with pytest.raises(GhcrawlError, match="apt-get install postgresql`"), private_server(folder):
        pass


@pytest.mark.skipif(os.geteuid() != 0, reason="only root runs the server as another user")
def test_a_home_that_the_servers_user_cannot_reach_is_refused_and_not_opened_up(folder):
    folder.chmod(0o700)
    with pytest.raises(GhcrawlError, match=r"GHCRAWL_HOME.*cannot reach"), private_server(folder / "home"):
        pass
    assert folder.stat().st_mode & 0o777 == 0o700


@pytest.mark.slow
def test_commands_start_it_together_and_it_recovers_from_being_killed(rig):
    home = rig.folder / "home"
    processes = [rig.start("ghcrawl", "setup-db", DATABASE_URL="") for _ in range(3)]
    assert [process.wait(120) for process in processes] == [0] * 3

    with private_server(home):
        server = psutil.Process(int((home / "postgres/data/postmaster.pid").read_text().split()[0]))
        family = [server, *server.children()]
        for process in family:
            process.send_signal(signal.SIGKILL)
        until(lambda: not any(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in family))
        assert rig.run("ghcrawl", "crawl", DATABASE_URL="")[0] == 0
    assert rig.exported() == rig.truth()
    assert not list(home.rglob("postmaster.pid"))


@pytest.mark.slow
def test_a_command_whose_server_dies_starts_it_again_at_the_same_address(folder):
    with open_database(Settings({"GHCRAWL_HOME": str(folder)})) as database:
        database.execute("create table kept as select 7")
        for death in (signal.SIGKILL, signal.SIGINT):
            server = psutil.Process(int((folder / "postgres/data/postmaster.pid").read_text().split()[0]))
            backend = psutil.Process(database.value("select pg_backend_pid()"))
            server.send_signal(death)
            until(lambda: not backend.is_running() or backend.status() == psutil.STATUS_ZOMBIE)  # noqa: B023
            assert database.value("select * from kept") == 7
    assert not list(folder.rglob("postmaster.pid"))
    assert not Path(database.address.host).exists()


@pytest.fixture
def small_disk(folder):
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=80m", "tmpfs", folder], capture_output=True).returncode:
        pytest.skip("this user may not mount a file system")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.mark.slow
def test_a_full_disk_is_named_and_the_data_is_there_once_it_has_room(small_disk):
    settings = Settings({"GHCRAWL_HOME": str(small_disk / "home")})
    filler = small_disk / "filler"
    named = f"the disk that holds {settings.home} is full"

    filler.write_bytes(bytes(shutil.disk_usage(small_disk).free))
    with pytest.raises(GhcrawlError, match=named), open_database(settings):
        pass

    def write_too_much():
        with open_database(settings) as database:
            database.execute("create table kept as select 7")
            filler.write_bytes(bytes(shutil.disk_usage(small_disk).free))
            database.execute("create table large as select generate_series(1, 1000000)")

    filler.unlink()
    with pytest.raises(GhcrawlError, match=named):
        write_too_much()

    filler.unlink()
    with open_database(settings) as database:
        assert database.value("select * from kept") == 7
