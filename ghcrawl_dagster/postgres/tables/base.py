"""What every table is declared with."""

from typing import Any

from sqlalchemy import Column, DateTime, MetaData, Table

metadata = MetaData()
Time = DateTime(timezone=True)


def table(name: str, description: str, *parts: Any, **options: Any) -> Table:
    return Table(name, metadata, *parts, comment=description, **options)


def column(name: str, kind: Any, description: str, *parts: Any, nullable: bool = False, **options: Any) -> Column[Any]:
    return Column(name, kind, *parts, comment=description, nullable=nullable, **options)
