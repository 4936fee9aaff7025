"""Holds the reading of a list to a limit of time and memory.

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
# These are processor time, so that a busy machine does not refuse a good list.
MOST_SECONDS = 13
MOST_SECONDS_WITHOUT_ENTRIES = 6
_CHECK_EVERY_S = 0.01
_ADVICE = "delete stray cells and unused columns, or save just the names as plain text"


def read_within_limits(file: IO[bytes], file_name: str, host: str) -> list[Entry]:
    # The child imports from where this process does, and never from the current folder by accident.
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
    process = psutil.Process(child.pid)
    output_size = 0
    seconds_at_last_output = 0.0
    while child.poll() is None:
        try:
            memory = process.memory_info().rss
            times = process.cpu_times()
        except psutil.NoSuchProcess:
            continue  # it has just ended
        seconds = times.user + times.system
        if (size := os.fstat(output.fileno()).st_size) > output_size:
            output_size = size
            seconds_at_last_output = seconds
        if memory > MOST_MEMORY_BYTES:
            raise UnusableList(f"reading it takes more than {MOST_MEMORY_BYTES // 10**6} MB of memory; {_ADVICE}")
        if seconds > MOST_SECONDS or seconds - seconds_at_last_output > MOST_SECONDS_WITHOUT_ENTRIES:
            raise UnusableList(f"reading it takes too long; {_ADVICE}")
        with suppress(subprocess.TimeoutExpired):
            child.wait(_CHECK_EVERY_S)


def _received_entries(output: IO[bytes], file_name: str) -> list[Entry]:
    entries = []
    for batch in map(json.loads, output):
        if "refusal" in batch:
            raise UnusableList(batch["refusal"])
        for owner, name, host, line, github_id in batch["entries"]:
            entries.append(Entry(Name(owner, name, sys.intern(host)), line, github_id, file_name))
    return entries
