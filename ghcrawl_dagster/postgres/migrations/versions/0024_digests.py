"""The digests that were sent are recorded, so that each period is sent once."""

from alembic import op

revision = "0024"
down_revision = "0023"

_SENT_DIGESTS = """
create table sent_digests (
    subject text,
    address_hash text,
    until date not null,
    list_until date,
    list_sent_in integer,
    sent_at timestamptz not null,
    primary key (subject, address_hash)
)
"""


def upgrade() -> None:
    op.execute(_SENT_DIGESTS)
