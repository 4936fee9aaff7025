"""The benchmarks. Run them all with `make bench`, or one with `make bench ONLY=speed`.

Every figure comes from the simulator, not from GitHub. docs/performance.md holds the results.
"""
