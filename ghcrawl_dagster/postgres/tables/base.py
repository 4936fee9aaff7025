"""Helpers that declare a table or a column together with the description that users see."""

from typing import Any

from sqlalchemy import Column, DateTime, Integer, MetaData, Table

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


def changed_in() -> Column[Any]:
    """Every public table that is updated in place has this column. Each statement that updates one must set it."""
    return column("changed_in", Integer, "The commit in which the row last changed", info={"always": ":commit"})
