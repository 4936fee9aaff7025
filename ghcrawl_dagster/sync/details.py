"""Reads the details that are due, the oldest first. The ledger is its only checkpoint."""

import math
from collections.abc import Iterator, Sequence
from datetime import datetime

from ghcrawl_dagster.github.details import Details, DetailsById, fetch_details
from ghcrawl_dagster.github.dispatcher import Dispatcher
from ghcrawl_dagster.github.steps import Steps, chunks, together
from ghcrawl_dagster.github.tasks import side_by_side
from ghcrawl_dagster.github.unread import Unread
from ghcrawl_dagster.postgres import syncs
from ghcrawl_dagster.postgres.batches import Batch, Statement
from ghcrawl_dagster.postgres.details import DueDetails
from ghcrawl_dagster.postgres.ledger import record_readings
from ghcrawl_dagster.postgres.tables.watch import repository_details
from ghcrawl_dagster.postgres.upsert import upsert_readings
from ghcrawl_dagster.settings import DetailsSettings
from ghcrawl_dagster.sync.skips import Skips
from ghcrawl_dagster.sync.summary import Notes
from ghcrawl_dagster.values.readings import Part, Reading
from ghcrawl_dagster.values.syncs import Member
from ghcrawl_dagster.values.usage import Progress

_AT_ONCE = 20_000
_BATCH_ROWS = 200


def read_details(due: DueDetails, sync_id: int, settings: DetailsSettings, github: Dispatcher) -> Iterator[Batch]:
    expected = due.count()
    notes = Notes()
    skips = Skips(Part.DETAILS, due.among(), notes)
    unsaved: list[Details] = []
    done = 0

    def read(members: Sequence[Member]) -> Steps[None]:
        found = yield from together(fetch_details(member.github_id) for member in members)
        for member, details in zip(members, found, strict=True):
            if isinstance(details, Unread):
                skips.add(member, details)
            elif details.is_private:
                skips.add(member, Unread.NOT_FOUND)
            else:
                unsaved.append(details)
                if details.commit_count is None:
                    notes.add(f"GitHub could not count the commits of {member.name}; its other details are stored.")

    for _ in range(math.ceil(expected / _AT_ONCE)):
        members = due.oldest(_AT_ONCE, but=skips.ids)
        work = ((1, read(chunk)) for chunk in chunks(members, DetailsById.kind.most))
        for _batch in side_by_side(github, work, 3 * github.slots, lambda: len(unsaved) >= _BATCH_ROWS):
            done += len(unsaved)
            statements = _save(unsaved, github.clock.utcnow(), settings)
            statements += [skips.take_for_ledger(), syncs.record(sync_id, notes.take())]
            unsaved.clear()
            yield Batch(statements, Progress("repositories' details", done + len(skips.ids), expected))
            skips.require_few()

    skipped = f", {len(skips.ids):,} skipped" if skips.ids else ""
    result = f"{done:,} read{skipped}." if expected else "All are fresh."
    yield Batch([syncs.record(sync_id, results={"Details": result})])


def _save(found: Sequence[Details], now: datetime, settings: DetailsSettings) -> list[Statement]:
    rows = [details.model_dump() | {"read_at": now} for details in found]
    request_numbers = [details.request_number for details in found]
    readings = [
        Reading(
            details.database_id,
            Part.DETAILS,
            read_at=now,
            read_in_full_at=now,
            stale_at=now + settings.usable_for,
            problem="GitHub could not count its commits" if details.commit_count is None else None,
        )
        for details in found
    ]
    return [upsert_readings(repository_details, rows, request_numbers), record_readings(readings)]
