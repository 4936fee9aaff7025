"""What an answer rests on. The terminal, `--json`, the manifest and the report all print this one value."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from ghcrawl_dagster.clock import iso
from ghcrawl_dagster.values.wording import duration

COMPLETE, INCOMPLETE = "complete", "incomplete"
MADE_UP = "made-up data from ghcrawl's simulator"


@dataclass(frozen=True)
class Basis:
    subject: str  # the population, the list or the repository, in words
    source: str  # the server
    verdict: str
    started_at: datetime | None  # when its reading began; None if it was never read to the end
    finished_at: datetime | None = None
    crawl: int | None = None
    query: str | None = None
    sync: int | None = None
    list_name: str | None = None
    missing: Sequence[str] = ()  # a sentence for each thing that the answer lacks
    notices: Sequence[str] = ()  # a sentence for each other thing to know, such as its age
    compared_with: "Basis | None" = None

    @property
    def span_s(self) -> float | None:
        if not self.started_at or not self.finished_at:
            return None
        return max((self.finished_at - self.started_at).total_seconds(), 0)

    @property
    def headline(self) -> str:
        work = f"Crawl {self.crawl}, " if self.crawl else f"Sync {self.sync}, " if self.sync else ""
        text = f"{work}{self.subject}, {self._when}: {self.verdict}."
        return text[0].upper() + text[1:]

    @property
    def warnings(self) -> list[str]:
        """All but the headline. A crawl that is compared with matters here only if it lacks something."""
        found = [*self.missing, *self.notices]
        if self.compared_with and self.compared_with.missing:
            found += [f"Compared with: {self.compared_with.headline}", *self.compared_with.missing]
        return found

    def record(self) -> dict[str, Any]:
        return {
            "subject": self.subject,
            "source": self.source,
            "verdict": self.verdict,
            "crawl": self.crawl,
            "query": self.query,
            "sync": self.sync,
            "list": self.list_name,
            "started_at": self.started_at and iso(self.started_at),
            "finished_at": self.finished_at and iso(self.finished_at),
            "span_seconds": None if self.span_s is None else round(self.span_s),
            "missing": list(self.missing),
            "notices": list(self.notices),
            "compared_with": self.compared_with and self.compared_with.record(),
        }

    @property
    def _when(self) -> str:
        if not self.started_at:
            return "never read to the end"
        first_day = iso(self.started_at)[:10]
        if not self.finished_at or self.span_s is None:
            return f"read on {first_day}"
        last_day = iso(self.finished_at)[:10]
        days = f"on {first_day}" if first_day == last_day else f"from {first_day} to {last_day}"
        return f"read {days} in {duration(self.span_s)}"
