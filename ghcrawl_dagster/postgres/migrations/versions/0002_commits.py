"""Commits are numbered, which takes the order of writes away from the times that users see. References are stored."""

from alembic import op

revision = "0002"
down_revision = "0001"

# Until now each write had a later time than all before it, so those times give the numbers.
_SQL = """
create table ghcrawl_commits (id serial primary key, token uuid not null unique);
create table ghcrawl_references (
    id serial primary key,
    run_id text not null,
    asset text not null,
    reference jsonb not null,
    configured jsonb not null
);

create temporary table numbered as
select at, row_number() over (order by at)::integer as n from (
    select observed_at from star_history union select replaced_at from former_details
    union select updated_at from repositories
    union select attempted_at from crawls union select finished_at from crawls where finished_at is not null
) times (at);
create index on numbered (at);
analyze numbered;

alter table repositories add updated_in integer;
update repositories set updated_in = n from numbered where at = updated_at;
alter table repositories alter updated_in set not null;

alter table star_history add observed_in integer;
update star_history set observed_in = n from numbered where at = observed_at;
alter table star_history alter observed_in set not null;

alter table former_details add held_in integer, add replaced_in integer, drop constraint former_details_pkey;
update former_details set replaced_in = (select n from numbered where at = replaced_at),
    held_in = coalesce((select n from numbered where at = held_from), 0);
alter table former_details alter held_in set not null, alter replaced_at set not null,
    add primary key (database_id, replaced_in);

alter table crawls add attempted_in integer, add finished_in integer;
update crawls set attempted_in = (select n from numbered where at = attempted_at),
    finished_in = (select n from numbered where at = finished_at);
alter table crawls alter attempted_in set not null;

insert into ghcrawl_commits select n, gen_random_uuid() from numbered order by n desc limit 1;
select setval(pg_get_serial_sequence('ghcrawl_commits', 'id'), max(id)) from ghcrawl_commits;
drop table numbered;
"""


def upgrade() -> None:
    op.execute(_SQL)
