"""Repositories, their history, and crawls with their proof and result."""

from alembic import op

revision = "0001"
down_revision = None

_TABLES = """
-- Spare room lets a day's updates stay on their page, with no index entry, even where every row changes.
create table repositories (
    github_id varchar(255) primary key,
    owner varchar(255) not null,
    name varchar(255) not null,
    star_count integer not null,
    crawled_at timestamptz not null,
    updated_at timestamptz not null,
    database_id bigint not null unique,
    created_at timestamptz not null,
    language varchar(255),
    is_archived boolean not null,
    gone_at timestamptz
) with (fillfactor = 50);

create table star_history (
    database_id bigint not null references repositories (database_id),
    observed_at timestamptz not null,
    star_count integer not null
);
-- Packed full, as after a restore, every page would split on the next day.
create index ix_star_history_database_id on star_history (database_id) with (fillfactor = 50);

create table former_details (
    database_id bigint references repositories (database_id),
    held_from timestamptz not null,
    replaced_at timestamptz,
    owner varchar(255) not null,
    name varchar(255) not null,
    created_at timestamptz not null,
    language varchar(255),
    is_archived boolean not null,
    primary key (database_id, replaced_at)
);

create table crawls (
    id serial primary key,
    query text not null,
    target integer not null,
    state text not null default 'unfinished' check (state in ('unfinished', 'finished', 'failed', 'abandoned')),
    endpoint text not null,
    version text not null,
    gap_percent numeric not null,
    started_at timestamptz not null,
    active_at timestamptz not null,
    finished_at timestamptz,
    attempts integer not null default 1,
    attempted_at timestamptz not null,
    error text,
    exhausted boolean not null default false,
    export_pending boolean not null default false,
    read integer not null default 0,
    recovered integer not null default 0,
    undecided integer not null default 0,
    ranked integer,
    lowest_stars integer,
    changes jsonb,
    token_limit bigint,
    counters jsonb not null default '{}'
);

create table crawl_ranges (
    crawl_id integer references crawls,
    number integer,
    search text not null,
    min_stars integer not null,
    max_stars integer not null,
    first_created bigint not null,
    last_created bigint not null,
    planned integer not null,
    counted integer not null,
    unreadable integer not null default 0,
    worker integer,
    cursor text,
    read_at timestamptz,
    primary key (crawl_id, number)
);
create index ix_crawl_ranges_queue on crawl_ranges (crawl_id, number) where read_at is null;

create table crawl_sightings (
    id bigserial primary key,
    crawl_id integer not null references crawls,
    range_number integer,
    database_ids bigint[] not null,
    foreign key (crawl_id, range_number) references crawl_ranges
);
create index ix_crawl_sightings_range on crawl_sightings (crawl_id, range_number);

create table crawl_recounts (
    crawl_id integer references crawls,
    first_range integer not null,
    last_range integer,
    search text not null,
    counted integer not null,
    held integer not null,
    unreadable integer not null,
    counted_at timestamptz not null,
    primary key (crawl_id, last_range)
);

create table crawl_gaps (
    crawl_id integer references crawls,
    range_number integer not null,
    search text,
    size integer not null,
    primary key (crawl_id, search)
);

create table rankings (
    crawl_id integer references crawls,
    first_rank integer,
    min_stars integer not null,
    max_stars integer not null,
    database_ids bigint[] not null,
    star_counts integer[] not null,
    primary key (crawl_id, first_rank)
);

create table pauses (
    token_digest text primary key,
    until timestamptz not null,
    secondary boolean not null
);
"""

_VIEWS = """
create view crawl_ranks as
select k.crawl_id, (k.first_rank + e.place - 1)::integer as rank, e.database_id, e.star_count
from rankings k, unnest(k.database_ids, k.star_counts) with ordinality as e (database_id, star_count, place);

create view crawl_results as
select k.crawl_id, r.github_id,
    coalesce(f.owner, r.owner) as owner,
    coalesce(f.name, r.name) as name,
    k.star_count, r.crawled_at,
    case when r.updated_at <= c.finished_at then r.updated_at else greatest(
        (select max(observed_at) from star_history h
         where h.database_id = r.database_id and h.observed_at <= c.finished_at),
        (select max(replaced_at) from former_details d
         where d.database_id = r.database_id and d.replaced_at <= c.finished_at)
    ) end as updated_at,
    k.database_id,
    coalesce(f.created_at, r.created_at) as created_at,
    case when f.database_id is null then r.language else f.language end as language,
    coalesce(f.is_archived, r.is_archived) as is_archived,
    k.rank
from crawl_ranks k
join crawls c on c.id = k.crawl_id
join repositories r on r.database_id = k.database_id
left join former_details f
    on f.database_id = k.database_id and f.held_from <= c.finished_at and c.finished_at < f.replaced_at;

create view daily_crawls as
select distinct on (query, day) query, (finished_at at time zone 'UTC')::date as day, id as crawl_id, target
from crawls
where state = 'finished'
order by query, day, finished_at desc;
"""


def upgrade() -> None:
    op.execute(_TABLES)
    op.execute(_VIEWS)
