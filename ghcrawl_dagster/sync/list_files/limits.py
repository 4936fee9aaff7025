"""Reads a list within limits on time and memory.

A file of a few kilobytes can unpack to gigabytes inside a library, where no check of ours runs. So a child process
reads the list, and is ended if it passes a limit.
"""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from typing import IO

import psutil

from ghcrawl_dagster.names import Name
from ghcrawl_dagster.sync.list_files.entry import Entry, UnusableList

MOST_MEMORY_BYTES = 280 * 10**6
# These two limits count CPU time, so that a busy machine does not cause a good list to be refused.
MOST_SECONDS = 13
MOST_SECONDS_WITHOUT_ENTRIES = 6
_CHECK_EVERY_S = 0.01
_ADVICE = "delete stray cells and unused columns, or save just the names as plain text"


def read_within_limits(file: IO[bytes], file_name: str, host: str) -> list[Entry]:
    # PYTHONPATH gives the child this process's import path, and -P stops Python from adding the current folder to it.
    command = [sys.executable, "-P", "-m", f"{__package__}.child", file_name, host]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with tempfile.TemporaryFile() as output:
        with subprocess.Popen(command, stdin=file, stdout=output, stderr=subprocess.DEVNULL, env=environment) as child:
            try:
                _wait_within_limits(child, output)
            finally:
                child.kill()
        if child.returncode:
            raise UnusableList(f"the process that read it ended with status {child.returncode}; {_ADVICE}")
        output.seek(0)
        return _received_entries(output, file_name)


def _wait_within_limits(child: subprocess.Popen[bytes], output: IO[bytes]) -> None:
    """Waits for the child to end, and refuses the list as soon as the child passes a limit."""
    process = psutil.Process(child.pid)
    last_output_size = 0
    cpu_s_at_last_output = 0.0
    while child.poll() is None:
        try:
            memory_bytes = process.memory_info().rss
            cpu_times = process.cpu_times()
        except psutil.NoSuchProcess:
            continue  # The child has just ended, which the loop's condition will see.
        cpu_s = cpu_times.user + cpu_times.system
        output_size = os.fstat(output.fileno()).st_size
        if output_size > last_output_size:
            last_output_size = output_size
            cpu_s_at_last_output = cpu_s

        if memory_bytes > MOST_MEMORY_BYTES:
            raise UnusableList(f"reading it takes more than {MOST_MEMORY_BYTES // 10**6} MB of memory; {_ADVICE}")
        cpu_s_without_entries = cpu_s - cpu_s_at_last_output
        if cpu_s > MOST_SECONDS or cpu_s_without_entries > MOST_SECONDS_WITHOUT_ENTRIES:
            raise UnusableList(f"reading it takes too long; {_ADVICE}")
        with suppress(subprocess.TimeoutExpired):
            child.wait(_CHECK_EVERY_S)


def _received_entries(output: IO[bytes], file_name: str) -> list[Entry]:
    """Turns the lines that the child printed back into entries, or raises its refusal."""
    entries = []
    for message in map(json.loads, output):
        if "refusal" in message:
            raise UnusableList(message["refusal"])
        for owner, repository, host, github_id, line, group_names, spelling, is_mention in message["entries"]:
            # Many entries have the same host and groups, so sharing those strings saves memory on a long list.
            name = Name(owner, repository, sys.intern(host))
            groups = tuple(map(sys.intern, group_names))
            entries.append(Entry(name, line, github_id, file_name, groups, spelling, is_mention))
    return entries
