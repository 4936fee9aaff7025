"""Issues, pull requests, comments and reviews."""

from alembic import op

revision = "0005"
down_revision = "0004"

_POST = """
    github_id text primary key,
    database_id bigint,
    repository_id varchar(255) not null references repositories,
    author text,
    author_is_bot boolean not null,
    body text not null"""
_TIMES = "created_at timestamptz not null, updated_at timestamptz not null"
_ITEM = f"""{_POST},
    number integer not null,
    title text not null,
    state text not null,
    labels text[] not null,
    {_TIMES},
    closed_at timestamptz,
    comment_count integer"""
_SQL = f"""
create table issues ({_ITEM}, gone_at timestamptz);
create index ix_issues_repository on issues (repository_id, created_at);

create table pull_requests (
    {_ITEM},
    merged_at timestamptz,
    review_count integer,
    review_comment_count integer,
    gone_at timestamptz
);
create index ix_pull_requests_repository on pull_requests (repository_id, created_at);

create table comments (
    {_POST},
    issue_id text references issues,
    pull_request_id text references pull_requests,
    {_TIMES},
    gone_at timestamptz,
    check ((issue_id is null) <> (pull_request_id is null))
);
create index ix_comments_issue_id on comments (issue_id);
create index ix_comments_pull_request_id on comments (pull_request_id);

create table reviews (
    {_POST},
    pull_request_id text not null references pull_requests,
    state text not null,
    submitted_at timestamptz,
    gone_at timestamptz
);
create index ix_reviews_pull_request_id on reviews (pull_request_id);

create table review_comments (
    {_POST},
    pull_request_id text not null references pull_requests,
    review_id text,
    path text not null,
    {_TIMES},
    gone_at timestamptz
);
create index ix_review_comments_pull_request_id on review_comments (pull_request_id);

create table activity_bookmarks (
    database_id bigint references repositories (database_id),
    items text,
    covered_from timestamptz,
    changes_from timestamptz,
    read_whole_at timestamptz,
    walk jsonb,
    counted integer,
    unread integer not null,
    unexplained integer not null,
    problem text,
    is_failing boolean not null,
    glanced_at timestamptz,
    primary key (database_id, items)
);
"""


def upgrade() -> None:
    op.execute(_SQL)
