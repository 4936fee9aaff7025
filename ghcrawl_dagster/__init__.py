"""Crawls the exact top N GitHub repositories by stars, checks the result, and keeps each day's history.

`definitions.py` is the entry point for Dagster, and `cli/main.py` for the `ghcrawl` command. `docs/architecture.md`
explains how the packages fit together.
"""

__version__ = "1.0.0"
