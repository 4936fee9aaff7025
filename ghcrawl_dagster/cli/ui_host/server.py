"""Runs Dagster's webserver, code server and daemon so that no other user of this machine can reach them.

`dagster dev` starts the same three, but it accepts no middleware that could check the secret, and a proxy in front of
it would leave its port open. So the webserver runs in this process, which is the only one that knows the secret. The
code server and the daemon are Dagster's own programs.
"""

import json
import shutil
import socket
import subprocess
import sys
import sysconfig
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import dagster as dg
import uvicorn

# The webserver's app can be built only from these two classes, and Dagster exports them under no public name.
from dagster._core.workspace.context import WorkspaceProcessContext
from dagster._core.workspace.load_target import WorkspaceFileTarget
from dagster_webserver import cli as webserver_defaults
from dagster_webserver.app import create_app_from_workspace_process_context

from ghcrawl_dagster.cli.ui_host import definitions as ui_definitions
from ghcrawl_dagster.cli.ui_host.guard import Guard
from ghcrawl_dagster.cli.ui_host.process_group import process_group
from ghcrawl_dagster.errors import GhcrawlError

# This is the same name as in the project's workspace.yaml. Dagster stores under it whether the schedule and the sensor
# are turned on.
_LOCATION_NAME = "ghcrawl_dagster.definitions"
_POLL_INTERVAL_S = 0.1
_SHUTDOWN_TIMEOUT_S = 3


@contextmanager
def serving_dagster(listener: socket.socket, secret: str, variables: Mapping[str, str]) -> Iterator[Callable[[], None]]:
    """Start the three parts of Dagster. Yield a function that raises an error if one of them has ended."""
    # Dagster's gRPC servers ask for no password, so their sockets go into a folder that only this user can enter.
    # The programs also start in that folder, where they find no `.env` (see `ui_host/definitions.py`).
    with tempfile.TemporaryDirectory(prefix="ghcrawl-ui-", ignore_cleanup_errors=True) as folder_name:
        folder = Path(folder_name)
        code_socket = folder / "code"
        workspace = _write_workspace(folder, code_socket)

        with process_group(_program_variables(variables, folder), folder) as start:
            code_server = start(_code_server_command(code_socket))
            while not code_socket.exists():
                _require_running(code_server, "code server")
                time.sleep(_POLL_INTERVAL_S)
            daemon = start(_daemon_command(workspace))

            with _webserver(listener, secret, workspace) as webserver:

                def require_running() -> None:
                    _require_running(code_server, "code server")
                    _require_running(daemon, "daemon")
                    if not webserver.is_alive():
                        raise GhcrawlError("Dagster's webserver ended by itself; its log is above.")

                yield require_running


def _write_workspace(folder: Path, code_socket: Path) -> Path:
    """Write the file that tells the webserver and the daemon where the code server listens."""
    location = {"grpc_server": {"socket": str(code_socket), "location_name": _LOCATION_NAME}}
    workspace = folder / "workspace.yaml"
    workspace.write_text(json.dumps({"load_from": [location]}))  # JSON is valid YAML.
    return workspace


def _program_variables(variables: Mapping[str, str], private_folder: Path) -> dict[str, str]:
    """The environment of the code server and the daemon."""
    environment = dict(variables)
    environment["TMPDIR"] = str(private_folder)  # Dagster makes further sockets in TMPDIR.
    environment[ui_definitions.USER_FOLDER_VARIABLE] = str(Path.cwd())
    environment.pop("DAGSTER_CODE_SERVER_PORT", None)  # This would open a TCP port instead of the socket.
    return environment


def _code_server_command(code_socket: Path) -> list[str]:
    return [
        sys.executable,
        "-m",
        "dagster",
        "code-server",
        "start",
        f"--module-name={ui_definitions.__name__}",
        f"--working-directory={Path.cwd()}",  # Dagster only imports from this folder, and does not change to it.
        f"--socket={code_socket}",
    ]


def _daemon_command(workspace: Path) -> list[str]:
    # This Python's own scripts come first, because its virtual environment may not be activated.
    program = shutil.which("dagster-daemon", path=sysconfig.get_path("scripts")) or shutil.which("dagster-daemon")
    if not program:
        raise GhcrawlError("Cannot find the program `dagster-daemon`. Add the folder that holds it to PATH.")
    return [program, "run", f"--workspace={workspace}"]


def _require_running(program: "subprocess.Popen[bytes]", name: str) -> None:
    status = program.poll()
    if status is not None:
        raise GhcrawlError(f"Dagster's {name} ended by itself, with status {status}; its log is above.")


@contextmanager
def _webserver(listener: socket.socket, secret: str, workspace: Path) -> Iterator[threading.Thread]:
    """Serve Dagster's web app behind the guard, and yield the thread that runs it."""
    with dg.DagsterInstance.get() as instance:
        instance.optimize_for_webserver(
            webserver_defaults.DEFAULT_DB_STATEMENT_TIMEOUT,
            webserver_defaults.DEFAULT_POOL_RECYCLE,
            webserver_defaults.DEFAULT_POOL_MAX_OVERFLOW,
        )
        target = WorkspaceFileTarget(paths=[str(workspace)])
        with WorkspaceProcessContext(instance, target, version=dg.__version__) as context:
            app = create_app_from_workspace_process_context(context)
            config = uvicorn.Config(
                Guard(app, secret),
                log_level="warning",  # At a lower level, uvicorn logs each URL, which would reveal the secret.
                lifespan="off",
                proxy_headers=False,
                timeout_graceful_shutdown=_SHUTDOWN_TIMEOUT_S,
            )
            server = uvicorn.Server(config)
            thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
            thread.start()
            try:
                yield thread
            finally:
                server.should_exit = True
                thread.join(2 * _SHUTDOWN_TIMEOUT_S)
