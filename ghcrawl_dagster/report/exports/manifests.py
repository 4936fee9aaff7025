"""Writes a file of rows, and beside it a JSON manifest that describes it.

An old manifest is never left beside a new file, even if the process is killed.
"""

import json
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ghcrawl_dagster import __version__
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.files import replacing, require_writable, sha256_of
from ghcrawl_dagster.report.exports.formats import writer_for
from ghcrawl_dagster.settings.environment import OUTPUT_SETTING, Settings
from ghcrawl_dagster.values.tabular import Field, Rows


def manifest_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.manifest.json")


def require_exportable(path: Path, rows: int = 0) -> None:
    """Raise an error unless a file with this many rows, and its manifest, can be written at `path`."""
    writer_for(path, rows)  # This raises for an unknown format, or for too many rows.
    require_writable(path, OUTPUT_SETTING)
    require_writable(manifest_path(path), OUTPUT_SETTING)


def is_handmade_list(path: Path, settings: Settings) -> bool:
    """Whether the file is the watch list, and not one that ghcrawl wrote."""
    is_watch_list = settings.watch_list is not None and settings.watch_list.resolve() == path.resolve()
    return is_watch_list and path.exists() and not read_manifest(path)


def require_no_handmade_list(path: Path, settings: Settings) -> None:
    if is_handmade_list(path, settings):
        raise GhcrawlError(f"{path} is the watch list, and would be replaced. Give one of them another name.")


def read_manifest(path: Path) -> dict[str, Any]:
    """The manifest of the file at `path`, or an empty one if it is missing or cannot be read."""
    try:
        manifest = json.loads(manifest_path(path).read_bytes())
    except (OSError, ValueError):
        return {}
    return manifest if isinstance(manifest, dict) else {}


def write_with_manifest(
    path: Path, fields: Sequence[Field], rows: Rows, metadata: Mapping[str, Any], exact: bool
) -> dict[str, Any]:
    """Write the rows to `path`, and a manifest that includes `metadata`. Return the manifest."""
    # Check the file first, so that an error about its folder names the file and not the manifest.
    require_writable(path, OUTPUT_SETTING)
    write = writer_for(path, exact=exact)
    row_count = 0

    def counted_rows() -> Rows:
        nonlocal row_count
        for row in rows:
            row_count += 1
            yield row

    manifest_file = manifest_path(path)
    # At the end of this block, the file is replaced first and the manifest second.
    with replacing(manifest_file, OUTPUT_SETTING) as manifest_draft, replacing(path, OUTPUT_SETTING) as draft:
        with draft.open("wb") as file:
            escaped_cells = write(fields, counted_rows(), file)
        manifest = {
            "file": path.name,
            "sha256": sha256_of(draft),
            "ghcrawl_version": __version__,
            **metadata,
            "rows": row_count,
            "columns": [field.name for field in fields],
            "escaped_formulas": escaped_cells,
        }
        manifest_draft.write_text(json.dumps(manifest, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
        # The two files cannot be replaced at once. So the old manifest is deleted now, and a kill between the two
        # steps leaves no manifest instead of a wrong one. The new manifest keeps the old one's permissions.
        if manifest_file.exists():
            shutil.copymode(manifest_file, manifest_draft)
            manifest_file.resolve().unlink()
    return manifest
