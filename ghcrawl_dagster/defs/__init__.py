"""All Dagster code: assets, checks, resources, the IO manager, the schedule, the sensor and the workers."""
