"""Ties a database to one GitHub server. Ids are unique only within a server, so two servers' rows must never mix."""

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.writing.batches import Statement, commit
from ghcrawl_dagster.settings.github import is_loopback
from ghcrawl_dagster.values.website import host_of


def stored_endpoint(database: Database) -> str | None:
    endpoint: str | None = database.value("select endpoint from ghcrawl_server")
    return endpoint


def require_same_server(database: Database, endpoint: str) -> None:
    """Raises if the database holds another server's repositories."""
    stored = stored_endpoint(database)
    if not stored or _host(stored) == _host(endpoint):
        return
    if database.value("select exists (select from repositories) or exists (select from sample_draws)"):
        raise GhcrawlError(
            f"GITHUB_GRAPHQL_URL names {_host(endpoint)}, but this database holds repositories of {_host(stored)}, "
            "whose ids mean something else. Give each server its own DATABASE_URL or GHCRAWL_HOME."
        )


def claim_for(database: Database, endpoint: str) -> None:
    """Records the endpoint as this database's server, and raises if the database holds another server's repositories.

    Until a repository is stored, any server may replace the recorded one, since the first address may have been a typo.
    """
    require_same_server(database, endpoint)
    stored = stored_endpoint(database)
    if stored and _host(stored) == _host(endpoint):
        return
    sql = """
        delete from learnt_paces;
        delete from ghcrawl_server;
        insert into ghcrawl_server (endpoint) values (:endpoint)
    """
    commit(database, [Statement(sql, {"endpoint": endpoint})])


def _host(endpoint: str) -> str:
    """Returns the name that identifies an endpoint's server. All loopback addresses count as one server."""
    if is_loopback(endpoint):
        return "loopback"
    hostname = host_of(endpoint)
    return hostname.removeprefix("api.").rstrip(".")
