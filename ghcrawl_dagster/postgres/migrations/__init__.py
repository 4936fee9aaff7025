"""Alembic's migrations. `postgres/schema.py` applies them, and a released one is never edited."""
