"""Dagster's own storage, in a database beside ours, for the UI and for workers."""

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
from ghcrawl_dagster.settings import DatabaseAddress, Settings

# The instance's config is shown in the UI and sent to workers, so it names a variable and holds no password.
_VARIABLE = "GHCRAWL_DAGSTER_STORAGE_URL"
INSTANCE_CONFIG: dict[str, Any] = {
    "storage": {"postgres": {"postgres_url": {"env": _VARIABLE}}},
    "telemetry": {"enabled": False},
    "nux": {"enabled": False},  # This is the dialog that asks a new user for their email address.
    # Dagster exports the next two classes under no public name, and `dagster.core` is not in this release.
    "compute_logs": {"module": "dagster._core.storage.noop_compute_log_manager", "class": "NoOpComputeLogManager"},
    # No queue: a killed run stays STARTED for ever, and would keep its place in one.
    "run_coordinator": {"module": "dagster._core.run_coordinator", "class": "DefaultRunCoordinator"},
}
_OPEN = [dg.DagsterRunStatus[name] for name in ("NOT_STARTED", "STARTING", "STARTED", "CANCELING")]
# These connection options name a file. libpq also reads each from a variable, such as PGSSLROOTCERT.
_FILE_OPTIONS = ("passfile", "sslcert", "sslcrl", "sslcrldir", "sslkey", "sslrootcert")


def storage_variables(database: Database) -> dict[str, str]:
    """Creates the database if need be, and says in one line what Dagster would in a traceback."""
    database.require_own_session()
    storage = sibling(database.address, f"{database.address.name}_dagster")
    with closing(Database(storage)) as beside:
        if not (usable := beside.value("select has_schema_privilege(current_schema(), 'create')")):
            if usable is not None:
                raise GhcrawlError(f"Dagster may not create its tables in {storage.name}. Make our user its owner.")
            # The address names a schema of ghcrawl's own, which the new database lacks.
            beside.execute(f"create schema if not exists {beside.value('show search_path').split(',')[0]}")
    url = url_of(_with_absolute_paths(storage)).render_as_string(hide_password=False)
    return {_VARIABLE: url, "DAGSTER_DISABLE_TELEMETRY": "1"}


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
def ending_cut_off_runs(database: Database) -> Iterator[None]:
    """Around the UI's life: a run whose process is gone would otherwise show as started for ever."""
    database.hold(Lock.UI, secrets.randbits(31))
    with dg.DagsterInstance.get() as instance:
        _end_cut_off_runs(instance, database)
        try:
            yield
        finally:
            with suppress(GhcrawlError):  # the next start will see to it
                _end_cut_off_runs(instance, database)


def _end_cut_off_runs(instance: dg.DagsterInstance, database: Database) -> None:
    if database.count_held(Lock.UI) > 1:  # they may be the other one's
        return
    for run in instance.get_runs(dg.RunsFilter(statuses=_OPEN)):
        if run.status is dg.DagsterRunStatus.CANCELING:
            instance.report_run_canceled(run)
        elif run.remote_job_origin or not database.count_held(Lock.CRAWL):  # else the workers of a `ghcrawl crawl`
            instance.report_run_failed(run, "The run was cut off. What it committed is kept, and the next run goes on.")
