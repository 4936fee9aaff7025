"""Samples are stored, with each of their draws."""

from alembic import op

revision = "0022"
down_revision = "0021"

_SAMPLES = """
create table samples (
    id serial primary key,
    query text not null,
    filter text not null,
    size integer not null,
    seed bigint not null,
    parts text[] not null,
    endpoint text not null,
    version text not null,
    slices jsonb,
    started_at timestamptz not null,
    active_at timestamptz not null,
    finished_at timestamptz,
    error text,
    token_limit bigint,
    counters jsonb not null default '{}'
);

create table sample_draws (
    sample_id integer not null references samples (id),
    draw integer not null,
    outcome text,
    read_at timestamptz not null,
    github_id varchar(255),
    owner varchar(255),
    name varchar(255),
    star_count integer,
    database_id bigint,
    created_at timestamptz,
    language varchar(255),
    is_archived boolean,
    description text,
    homepage text,
    license text,
    topics text[],
    fork_count integer,
    size_kb bigint,
    pushed_at timestamptz,
    commit_count integer,
    issue_count integer,
    open_issue_count integer,
    pull_request_count integer,
    details_read_at timestamptz,
    contributor_count integer,
    release_count integer,
    primary key (sample_id, draw)
)
"""


def upgrade() -> None:
    op.execute(_SAMPLES)
