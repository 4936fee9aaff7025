"""Each post has its author's association with the repository. The next full read fills it in for the stored ones."""

from alembic import op

revision = "0023"
down_revision = "0022"


def upgrade() -> None:
    for table in ("issues", "pull_requests", "comments", "reviews", "review_comments"):
        op.execute(f"alter table {table} add author_association text")
