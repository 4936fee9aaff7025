"""Runs all checks, and sums up their findings for the terminal and for `--json`."""

import platform
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, replace

from ghcrawl_dagster import __version__
from ghcrawl_dagster.clock import Clock
from ghcrawl_dagster.doctor.database import DatabaseChecks
from ghcrawl_dagster.doctor.findings import Finding, Outcome, run_check
from ghcrawl_dagster.doctor.github import GitHubChecks
from ghcrawl_dagster.postgres.schema import newest_revision
from ghcrawl_dagster.report.exports.manifests import require_exportable
from ghcrawl_dagster.settings.environment import Settings
from ghcrawl_dagster.sync.parts import parts_that_are_on
from ghcrawl_dagster.sync.subject import read_subject
from ghcrawl_dagster.values.crawl.crawls import WHOLE_POPULATION
from ghcrawl_dagster.values.wording import population


class Examination:
    def __init__(self, settings: Settings, clock: Clock) -> None:
        self._settings = settings
        self._clock = clock
        self._started_at = clock.now()
        self._database = DatabaseChecks(settings)
        self._github = GitHubChecks(settings, clock)
        self._findings: list[Finding] = []

    def run(self) -> Iterator[Finding]:
        """Yields each finding as soon as it is known."""
        for finding in self._run_checks():
            safe_finding = replace(finding, message=self._without_token(finding.message))
            self._findings.append(safe_finding)
            yield safe_finding

    @property
    def can_crawl(self) -> bool:
        return all(finding.outcome is not Outcome.FAILED for finding in self._findings)

    def summary(self) -> str:
        counts = Counter(finding.outcome for finding in self._findings)
        tally = ", ".join(f"{counts[outcome]} {outcome}" for outcome in Outcome if counts[outcome])
        verdict = "Nothing was found that would stop a crawl" if self.can_crawl else "A crawl could not work now"
        return f"{verdict} ({tally}). Points spent: {self._points()}, in {self._seconds():.0f} s."

    def record(self) -> dict[str, object]:
        """Returns what `--json` prints."""
        return {
            "can_crawl": self.can_crawl,
            "points": self._points(),
            "seconds": round(self._seconds(), 1),
            "versions": {
                "ghcrawl": __version__,
                "schema": newest_revision(),
                "python": platform.python_version(),
                "system": f"{platform.system()} {platform.machine()}",
            },
            "checks": [asdict(finding) for finding in self._findings],
            "database": self._database.measurements(),
            "github": self._github.measurements(),
        }

    def _run_checks(self) -> Iterator[Finding]:
        yield run_check("Settings", self._check_settings)
        yield run_check("Output", self._check_output)
        yield run_check("Watch list", self._check_watch_list, is_required=False)
        yield from self._database.run()
        yield from self._github.run()

    def _check_settings(self) -> str:
        """Checks a crawl's own settings. Those of GitHub and the database are left to their checks."""
        self._settings.validate("crawl", "accept_losses", "wants_details", "workers")
        parts_that_are_on(self._settings.variables)
        crawl = self._settings.crawl
        return f"A crawl takes the top {crawl.target:,} of {population(str(crawl.query))}."

    def _check_output(self) -> str:
        # The size of a whole population is not known, so it cannot be checked against the format's limit on rows.
        target = self._settings.target
        require_exportable(self._settings.output, rows=0 if target == WHOLE_POPULATION else target)
        return f"{self._settings.output} can be written."

    def _check_watch_list(self) -> str:
        if not self._settings.watch_list:
            return "There is none, so a crawl syncs nothing."
        subject = read_subject(self._settings, names=())
        return f"{self._settings.watch_list} can be read, and has {len(subject.entries):,} entries."

    def _without_token(self, message: str) -> str:
        """Hides the token, which a server's words about one repository could repeat."""
        if not self._github.requests:
            return message
        return message.replace(self._settings.github.token, "***")

    def _points(self) -> int:
        return sum(request.points for request in self._github.requests)

    def _seconds(self) -> float:
        return self._clock.now() - self._started_at
