"""Where an export goes when no output is named.

The default name belongs to the crawl that the variables configure. Any other export takes it only while that replaces
nothing but an earlier file of the same choice of rows, and otherwise gets a name of its own.
"""

import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ghcrawl_dagster.postgres.crawl.crawls import CrawlStore
from ghcrawl_dagster.postgres.questions.selection import Selection
from ghcrawl_dagster.report.manifests import read_manifest
from ghcrawl_dagster.report.samples import Sample
from ghcrawl_dagster.settings import Settings
from ghcrawl_dagster.values.crawls import ALL

_LONGEST_SLUG = 60


@dataclass(frozen=True)
class _Choice:
    """Which rows a file holds, whatever their day. A watch list has no query and no target."""

    query: str | None
    target: int | None
    list_name: str | None
    filter: str
    sample: tuple[object, ...] | None  # its size, its seed and its strata


def output_for(settings: Settings, chosen: Selection, sample: Sample | None = None, is_past: bool = False) -> Path:
    default = settings.output
    if settings.variables.given("GHCRAWL_OUTPUT") or not os.path.lexists(default):
        return default
    choice = _choice_of(chosen, sample)
    manifest = read_manifest(default)
    past_crawl = chosen.crawl.id if chosen.crawl and is_past else None
    if past_crawl:
        may_replace = choice == _choice_in(manifest) and past_crawl == manifest.get("crawl")
    else:
        may_replace = choice in (_configured_choice(settings, chosen), _choice_in(manifest))
    if not manifest and settings.watch_list and settings.watch_list.resolve() == default.resolve():
        may_replace = False  # The file is no export, but the user's own list.
    return default if may_replace else default.with_stem(f"{default.stem}-{_describe(choice, past_crawl)}")


def _choice_of(chosen: Selection, sample: Sample | None) -> _Choice:
    drawn = _sample_key(sample.record if sample else None)
    if chosen.crawl:
        return _Choice(chosen.crawl.query, chosen.crawl.target, None, chosen.filter.text, drawn)
    list_name = chosen.watch_list.name if chosen.watch_list else None
    return _Choice(None, None, list_name or None, chosen.filter.text, drawn)


def _configured_choice(settings: Settings, chosen: Selection) -> _Choice:
    configured = settings.without_flags
    query = CrawlStore(chosen.database).population_of(configured.query_text)
    return _Choice(query, configured.target, None, "", None)


def _choice_in(manifest: dict[str, Any]) -> _Choice | None:
    if "population" not in manifest:  # There is none, or it is that of `trending` or `sql`.
        return None
    list_name = manifest.get("basis", {}).get("list")
    drawn = _sample_key(manifest.get("sample"))
    return _Choice(manifest.get("query"), manifest.get("target"), list_name, manifest.get("filter", ""), drawn)


def _sample_key(record: dict[str, Any] | None) -> tuple[object, ...] | None:
    return (record["size"], record["seed"], record["strata"]) if record else None


def _describe(choice: _Choice, past_crawl: int | None) -> str:
    if past_crawl:
        words = ["crawl", str(past_crawl)]
    elif choice.target is None:
        words = ["watched", _slug(choice.list_name or "")]
    else:
        words = [_slug(choice.query or ""), "all" if choice.target == ALL else f"top-{choice.target}"]
    words.append(_slug(choice.filter))
    if choice.sample:
        size, seed, strata = choice.sample
        words += [f"sample-{size}-seed-{seed}", str(strata or "")]
    return "-".join(filter(None, words))


def _slug(text: str) -> str:
    """A digest follows whatever had to be changed, so that `c++` and `c#` never share a file."""
    slug = "-".join(re.findall(r"[a-z0-9]+", text.lower()))[:_LONGEST_SLUG]
    return slug if slug == text else f"{slug}-{hashlib.sha256(text.encode()).hexdigest()[:6]}".lstrip("-")
