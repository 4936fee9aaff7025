"""When a review comment became visible. Stored ones get it at their next reading."""

from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.execute("alter table review_comments add published_at timestamptz")
