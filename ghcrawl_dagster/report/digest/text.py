"""Words the digest of a period."""

from collections.abc import Sequence
from dataclasses import dataclass

from ghcrawl_dagster.postgres.connection import Row
from ghcrawl_dagster.report.basis import Basis
from ghcrawl_dagster.report.changes import MAX_MOVERS, ListChanges, Overview
from ghcrawl_dagster.report.digest.markdown import plain
from ghcrawl_dagster.report.pages.templating import address_on, website
from ghcrawl_dagster.values import wording
from ghcrawl_dagster.values.stars.growth import Event, GroupGain, Mover


@dataclass(frozen=True)
class Section:
    heading: str
    lines: Sequence[str]
    is_whole: bool = True  # Otherwise the lines are the first of a number that is not known.


@dataclass(frozen=True)
class Digest:
    title: str
    paragraphs: Sequence[str]  # These give the basis. They come first, so that no limit on length cuts them off.
    sections: Sequence[Section]

    def body(self, max_lines: int = MAX_MOVERS) -> str:
        """Returns Markdown, with at most this many lines in each section."""
        blocks = list(self.paragraphs)
        for section in self.sections:
            lines = list(section.lines[:max_lines])
            if section.is_whole and len(section.lines) > max_lines:
                lines.append(f"and {len(section.lines) - max_lines:,} more")
            blocks += [f"**{section.heading}**", "\n".join(f"- {line}" for line in lines)]
        return "\n\n".join(blocks)

    @property
    def markdown(self) -> str:
        return f"## {self.title}\n\n{self.body()}\n"


def digest_of(overview: Overview, min_gain: int, releases_stored_after: int | None = None) -> Digest:
    writer = _Writer(overview, max(min_gain, 1))
    sections = [section for section in writer.sections(releases_stored_after) if section.lines]
    return Digest(writer.title(), writer.paragraphs(has_news=bool(sections)), sections)


class _Writer:
    def __init__(self, overview: Overview, min_gain: int) -> None:
        self._overview = overview
        self._ranking = overview.ranking
        self._watched = overview.watched
        self._min_gain = min_gain
        self._website = website(overview.basis)

    def title(self) -> str:
        main = self._overview.subjects.main
        changes = self._ranking if main.crawl else self._watched
        if not changes or changes.gains.since == main.day:
            return f"GitHub stars on {main.day}"
        return f"GitHub stars from {changes.gains.since} to {main.day}"

    def paragraphs(self, has_news: bool) -> list[str]:
        overview = self._overview
        paragraphs = [] if self._website else ["This is made-up data."]
        paragraphs.append(_describe(overview.basis))
        if overview.subjects.ranked and overview.list_basis:
            paragraphs.append(_describe(overview.list_basis))
        if self._watched and (unread_count := self._watched.unread_releases_count):
            paragraphs.append(f"The releases of {wording.repositories(unread_count)} were not read up to that day.")
        if overview.subjects.ranked and not self._ranking:
            paragraphs.append("This is the first crawl, so its gains appear after the next one.")
        elif not has_news:
            paragraphs.append(f"No gain of {self._min_gain:,} or more is known, and nothing else is known to be new.")
        return paragraphs

    def sections(self, releases_stored_after: int | None) -> list[Section]:
        sections = []
        gainers = self._large(self._ranking.gainers if self._ranking else [])
        members = self._large(self._watched.members if self._watched else [])
        if self._watched:
            period = f"from {self._watched.gains.since} to {self._watched.gains.until}"
            releases = self._watched.releases(releases_stored_after)
            sections += [
                Section(f"Largest gains on the watch list, {period}", self._member_lines(members, self._watched)),
                Section("Groups", self._group_lines(self._watched)),
                Section("New releases", [self._release_line(release) for release in releases]),
            ]
        sections += [
            Section("Largest gains in the ranking", [self._gain_line(gainer) for gainer in gainers], is_whole=False),
            Section("New in the ranking", self._newcomer_lines(), is_whole=False),
            Section("Bursts", self._burst_lines([*gainers, *members])),
            Section("Deleted or made private", self._gone_lines()),
            Section("Archived", [self._link(event) for event in self._overview.events if event.was_archived]),
            Section("Renamed", [self._rename_line(event) for event in self._overview.renamed]),
        ]
        return sections

    def _large(self, movers: Sequence[Mover]) -> list[Mover]:
        return [mover for mover in movers if (mover.gained or 0) >= self._min_gain]

    def _gain_line(self, mover: Mover) -> str:
        return f"{self._link(mover)}: {_gain(mover)}, now {mover.star_count:,}"

    def _member_lines(self, members: Sequence[Mover], watched: ListChanges) -> list[str]:
        return [_with_note(self._gain_line(member), watched.unusual_source_or_days(member)) for member in members]

    def _group_lines(self, watched: ListChanges) -> list[str]:
        lines = []
        for group in watched.groups:
            if abs(group.gained or 0) >= self._min_gain:
                line = f"{plain(group.group)}: {_gain(group)}"
                if group.unknown:
                    line += f", without {group.unknown:,} whose gain is not known"
                lines.append(_with_note(line, watched.unusual_source_or_days(group)))
        return lines

    def _release_line(self, release: Row) -> str:
        line = f"{self._link(release)}: {plain(release.tag)} on {release.day}"
        if release.is_prerelease:
            line += ", a pre-release"
        return _with_note(line, f"and {release.count - 1:,} before it" if release.count > 1 else "")

    def _newcomer_lines(self) -> list[str]:
        return [
            f"{self._link(newcomer)}: at least {newcomer.gained_at_least:+,}, now {newcomer.star_count:,}"
            for newcomer in (self._ranking.newcomers if self._ranking else [])
            if (newcomer.gained_at_least or 0) >= self._min_gain
        ]

    def _burst_lines(self, movers: Sequence[Mover]) -> list[str]:
        line_by_id = {mover.database_id: f"{self._link(mover)} on {mover.burst}" for mover in movers if mover.burst}
        return list(line_by_id.values())

    def _gone_lines(self) -> list[str]:
        watched = self._watched.gone if self._watched else []
        ranked = self._ranking.gone if self._ranking else []
        name_by_id = {repo.database_id: plain(f"{repo.owner}/{repo.name}") for repo in [*watched, *ranked]}
        return list(name_by_id.values())

    def _rename_line(self, event: Event) -> str:
        return f"{plain(event.former_name or '')} is now {self._link(event)}"

    def _link(self, repo: Mover | Event | Row) -> str:
        name = plain(f"{repo.owner}/{repo.name}")
        address = address_on(self._website, repo.owner, repo.name)
        return f"[{name}]({address})" if address else name


def _describe(basis: Basis) -> str:
    return plain(" ".join([basis.plain_headline, *basis.plain_warnings]))


def _gain(row: Mover | GroupGain) -> str:
    return _with_note(f"{row.gained:+,}", "" if row.percent is None else wording.percent(row.percent))


def _with_note(text: str, note: str) -> str:
    return f"{text} ({note})" if note else text
