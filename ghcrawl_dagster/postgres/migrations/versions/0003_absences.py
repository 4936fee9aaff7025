"""What became of each repository that a crawl missed is kept with that crawl. A database belongs to one server."""

from alembic import op

revision = "0003"
down_revision = "0002"

_SQL = """
create table crawl_absences (
    crawl_id integer references crawls,
    database_id bigint references repositories (database_id),
    outcome text not null,
    primary key (crawl_id, database_id)
);
insert into crawl_absences
select c.id, r.database_id, 'gone'
from repositories r join crawls c on r.gone_at between c.started_at and c.finished_at;

create table ghcrawl_server (
    only_row boolean primary key default true check (only_row),
    endpoint text not null,
    busy_share double precision,
    learnt_at timestamptz
);
insert into ghcrawl_server (endpoint) select endpoint from crawls where read > 0 order by attempted_in desc limit 1;
"""


def upgrade() -> None:
    op.execute(_SQL)
