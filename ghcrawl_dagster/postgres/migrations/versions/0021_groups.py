"""A list's entries keep their spelling, their groups, and what the last sync found for them."""

from alembic import op

revision = "0021"
down_revision = "0020"

# Until its next sync, a list knows its entries only in lower case, and only those that once stood for something.
_ENTRIES = """
alter table watch_entries
    alter github_id drop not null,
    add typed text,
    add groups text[] not null default '{}',
    add outcome text not null default 'found';
update watch_entries set typed = entry;
alter table watch_entries alter typed set not null, alter groups drop default, alter outcome drop default
"""


def upgrade() -> None:
    op.execute(_ENTRIES)
