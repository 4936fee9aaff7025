"""Reads the releases of each repository that is due: first all of the counts, and then the lists that have any."""

from collections.abc import Generator, Iterator, Sequence
from datetime import datetime

from ghcrawl_dagster.github.objects.releases import (
    MAX_RELEASES_PER_REQUEST,
    AssetById,
    AssetPage,
    Release,
    ReleaseById,
    ReleaseCount,
    ReleaseCountById,
    ReleasePage,
)
from ghcrawl_dagster.github.transport.nodes import fetch_node
from ghcrawl_dagster.github.transport.steps import Steps, both, fetch, together
from ghcrawl_dagster.github.transport.unread import Unread
from ghcrawl_dagster.postgres.writing.batches import Batch
from ghcrawl_dagster.settings.variables import Variables
from ghcrawl_dagster.sync.part_run import PartRun
from ghcrawl_dagster.sync.reader import PartReader, require_readable, require_readable_page
from ghcrawl_dagster.sync.releases.copier import ReleaseCopier
from ghcrawl_dagster.values import wording
from ghcrawl_dagster.values.chunks import chunks
from ghcrawl_dagster.values.costs import Between, Cost
from ghcrawl_dagster.values.syncs import Member
from ghcrawl_dagster.values.usage import Progress

# The running tasks ask for about this many requests' worth for each slot, so that small lists can share a request.
_REQUESTS_PER_SLOT = 3
_COST_OF_A_COUNT = Cost(points=Between(0.01, 0.04), response_s=Between(0.02, 0.1))
_COST_OF_A_RELEASE = Cost(points=Between(0.017, 0.05), response_s=Between(0.02, 0.12))
_UNFINISHED = "a sync began to read them, and has not finished"


class ReleasesReader(PartReader):
    def __init__(self, variables: Variables) -> None:
        self._counted: list[tuple[Member, int]] = []
        self._copied_count = 0
        self._release_count = 0
        self._asset_count = 0

    def estimate(self, members: Sequence[Member], now: datetime) -> Steps[Cost]:
        answers = yield from together(fetch_node(ReleaseCountById(member.github_id)) for member in members)
        release_count = sum(answer.count for answer in answers if not isinstance(answer, Unread))
        return _COST_OF_A_COUNT * len(members) + _COST_OF_A_RELEASE * release_count

    def probe(self, sample: Member) -> Steps[str]:
        what = f"the releases of {sample.name}"
        answer, page = yield from both(
            fetch(ReleaseCountById(sample.github_id)), fetch(ReleasePage(sample.github_id, "DESC", first=2))
        )
        counted: ReleaseCount = require_readable(answer, what)
        releases = require_readable_page(page, what)
        if not releases:
            return f"{sample.name} has no release, so only the count and the list were tried."
        yield from _try_lookups(releases[0], what)
        return f"{sample.name} counts {counted.count:,} releases, and the latest was read with its files."

    def read(self, run: PartRun) -> Generator[Batch, None, str]:
        counts_per_request = ReleaseCountById.kind.max_capacity
        counting = ((1, self._count(run, members)) for members in chunks(run.due_members(), counts_per_request))
        yield from run.side_by_side(counting, _REQUESTS_PER_SLOT, lambda: None)

        def progress() -> Progress:
            return Progress("repositories' releases", self._copied_count + run.skipped_count, len(run.due_ids))

        yield from run.side_by_side(self._copy_tasks(run), _REQUESTS_PER_SLOT * MAX_RELEASES_PER_REQUEST, progress)
        copied = wording.repositories(self._copied_count)
        result = f"{self._release_count:,} with {self._asset_count:,} files, of {copied}"
        return f"{result}; {run.skipped_count:,} skipped." if run.skipped_count else f"{result}."

    def _count(self, run: PartRun, members: Sequence[Member]) -> Steps[None]:
        answers = yield from together(fetch_node(ReleaseCountById(member.github_id)) for member in members)
        for member, answer in zip(members, answers, strict=True):
            if isinstance(answer, Unread):
                run.skip(member, answer)
            elif answer.is_private:
                run.skip(member, Unread.NOT_FOUND)
            else:
                # Pages are committed as they arrive, so the ledger must be right if the process is killed.
                run.record_unfinished(member.database_id, _UNFINISHED)
                self._counted.append((member, answer.count))

    def _copy_tasks(self, run: PartRun) -> Iterator[tuple[int, Steps[None]]]:
        """The longest lists come first, because their pages can only be fetched one after another."""
        for member, count in sorted(self._counted, key=lambda counted: counted[1], reverse=True):
            weight = min(count + 1, MAX_RELEASES_PER_REQUEST)
            yield weight, self._copy(run, member, count)

    def _copy(self, run: PartRun, member: Member, count: int) -> Steps[None]:
        read_at = run.now()
        copier = ReleaseCopier(run, member.github_id, count)
        failure = yield from copier.copy()
        if failure:
            run.skip(member, failure)
            return
        run.record(member.database_id, read_at=read_at, read_in_full_at=read_at)
        self._copied_count += 1
        self._release_count += len(copier.release_ids)
        self._asset_count += len(copier.asset_ids)


def _try_lookups(release: Release, what: str) -> Steps[None]:
    """Tries the asks that a sync sends only for a long list of assets, or for a row that is not listed any more."""
    assets = require_readable_page(release.first_assets, what)
    answers = yield [
        AssetPage(release.github_id, first=1),
        ReleaseById(release.github_id),
        *(AssetById(asset.github_id) for asset in assets[:1]),
    ]
    asset_page, *nodes = answers
    require_readable_page(asset_page, what)
    for node in nodes:
        require_readable(node, what)
