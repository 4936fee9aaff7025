"""Each table, declared once. The upsert, the export's columns, Dagster's column schema and the descriptions in the
database all follow from this, and a test holds the migrations to it.
"""

import importlib
import pkgutil

from ghcrawl_dagster.postgres.tables.base import metadata

__all__ = ["metadata"]

# Importing a module adds its tables to `metadata`, so a new module needs no mention here.
for _module in pkgutil.iter_modules(__path__, prefix=f"{__name__}."):
    importlib.import_module(_module.name)
