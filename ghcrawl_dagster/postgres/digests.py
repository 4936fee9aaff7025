"""Records up to which day each address has received a digest."""

from datetime import date

from ghcrawl_dagster.postgres.batches import Statement
from ghcrawl_dagster.postgres.connection import Database

_RECORD = """
insert into sent_digests (subject, address_hash, until, sent_at)
values (:subject, :address_hash, :until, :now)
on conflict (subject, address_hash) do update
set until = excluded.until, sent_at = excluded.sent_at
"""


def sent_until(database: Database, subject: str, address_hash: str) -> date | None:
    sql = "select until from sent_digests where subject = :subject and address_hash = :address_hash"
    day: date | None = database.value(sql, subject=subject, address_hash=address_hash)
    return day


def record_sent(subject: str, address_hash: str, until: date) -> Statement:
    return Statement(_RECORD, {"subject": subject, "address_hash": address_hash, "until": until})
