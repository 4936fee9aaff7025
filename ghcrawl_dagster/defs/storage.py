"""Sets up Dagster's own storage for the UI and for workers. It is a second database on the same server as ours."""

import secrets
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import dagster as dg

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.access import sibling
from ghcrawl_dagster.postgres.connection import Database, Lock, url_of
from ghcrawl_dagster.settings.database import DatabaseAddress
from ghcrawl_dagster.settings.environment import Settings

# The instance's config is shown in the UI and sent to workers, so it holds this variable's name and not the URL
# with its password.
_URL_VARIABLE = "GHCRAWL_DAGSTER_STORAGE_URL"
INSTANCE_CONFIG: dict[str, Any] = {
    "storage": {"postgres": {"postgres_url": {"env": _URL_VARIABLE}}},
    "telemetry": {"enabled": False},
    "nux": {"enabled": False},  # This is the dialog that asks a new user for their email address.
    # Dagster exports the next two classes under no public name, and `dagster.core` is not in this release.
    "compute_logs": {"module": "dagster._core.storage.noop_compute_log_manager", "class": "NoOpComputeLogManager"},
    # Runs start at once. In a queue, a killed run would stay STARTED and keep its slot for ever.
    "run_coordinator": {"module": "dagster._core.run_coordinator", "class": "DefaultRunCoordinator"},
}
_UNFINISHED_STATUSES = [
    dg.DagsterRunStatus.NOT_STARTED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
    dg.DagsterRunStatus.CANCELING,
]
# These connection options name a file. libpq also reads each from a variable, such as PGSSLROOTCERT.
_FILE_OPTIONS = ("passfile", "sslcert", "sslcrl", "sslcrldir", "sslkey", "sslrootcert")


def storage_variables(database: Database) -> dict[str, str]:
    """Create Dagster's database if it is missing, and return the environment variables that point Dagster to it."""
    database.require_own_session()
    storage = sibling(database.address, f"{database.address.name}_dagster")
    with closing(Database(storage)) as dagster_database:
        _prepare_schema(dagster_database)
    url = url_of(_with_absolute_paths(storage)).render_as_string(hide_password=False)
    return {_URL_VARIABLE: url, "DAGSTER_DISABLE_TELEMETRY": "1"}


def _prepare_schema(database: Database) -> None:
    """Make sure that Dagster can create its tables. Our error is one line, where Dagster's would be a traceback."""
    may_create_tables = database.value("select has_schema_privilege(current_schema(), 'create')")
    if may_create_tables is None:
        # There is no current schema: the address names a schema for ghcrawl, which this new database lacks.
        first_schema = database.value("show search_path").split(",")[0]
        database.execute(f"create schema if not exists {first_schema}")
    elif not may_create_tables:
        raise GhcrawlError(f"Dagster may not create its tables in {database.address.name}. Make our user its owner.")


def _with_absolute_paths(address: DatabaseAddress) -> DatabaseAddress:
    """Make the paths of certificates and password files absolute, because `ghcrawl ui` starts Dagster elsewhere."""
    variables = Settings().variables
    options = dict(address.options)
    for option in _FILE_OPTIONS:
        path = options.get(option) or variables.given(f"PG{option.upper()}")
        if path and path != "system":  # `sslrootcert=system` means the system's certificates, and not a file.
            options[option] = str(Path(path).absolute())
    return replace(address, options=options)


@contextmanager
def ending_abandoned_runs(database: Database) -> Iterator[None]:
    """End the runs whose process is gone, when the UI starts and when it stops. They would show as started for ever."""
    # Each UI holds a lock with a random key, so the number of these locks is the number of running UIs.
    database.hold(Lock.UI, secrets.randbits(31))
    with dg.DagsterInstance.get() as instance:
        _end_abandoned_runs(instance, database)
        try:
            yield
        finally:
            with suppress(GhcrawlError):  # If this fails, the next start of the UI ends the runs.
                _end_abandoned_runs(instance, database)


def _end_abandoned_runs(instance: dg.DagsterInstance, database: Database) -> None:
    if database.count_held(Lock.UI) > 1:
        return  # Another UI is running, and the unfinished runs may belong to it.
    for run in instance.get_runs(dg.RunsFilter(statuses=_UNFINISHED_STATUSES)):
        if run.status is dg.DagsterRunStatus.CANCELING:
            instance.report_run_canceled(run)
        elif not _may_belong_to_a_running_crawl(run, database):
            instance.report_run_failed(run, "The run was cut off. What it committed is kept, and the next run goes on.")


def _may_belong_to_a_running_crawl(run: dg.DagsterRun, database: Database) -> bool:
    """Whether this may be the run that `ghcrawl crawl` starts for its workers, which does not end with the UI."""
    was_launched_by_the_ui = run.remote_job_origin is not None
    return not was_launched_by_the_ui and database.count_held(Lock.CRAWL) > 0
