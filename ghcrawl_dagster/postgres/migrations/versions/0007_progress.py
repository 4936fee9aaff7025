"""A crawl's progress is dated apart from its retries."""

from alembic import op

revision = "0007"
down_revision = "0006"

# Retries moved `active_at` too, so of an unfinished crawl only the ranges that were read prove progress.
_SQL = """
alter table crawls add progressed_at timestamptz;
update crawls set progressed_at = coalesce(
    finished_at, (select max(read_at) from crawl_ranges where crawl_id = crawls.id), started_at
);
alter table crawls alter progressed_at set not null;
"""


def upgrade() -> None:
    op.execute(_SQL)
