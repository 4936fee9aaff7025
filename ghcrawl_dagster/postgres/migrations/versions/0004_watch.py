"""Details, the watch list, past stars and syncs."""

from alembic import op

revision = "0004"
down_revision = "0003"

_SQL = """
create table repository_details (
    database_id bigint primary key references repositories (database_id),
    description text,
    homepage text,
    license text,
    topics text[] not null,
    fork_count integer not null,
    size_kb bigint,
    pushed_at timestamptz,
    commit_count integer not null,
    issue_count integer not null,
    open_issue_count integer not null,
    pull_request_count integer not null,
    read_at timestamptz not null
);

create table watched_repositories (
    database_id bigint primary key references repositories (database_id),
    watched_since timestamptz not null
);

create table star_arrivals (
    database_id bigint references repositories (database_id),
    day date,
    stars integer not null,
    primary key (database_id, day)
);

create table star_backfills (
    database_id bigint primary key references repositories (database_id),
    newest_day date not null,
    excess integer not null,
    read_at timestamptz not null,
    read_whole_at timestamptz not null
);

create table watch_entries (entry text primary key, github_id text not null);

create table syncs (
    id serial primary key,
    subject text not null,
    is_full boolean not null,
    started_at timestamptz not null,
    active_at timestamptz not null,
    fresh_after timestamptz not null,
    pending text[] not null,
    error text,
    results jsonb not null default '{}',
    notes text[] not null default '{}',
    token_limit bigint,
    counters jsonb not null default '{}'
);

create table sync_members (
    sync_id integer references syncs,
    database_id bigint references repositories (database_id),
    primary key (sync_id, database_id)
);
"""


def upgrade() -> None:
    op.execute(_SQL)
