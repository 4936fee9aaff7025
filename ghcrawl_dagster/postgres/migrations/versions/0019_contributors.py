"""A sync can read the number of contributors."""

from alembic import op

revision = "0019"
down_revision = "0018"

_CONTRIBUTOR_COUNTS = """
create table contributor_counts (
    database_id bigint primary key references repositories (database_id),
    contributor_count integer
)
"""


def upgrade() -> None:
    op.execute(_CONTRIBUTOR_COUNTS)
