"""The schema. `docs/schema.md` describes it, and a test holds the migrations to it."""

from datetime import datetime
from decimal import Decimal
from typing import Any, ClassVar

from sqlalchemy import ARRAY, BigInteger, DateTime, ForeignKey, ForeignKeyConstraint, Index, Integer, String, Text
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column


class Base(DeclarativeBase):
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        datetime: DateTime(timezone=True),
        str: Text,
        dict[str, float]: JSONB,
    }


class Repositories(Base):
    __tablename__ = "repositories"

    github_id: Mapped[str] = mapped_column(String(255), primary_key=True)
    owner: Mapped[str] = mapped_column(String(255))
    name: Mapped[str] = mapped_column(String(255))
    star_count: Mapped[int]
    crawled_at: Mapped[datetime]
    updated_at: Mapped[datetime]
    database_id: Mapped[int] = mapped_column(BigInteger, unique=True)
    created_at: Mapped[datetime]
    language: Mapped[str | None] = mapped_column(String(255))
    is_archived: Mapped[bool]
    gone_at: Mapped[datetime | None]


class StarHistory(Base):
    """It has no primary key: a plain index on the id, whose repeats PostgreSQL folds, is a fifth of the size."""

    __tablename__ = "star_history"

    database_id: Mapped[int] = mapped_column(BigInteger, ForeignKey("repositories.database_id"), index=True)
    observed_at: Mapped[datetime]
    star_count: Mapped[int]

    __mapper_args__: Any = {"primary_key": ["database_id", "observed_at"]}  # noqa: RUF012


class FormerDetails(Base):
    __tablename__ = "former_details"

    database_id: Mapped[int] = mapped_column(BigInteger, ForeignKey("repositories.database_id"), primary_key=True)
    held_from: Mapped[datetime]
    replaced_at: Mapped[datetime] = mapped_column(primary_key=True)
    owner: Mapped[str] = mapped_column(String(255))
    name: Mapped[str] = mapped_column(String(255))
    created_at: Mapped[datetime]
    language: Mapped[str | None] = mapped_column(String(255))
    is_archived: Mapped[bool]


class Crawls(Base):
    __tablename__ = "crawls"

    id: Mapped[int] = mapped_column(primary_key=True)
    query: Mapped[str]
    target: Mapped[int]
    state: Mapped[str] = mapped_column(server_default="unfinished")
    endpoint: Mapped[str]
    version: Mapped[str]
    gap_percent: Mapped[Decimal]
    started_at: Mapped[datetime]
    active_at: Mapped[datetime]
    finished_at: Mapped[datetime | None]
    attempts: Mapped[int] = mapped_column(server_default="1")
    attempted_at: Mapped[datetime]
    error: Mapped[str | None]
    exhausted: Mapped[bool] = mapped_column(server_default="false")
    export_pending: Mapped[bool] = mapped_column(server_default="false")
    read: Mapped[int] = mapped_column(server_default="0")
    recovered: Mapped[int] = mapped_column(server_default="0")
    undecided: Mapped[int] = mapped_column(server_default="0")
    ranked: Mapped[int | None]
    lowest_stars: Mapped[int | None]
    changes: Mapped[dict[str, float] | None]
    token_limit: Mapped[int | None] = mapped_column(BigInteger)
    counters: Mapped[dict[str, float]] = mapped_column(server_default="{}")


class CrawlRanges(Base):
    __tablename__ = "crawl_ranges"
    __table_args__ = (Index("ix_crawl_ranges_queue", "crawl_id", "number", postgresql_where="read_at is null"),)

    crawl_id: Mapped[int] = mapped_column(ForeignKey("crawls.id"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    search: Mapped[str]
    min_stars: Mapped[int]
    max_stars: Mapped[int]
    first_created: Mapped[int] = mapped_column(BigInteger)
    last_created: Mapped[int] = mapped_column(BigInteger)
    planned: Mapped[int]
    counted: Mapped[int]
    unreadable: Mapped[int] = mapped_column(server_default="0")
    worker: Mapped[int | None]
    cursor: Mapped[str | None]
    read_at: Mapped[datetime | None]


class CrawlSightings(Base):
    """Only ever appended to, so that checkpoints leave no dead arrays behind."""

    __tablename__ = "crawl_sightings"
    __table_args__ = (
        ForeignKeyConstraint(["crawl_id", "range_number"], ["crawl_ranges.crawl_id", "crawl_ranges.number"]),
        Index("ix_crawl_sightings_range", "crawl_id", "range_number"),
    )

    id: Mapped[int] = mapped_column(BigInteger, primary_key=True)
    crawl_id: Mapped[int] = mapped_column(ForeignKey("crawls.id"))
    range_number: Mapped[int | None]
    database_ids: Mapped[list[int]] = mapped_column(ARRAY(BigInteger))


class CrawlRecounts(Base):
    __tablename__ = "crawl_recounts"

    crawl_id: Mapped[int] = mapped_column(ForeignKey("crawls.id"), primary_key=True)
    first_range: Mapped[int]
    last_range: Mapped[int] = mapped_column(primary_key=True)
    search: Mapped[str]
    counted: Mapped[int]
    held: Mapped[int]
    unreadable: Mapped[int]
    counted_at: Mapped[datetime]


class CrawlGaps(Base):
    __tablename__ = "crawl_gaps"

    crawl_id: Mapped[int] = mapped_column(ForeignKey("crawls.id"), primary_key=True)
    range_number: Mapped[int]
    search: Mapped[str] = mapped_column(primary_key=True)
    size: Mapped[int]


class Rankings(Base):
    """A finished crawl's top N, a thousand ranks to a row."""

    __tablename__ = "rankings"

    crawl_id: Mapped[int] = mapped_column(ForeignKey("crawls.id"), primary_key=True)
    first_rank: Mapped[int] = mapped_column(primary_key=True)
    min_stars: Mapped[int]
    max_stars: Mapped[int]
    database_ids: Mapped[list[int]] = mapped_column(ARRAY(BigInteger))
    star_counts: Mapped[list[int]] = mapped_column(ARRAY(Integer))


class Pauses(Base):
    __tablename__ = "pauses"

    token_digest: Mapped[str] = mapped_column(primary_key=True)
    until: Mapped[datetime]
    secondary: Mapped[bool]
