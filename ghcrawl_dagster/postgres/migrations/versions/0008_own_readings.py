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

-- What an unfinished crawl read was stored by the time that it was last active.
with last_commits as (
    select id, greatest(
        (select max(observed_in) from star_history where observed_at <= c.read_until),
        (select max(replaced_in) from former_details where replaced_at <= c.read_until),
        attempted_in
    ) as number
    from (select id, attempted_in, active_at as read_until from crawls where state = 'unfinished') c
)
update crawl_sightings set stored_in = number from last_commits where crawl_id = last_commits.id;
"""


def upgrade() -> None:
    op.execute(_SQL)
