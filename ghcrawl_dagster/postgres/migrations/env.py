"""Run by Alembic, inside the transaction that `postgres.schema` hands it."""

from alembic import context

from ghcrawl_dagster.postgres.schema import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
