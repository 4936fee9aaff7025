"""Programs whose processes all end with this one, however that ends."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

Start = Callable[[Sequence[str]], "subprocess.Popen[bytes]"]
_WIND_DOWN_S = 15
# The group's leader. Its input closes when we are done or dead, even after `kill -9`.
_WARDEN = ("/bin/sh", "-c", "trap '' HUP INT TERM; echo; read -r _; kill -s KILL 0")


@contextmanager
def process_group(variables: Mapping[str, str], folder: Path) -> Iterator[Start]:
    """Yields a function that starts a program in the group."""
    programs: list[subprocess.Popen[bytes]] = []

    def start(command: Sequence[str]) -> "subprocess.Popen[bytes]":
        program = subprocess.Popen(
            command, cwd=folder, env=variables, stdin=subprocess.DEVNULL, process_group=warden.pid
        )
        programs.append(program)
        return program

    with subprocess.Popen(_WARDEN, stdin=subprocess.PIPE, stdout=subprocess.PIPE, process_group=0) as warden:
        assert warden.stdout
        warden.stdout.readline()
        try:
            yield start
        finally:
            os.killpg(warden.pid, signal.SIGINT)
            deadline = time.monotonic() + _WIND_DOWN_S
            with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):  # a second Ctrl-C will not wait
                for program in programs:
                    program.wait(deadline - time.monotonic())
    for program in programs:
        program.wait()
