"""A commit count may be unknown."""

from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.execute("alter table repository_details alter commit_count drop not null")
