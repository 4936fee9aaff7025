"""The ledger, filled from what each part had kept for itself."""

from alembic import op

revision = "0011"
down_revision = "0010"

_TABLE = """
create table readings (
    database_id bigint references repositories (database_id),
    part text,
    read_at timestamptz,
    read_in_full_at timestamptz,
    stale_at timestamptz,
    is_complete boolean not null,
    problem text,
    covers_from timestamptz,
    settings jsonb not null,
    primary key (database_id, part)
);

insert into readings
select database_id, 'details', read_at, read_at, read_at + interval '30 days', true, null, null, '{}'
from repository_details;

insert into readings
select database_id, 'past_stars', read_at, read_whole_at, read_at + interval '36 hours', true, null, null, '{}'
from star_backfills;
alter table star_backfills drop read_at, drop read_whole_at;
"""

# `glanced_at` was written before the changes were read, so it vouches for them only if that sync got to its end.
# Otherwise the copy is known to be right up to the start of its last finished walk.
_ACTIVITY = """
with counted as (
    select b.*, exists (
        select from syncs where results ? 'Activity' and glanced_at between started_at and active_at
    ) as was_finished, (
        select count(*) from (
            select 'issues', comment_count from issues where repository_id = r.github_id and gone_at is null
            union all select 'pull_requests', comment_count + review_count + review_comment_count
            from pull_requests where repository_id = r.github_id and gone_at is null
        ) items (kind, children) where kind = b.items and children is not null
    ) as stored,
    -- Issues that are turned off are looked at, and never counted or walked.
    b.items = 'issues' and counted is null and read_whole_at is null and walk is null and problem is null
        and glanced_at is not null as is_off
    from activity_bookmarks b join repositories r using (database_id)
), judged as (
    select *,
        case when read_whole_at is null then null
            when was_finished and walk is null and problem is null then glanced_at else changes_from end as read_at,
        was_finished and walk is null and problem is null and unread = 0 and read_whole_at is not null
            and coalesce(counted, stored) = stored as is_complete
    from counted where not is_off
), merged as (
    select database_id, case when count(read_at) = count(*) then min(read_at) end as read_at,
        case when count(read_whole_at) = count(*) then min(read_whole_at) end as read_in_full_at,
        bool_and(is_complete) as is_complete, min(problem) as problem,
        nullif(max(covered_from), '2000-01-01T00:00:00Z') as covers_from
    from judged group by database_id
)
insert into readings
select database_id, 'activity', read_at, read_in_full_at, read_at + interval '36 hours', is_complete,
    case when not is_complete then coalesce(problem, 'the last sync did not finish it') end, covers_from, '{}'
from merged;
alter table activity_bookmarks drop glanced_at;

update readings set is_complete = false, problem = 'not read since the repository was found deleted or private'
where database_id in (select database_id from repositories where gone_at is not null);
"""


def upgrade() -> None:
    op.execute(_TABLE)
    op.execute(_ACTIVITY)
