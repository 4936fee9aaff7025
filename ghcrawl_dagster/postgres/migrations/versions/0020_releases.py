"""A sync can copy releases and their files."""

from alembic import op

revision = "0020"
down_revision = "0019"

_RELEASES = """
create table releases (
    github_id text primary key,
    repository_id varchar(255) not null references repositories (github_id),
    tag text not null,
    published_at timestamptz,
    is_prerelease boolean not null,
    gone_at timestamptz
);
create index ix_releases_repository_id on releases (repository_id);

create table release_assets (
    github_id text primary key,
    release_id text not null references releases (github_id),
    name text not null,
    size bigint not null,
    download_count bigint not null,
    gone_at timestamptz
);
create index ix_release_assets_release_id on release_assets (release_id);

create table download_history (
    asset_id text not null references release_assets (github_id),
    observed_at timestamptz not null,
    download_count bigint not null,
    observed_in integer not null,
    primary key (asset_id, observed_in)
)
"""


def upgrade() -> None:
    op.execute(_RELEASES)
