"""Writes the charts and badges that READMEs link to, at paths that stay the same from day to day.

A repository's files are written under its numeric id, under its name, and under its former names.
"""

import hashlib
import json
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from ghcrawl_dagster.report.basis import Basis
from ghcrawl_dagster.report.choice.which_curves import MAX_CURVES
from ghcrawl_dagster.report.pictures import curves
from ghcrawl_dagster.report.pictures.curves import Curve
from ghcrawl_dagster.report.pictures.readme_charts import draw_readme_chart
from ghcrawl_dagster.report.site.content import Content
from ghcrawl_dagster.values import wording
from ghcrawl_dagster.values.groups import group_key
from ghcrawl_dagster.values.readings import CURRENT_FOR
from ghcrawl_dagster.values.stars.growth import RepositoryHistory

LIST_STEM = "watched"
_DARK = "-dark"
# Only such names become paths, so that no name from a server can lead out of the folder.
_SAFE_NAME = re.compile(r"[a-z0-9_-]+/[a-z0-9._-]+")
_SAFE_GROUP_KEY = re.compile(r"[a-z0-9_]{1,60}")
_HASH_LENGTH = 12


def group_stem(group: str) -> str:
    """Returns the name of a group's chart, without its suffix. A key that no address could hold is hashed."""
    key = group_key(group).replace("+", "_plus").replace("#", "_sharp")
    if not _SAFE_GROUP_KEY.fullmatch(key):
        key = "_" + hashlib.sha256(key.encode()).hexdigest()[:_HASH_LENGTH]
    return f"group-{key}"


class _JointChart:
    """The chart of a list or a group. It has a curve for each repository or, if they are too many, for their sum."""

    def __init__(self, title: str, size: int) -> None:
        self.title = title
        self.size = size
        self.flawed_count = 0
        self._curves: list[Curve] = []

    def add(self, curve: Curve, basis: Basis) -> None:
        if basis.missing:
            self.flawed_count += 1
        if self.size <= MAX_CURVES:
            self._curves.append(curve)
        elif self._curves:
            self._curves = [curves.add(self._curves[0], curve)]
        else:
            self._curves = [replace(curve, name=f"The sum of {wording.repositories(self.size)}")]

    @property
    def curves(self) -> list[Curve]:
        return [curves.without_repetition(curve) for curve in self._curves if curve.lines]


class ReadmeFiles:
    def __init__(self, content: Content, site: Path) -> None:
        self._content = content
        self._site = site
        self._stems_by_id = _stems_by_id(content)
        self._all_stems = {stem for stems in self._stems_by_id.values() for stem in stems}
        self._list_chart = _JointChart("Watched repositories", len(content.watched_names))
        self._group_charts = {group: _JointChart(group, len(ids)) for group, ids in content.groups.items()}

    def add(self, history: RepositoryHistory, curve: Curve, basis: Basis) -> None:
        """Writes one repository's chart and badge, and adds it to the charts of the list and of its groups."""
        stems = self._stems_by_id[history.database_id]
        self._write_chart(stems, curve.name, [curves.without_repetition(curve)], basis.plain_warnings)
        for stem in stems:
            self._write(f"badges/{stem}.json", self._badge(history))
        self._list_chart.add(curve, basis)
        for group in self._content.groups_by_id.get(history.database_id, []):
            self._group_charts[group].add(curve, basis)

    def finish(self) -> None:
        """Writes the charts of the list and of its groups."""
        list_warnings = self._content.list_basis.plain_warnings if self._content.list_basis else []
        chart_by_stem = {group_stem(group): chart for group, chart in self._group_charts.items()}
        for stem, chart in {LIST_STEM: self._list_chart, **chart_by_stem}.items():
            notes = list(list_warnings)
            if chart.flawed_count:
                notes.append(f"The record of {chart.flawed_count:,} of {chart.size:,} is old or not complete.")
            self._write_chart([stem], chart.title, chart.curves, notes)

    def _badge(self, history: RepositoryHistory) -> str:
        """shields.io refuses keys that it does not know, so a count that is old has its date in the label."""
        is_stale = self._content.now - history.last_read_at > CURRENT_FOR
        label = "made-up stars" if self._content.made_up else "stars"
        badge = {
            "schemaVersion": 1,
            "label": f"{label} on {history.last_read_at:%Y-%m-%d}" if is_stale else label,
            "message": f"{history.star_count:,}",
            "color": "lightgrey" if is_stale else "blue",
        }
        return json.dumps(badge)

    def _write_chart(self, stems: list[str], title: str, drawn: list[Curve], notes: list[str]) -> None:
        picture_by_theme = draw_readme_chart(title, drawn, notes, self._content.made_up)
        for stem in stems:
            self._write(f"charts/{stem}.svg", picture_by_theme["light"])
            # If both `tool` and `tool-dark` are watched, the path is the light chart of the second.
            if stem + _DARK not in self._all_stems:
                self._write(f"charts/{stem}{_DARK}.svg", picture_by_theme["dark"])

    def _write(self, relative_path: str, text: str) -> None:
        path = self._site / relative_path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")


def _stems_by_id(content: Content) -> dict[int, list[str]]:
    """Returns the paths of each repository's files. A former name is used only if no other member has or had it."""
    present_by_id = {database_id: name.lower() for database_id, name in content.watched_names.items()}
    former_by_id = {
        database_id: [former.lower() for former in content.former_names(database_id, name)]
        for database_id, name in present_by_id.items()
    }
    holder_counts = Counter(present_by_id.values())
    holder_counts.update(name for names in former_by_id.values() for name in names)

    stems_by_id = {}
    for database_id, present_name in present_by_id.items():
        own_former_names = [name for name in former_by_id[database_id] if holder_counts[name] == 1]
        safe_names = filter(_SAFE_NAME.fullmatch, [present_name, *own_former_names])
        stems_by_id[database_id] = [str(database_id), *safe_names]
    return stems_by_id
