"""Details keep their earlier values, and the ledger keeps the counts that were read on each day."""

from alembic import op

revision = "0018"
down_revision = "0017"

_PAST_DETAILS = """
create table past_details (
    database_id bigint not null references repositories (database_id),
    description text,
    homepage text,
    license text,
    topics text[] not null,
    fork_count integer not null,
    size_kb bigint,
    pushed_at timestamptz,
    commit_count integer,
    issue_count integer not null,
    open_issue_count integer not null,
    pull_request_count integer not null,
    read_at timestamptz not null,
    stale_at timestamptz,
    replaced_at timestamptz not null,
    replaced_in integer not null,
    primary key (database_id, replaced_in)
)
"""

# Stored details vouch only for the day on which they were last read.
_OBSERVED_COUNTS = """
create table observed_counts (
    database_id bigint not null references repositories (database_id),
    metric text not null,
    first_day date not null,
    last_day date not null,
    count bigint,
    primary key (database_id, metric, first_day)
);
insert into observed_counts
select database_id, metric, (read_at at time zone 'UTC')::date, (read_at at time zone 'UTC')::date, count
from repository_details, lateral (values ('forks', fork_count), ('commits', commit_count)) as counts (metric, count)
"""


def upgrade() -> None:
    op.execute(_PAST_DETAILS)
    op.execute(_OBSERVED_COUNTS)
