"""Runs a PostgreSQL server under GHCRAWL_HOME for as long as any command uses it.

It listens only on a socket in a folder that nobody else may enter, so it needs no password.

Two lock files coordinate the commands. Each command holds a shared lock on `users.lock`, so one that can lock that
file exclusively is the only user. `control.lock` lets only one command at a time start or stop the server.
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
from ghcrawl_dagster.settings.database import DatabaseAddress

_PORT = 5432  # No port is opened. The number is only a part of the socket's name.
_SOCKET_PREFIX = "ghcrawl-socket-"
_PG_CTL_TIMEOUT_S = 600
_START_TIME_TOLERANCE_S = 60

# These are the positions of the lines in PostgreSQL's file `postmaster.pid`, which it writes one by one as it starts.
_PID_LINE = 0
_START_TIME_LINE = 2
_SOCKET_FOLDER_LINE = 4
_STATUS_LINE = 7

# This script runs a command as another user. The `user` argument of subprocess cannot be used, since it needs a full
# fork, and in that the threads of Dagster's gRPC server can kill the child.
_RUN_AS_USER = """
import os, sys
_, user, group, *command = sys.argv
os.setgroups([])
os.setgid(int(group))
os.setuid(int(user))
os.execv(command[0], command)
"""


@contextmanager
def private_server(home: Path) -> Iterator[DatabaseAddress]:
    """Creates and starts the server if need be, and yields the address of its maintenance database."""
    with ExitStack() as stack:
        try:
            server = _Server(home)
            control = stack.enter_context(_open_lock_file(home / "control.lock"))
            users = stack.enter_context(_open_lock_file(home / "users.lock"))
            with _locked_exclusively(control):
                is_shared = not _is_only_user(users)
                fcntl.flock(users, fcntl.LOCK_SH)
                stack.callback(_stop_if_last_user, server, control, users)
                socket_folder = server.ensure_running(is_shared)
        except OSError as error:
            raise GhcrawlError(f"GHCRAWL_HOME: cannot use {error.filename or home}: {error.strerror}.") from None
        yield DatabaseAddress("GHCRAWL_HOME", str(socket_folder), _PORT, "postgres", "postgres")


def has_data(home: Path) -> bool:
    """Tells whether a server was ever created in this home."""
    try:
        return (home / "postgres" / "data").exists()
    except OSError as error:
        raise GhcrawlError(f"GHCRAWL_HOME: cannot use {home}: {error.strerror}.") from None


def revive(home: Path) -> None:
    """Restarts the server at the same address if it has died. The caller must be inside `private_server`."""
    with private_server(home):
        pass


def _stop_if_last_user(server: "_Server", control: IO[bytes], users: IO[bytes]) -> None:
    with _locked_exclusively(control):
        if _is_only_user(users):
            server.stop()
        fcntl.flock(users, fcntl.LOCK_UN)


def _is_only_user(users: IO[bytes]) -> bool:
    try:
        fcntl.flock(users, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _open_lock_file(path: Path) -> IO[bytes]:
    return os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "rb")


@contextmanager
def _locked_exclusively(file: IO[bytes]) -> Iterator[None]:
    fcntl.flock(file, fcntl.LOCK_EX)
    try:
        yield
    finally:
        fcntl.flock(file, fcntl.LOCK_UN)


class _Server:
    def __init__(self, home: Path) -> None:
        self._folder = home / "postgres"
        self._data = self._folder / "data"
        # PostgreSQL refuses to run as root, so root runs it under another account.
        self._account = _unprivileged_account() if os.geteuid() == 0 else None
        make_folder(home, "GHCRAWL_HOME")
        self._folder.mkdir(mode=0o700, exist_ok=True)
        self._give_to_account(self._folder)

    def ensure_running(self, is_shared: bool) -> Path:
        """Starts the server unless it is ready, and returns the folder of its socket.

        `is_shared` says that other commands use the server. A restart then keeps the folder for them.
        """
        ready_folder = self._ready_socket_folder()
        if ready_folder:
            return ready_folder
        self._require_reachable()
        if not self._data.exists():
            self._create()
        self.stop()
        previous_folder = self._last_socket_folder() if is_shared else None
        socket_folder = self._make_socket_folder(previous_folder)
        try:
            self._start(socket_folder)
        except GhcrawlError:
            shutil.rmtree(socket_folder)
            raise
        return socket_folder

    def stop(self) -> None:
        """Stops the server, and removes the pid file and the socket folder, which a killed server leaves behind."""
        socket_folder = self._recorded_socket_folder()
        if self._is_alive():
            self._pg_ctl("stop", "-m", "fast")
        (self._data / "postmaster.pid").unlink(missing_ok=True)
        if socket_folder and socket_folder.name.startswith(_SOCKET_PREFIX):
            shutil.rmtree(socket_folder, ignore_errors=True)

    def _ready_socket_folder(self) -> Path | None:
        """Returns the folder of the socket if the server accepts connections on it."""
        lines = self._pid_file_lines()
        if not self._is_alive() or lines[_STATUS_LINE:] != ["ready"]:
            return None
        folder = Path(lines[_SOCKET_FOLDER_LINE])
        socket = folder / f".s.PGSQL.{_PORT}"
        return folder if socket.exists() else None

    def _recorded_socket_folder(self) -> Path | None:
        lines = self._pid_file_lines()
        return Path(lines[_SOCKET_FOLDER_LINE]) if len(lines) > _SOCKET_FOLDER_LINE else None

    @tenacity.retry(  # A killed server's child processes take a moment to exit and to free its shared memory.
        retry=tenacity.retry_if_exception_message(match=".*pre-existing shared memory"),
        wait=tenacity.wait_fixed(0.5),
        stop=tenacity.stop_after_delay(30),
        reraise=True,
    )
    def _start(self, socket_folder: Path) -> None:
        log = self._folder / "server.log"
        log.unlink(missing_ok=True)
        # An empty host switches TCP off.
        options = shlex.join(["-h", "", "-p", str(_PORT), "-k", str(socket_folder)])
        self._pg_ctl("start", "-l", log.name, "-o", options)

    def _pg_ctl(self, action: str, *options: str) -> None:
        pg_ctl = self._program_folder() / "pg_ctl"
        self._run_or_raise(pg_ctl, action, "-D", "data", "-t", str(_PG_CTL_TIMEOUT_S), *options)

    def _last_socket_folder(self) -> Path | None:
        """Reads the folder from the options of the server's last start, which outlast the pid file."""
        options_file = self._data / "postmaster.opts"
        if not options_file.exists():
            return None
        match = re.search(rf'"(/tmp/{_SOCKET_PREFIX}\w+)"', options_file.read_text(errors="replace"))
        return Path(match[1]) if match else None

    def _make_socket_folder(self, previous_folder: Path | None) -> Path:
        if previous_folder:
            folder = previous_folder
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(mode=0o700)  # This fails if another user has created a folder of that name.
        else:
            # The folder is not under the home, whose path may be too long for a socket.
            folder = Path(tempfile.mkdtemp(prefix=_SOCKET_PREFIX, dir="/tmp"))
        self._give_to_account(folder)
        return folder

    def _require_reachable(self) -> None:
        """Raises if the account that runs the server cannot enter the server's folder."""
        if not self._account:
            return
        can_enter = self._run("/bin/sh", "-c", 'test -x "$0"', self._folder).returncode == 0
        if not can_enter:
            raise GhcrawlError(
                f"GHCRAWL_HOME: PostgreSQL does not run as root, and the user {self._account.pw_name} cannot reach "
                f"{self._folder.parent}. Choose a folder such as /var/lib/ghcrawl."
            )

    def _create(self) -> None:
        """Creates the data folder under another name first, so that an interrupted initdb leaves no broken one."""
        draft = self._folder / "data.new"
        shutil.rmtree(draft, ignore_errors=True)
        initdb = self._program_folder() / "initdb"
        self._run_or_raise(initdb, "-D", draft.name, "-U", "postgres", "-A", "trust", "-E", "UTF8")
        draft.rename(self._data)

    def _pid_file_lines(self) -> list[str]:
        try:
            return [line.strip() for line in (self._data / "postmaster.pid").read_text().splitlines()]
        except FileNotFoundError:
            return []

    def _is_alive(self) -> bool:
        """Tells whether the process in the pid file is this server. After a crash, that pid can be reused."""
        lines = self._pid_file_lines()
        if len(lines) <= _START_TIME_LINE:
            return False
        try:
            process = psutil.Process(int(lines[_PID_LINE]))
            if process.name() != "postgres" or process.status() == psutil.STATUS_ZOMBIE:
                return False
            try:
                return self._data.samefile(process.cwd())
            except psutil.AccessDenied:
                # In a container, even root may not read the working folder of another user's process.
                return abs(process.create_time() - int(lines[_START_TIME_LINE])) < _START_TIME_TOLERANCE_S
        except (ValueError, OSError, psutil.Error):
            return False

    def _program_folder(self) -> Path:
        """Returns the programs of the version that created the data or, if there is no data yet, the newest."""
        if not self._data.exists():
            _, folder = programs.newest_server()
            return folder
        folder_by_major = programs.installed("initdb")
        major = int((self._data / "PG_VERSION").read_text())
        if major not in folder_by_major:
            problem = f"The data under GHCRAWL_HOME needs the programs of PostgreSQL {major}"
            raise programs.missing_error(problem, f"postgresql-{major}", f"postgresql@{major}")
        return folder_by_major[major]

    def _give_to_account(self, folder: Path) -> None:
        if self._account:
            os.chown(folder, self._account.pw_uid, self._account.pw_gid)

    def _run_or_raise(self, *command: str | Path) -> None:
        result = self._run(*command, folder=self._folder)
        if not result.returncode:
            return
        log = self._folder / "server.log"
        logged = log.read_text(errors="replace") if log.exists() else ""
        output = logged + result.stderr
        # The disk is checked too, since a full one can leave the log empty.
        if os.strerror(errno.ENOSPC) in output or disks.is_full(self._folder):
            raise disks.disk_full_error(self._folder.parent)
        error_lines = [line for line in output.splitlines() if "FATAL" in line or "error" in line]
        cause = one_line(error_lines[0] if error_lines else result.stderr)
        raise GhcrawlError(f"GHCRAWL_HOME: the private PostgreSQL in {self._folder} failed: {cause}")

    def _run(self, *command: str | Path, folder: Path | None = None) -> "subprocess.CompletedProcess[str]":
        if self._account:
            user_and_group = (str(self._account.pw_uid), str(self._account.pw_gid))
            command = (sys.executable, "-I", "-S", "-c", _RUN_AS_USER, *user_and_group, *command)
        return subprocess.run(
            command,
            cwd=folder,
            env={"PATH": os.defpath, "LC_ALL": "C"},  # The server gets neither the token nor any PG* variable.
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
