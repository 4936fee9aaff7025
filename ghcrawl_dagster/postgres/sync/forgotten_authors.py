"""Replaces a person's login by a pseudonym and removes their texts, in the stored posts and in all later ones.

The pseudonym keeps one person's posts apart from another's, so first replies and counts of people stay as they were.
Later posts are altered by the statement that stores them, which also covers a sync that is already running.
"""

from sqlalchemy import Table

from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.tables import metadata
from ghcrawl_dagster.postgres.writing.batches import Statement
from ghcrawl_dagster.postgres.writing.upsert import supplied_columns
from ghcrawl_dagster.values.activity import TEXT_COLUMNS

POST_TABLES = ("issues", "pull_requests", "comments", "reviews", "review_comments")
_PREFIX = "forgotten:"  # No login has a colon.
_IS_BY_AUTHOR = 'lower(author collate "C") = :login'


def _hash_of(login: str) -> str:
    return f"""encode(sha256(convert_to(lower({login} collate "C"), 'UTF8')), 'hex')"""


def _pseudonym_of(login: str) -> str:
    return f"(select '{_PREFIX}' || id from forgotten_authors where login_hash = {_hash_of(login)})"


def without_forgotten_authors(table: Table) -> str:
    """Returns the `incoming_sql` of an upsert of posts. A post stays forgotten even under a new login."""
    values = {name: f"received.{name}" for name in supplied_columns(table)}
    values["author"] = "coalesce(pseudonym, received.author)"
    for name in values.keys() & TEXT_COLUMNS:
        values[name] = f"case when pseudonym is null then received.{name} end"
    return f"""
        select {", ".join(f"{sql} as {name}" for name, sql in values.items())}
        from received
        left join lateral (
            select coalesce(
                (select author from {table.name} where github_id = received.github_id and author ^@ '{_PREFIX}'),
                {_pseudonym_of("received.author")}
            ) as pseudonym
            where exists (select from forgotten_authors)
        ) forgotten on true
    """


def count_posts_by(database: Database, login: str) -> dict[str, int]:
    """Returns the number of the person's posts in each table. `login` is in lower case."""
    return {
        table: database.value(f"select count(*) from {table} where {_IS_BY_AUTHOR}", login=login)
        for table in POST_TABLES
    }


def counts_as_bot(database: Database, login: str) -> bool:
    sql = "select exists (select from readings where part = 'activity' and settings -> 'bots' ? :login)"
    return bool(database.value(sql, login=login))


def forget_author(login: str) -> list[Statement]:
    given = "cast(:login as text)"
    all_sql = [f"insert into forgotten_authors (login_hash) values ({_hash_of(given)}) on conflict do nothing"]
    for table in POST_TABLES:
        emptied = ", ".join(f"{name} = null" for name in TEXT_COLUMNS if name in metadata.tables[table].c)
        all_sql.append(f"""
            update {table}
            set author = {_pseudonym_of(given)}, {emptied}, changed_in = :commit
            where {_IS_BY_AUTHOR}
        """)
    return [Statement(sql, {"login": login}) for sql in all_sql]
