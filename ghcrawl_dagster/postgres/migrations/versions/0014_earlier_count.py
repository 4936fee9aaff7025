"""The ledger says how many past stars lie before the days that have been read."""

from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.execute("alter table readings add earlier_count bigint")
