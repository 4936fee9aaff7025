"""A program whose processes all end with this one, however that ends."""

import os
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

_WIND_DOWN_S = 15
# The group's leader. Its input closes when we are done or dead, even after `kill -9`.
_WARDEN = ("/bin/sh", "-c", "trap '' HUP INT TERM; echo; read -r _; kill -s KILL 0")


@contextmanager
def process_group(command: Sequence[str], variables: Mapping[str, str]) -> Iterator["subprocess.Popen[bytes]"]:
    with subprocess.Popen(_WARDEN, stdin=subprocess.PIPE, stdout=subprocess.PIPE, process_group=0) as warden:
        assert warden.stdout
        warden.stdout.readline()
        program = subprocess.Popen(command, env=variables, stdin=subprocess.DEVNULL, process_group=warden.pid)
        try:
            yield program
        finally:
            os.killpg(warden.pid, signal.SIGINT)
            with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):  # a second Ctrl-C will not wait
                program.wait(_WIND_DOWN_S)
    program.wait()
