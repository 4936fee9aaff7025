"""Runs a sync: first the list, and then each part that is on.

Each step is a generator of batches, which Dagster's IO manager commits. The steps share nothing but the database, so
each can run in a process of its own.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime

from ghcrawl_dagster.github.transport.dispatcher import Dispatcher
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.sync import syncs
from ghcrawl_dagster.postgres.sync.members import ledger_rows
from ghcrawl_dagster.postgres.sync.syncs import SyncStore
from ghcrawl_dagster.postgres.writing.batches import Batch
from ghcrawl_dagster.settings.environment import Settings
from ghcrawl_dagster.sync.declarations import Part
from ghcrawl_dagster.sync.list_files import Entry
from ghcrawl_dagster.sync.members import MemberReader
from ghcrawl_dagster.sync.part_run import PartRun
from ghcrawl_dagster.sync.parts import DETAILS, PARTS
from ghcrawl_dagster.sync.reader import PartReader
from ghcrawl_dagster.sync.warnings import Warnings
from ghcrawl_dagster.values.readings import Reading
from ghcrawl_dagster.values.syncs import LIST_STEP, Sync


class Runner:
    """Runs the steps of one Dagster op, and collects their warnings."""

    def __init__(self, settings: Settings, database: Database, github: Dispatcher) -> None:
        self.warnings = Warnings()
        self._settings = settings
        self._database = database
        self._github = github
        self._syncs = SyncStore(database)

    def begin(self, list_name: str | None, parts: Sequence[Part], is_full: bool) -> Sync:
        """Starts a sync of a list or, without `list_name`, of some names."""
        # A new sync changes the members, so no part of an earlier one may be running, whether it is on now or not.
        self._syncs.lock([LIST_STEP, *(part.name for part in PARTS)])
        subject = "names" if list_name is None else "list"
        steps = [LIST_STEP, *(part.name for part in parts)]
        return self._syncs.begin(subject, is_full, steps, self._settings.stale_after, list_name)

    def begin_details_of_the_top(self) -> Sync:
        self._syncs.lock_details_of_the_top()
        return self._syncs.begin("details", False, [DETAILS.name], self._settings.stale_after)

    def continue_with(self, sync_id: int | None, part: Part, is_alone: bool) -> Sync:
        """Joins a sync whose list has been read. A part that `is_alone` has a Dagster run to itself."""
        self._syncs.lock([part.name])
        return self._syncs.continue_with(sync_id, part.name, is_alone)

    def read_list(self, sync: Sync, entries: Sequence[Entry]) -> Iterator[Batch]:
        """Finds the repositories that the entries stand for, which become the sync's members."""
        endpoint = self._settings.github.endpoint
        yield from MemberReader(sync, self._database, self._github, endpoint, self.warnings).read(entries)
        yield Batch([syncs.end_step(sync.id, LIST_STEP)])

    def read_part(self, sync: Sync, part: Part, crawl_id: int | None = None) -> Iterator[Batch]:
        """Reads the part for those of the sync's members, or of a crawl's top N, that are due."""
        reader = part.reader_class(self._settings.variables)
        run = self._new_run(sync, part, reader, crawl_id)
        result = yield from reader.read(run)
        yield run.take_batch()
        yield Batch([syncs.record(sync.id, results={part.title: result})])
        run.require_few_skips()
        yield Batch([syncs.end_step(sync.id, part.name)])

    def _new_run(self, sync: Sync, part: Part, reader: PartReader, crawl_id: int | None) -> PartRun:
        now = self._database.clock.utcnow()
        settings = reader.ledger_settings()
        due_ids = []
        member_count = 0
        for database_id, reading in ledger_rows(self._database, part.name, sync.id, crawl_id):
            member_count += 1
            if not reading or reading.settings != settings or _is_due(reader, reading, sync, now):
                due_ids.append(database_id)
        return PartRun(
            part=part,
            sync=sync,
            database=self._database,
            github=self._github,
            warnings=self.warnings,
            due_ids=due_ids,
            member_count=member_count,
            ledger_settings=settings,
            current_for=reader.current_for(),
        )


def _is_due(reader: PartReader, reading: Reading, sync: Sync, now: datetime) -> bool:
    if not reading.is_complete or reading.is_stale(now):
        return True
    if reading.was_read_since(now):  # A time in the future came from a wrong clock.
        return True
    return sync.wants_full_read(reading, now) or reader.is_due(reading, sync, now)
