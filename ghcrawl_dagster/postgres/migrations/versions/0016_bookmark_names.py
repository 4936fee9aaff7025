"""Gives plain names to the columns of `activity_bookmarks`, and to the keys of an unfinished scan."""

from alembic import op

revision = "0016"
down_revision = "0015"

_SQL = """
alter table activity_bookmarks rename items to item_table;
alter table activity_bookmarks rename read_whole_at to read_in_full_at;
alter table activity_bookmarks rename walk to scan;
alter table activity_bookmarks rename counted to github_count;
alter table activity_bookmarks rename unread to failed_items;
alter table activity_bookmarks rename unexplained to unexplained_difference;

update activity_bookmarks
set scan = jsonb_build_object(
    'is_full', scan -> 'is_whole',
    'since', scan -> 'since',
    'github_started_at', scan -> 'started',
    'local_started_at', scan -> 'started_here',
    'cursors', scan -> 'cursors',
    'last_created_at', scan -> 'reached'
)
where scan is not null;
"""


def upgrade() -> None:
    op.execute(_SQL)
