"""Builds the SQL that keeps the newer values when two requests read one repository, whichever commits last.

Each request takes a number from a database sequence as it is sent, so no host's clock decides which is the newer.
The table `recent_requests` records which repositories each request read.
"""

from ghcrawl_dagster.postgres.connection import Lock

NEXT_NUMBER = "nextval(pg_get_serial_sequence('recent_requests', 'number'))"

# A process that works alone still keeps this many requests, since its own answers can arrive out of order.
_OWN_REQUESTS_KEPT = 200
# Another session holds the lock of a crawl, a worker or a sync.
_OTHERS_ARE_READING = f"""exists (
    select from pg_locks
    where locktype = 'advisory'
        and classid in ({Lock.CRAWL.value}, {Lock.WORKER.value}, {Lock.SYNC.value})
        and pid <> pg_backend_pid()
        and database = (select oid from pg_database where datname = current_database())
)"""

# These CTEs follow one named `received`, whose rows each have a `request_number`. They split its rows into
# `superseded`, which a later request has already stored, and `incoming`, which are to be written. They also record
# this batch's requests, and delete old ones unless another process may still need them.
#
# The `case` in `superseded` is for speed. Its first test is a hash lookup, so few rows reach the slower `exists`.
SPLIT_OFF_SUPERSEDED = f"""
, later as materialized (
    select number, unnest(database_ids) as database_id
    from recent_requests
    where table_name = :table and number > :oldest_request
), superseded as materialized (
    select *
    from received
    where case
        when database_id in (select database_id from later)
        then exists (select from later where later.database_id = received.database_id and number > request_number)
    end
), incoming as (
    select *
    from received
    where database_id not in (select database_id from superseded)
), recorded_requests as (
    insert into recent_requests (number, table_name, database_ids)
    select request_number, :table, array_agg(database_id)
    from received
    group by request_number
    on conflict (number) do update set database_ids = recent_requests.database_ids || excluded.database_ids
), deleted_requests as (
    delete from recent_requests
    where number < :oldest_request - {_OWN_REQUESTS_KEPT} and not {_OTHERS_ARE_READING}
)
"""
