"""Requests are numbered, and a crawl keeps its own reading of what another reader has overwritten."""

from alembic import op

revision = "0008"
down_revision = "0007"

_SQL = """
create table recent_requests (
    number bigserial primary key,
    table_name text not null,
    database_ids bigint[] not null
);

create table crawl_readings (
    crawl_id integer references crawls,
    database_id bigint references repositories (database_id),
    star_count integer not null,
    updated_at timestamptz not null,
    owner varchar(255) not null,
    name varchar(255) not null,
    created_at timestamptz not null,
    language varchar(255),
    is_archived boolean not null,
    primary key (crawl_id, database_id)
);

alter table crawl_sightings add stored_in integer;

update crawl_sightings set stored_in = (select max(id) from ghcrawl_commits)
where crawl_id in (select id from crawls where state = 'unfinished');

-- If other work has run since an unfinished crawl began, its own readings cannot be told apart, so it must not resume.
update crawls c set progressed_at = 'epoch' where state = 'unfinished' and (
    exists (select from syncs where subject <> 'details' and active_at > c.started_at)
    or exists (select from crawls other where other.id <> c.id and other.active_at > c.started_at)
);
"""


def upgrade() -> None:
    op.execute(_SQL)
