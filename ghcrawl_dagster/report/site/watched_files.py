"""Writes what a site has only for watched repositories: their whole history, and the charts and badges for READMEs."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ghcrawl_dagster.postgres.questions.facts import Facts
from ghcrawl_dagster.postgres.questions.histories import HistoryStore
from ghcrawl_dagster.report import basis_of
from ghcrawl_dagster.report.pictures import curves
from ghcrawl_dagster.report.pictures.curves import Curve
from ghcrawl_dagster.report.profiles import Profile, profile_of
from ghcrawl_dagster.report.site.content import Content
from ghcrawl_dagster.report.site.data_files import DataFiles
from ghcrawl_dagster.report.site.readme_files import ReadmeFiles
from ghcrawl_dagster.report.site.thinning import thinned_counts
from ghcrawl_dagster.values.days import months_before
from ghcrawl_dagster.values.growth import PAST_STARS, Period
from ghcrawl_dagster.values.wording import duration

_SECONDS_PER_HOUR = 3_600
_GAIN_FIELDS = ("gained", "percent", "since", "until", "source")


def write_watched_files(content: Content, site: Path, files: DataFiles) -> None:
    """Reads one history at a time, since all of a long list's would not fit in memory."""
    watched = content.subjects.watched
    if not watched:
        return
    database = watched.database
    crawl = content.subjects.main.crawl
    last_month = Period(months_before(watched.day, 1), watched.day)
    readme_files = ReadmeFiles(content, site)
    gains_by_id = _gains_by_id(content)

    for database_id, name in content.watched_names.items():
        history = HistoryStore(database).history(database_id, crawl.query if crawl else "")
        curve = replace(curves.curve_of(history), name=name)
        stars_basis = basis_of.history(database, history, content.made_up, content.now)
        readme_files.add(history, _with_thin_past_stars(curve, content), stars_basis)

        facts = Facts(database, database_id)
        basis = basis_of.other_parts(stars_basis, name, facts.readings, content.now)
        lines = {source: thinned_counts(counts, watched.day) for source, counts in curve.lines.items()}
        record = {
            "lines": {source: list(counts.items()) for source, counts in lines.items()},
            "groups": content.groups_by_id.get(database_id, []),
            "gains": gains_by_id[database_id],
            "facts": dict(_labelled_facts(profile_of(history, facts, last_month))),
            "warnings": [warning.replace("`", "") for warning in basis.warnings],
        }
        files.write(f"watched-{database_id}", record)
    readme_files.finish()


def _with_thin_past_stars(curve: Curve, content: Content) -> Curve:
    """Saves time and memory in the sums. Observed counts stay whole, or two repositories might share no day."""
    if PAST_STARS not in curve.lines:
        return curve
    past_stars = thinned_counts(curve.lines[PAST_STARS], content.now.date())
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
        yield "Median first reply to those", duration(profile.median_reply_hours * _SECONDS_PER_HOUR)
    if profile.latest_release:
        yield "Latest release", f"{profile.latest_release}, on {profile.latest_release_on}"
