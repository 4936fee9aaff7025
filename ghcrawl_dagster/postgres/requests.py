"""Of two readings of one repository the later wins, whichever commits last.

Each request draws a number from the database as it is sent, so no host's clock decides which reading is the later.
"""

from ghcrawl_dagster.postgres.connection import Lock

NEXT_NUMBER = "nextval(pg_get_serial_sequence('recent_requests', 'number'))"
_OWN_REQUESTS_KEPT = 200  # The answers to one process's own requests can overtake each other too.
_OTHERS_ARE_READING = f"""exists (
    select from pg_locks
    where locktype = 'advisory' and classid in ({Lock.CRAWL.value}, {Lock.WORKER.value}, {Lock.SYNC.value})
        and pid <> pg_backend_pid() and database = (select oid from pg_database where datname = current_database())
)"""

# CTEs that go on from `received`, which has a `request_number`. They split it into `superseded` and `incoming`.
# The first test in `superseded` is hashed, and spares nearly every row the second.
SPLIT_OFF_SUPERSEDED = f"""
, later as materialized (
    select number, unnest(database_ids) as database_id from recent_requests
    where table_name = :table and number > :oldest_request
), superseded as materialized (
    select * from received where case when database_id in (select database_id from later) then exists (
        select from later where later.database_id = received.database_id and number > request_number
    ) end
), incoming as (
    select * from received where database_id not in (select database_id from superseded)
), remembered as (
    insert into recent_requests (number, table_name, database_ids)
    select request_number, :table, array_agg(database_id) from received group by request_number
    on conflict (number) do update set database_ids = recent_requests.database_ids || excluded.database_ids
), forgotten as (
    delete from recent_requests
    where number < :oldest_request - {_OWN_REQUESTS_KEPT} and not {_OTHERS_ARE_READING}
)
"""
