"""The parts of `dagster dev`, put together so that no other user of this machine can reach any of them.

`dagster dev` has no place for a guard, and a proxy before it would leave its own port open. So the webserver runs in
this process, which alone knows the secret. The code server and the daemon are Dagster's own programs.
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

# The location that workspace.yaml names. Dagster stores the switches of the schedule and the sensor under this name.
_LOCATION = "ghcrawl_dagster.definitions"
_POLL_S = 0.1
_WIND_DOWN_S = 3


@contextmanager
def serving_dagster(listener: socket.socket, secret: str, variables: Mapping[str, str]) -> Iterator[Callable[[], None]]:
    """Yields a function that raises if one of the parts has ended."""
    # Dagster's gRPC servers ask for no password, and make their sockets in TMPDIR. Only we can enter this folder.
    with tempfile.TemporaryDirectory(prefix="ghcrawl-ui-", ignore_cleanup_errors=True) as folder:
        code_socket = Path(folder, "code")
        workspace = Path(folder, "workspace.yaml")
        location = {"grpc_server": {"socket": str(code_socket), "location_name": _LOCATION}}
        workspace.write_text(json.dumps({"load_from": [location]}))  # JSON is YAML
        private_variables = {**variables, "TMPDIR": folder, ui_definitions.USER_FOLDER_VARIABLE: str(Path.cwd())}
        private_variables.pop("DAGSTER_CODE_SERVER_PORT", None)  # It would open a port in place of the socket.

        with process_group(private_variables, Path(folder)) as start:
            code_server = start(_code_server_command(code_socket))
            while not code_socket.exists():
                _require_running(code_server, "code server")
                time.sleep(_POLL_S)
            daemon = start(_daemon_command(workspace))

            with _webserver(listener, secret, workspace) as webserver:

                def require_running() -> None:
                    _require_running(code_server, "code server")
                    _require_running(daemon, "daemon")
                    if not webserver.is_alive():
                        raise GhcrawlError("Dagster's webserver ended by itself; its log is above.")

                yield require_running


def _code_server_command(code_socket: Path) -> list[str]:
    return [
        *(sys.executable, "-m", "dagster", "code-server", "start"),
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
    if (status := program.poll()) is not None:
        raise GhcrawlError(f"Dagster's {name} ended by itself, with status {status}; its log is above.")


@contextmanager
def _webserver(listener: socket.socket, secret: str, workspace: Path) -> Iterator[threading.Thread]:
    with dg.DagsterInstance.get() as instance:
        instance.optimize_for_webserver(
            webserver_defaults.DEFAULT_DB_STATEMENT_TIMEOUT,
            webserver_defaults.DEFAULT_POOL_RECYCLE,
            webserver_defaults.DEFAULT_POOL_MAX_OVERFLOW,
        )
        target = WorkspaceFileTarget(paths=[str(workspace)])
        with WorkspaceProcessContext(instance, target, version=dg.__version__) as context:
            config = uvicorn.Config(
                Guard(create_app_from_workspace_process_context(context), secret),
                log_level="warning",  # Below this, it logs each address, and so the secret.
                lifespan="off",
                proxy_headers=False,
                timeout_graceful_shutdown=_WIND_DOWN_S,
            )
            server = uvicorn.Server(config)
            thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
            thread.start()
            try:
                yield thread
            finally:
                server.should_exit = True
                thread.join(2 * _WIND_DOWN_S)
