"""Each watch list keeps its own entries, members and observed counts. The one list so far gets the empty name."""

from alembic import op

revision = "0010"
down_revision = "0009"

_TABLES = """
alter table syncs add list_name text;
update syncs set list_name = '' where subject = 'list';
alter table sync_members add star_count integer, add owner_entry text;

create table watch_lists (
    name text primary key,
    sync_id integer not null references syncs,
    synced_in integer not null,
    problem_count integer not null,
    problems text[] not null
);

create table list_members (
    list_name text references watch_lists on update cascade,
    database_id bigint references repositories (database_id),
    watched_since timestamptz not null,
    star_count integer not null,
    owner_entry text,
    primary key (list_name, database_id)
);

create table list_observations (
    list_name text references watch_lists on update cascade,
    database_id bigint references repositories (database_id),
    first_day date,
    last_day date not null,
    star_count integer not null,
    primary key (list_name, database_id, first_day)
);
"""

# A sync read its counts first. A later part that ran by itself may have moved `active_at` by days.
_PAST_SYNCS = """
create temporary table list_syncs as
select id, (started_at at time zone 'UTC')::date as day, notes, results <> '{}' as is_resolved,
    least(active_at, started_at + interval '12 hours') as counted_by
from syncs where subject = 'list';

insert into watch_lists
select '', id, coalesce(
    greatest(
        (select max(observed_in) from star_history where observed_at <= counted_by),
        (select max(replaced_in) from former_details where replaced_at <= counted_by)
    ), 0
), cardinality(problems), problems
from list_syncs, lateral (
    select array(select note from unnest(notes) note where note ~ ', line [0-9]+' and note !~ ' is now called ')
) found (problems)
order by is_resolved desc, id desc limit 1;

delete from watch_entries where not exists (select from watch_lists);
alter table watch_entries add list_name text not null default '' references watch_lists on update cascade,
    drop constraint watch_entries_pkey, add primary key (list_name, entry);
alter table watch_entries alter list_name drop default;

insert into list_members
select l.name, r.database_id, watched_since, coalesce(
    (select star_count from star_history
     where database_id = r.database_id and observed_in <= l.synced_in order by observed_in desc limit 1),
    r.star_count
), (
    select min(entry) from watch_entries where entry = any(array(
        select lower(r.owner collate "C")
        union select lower(owner collate "C") from former_details where database_id = r.database_id
    ) collate "default")
)
from watch_lists l, watched_repositories join repositories r using (database_id);
"""

# Only a sync's warnings tell which repositories it could not read. If some were cut off, it vouches for none.
_OBSERVATIONS = """
create temporary table member_names as
select database_id, lower(name collate "C") collate "default" as name from (
    select database_id, owner || '/' || name from repositories
    union select database_id, owner || '/' || name from former_details
    union select database_id, entry from watch_entries join repositories using (github_id)
    union select database_id, owner_entry from list_members
) names (database_id, name) where database_id in (select database_id from list_members);

create temporary table unread as
select distinct id as sync_id, database_id from list_syncs, unnest(notes) note, member_names
where name = lower(
    substring(note from ': ([^ ]+) (is forbidden|is never whole|is timing out|has .* could not be read)') collate "C"
) collate "default";

insert into list_observations
select '', database_id, min(day), max(day), star_count from (
    select *, day - (row_number() over (partition by database_id, star_count order by day))::integer as run from (
        select distinct on (m.database_id, day) m.database_id, day, counted.star_count
        from list_syncs s join list_members m on m.watched_since <= s.counted_by, lateral (
            select star_count from star_history
            where database_id = m.database_id and observed_at <= s.counted_by order by observed_in desc limit 1
        ) counted
        where is_resolved and 'There are more, which are not named.' <> all(notes)
            and not exists (select from unread where sync_id = s.id and database_id = m.database_id)
        order by m.database_id, day, s.id desc
    ) days
) runs group by database_id, star_count, run;

drop table list_syncs, member_names, unread;
"""


def upgrade() -> None:
    op.execute(_TABLES)
    op.execute(_PAST_SYNCS)
    op.execute(_OBSERVATIONS)
