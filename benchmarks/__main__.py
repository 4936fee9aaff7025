import os
import platform
import sys

from benchmarks.activity import activity
from benchmarks.crawls import limited, size, speed, workers
from benchmarks.history import history
from benchmarks.stage import stage

BENCHMARKS = {benchmark.__name__: benchmark for benchmark in (speed, limited, size, workers, history, activity)}

print(f"Simulated GitHub; {os.cpu_count()} cores, {platform.system()} {platform.machine()}.", flush=True)
for name in sys.argv[1:] or BENCHMARKS:
    with stage() as ready:
        for line in BENCHMARKS[name](ready):
            print(f"{name}: {line}", flush=True)
