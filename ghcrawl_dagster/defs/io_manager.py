"""Carries a crawl between the assets. Rows go to PostgreSQL as they stream by, and only a reference goes on."""

from collections.abc import Iterator
from dataclasses import dataclass

from dagster import ConfigurableIOManager, InputContext, OutputContext, ResourceDependency
from pydantic import PrivateAttr

from ghcrawl_dagster.crawl.committing import commit_all
from ghcrawl_dagster.defs.metadata import crawl_metadata
from ghcrawl_dagster.defs.resources import PostgresResource
from ghcrawl_dagster.defs.runtime import Runtime, reporting
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.github.dispatcher import Dispatcher
from ghcrawl_dagster.postgres.crawls import CrawlStore
from ghcrawl_dagster.postgres.lifecycle import Lifecycle
from ghcrawl_dagster.postgres.ranges import RangeStore
from ghcrawl_dagster.postgres.rankings import RankingStore
from ghcrawl_dagster.report.summary import summary
from ghcrawl_dagster.settings import Settings
from ghcrawl_dagster.values.ranges import Batch


@dataclass(frozen=True)
class Plan:
    """A crawl in the database, with the settings of the run that works on it."""

    crawl_id: int
    settings: Settings


@dataclass(frozen=True)
class CrawlStream:
    """The rest of a crawl. Nothing is read until the batches are iterated."""

    plan: Plan
    batches: Iterator[Batch]
    ranges: RangeStore
    github: Dispatcher
    will_export: bool


class PostgresIOManager(ConfigurableIOManager):
    """Commits each batch of repositories together with its checkpoint."""

    runtime: ResourceDependency[Runtime]
    postgres: ResourceDependency[PostgresResource]
    _plan: Plan | None = PrivateAttr(None)

    def handle_output(self, context: OutputContext, obj: Plan | CrawlStream) -> None:
        if isinstance(obj, Plan):  # stored as it was made
            self._plan = obj
            return
        self._plan = obj.plan
        with reporting(context.log, self.runtime):
            database = self.postgres.database()
            lifecycle = Lifecycle(database, self.runtime.clock)
            if obj.ranges.crawl().state == "unfinished":
                commit_all(obj.batches, obj.ranges, lifecycle, obj.github)
            crawl = lifecycle.finish(obj.plan.crawl_id, obj.will_export)
            self.runtime.write_step_summary(summary(crawl))
            context.add_output_metadata(crawl_metadata(crawl, RankingStore(database)))

    def load_input(self, context: InputContext) -> Plan:
        """This run's crawl or, for an asset materialized alone, the latest of the configured query."""
        if self._plan:
            return self._plan
        with reporting(context.log, self.runtime):
            settings = self.runtime.settings
            if not (latest := CrawlStore(self.postgres.database()).latest(1, settings.query)):
                raise GhcrawlError("GHCRAWL_QUERY has no crawl yet: materialize `star_ranges` first.")
            return Plan(latest[0].id, settings)
