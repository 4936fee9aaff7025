"""The declaration of each table.

The upsert, the export's columns, Dagster's column schema and the descriptions in the database are all derived from
these declarations. The tables themselves are created by the migrations, and a test fails if the two differ.
"""

import importlib
import pkgutil

from ghcrawl_dagster.postgres.tables.base import metadata

__all__ = ["metadata"]

# Importing a module adds its tables to `metadata`, so a new module needs no mention here.
for _module in pkgutil.iter_modules(__path__, prefix=f"{__name__}."):
    importlib.import_module(_module.name)
