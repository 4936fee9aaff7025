"""Each row says in which commit it last changed, and each deletion is listed."""

from alembic import op

revision = "0025"
down_revision = "0024"

_TABLES = [
    "repository_details",
    "watched_repositories",
    "star_arrivals",
    "releases",
    "release_assets",
    "contributor_counts",
    "observed_counts",
    "readings",
    "issues",
    "pull_requests",
    "comments",
    "reviews",
    "review_comments",
    "sample_draws",
]
_DELETED_ROWS = """
create table deleted_rows (
    table_name text,
    key text,
    changed_in integer not null,
    primary key (table_name, key)
)
"""


def upgrade() -> None:
    op.execute("alter table repositories rename updated_in to changed_in")
    for table in _TABLES:
        # The default gives the stored rows their number without rewriting them.
        op.execute(f"alter table {table} add changed_in integer not null default 0")
        op.execute(f"alter table {table} alter changed_in drop default")
    op.execute(_DELETED_ROWS)
