"""Runs the benchmarks that the command line names, or all of them. Each one yields the lines of its results."""

import os
import platform
import sys

from benchmarks.activity import activity
from benchmarks.crawls import limited, ramp, size, speed, workers
from benchmarks.history import history
from benchmarks.samples import sample
from benchmarks.stage import temporary_stage
from benchmarks.ten_million import ten_million

BENCHMARKS = {
    "speed": speed,
    "ramp": ramp,
    "limited": limited,
    "size": size,
    "workers": workers,
    "history": history,
    "activity": activity,
    "sample": sample,
    "ten_million": ten_million,
}

print(f"Simulated GitHub; {os.cpu_count()} cores, {platform.system()} {platform.machine()}.", flush=True)
names = sys.argv[1:] or list(BENCHMARKS)
for name in names:
    benchmark = BENCHMARKS[name]
    with temporary_stage() as stage:
        for line in benchmark(stage):
            print(f"{name}: {line}", flush=True)
