"""Reads the details that are due, the oldest first. What is stored is its only checkpoint."""

import math
from collections.abc import Iterator, Sequence

from ghcrawl_dagster.github.details import Details, DetailsById, fetch_details
from ghcrawl_dagster.github.dispatcher import Dispatcher
from ghcrawl_dagster.github.steps import Steps, chunks, together
from ghcrawl_dagster.github.tasks import side_by_side
from ghcrawl_dagster.github.unread import Unread
from ghcrawl_dagster.postgres import syncs
from ghcrawl_dagster.postgres.batches import Batch
from ghcrawl_dagster.postgres.details import DueDetails
from ghcrawl_dagster.postgres.tables.watch import repository_details
from ghcrawl_dagster.postgres.upsert import upsert_readings
from ghcrawl_dagster.report.syncs import Notes
from ghcrawl_dagster.values.syncs import Member
from ghcrawl_dagster.values.usage import Progress
from ghcrawl_dagster.watch.skips import Skips

_AT_ONCE, _BATCH_ROWS = 20_000, 200


def read_details(due: DueDetails, sync_id: int, github: Dispatcher) -> Iterator[Batch]:
    expected, notes, size = due.count(), Notes(), DetailsById.kind.most
    rows: list[dict[str, object]] = []
    request_numbers: list[int] = []
    skips = Skips("details", due.among(), notes)
    done = 0

    def read(members: Sequence[Member]) -> Steps[None]:
        found = yield from together(fetch_details(member.github_id) for member in members)
        for member, details in zip(members, found, strict=True):
            if isinstance(details, Details) and not details.is_private:
                rows.append(details.model_dump() | {"read_at": github.clock.utcnow()})
                request_numbers.append(details.request_number)
            else:
                skips.add(member, details if isinstance(details, Unread) else Unread.NOT_FOUND)

    for _ in range(math.ceil(expected / _AT_ONCE)):
        members = due.oldest(_AT_ONCE, but=skips.ids)
        work = ((1, read(chunk)) for chunk in chunks(members, size))
        for _batch in side_by_side(github, work, 3 * github.slots, lambda: len(rows) >= _BATCH_ROWS):
            done += len(rows)
            progress = Progress("repositories' details", done + len(skips.ids), expected)
            saved = upsert_readings(repository_details, rows, request_numbers)
            yield Batch([saved, syncs.record(sync_id, notes.take())], progress)
            rows.clear()
            request_numbers.clear()
            skips.require_few()
    line = f"{done:,} read" + (f", {len(skips.ids):,} skipped." if skips.ids else ".") if expected else "All are fresh."
    yield Batch([syncs.record(sync_id, results={"Details": line})])
