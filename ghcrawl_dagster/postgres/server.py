"""The GitHub server that a database belongs to. Ids are unique only within one, so two must never mix."""

from urllib.parse import urlsplit

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.batches import Statement, commit
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.settings.github import is_loopback


def stored_endpoint(database: Database) -> str | None:
    endpoint: str | None = database.value("select endpoint from ghcrawl_server")
    return endpoint


def claim_for(database: Database, endpoint: str) -> None:
    """Until a repository is stored, any server may take the database over: the first address may have been a typo."""
    stored = stored_endpoint(database)
    if stored and _host(stored) == _host(endpoint):
        return
    if stored and database.value("select exists (select from repositories)"):
        raise GhcrawlError(
            f"GITHUB_GRAPHQL_URL names {_host(endpoint)}, but this database holds repositories of {_host(stored)}, "
            "whose ids mean something else. Give each server its own DATABASE_URL or GHCRAWL_HOME."
        )
    sql = "delete from ghcrawl_server; insert into ghcrawl_server (endpoint) values (:endpoint)"
    commit(database, [Statement(sql, {"endpoint": endpoint})])


def _host(endpoint: str) -> str:
    return "loopback" if is_loopback(endpoint) else (urlsplit(endpoint).hostname or "").removeprefix("api.").rstrip(".")
