"""Helpers that declare a table or a column together with the description that users see."""

from typing import Any

from sqlalchemy import Column, DateTime, MetaData, Table

metadata = MetaData()
Time = DateTime(timezone=True)


def table(name: str, description: str, *parts: Any, **options: Any) -> Table:
    """Declares a table. `parts` are its columns, constraints and indexes."""
    return Table(name, metadata, *parts, comment=description, **options)


def column(
    name: str, sql_type: Any, description: str, *constraints: Any, nullable: bool = False, **options: Any
) -> Column[Any]:
    """Declares a column. Unlike SQLAlchemy's own, it is `not null` by default."""
    return Column(name, sql_type, *constraints, comment=description, nullable=nullable, **options)
