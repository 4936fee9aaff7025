"""Starts programs in a process group that ends together with this process, even if this process is killed."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

StartProgram = Callable[[Sequence[str]], "subprocess.Popen[bytes]"]
_SHUTDOWN_TIMEOUT_S = 15
# A watchdog leads the group. Its stdin is a pipe from this process, so the pipe closes when this process is done or
# dead, even after `kill -9`.
_WATCHDOG_SCRIPT = """
    trap '' HUP INT TERM  # Survive the signals that ask the group to stop.
    echo                  # Report that the trap is set.
    read -r _             # Wait until stdin closes.
    kill -s KILL 0        # Kill every process in the group.
"""


@contextmanager
def process_group(variables: Mapping[str, str], folder: Path) -> Iterator[StartProgram]:
    """Yield a function that starts a program in the group, with this environment and this working directory."""
    programs: list[subprocess.Popen[bytes]] = []
    watchdog = subprocess.Popen(
        ["/bin/sh", "-c", _WATCHDOG_SCRIPT], stdin=subprocess.PIPE, stdout=subprocess.PIPE, process_group=0
    )
    group_id = watchdog.pid

    def start(command: Sequence[str]) -> "subprocess.Popen[bytes]":
        program = subprocess.Popen(command, cwd=folder, env=variables, stdin=subprocess.DEVNULL, process_group=group_id)
        programs.append(program)
        return program

    # Leaving this block closes the watchdog's stdin, so the watchdog kills whatever still runs.
    with watchdog:
        assert watchdog.stdout
        watchdog.stdout.readline()  # Wait until the watchdog is ready.
        try:
            yield start
        finally:
            _ask_to_stop(group_id, programs)
    for program in programs:
        program.wait()


def _ask_to_stop(group_id: int, programs: Sequence["subprocess.Popen[bytes]"]) -> None:
    """Interrupt the group, and wait until its programs end, the time is up, or the user presses Ctrl-C again."""
    os.killpg(group_id, signal.SIGINT)
    deadline = time.monotonic() + _SHUTDOWN_TIMEOUT_S
    with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
        for program in programs:
            program.wait(deadline - time.monotonic())
