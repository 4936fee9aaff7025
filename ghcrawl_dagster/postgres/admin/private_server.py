"""A PostgreSQL server under GHCRAWL_HOME, which runs for as long as any command uses it.

It listens only on a socket in a folder that nobody else may enter, so it needs no password.
"""

import errno
import fcntl
import os
import pwd
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

import psutil
import tenacity

from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.files import make_folder
from ghcrawl_dagster.postgres import disks
from ghcrawl_dagster.postgres.admin import programs
from ghcrawl_dagster.settings import DatabaseAddress

_PORT = 5432  # only a part of the socket's name
_SOCKET_PREFIX = "ghcrawl-socket-"
# Not subprocess's own `user`: that takes a full fork, in which the threads of Dagster's gRPC server can kill the child.
_AS_USER = (
    "import os, sys; _, user, group, *command = sys.argv; "
    "os.setgroups([]); os.setgid(int(group)); os.setuid(int(user)); os.execv(command[0], command)"
)


@contextmanager
def private_server(home: Path) -> Iterator[DatabaseAddress]:
    with ExitStack() as stack:
        try:
            server = _Server(home)
            control, users = (stack.enter_context(_lock_file(home / name)) for name in ("control.lock", "users.lock"))
            with _exclusively(control):
                shared = not _is_only_user(users)
                fcntl.flock(users, fcntl.LOCK_SH)
                stack.callback(_leave, server, control, users)
                socket_folder = server.ensure_running(shared)
        except OSError as error:
            raise GhcrawlError(f"GHCRAWL_HOME: cannot use {error.filename or home}: {error.strerror}.") from None
        yield DatabaseAddress("GHCRAWL_HOME", str(socket_folder), _PORT, "postgres", "postgres")


def has_data(home: Path) -> bool:
    """Whether a server was ever made here."""
    try:
        return (home / "postgres" / "data").exists()
    except OSError as error:
        raise GhcrawlError(f"GHCRAWL_HOME: cannot use {home}: {error.strerror}.") from None


def revive(home: Path) -> None:
    """For one of its users: if the server has died, start it again at the same address."""
    with private_server(home):
        pass


def _leave(server: "_Server", control: IO[bytes], users: IO[bytes]) -> None:
    with _exclusively(control):
        if _is_only_user(users):
            server.stop()
        fcntl.flock(users, fcntl.LOCK_UN)


def _is_only_user(users: IO[bytes]) -> bool:
    try:
        fcntl.flock(users, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _lock_file(path: Path) -> IO[bytes]:
    return os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "rb")


@contextmanager
def _exclusively(file: IO[bytes]) -> Iterator[None]:
    fcntl.flock(file, fcntl.LOCK_EX)
    try:
        yield
    finally:
        fcntl.flock(file, fcntl.LOCK_UN)


