"""The Dagster definitions, which `definitions.py` collects. They call the other packages to do the work.

- `crawl_assets` and `sync_assets` define the assets, `checks` their checks, and `jobs` the two jobs.
- `io_manager` runs each asset's generator and commits its batches. Read it first, since the assets depend on it.
- `resources` connects to GitHub and PostgreSQL, and `config` defines the fields of the launchpad.
- `accounting` records the cost of the work. `metadata`, `reporting` and `skipping` show the work in the UI.
- `automation/` starts the daily run, `workers` runs Celery workers, and `storage` sets up Dagster's run history.
"""
