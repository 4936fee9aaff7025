"""Starts the daily run.

`triggers` defines the schedule and the sensor. Both ask `daily` whether to start a run, and `daily_runs` tells it what
Dagster's run history holds. `alerts` tells people when a run has failed.
"""
