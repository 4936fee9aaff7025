"""GitHub and PostgreSQL as Dagster resources. Both connect on first use, so that a failure is a step's own."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Self

from dagster import ConfigurableResource, InitResourceContext, ResourceDependency
from pydantic import Field, PrivateAttr

from ghcrawl_dagster.defs.runtime import Runtime
from ghcrawl_dagster.github.dispatcher import Dispatcher
from ghcrawl_dagster.postgres.access import open_database
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.pauses import PauseStore
from ghcrawl_dagster.settings import Settings


class _Closing(ConfigurableResource["_Closing"]):
    runtime: ResourceDependency[Runtime]
    _stack: ExitStack = PrivateAttr()

    @contextmanager
    def yield_for_execution(self, context: InitResourceContext) -> Iterator[Self]:
        with ExitStack() as self._stack:
            yield self


class PostgresResource(_Closing):
    """The run's connection, from DATABASE_URL or DB_*, or else to the private server. It holds the crawl's lock."""

    _database: Database | None = PrivateAttr(None)

    def database(self) -> Database:
        self._database = self._database or self._stack.enter_context(open_database(self.runtime.settings))
        return self._database


class GitHubResource(_Closing):
    """GitHub's GraphQL API, paced to its limits. The token comes only from GITHUB_TOKEN or GH_TOKEN."""

    url: str | None = Field(default=None, description="The GraphQL endpoint. Default: GITHUB_GRAPHQL_URL.")
    concurrency: int | None = Field(default=None, description="Requests in flight. Default: GHCRAWL_CONCURRENCY.")
    outage_s: float | None = Field(
        default=None, description="How long GitHub may keep failing. Default: GHCRAWL_OUTAGE_S."
    )
    _dispatcher: Dispatcher | None = PrivateAttr(None)

    def configure(self, settings: Settings) -> Settings:
        return settings.overridden(
            GITHUB_GRAPHQL_URL=self.url, GHCRAWL_CONCURRENCY=self.concurrency, GHCRAWL_OUTAGE_S=self.outage_s
        )

    def dispatcher(self, database: Database, slots: int | None = None) -> Dispatcher:
        """`slots` is a worker's share of the requests in flight."""
        if not self._dispatcher:
            settings = self.configure(self.runtime.settings)
            pauses = self._stack.enter_context(closing(PauseStore(database.address, settings)))
            dispatcher = Dispatcher(settings, self.runtime.clock, slots or settings.concurrency, pauses)
            self._dispatcher = self._stack.enter_context(closing(dispatcher))
        return self._dispatcher
