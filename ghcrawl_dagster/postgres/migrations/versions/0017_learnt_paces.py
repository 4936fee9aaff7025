"""The pace that runs have learnt is kept for each kind of token."""

from alembic import op

revision = "0017"
down_revision = "0016"

# It is not known which kind of token met the stored limit, so every kind starts under it.
_LEARNT_PACES = """
create table learnt_paces (
    token_kind text primary key,
    in_flight integer not null,
    safe_share double precision,
    learnt_at timestamptz not null
);
insert into learnt_paces
select token_kind, least(greatest(ceil(busy_share), 4), 16), busy_share, learnt_at
from ghcrawl_server, unnest(array['Actions and app', 'personal', 'other']) as token_kind
where busy_share is not null;
alter table ghcrawl_server drop busy_share, drop learnt_at
"""


def upgrade() -> None:
    op.execute(_LEARNT_PACES)
