"""The pending steps of a sync are named after their parts, and not after Dagster's assets."""

from alembic import op

revision = "0013"
down_revision = "0012"

_RENAME_STEPS = """
update syncs set pending = array(
    select case step
        when 'watched_repositories' then 'list'
        when 'repository_details' then 'details'
        when 'star_arrivals' then 'past_stars'
        when 'issues' then 'activity'
    end
    from unnest(pending) as step
)
where pending <> '{}'
"""


def upgrade() -> None:
    op.execute(_RENAME_STEPS)
