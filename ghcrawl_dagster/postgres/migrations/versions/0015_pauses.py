"""A pause's digest already tells which limit it is for, so the column `secondary` has no use."""

from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.execute("alter table pauses drop secondary")
