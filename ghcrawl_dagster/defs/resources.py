"""GitHub and PostgreSQL as Dagster resources. Both connect on first use, so that a failure is a step's own."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Self

import dagster as dg
from pydantic import Field, PrivateAttr

from ghcrawl_dagster.clock import Clock
from ghcrawl_dagster.defs.config import naming_fields
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.github.transport.dispatcher import Dispatcher
from ghcrawl_dagster.postgres.access import open_database
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.pauses import PauseStore
from ghcrawl_dagster.postgres.server import claim_for
from ghcrawl_dagster.settings.environment import Settings


class DatabaseResource:
    """One connection for all steps in a process. It holds their locks."""

    def __init__(self, settings: Settings, clock: Clock, stack: ExitStack) -> None:
        self._settings, self._clock, self._stack = settings, clock, stack
        self._database: Database | None = None

    def connect(self) -> Database:
        self._database = self._database or self._stack.enter_context(open_database(self._settings, self._clock))
        return self._database


@dg.resource(required_resource_keys={"ghcrawl_settings", "ghcrawl_clock"})
def database_resource(context: dg.InitResourceContext) -> Iterator[DatabaseResource]:
    """PostgreSQL, from DATABASE_URL or DB_*, or else the private server."""
    with ExitStack() as stack:
        yield DatabaseResource(context.resources.ghcrawl_settings, context.resources.ghcrawl_clock, stack)


class GitHubResource(dg.ConfigurableResource["GitHubResource"]):
    """GitHub's API, paced to its limits. The token comes only from GITHUB_TOKEN or GH_TOKEN."""

    url: str | None = Field(
        default=None, description="The GraphQL endpoint, which run config cannot change. Default: GITHUB_GRAPHQL_URL."
    )
    concurrency: int | None = Field(default=None, description="Requests in flight. Default: GHCRAWL_CONCURRENCY.")
    outage_s: float | None = Field(
        default=None, description="How long GitHub may keep failing. Default: GHCRAWL_OUTAGE_S."
    )
    _stack: ExitStack = PrivateAttr()
    _dispatcher: Dispatcher | None = PrivateAttr(None)
    _url_in_code: str | None = PrivateAttr(None)

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Self]:
        self._url_in_code = _default_url(context.resource_def) if context.run else self.url
        with ExitStack() as self._stack:
            yield self

    def applied_to(self, settings: Settings) -> Settings:
        settings = settings.overridden(GITHUB_GRAPHQL_URL=self._endpoint(settings))
        fields = {"GHCRAWL_CONCURRENCY": "concurrency", "GHCRAWL_OUTAGE_S": "outage_s"}
        given = {variable: name for variable, name in fields.items() if getattr(self, name) is not None}
        settings = settings.overridden(**{variable: getattr(self, name) for variable, name in given.items()})
        if given:
            with naming_fields(given):
                _ = settings.github
        return settings

    def _endpoint(self, settings: Settings) -> str:
        """Whoever may launch a run writes its config, so that must not choose where the token goes."""
        configured = (self._url_in_code or "").strip() or settings.variables.text("GITHUB_GRAPHQL_URL")
        # Dagster resets `url` when a run's config sets only another field.
        requested = (self.url or "").strip() or configured
        if requested not in (configured, settings.variables.given("GITHUB_GRAPHQL_URL")):
            # The address is not shown, because run config can fill it from any variable, the token's too.
            raise GhcrawlError(
                "A run's config cannot send the token to another endpoint. Remove `url` from it, and set "
                "GITHUB_GRAPHQL_URL or pass GitHubResource(url=...) to build_defs."
            )
        return requested

    def connect(self, settings: Settings, database: Database, slots: int | None = None) -> Dispatcher:
        """One for all steps in a process, so that they share a pace. `slots` is a worker's requests in flight."""
        if not self._dispatcher or self._dispatcher.is_closed:
            github = self.applied_to(settings).github
            claim_for(database, github.endpoint)
            pauses = self._stack.enter_context(closing(PauseStore(database.address, github)))
            dispatcher = Dispatcher(github, database.clock, slots or github.concurrency, pauses)
            self._dispatcher = self._stack.enter_context(closing(dispatcher))
        return self._dispatcher


def _default_url(definition: dg.ResourceDefinition) -> str | None:
    """In a run, a resource's fields hold the run's config. The values in the code remain as that config's defaults."""
    config = definition.config_schema.as_field()
    url: str | dict[str, str] | None = config.default_value.get("url") if config.default_provided else None
    if isinstance(url, dict):  # The code says dg.EnvVar(name).
        return dg.EnvVar(url["env"]).get_value()
    return url


# As the types of an asset's parameters, which are named after the resources' keys.
SettingsParam = dg.ResourceParam[Settings]
DatabaseParam = dg.ResourceParam[DatabaseResource]
