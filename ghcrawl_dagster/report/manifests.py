"""A file of rows, and beside it the manifest that describes it. No manifest outlives the file that it describes."""

import hashlib
import json
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ghcrawl_dagster import __version__
from ghcrawl_dagster.files import replacing, require_writable
from ghcrawl_dagster.report.formats import writer_for
from ghcrawl_dagster.settings import OUTPUT_SETTING
from ghcrawl_dagster.values.tabular import Field, Rows


def manifest_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.manifest.json")


def require_exportable(path: Path, rows: int = 0) -> None:
    writer_for(path, rows)
    require_writable(path, OUTPUT_SETTING)
    require_writable(manifest_path(path), OUTPUT_SETTING)


def read_manifest(path: Path) -> dict[str, Any]:
    """Empty if the file has none that can be read."""
    try:
        manifest = json.loads(manifest_path(path).read_bytes())
    except (OSError, ValueError):
        return {}
    return manifest if isinstance(manifest, dict) else {}


def write_with_manifest(
    path: Path, fields: Sequence[Field], rows: Rows, about: Mapping[str, Any], exact: bool
) -> dict[str, Any]:
    """Returns the manifest, which also holds `about`."""
    require_writable(path, OUTPUT_SETTING)  # so that a fault of the folder is told of the file, and not of its manifest
    write = writer_for(path, exact=exact)
    written = 0

    def counted() -> Rows:
        nonlocal written
        for row in rows:
            written += 1
            yield row

    beside = manifest_path(path)
    with replacing(beside, OUTPUT_SETTING) as manifest_draft, replacing(path, OUTPUT_SETTING) as draft:
        with draft.open("wb") as file:
            escaped_cells = write(fields, counted(), file)
        with draft.open("rb") as finished:
            digest = hashlib.file_digest(finished, "sha256").hexdigest()
        manifest = {
            "file": path.name,
            "sha256": digest,
            "ghcrawl_version": __version__,
            **about,
            "rows": written,
            "columns": [field.name for field in fields],
            "escaped_formulas": escaped_cells,
        }
        manifest_draft.write_text(json.dumps(manifest, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
        # The two files cannot be replaced at once, so a kill between them must leave no manifest rather than the old.
        if beside.exists():
            shutil.copymode(beside, manifest_draft)
            beside.resolve().unlink()
    return manifest
