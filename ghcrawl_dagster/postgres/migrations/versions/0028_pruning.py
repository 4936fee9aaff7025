"""A crawl can be pruned, after which only the ranks of watched repositories remain of it."""

from alembic import op

revision = "0028"
down_revision = "0027"

_CHANGES = """
alter table crawls
    drop constraint crawls_state_check,
    add constraint crawls_state_check check (state in ('unfinished', 'finished', 'failed', 'abandoned', 'pruned'));

create table kept_ranks (
    database_id bigint references repositories (database_id),
    crawl_id integer references crawls (id),
    rank integer,
    star_count integer not null,
    primary key (database_id, crawl_id)
)
"""


def upgrade() -> None:
    op.execute(_CHANGES)
