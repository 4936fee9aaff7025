"""GitHub and PostgreSQL as Dagster resources.

Neither connects until a step first uses it. A failure to connect is then reported as that step's failure, with our own
message, and not as an error in setting up a resource.
"""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Self

import dagster as dg
from pydantic import Field, PrivateAttr

from ghcrawl_dagster.clock import Clock
from ghcrawl_dagster.defs.config import errors_naming_fields
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.github.transport.dispatcher import Dispatcher
from ghcrawl_dagster.github.transport.pacing import ALONE, Portion
from ghcrawl_dagster.postgres.access import open_database
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.server import claim_for
from ghcrawl_dagster.postgres.token_state import TokenState
from ghcrawl_dagster.settings.environment import Settings


class DatabaseResource:
    """Gives all steps in a process the same connection, so that a lock taken in one step is still held in the next."""

    def __init__(self, settings: Settings, clock: Clock, stack: ExitStack) -> None:
        self._settings = settings
        self._clock = clock
        self._stack = stack  # It closes the connection when the run ends.
        self._database: Database | None = None

    def connect(self) -> Database:
        if self._database is None:
            self._database = self._stack.enter_context(open_database(self._settings, self._clock))
        return self._database


@dg.resource(required_resource_keys={"ghcrawl_settings", "ghcrawl_clock"})
def database_resource(context: dg.InitResourceContext) -> Iterator[DatabaseResource]:
    """The PostgreSQL database that DATABASE_URL or the DB_* variables name, or else ghcrawl's private server."""
    with ExitStack() as stack:
        yield DatabaseResource(context.resources.ghcrawl_settings, context.resources.ghcrawl_clock, stack)


class GitHubResource(dg.ConfigurableResource["GitHubResource"]):
    """GitHub's API, paced to its limits. The token comes only from GITHUB_TOKEN or GH_TOKEN."""

    url: str | None = Field(
        default=None, description="The GraphQL endpoint, which run config cannot change. Default: GITHUB_GRAPHQL_URL."
    )
    concurrency: int | None = Field(
        default=None, description="How many requests may be in flight at once. Default: GHCRAWL_CONCURRENCY."
    )
    outage_s: float | None = Field(
        default=None, description="For how many seconds GitHub may keep failing. Default: GHCRAWL_OUTAGE_S."
    )
    _stack: ExitStack = PrivateAttr()
    _dispatcher: Dispatcher | None = PrivateAttr(None)
    _url_in_code: str | None = PrivateAttr(None)

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Self]:
        # In a run, `self.url` may come from the run's config, so the code's own value must be found elsewhere.
        self._url_in_code = _url_from_definition(context.resource_def) if context.run else self.url
        with ExitStack() as self._stack:
            yield self

    def applied_to(self, settings: Settings) -> Settings:
        """Returns the settings with this resource's fields in place of the variables that they correspond to."""
        settings = settings.overridden(
            GITHUB_GRAPHQL_URL=self._endpoint(settings),
            GHCRAWL_CONCURRENCY=self.concurrency,
            GHCRAWL_OUTAGE_S=self.outage_s,
        )
        fields_in_use = {}
        if self.concurrency is not None:
            fields_in_use["GHCRAWL_CONCURRENCY"] = "concurrency"
        if self.outage_s is not None:
            fields_in_use["GHCRAWL_OUTAGE_S"] = "outage_s"
        if fields_in_use:
            with errors_naming_fields(fields_in_use):
                settings.validate("github")
        return settings

    def _endpoint(self, settings: Settings) -> str:
        """Returns the GraphQL URL, and refuses one that neither the code nor the environment names.

        Anyone who can launch a run can write its config, so the config must not decide where the token is sent.
        """
        configured = (self._url_in_code or "").strip() or settings.variables.text("GITHUB_GRAPHQL_URL")
        # Dagster resets `url` to None when a run's config sets only another field.
        requested = (self.url or "").strip() or configured
        allowed = (configured, settings.variables.given("GITHUB_GRAPHQL_URL"))
        if requested not in allowed:
            # The message omits the URL, because run config can fill it from any variable, even the token's.
            raise GhcrawlError(
                "A run's config cannot send the token to another endpoint. Remove `url` from it, and set "
                "GITHUB_GRAPHQL_URL or pass GitHubResource(url=...) to build_defs."
            )
        return requested

    def connect(self, settings: Settings, database: Database, portion: Portion = ALONE) -> Dispatcher:
        """Returns the dispatcher that all steps in this process share, so that their requests are paced together.

        A worker passes its `portion` of the requests that may be in flight at once.
        """
        if not self._dispatcher or self._dispatcher.is_closed:
            github = self.applied_to(settings).github
            claim_for(database, github.endpoint)
            token_state = self._stack.enter_context(closing(TokenState(database.address, github)))
            dispatcher = Dispatcher(github, database.clock, token_state, portion)
            self._dispatcher = self._stack.enter_context(closing(dispatcher))
        return self._dispatcher


def _url_from_definition(definition: dg.ResourceDefinition) -> str | None:
    """Returns the `url` that the code gave the resource. Dagster keeps it as the default in the config schema."""
    config = definition.config_schema.as_field()
    url: str | dict[str, str] | None = config.default_value.get("url") if config.default_provided else None
    if isinstance(url, dict):  # This is how Dagster stores `dg.EnvVar(name)`.
        return dg.EnvVar(url["env"]).get_value()
    return url


# These annotations tell Dagster that an asset's parameter is a resource. The parameter's name is the resource's key.
SettingsParam = dg.ResourceParam[Settings]
DatabaseParam = dg.ResourceParam[DatabaseResource]
