"""Dagster's own storage, in a database beside ours, for the UI and for workers."""

from typing import Any

from ghcrawl_dagster.postgres.access import sibling
from ghcrawl_dagster.postgres.connection import url_of
from ghcrawl_dagster.settings import DatabaseAddress

# The instance's config is shown in the UI and sent to workers, so it names a variable and holds no password.
_VARIABLE = "GHCRAWL_DAGSTER_STORAGE_URL"
INSTANCE_CONFIG: dict[str, Any] = {
    "storage": {"postgres": {"postgres_url": {"env": _VARIABLE}}},
    "telemetry": {"enabled": False},
    "compute_logs": {"module": "dagster._core.storage.noop_compute_log_manager", "class": "NoOpComputeLogManager"},
    # No queue: a killed run stays STARTED for ever, and would keep its place in one.
    "run_coordinator": {"module": "dagster._core.run_coordinator", "class": "DefaultRunCoordinator"},
}


def storage_variables(address: DatabaseAddress) -> dict[str, str]:
    """Creates the database if need be."""
    storage = sibling(address, f"{address.name}_dagster")
    return {_VARIABLE: url_of(storage).render_as_string(hide_password=False), "DAGSTER_DISABLE_TELEMETRY": "1"}
