"""Writes what a site has only for watched repositories: their whole history, and the charts and badges for READMEs."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from pathlib import Path

from ghcrawl_dagster.postgres.questions.facts import Facts
from ghcrawl_dagster.postgres.questions.histories import HistoryStore
from ghcrawl_dagster.postgres.questions.selection import Selection
from ghcrawl_dagster.report import basis_of
from ghcrawl_dagster.report.pictures import curves
from ghcrawl_dagster.report.pictures.curves import Curve
from ghcrawl_dagster.report.profiles import Profile, profile_of
from ghcrawl_dagster.report.site.content import Content
from ghcrawl_dagster.report.site.data_files import DataFiles
from ghcrawl_dagster.report.site.readme_files import ReadmeFiles
from ghcrawl_dagster.report.site.thinning import thinned_counts
from ghcrawl_dagster.values.days import months_before
from ghcrawl_dagster.values.stars.growth import PAST_STARS, Period
from ghcrawl_dagster.values.wording import duration_of_hours

_GAIN_FIELDS = ("gained", "percent", "since", "until", "source")


class WatchedFiles:
    """Reads one history at a time, since all of a long list's would not fit in memory."""

    def __init__(self, content: Content, watched: Selection, site: Path, files: DataFiles) -> None:
        self._content = content
        self._database = watched.database
        self._day = watched.day
        self._files = files
        self._readme_files = ReadmeFiles(content, site)
        self._gains_by_id = _gains_by_id(content)

    def write_repository(self, database_id: int) -> None:
        content = self._content
        crawl = content.subjects.main.crawl
        name = content.watched_names[database_id]
        history = HistoryStore(self._database).history(database_id, crawl.query if crawl else "")
        curve = _with_thin_past_stars(replace(curves.curve_of(history), name=name), self._day)
        stars_basis = basis_of.history(self._database, history, content.made_up, content.now)
        self._readme_files.add(history, curve, stars_basis)

        facts = Facts(self._database, database_id)
        last_month = Period(months_before(self._day, 1), self._day)
        basis = basis_of.other_parts(stars_basis, name, facts.readings, content.now)
        record = {
            "lines": {source: list(thinned_counts(line, self._day).items()) for source, line in curve.lines.items()},
            "groups": content.groups_by_id.get(database_id, []),
            "gains": self._gains_by_id[database_id],
            "facts": dict(_labelled_facts(profile_of(history, facts, last_month, gain=None))),
            "warnings": basis.plain_warnings,
        }
        self._files.write(f"watched-{database_id}", record)

    def finish(self) -> None:
        self._readme_files.finish()


def _with_thin_past_stars(curve: Curve, today: date) -> Curve:
    """Saves time and memory in the sums. Observed counts stay whole, or two repositories might share no day."""
    if PAST_STARS not in curve.lines:
        return curve
    past_stars = thinned_counts(curve.lines[PAST_STARS], today)
    return replace(curve, lines={**curve.lines, PAST_STARS: past_stars})


def _gains_by_id(content: Content) -> dict[int, dict[str, object]]:
    gains_by_id: dict[int, dict[str, object]] = {database_id: {} for database_id in content.watched_names}
    for period, overview in content.overviews.items():
        for mover in overview.watched.members if overview.watched else []:
            gains_by_id[mover.database_id][period] = {field: getattr(mover, field) for field in _GAIN_FIELDS}
    return gains_by_id


def _labelled_facts(profile: Profile) -> Iterator[tuple[str, str]]:
    """Yields the figures that are known. They are counts and a tag, so no post and no author is among them."""
    count_by_label = {
        "Contributors": profile.contributors,
        "Releases": profile.releases,
        "Downloads": profile.downloads,
        "New issues in a month": profile.issues_opened,
        "New pull requests in a month": profile.pull_requests_opened,
    }
    for label, count in count_by_label.items():
        if count is not None:
            yield label, f"{count:,}"
    if profile.median_reply_hours is not None:
        yield "Median first reply to those", duration_of_hours(profile.median_reply_hours)
    if profile.latest_release:
        yield "Latest release", f"{profile.latest_release}, on {profile.latest_release_on}"
