"""The tables of activity get their repository's numeric id, on which the other tables join."""

from alembic import op

revision = "0026"
down_revision = "0025"


def upgrade() -> None:
    for table in ("issues", "pull_requests", "comments", "reviews", "review_comments"):
        op.execute(f"alter table {table} add repository_database_id bigint")
        op.execute(f"""
            update {table}
            set repository_database_id = repo.database_id
            from repositories repo
            where repo.github_id = repository_id
        """)
        op.execute(f"alter table {table} alter repository_database_id set not null")
