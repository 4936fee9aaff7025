"""Chooses the file for an export when the user names none.

The default name, such as repositories.csv, is meant for the crawl that the environment variables configure. Any other
export may use it only if no such file exists, or if the file is an earlier export of the same kind. Otherwise the
export gets a name that describes it, such as repositories-top-500.csv.
"""

import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ghcrawl_dagster.postgres.crawl.crawls import CrawlStore
from ghcrawl_dagster.postgres.questions.selection import Selection
from ghcrawl_dagster.report.exports.manifests import is_handmade_list, read_manifest
from ghcrawl_dagster.report.exports.samples import Sample
from ghcrawl_dagster.settings.environment import Settings
from ghcrawl_dagster.values.crawl.crawls import WHOLE_POPULATION

_MAX_SLUG_LENGTH = 60
_HASH_LENGTH = 6


@dataclass(frozen=True)
class _SampleOptions:
    size: int
    seed: int
    strata: str | None


@dataclass(frozen=True)
class _ExportOptions:
    """The options that decide which rows an export holds, on whatever day. Equal options make the same kind of export.

    A crawl has a query and a target, and a watch list has a name.
    """

    query: str | None = None
    target: int | None = None
    list_name: str | None = None
    filter: str = ""
    sample: _SampleOptions | None = None


def output_for(settings: Settings, selection: Selection, sample: Sample | None = None, is_past: bool = False) -> Path:
    """The file to which the chosen rows are exported. `is_past` says that `--as-of` selected the crawl."""
    path = settings.output
    if settings.variables.given("GHCRAWL_OUTPUT") or not os.path.lexists(path):
        return path

    options = _options_of(selection, sample)
    manifest = read_manifest(path)
    existing_options = _options_in_manifest(manifest)
    past_crawl_id = selection.crawl.id if selection.crawl and is_past else None
    if past_crawl_id:
        may_replace = options == existing_options and past_crawl_id == manifest.get("crawl")
    else:
        may_replace = options in (_configured_options(settings, selection), existing_options)

    if may_replace and not is_handmade_list(path, settings):
        return path
    return path.with_stem(f"{path.stem}-{_describe(options, past_crawl_id)}")


def _options_of(selection: Selection, sample: Sample | None) -> _ExportOptions:
    filter_text = selection.filter.text
    sample_options = _sample_options(sample.record if sample else None)
    if crawl := selection.crawl:
        return _ExportOptions(query=crawl.query, target=crawl.target, filter=filter_text, sample=sample_options)
    list_name = selection.watch_list.name if selection.watch_list else None
    return _ExportOptions(list_name=list_name or None, filter=filter_text, sample=sample_options)


def _configured_options(settings: Settings, selection: Selection) -> _ExportOptions:
    """The options of the daily export, which come from the environment and not from this command's flags."""
    configured = settings.without_flags
    query = CrawlStore(selection.database).population_of(configured.query_text)
    return _ExportOptions(query=query, target=configured.target)


def _options_in_manifest(manifest: dict[str, Any]) -> _ExportOptions | None:
    if "population" not in manifest:  # The manifest is missing, or `trending` or `sql` wrote it.
        return None
    return _ExportOptions(
        query=manifest.get("query"),
        target=manifest.get("target"),
        list_name=manifest.get("basis", {}).get("list"),
        filter=manifest.get("filter", ""),
        sample=_sample_options(manifest.get("sample")),
    )


def _sample_options(record: dict[str, Any] | None) -> _SampleOptions | None:
    if not record:
        return None
    return _SampleOptions(record["size"], record["seed"], record["strata"])


def _describe(options: _ExportOptions, past_crawl_id: int | None) -> str:
    """The part of a file name that describes an export, such as `top-500-sample-40-seed-7`."""
    if past_crawl_id:
        parts = ["crawl", str(past_crawl_id)]
    elif options.target is None:
        parts = ["watched", _slug(options.list_name or "")]
    else:
        extent = "all" if options.target == WHOLE_POPULATION else f"top-{options.target}"
        parts = [_slug(options.query or ""), extent]
    parts.append(_slug(options.filter))
    if options.sample:
        parts.append(f"sample-{options.sample.size}-seed-{options.sample.seed}")
        parts.append(options.sample.strata or "")
    return "-".join(part for part in parts if part)


def _slug(text: str) -> str:
    """Make text fit for a file name. If that changes it, add a hash, so that `c++` and `c#` never share a file."""
    words = re.findall(r"[a-z0-9]+", text.lower())
    slug = "-".join(words)[:_MAX_SLUG_LENGTH]
    if slug == text:
        return slug
    short_hash = hashlib.sha256(text.encode()).hexdigest()[:_HASH_LENGTH]
    return f"{slug}-{short_hash}" if slug else short_hash
