"""A post can be stored without its texts, and rows can be deleted on purpose."""

from alembic import op

revision = "0027"
down_revision = "0026"

_CHANGES = """
alter table issues alter body drop not null, alter title drop not null;
alter table pull_requests alter body drop not null, alter title drop not null;
alter table comments alter body drop not null;
alter table reviews alter body drop not null;
alter table review_comments alter body drop not null;

alter table activity_bookmarks add lacks_bodies boolean not null default false;
alter table activity_bookmarks alter lacks_bodies drop default;

create table forgotten_authors (
    id serial primary key,
    login_hash text not null unique
);
create table purged_counts (
    table_name text primary key,
    row_count bigint not null
)
"""


def upgrade() -> None:
    op.execute(_CHANGES)
