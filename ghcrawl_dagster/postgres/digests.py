"""Records how far each address has been told."""

from dataclasses import asdict, dataclass
from datetime import date

from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.writing.batches import Statement

_RECORD = """
insert into sent_digests (subject, address_hash, until, list_until, list_sent_in, sent_at)
values (:subject, :address_hash, :until, :list_until, :list_sent_in, :now)
on conflict (subject, address_hash) do update
set until = :until, list_until = :list_until, list_sent_in = :list_sent_in, sent_at = :now
"""


@dataclass(frozen=True)
class Sent:
    """A watch list can be synced on other days than the crawl runs, so it has marks of its own."""

    until: date
    list_until: date | None
    list_sent_in: int | None  # A release that was stored after this commit has been in no digest.


def last_sent(database: Database, subject: str, address_hash: str) -> Sent | None:
    sql = """
        select until, list_until, list_sent_in
        from sent_digests
        where subject = :subject and address_hash = :address_hash
    """
    rows = database.rows(sql, subject=subject, address_hash=address_hash)
    return Sent(*rows[0]) if rows else None


def record_sent(subject: str, address_hash: str, sent: Sent) -> Statement:
    return Statement(_RECORD, {"subject": subject, "address_hash": address_hash, **asdict(sent)})
