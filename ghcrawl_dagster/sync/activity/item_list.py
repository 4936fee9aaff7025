"""One repository's issues, or its pull requests, while a sync works on them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from ghcrawl_dagster.github.objects.items import ISSUES, ItemType
from ghcrawl_dagster.github.transport.unread import Unread
from ghcrawl_dagster.postgres.batches import Statement
from ghcrawl_dagster.postgres.sync.activity import ActivityStore, save_bookmark
from ghcrawl_dagster.sync.part_run import PartRun
from ghcrawl_dagster.values.activity import THE_BEGINNING, Bookmark, Scan
from ghcrawl_dagster.values.syncs import Member

_OVERLAP = timedelta(minutes=10)  # Stamps have whole seconds, and can trail their change by some.


@dataclass(eq=False)
class Tracker:
    repository: Member
    item_type: ItemType
    bookmark: Bookmark
    store: ActivityStore
    run: PartRun
    read_counts: Counter[str]
    since: datetime  # how far back the copy is to reach
    size: int = 0  # by GitHub's last count

    @property
    def narrowed_to(self) -> datetime | None:
        """The date from which the copy holds items, if it does not hold all."""
        return self.since if self.since > THE_BEGINNING else None

    @property
    def is_countable(self) -> bool:
        """GitHub cannot count the pull requests that were updated since a date."""
        return self.item_type is ISSUES or not self.narrowed_to

    @property
    def stored(self) -> int:
        return self.store.count(self.item_type.table, self.repository.github_id, self.narrowed_to)

    def stop(self, why: Unread) -> None:
        self.save(problem=why.reason, is_failing=why.is_fault)

    def finish(self, walk: Scan) -> None:
        """Whatever changed during the walk is stamped after its start, so the next one goes back that far."""
        self.save(scan=None, changes_from=walk.github_started_at - _OVERLAP)
        if walk.is_full:
            self.save(covered_from=walk.since, read_in_full_at=walk.local_started_at)

    def save(self, statements: Iterable[Statement] = (), **changes: Any) -> None:
        """The rows, and with them the bookmark that vouches for them."""
        self.run.save(statements)
        if (bookmark := replace(self.bookmark, **changes)) != self.bookmark:
            self.bookmark = bookmark
            self.run.save([save_bookmark(bookmark)])
