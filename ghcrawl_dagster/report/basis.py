"""The basis of an answer: which data it used, when that was read, and what is missing from it.

The terminal, `--json`, the manifest and the HTML report all print this one value.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from ghcrawl_dagster.clock import iso
from ghcrawl_dagster.values.wording import duration

COMPLETE = "complete"
INCOMPLETE = "incomplete"
MADE_UP = "made-up data from ghcrawl's simulator"


@dataclass(frozen=True)
class Basis:
    subject: str  # This names the population, the watch list or the repository, in words.
    source: str  # This is the address of the API that was read, or MADE_UP.
    verdict: str
    started_at: datetime | None  # This is when the read began, or None if no read has ever finished.
    finished_at: datetime | None = None
    crawl: int | None = None
    query: str | None = None
    sync: int | None = None
    list_name: str | None = None
    missing: Sequence[str] = ()  # Each sentence names something that the answer lacks.
    notices: Sequence[str] = ()  # Each sentence gives some other fact to know, such as the age of the data.
    compared_with: "Basis | None" = None  # In a comparison, this is the basis of the earlier crawl.

    @property
    def span_s(self) -> float | None:
        """How many seconds the read took, if that is known."""
        if not self.started_at or not self.finished_at:
            return None
        seconds = (self.finished_at - self.started_at).total_seconds()
        return max(seconds, 0)

    @property
    def headline(self) -> str:
        """One sentence with the crawl or the sync, the subject, the dates and the verdict."""
        text = f"{self.subject}, {self._describe_dates()}: {self.verdict}."
        if self.crawl:
            return f"Crawl {self.crawl}, {text}"
        if self.sync:
            return f"Sync {self.sync}, {text}"
        return text[0].upper() + text[1:]

    @property
    def warnings(self) -> list[str]:
        """The sentences that follow the headline. They mention the earlier crawl only if it lacks something."""
        sentences = [*self.missing, *self.notices]
        if self.compared_with and self.compared_with.missing:
            sentences += [f"Compared with: {self.compared_with.headline}", *self.compared_with.missing]
        return sentences

    # The sentences quote a query or a list's name in backticks, which suit only a terminal.

    @property
    def plain_headline(self) -> str:
        return self.headline.replace("`", "")

    @property
    def plain_warnings(self) -> list[str]:
        return [warning.replace("`", "") for warning in self.warnings]

    def record(self) -> dict[str, Any]:
        """The basis as it appears in `--json` and in a manifest."""
        return {
            "subject": self.subject,
            "source": self.source,
            "verdict": self.verdict,
            "crawl": self.crawl,
            "query": self.query,
            "sync": self.sync,
            "list": self.list_name,
            "started_at": iso(self.started_at) if self.started_at else None,
            "finished_at": iso(self.finished_at) if self.finished_at else None,
            "span_seconds": None if self.span_s is None else round(self.span_s),
            "missing": list(self.missing),
            "notices": list(self.notices),
            "compared_with": self.compared_with.record() if self.compared_with else None,
        }

    def _describe_dates(self) -> str:
        if not self.started_at:
            return "never read to the end"
        first_day = self.started_at.astimezone(UTC).date()
        if not self.finished_at or self.span_s is None:
            return f"read on {first_day}"
        last_day = self.finished_at.astimezone(UTC).date()
        days = f"on {first_day}" if first_day == last_day else f"from {first_day} to {last_day}"
        return f"read {days} in {duration(self.span_s)}"
