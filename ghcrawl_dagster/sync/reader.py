"""What the reader of a part must do. The runner does everything else."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.github.transport.asks import Answer
from ghcrawl_dagster.github.transport.connections import Page
from ghcrawl_dagster.github.transport.nodes import Model
from ghcrawl_dagster.github.transport.steps import Steps
from ghcrawl_dagster.github.transport.unread import Unread
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.writing.batches import Batch
from ghcrawl_dagster.settings.variables import Variables
from ghcrawl_dagster.sync.part_run import PartRun
from ghcrawl_dagster.values.costs import Cost
from ghcrawl_dagster.values.readings import CURRENT_FOR, Reading
from ghcrawl_dagster.values.syncs import Member, Sync


@dataclass(frozen=True)
class CheckResult:
    """A check that has not passed is only a warning, unless it is an error too."""

    has_passed: bool
    is_error: bool
    description: str
    figures: Mapping[str, int]


class PartReader(ABC):
    def __init__(self, variables: Variables) -> None:  # noqa: B027 - Most readers have nothing to set up.
        """A reader that has options reads them here."""

    @abstractmethod
    def read(self, run: PartRun) -> Generator[Batch, None, str]:
        """Reads the repositories that are due, and returns the part's line of the sync's summary."""

    @abstractmethod
    def estimate(self, members: Sequence[Member], now: datetime) -> Steps[Cost]:
        """Says what reading these repositories will cost. It may ask GitHub for a few counts."""

    @abstractmethod
    def probe(self, sample: Member) -> Steps[str]:
        """Tries each of the part's asks on one repository, for `ghcrawl doctor`, and stores nothing.

        It returns a sentence on what it read, or raises a `GhcrawlError` that says what is wrong. The doctor has few
        points to spend, so ask for little, in few rounds, and leave the retries to it.
        """

    def is_due(self, reading: Reading, sync: Sync, now: datetime) -> bool:
        """Says whether a repository is read again although the ledger has a complete, current reading of it.

        By default it is, unless this sync resumes the one that made the reading.
        """
        return not reading.was_read_since(sync.reusable_after(now))

    def ledger_settings(self) -> Mapping[str, object]:
        """The options that shape the stored rows, as JSON values. A change of them makes every repository due."""
        return {}

    def current_for(self) -> timedelta:
        """For how long questions take a reading as current."""
        return CURRENT_FOR

    @staticmethod
    def check(database: Database, sync_id: int, table: str) -> CheckResult:
        """Evaluates the check that the part declares, if it declares one, on one of its tables."""
        raise NotImplementedError


def require_readable(answer: Answer | Unread, what: str) -> Answer:
    """Returns the answer to a probe's ask, or raises an error that says why `what` could not be read."""
    if not isinstance(answer, Unread):
        return answer
    if answer is Unread.DENIED:
        raise GhcrawlError(f"Cannot read {what}: {answer.reason}. Check the token's permissions.")
    reason = "the answer is incomplete" if answer is Unread.BROKEN else answer.reason
    raise GhcrawlError(f"Cannot read {what}: {reason}. If it happens again, report it.")


def require_readable_page(page: Page[Model] | None, what: str) -> list[Model]:
    """Returns a page's nodes, or raises if the page or one of them could not be read. None is an unusable page."""
    usable_page: Page[Model] = require_readable(page or Unread.BROKEN, what)
    require_readable(usable_page.failure, what)
    return [require_readable(node, what) for node in usable_page.nodes]