class _Server:
    def __init__(self, home: Path) -> None:
        self._folder = home / "postgres"
        self._data = self._folder / "data"
        self._account = _unprivileged_account() if os.geteuid() == 0 else None
        make_folder(home, "GHCRAWL_HOME")
        self._folder.mkdir(mode=0o700, exist_ok=True)
        self._hand_over(self._folder)

    def ensure_running(self, shared: bool) -> Path:
        """Returns the folder of its socket, which stays the same for as long as others share the server."""
        lines = self._pid_file()
        if self._is_alive() and lines[7:] == ["ready"] and Path(lines[4], f".s.PGSQL.{_PORT}").exists():
            return Path(lines[4])
        self._require_reachable()
        if not self._data.exists():
            self._create()
        self.stop()
        socket_folder = self._make_socket_folder(self._last_socket_folder() if shared else None)
        try:
            self._start(socket_folder)
        except GhcrawlError:
            shutil.rmtree(socket_folder)
            raise
        return socket_folder

    def stop(self) -> None:
        """Also clears away what a killed server left."""
        lines = self._pid_file()
        if self._is_alive():
            self._check(self._programs() / "pg_ctl", "stop", "-D", "data", "-t", "600", "-m", "fast")
        (self._data / "postmaster.pid").unlink(missing_ok=True)
        if lines[4:] and Path(lines[4]).name.startswith(_SOCKET_PREFIX):
            shutil.rmtree(lines[4], ignore_errors=True)

    @tenacity.retry(  # a killed server's children take a moment to notice
        retry=tenacity.retry_if_exception_message(match=".*pre-existing shared memory"),
        wait=tenacity.wait_fixed(0.5),
        stop=tenacity.stop_after_delay(30),
        reraise=True,
    )
    def _start(self, socket_folder: Path) -> None:
        log = self._folder / "server.log"
        log.unlink(missing_ok=True)
        options = shlex.join(["-h", "", "-p", str(_PORT), "-k", str(socket_folder)])
        self._check(self._programs() / "pg_ctl", "start", "-D", "data", "-t", "600", "-l", log.name, "-o", options)

    def _last_socket_folder(self) -> Path | None:
        options = self._data / "postmaster.opts"
        found = options.exists() and re.search(rf'"(/tmp/{_SOCKET_PREFIX}\w+)"', options.read_text(errors="replace"))
        return Path(found[1]) if found else None

    def _make_socket_folder(self, known: Path | None) -> Path:
        if known:
            shutil.rmtree(known, ignore_errors=True)
            known.mkdir(mode=0o700)  # fails if it has become someone else's
        # Not under the home, whose path may be too long for a socket.
        folder = known or Path(tempfile.mkdtemp(prefix=_SOCKET_PREFIX, dir="/tmp"))
        self._hand_over(folder)
        return folder

    def _require_reachable(self) -> None:
        if self._account and self._run("/bin/sh", "-c", 'test -x "$0"', self._folder).returncode:
            raise GhcrawlError(
                f"GHCRAWL_HOME: PostgreSQL does not run as root, and the user {self._account.pw_name} cannot reach "
                f"{self._folder.parent}. Choose a folder such as /var/lib/ghcrawl."
            )

    def _create(self) -> None:
        draft = self._folder / "data.new"
        shutil.rmtree(draft, ignore_errors=True)
        self._check(self._programs() / "initdb", "-D", draft.name, "-U", "postgres", "-A", "trust", "-E", "UTF8")
        draft.rename(self._data)

    def _pid_file(self) -> list[str]:
        try:
            return [line.strip() for line in (self._data / "postmaster.pid").read_text().splitlines()]
        except FileNotFoundError:
            return []

    def _is_alive(self) -> bool:
        """After a crash or a reboot, the pid in the file may be another program's."""
        try:
            pid, _, started = self._pid_file()[:3]
            process = psutil.Process(int(pid))
            living = process.name() == "postgres" and process.status() != psutil.STATUS_ZOMBIE
            try:
                return living and self._data.samefile(process.cwd())
            except psutil.AccessDenied:  # root in a container may not look into another user's process
                return abs(process.create_time() - int(started)) < 60
        except (ValueError, OSError, psutil.Error):
            return False

    def _programs(self) -> Path:
        found = programs.installed("initdb")
        if not self._data.exists():
            if not found:
                what = "PostgreSQL's programs are missing. Set DATABASE_URL, or install them"
                raise programs.missing(what, "postgresql", "postgresql@15")
            return found[max(found)]
        major = int((self._data / "PG_VERSION").read_text())
        if major not in found:
            what = f"The data under GHCRAWL_HOME needs the programs of PostgreSQL {major}"
            raise programs.missing(what, f"postgresql-{major}", f"postgresql@{major}")
        return found[major]

    def _hand_over(self, folder: Path) -> None:
        if self._account:
            os.chown(folder, self._account.pw_uid, self._account.pw_gid)

    def _check(self, *command: str | Path) -> None:
        done = self._run(*command, folder=self._folder)
        if done.returncode:
            log = self._folder / "server.log"
            printed = (log.read_text(errors="replace") if log.exists() else "") + done.stderr
            if os.strerror(errno.ENOSPC) in printed or disks.is_full(self._folder):  # which may leave the log empty
                raise disks.refusal(self._folder.parent)
            causes = [line for line in printed.splitlines() if "FATAL" in line or "error" in line]
            cause = one_line(causes[0] if causes else done.stderr)
            raise GhcrawlError(f"GHCRAWL_HOME: the private PostgreSQL in {self._folder} failed: {cause}")

    def _run(self, *command: str | Path, folder: Path | None = None) -> "subprocess.CompletedProcess[str]":
        if account := self._account:
            command = (sys.executable, "-I", "-S", "-c", _AS_USER, str(account.pw_uid), str(account.pw_gid), *command)
        return subprocess.run(
            command,
            cwd=folder,
            env={"PATH": os.defpath, "LC_ALL": "C"},  # neither the token nor the user's PG* variables
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )


def _unprivileged_account() -> pwd.struct_passwd:
    try:
        return pwd.getpwnam("postgres")
    except KeyError:
        return pwd.getpwnam("nobody")
