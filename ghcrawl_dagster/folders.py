"""Writes a folder so that it appears whole or not at all, and never deletes a file that someone else wrote or edited.

The content goes into a hidden draft beside the folder. A hidden file in each finished folder lists what was written.
"""

import fcntl
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.files import sha256_of, usable_path

_CONTENTS = ".ghcrawl-contents.json"
_LEFT_BY_FINDER = ".DS_Store"


@contextmanager
def replacing_folder(path: Path, kind: str, setting: str) -> Iterator[Path]:
    """Yield an empty folder to fill, which takes the place of `path` only if the block succeeds.

    `kind` says what the folder is, such as "site". It replaces only an empty folder or an earlier one of its kind.
    """
    target = usable_path(path.absolute(), setting).resolve()
    if Path.cwd().is_relative_to(target):
        raise GhcrawlError(f"{setting}: {path} is replaced as a whole, so it cannot hold the current folder.")
    workspace = target.with_name(f".{target.name}.ghcrawl-draft")
    try:
        with _locked_workspace(workspace, path, setting):
            draft = workspace / "new"
            retired = workspace / "old"
            _bring_back(retired, target)  # A run may have been killed between the two renames below.
            for leftover in (draft, retired):
                shutil.rmtree(leftover, ignore_errors=True)
            _require_own(target, kind, setting)
            draft.mkdir()
            try:
                yield draft
                (draft / _CONTENTS).write_text(json.dumps({"kind": kind, "files": _hashes_in(draft)}))
                _require_own(target, kind, setting)  # Someone may have saved a file there meanwhile.
                if target.exists():
                    shutil.copymode(target, draft)
                    target.rename(retired)
                draft.rename(target)
            finally:
                _bring_back(retired, target)
    except OSError as error:
        raise GhcrawlError(f"{setting}: cannot write {path}: {error.strerror}.") from None


def _bring_back(retired: Path, target: Path) -> None:
    if retired.exists() and not target.exists():
        retired.rename(target)


@contextmanager
def _locked_workspace(workspace: Path, path: Path, setting: str) -> Iterator[None]:
    """Create the folder of the drafts, and remove it afterwards. The lock ends with its process."""
    if not workspace.parent.exists():
        raise GhcrawlError(f"{setting}: the folder {workspace.parent} does not exist. Create it, or choose another.")
    workspace.mkdir(exist_ok=True)
    descriptor = os.open(workspace, os.O_RDONLY | os.O_NOFOLLOW)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise GhcrawlError(f"{setting}: another command is writing {path}.") from None
        try:
            yield
        finally:
            shutil.rmtree(workspace, ignore_errors=True)
    finally:
        os.close(descriptor)


def _require_own(folder: Path, kind: str, setting: str) -> None:
    if not folder.exists():
        return
    if not folder.is_dir():
        raise GhcrawlError(f"{setting}: {folder} is a file, and a {kind} is a folder.")
    written = _written_files(folder, kind)
    for name, file_hash in _hashes_in(folder).items():
        if name == _CONTENTS and written:
            continue
        if name not in written:
            raise GhcrawlError(
                f"{setting}: {folder} holds {one_line(name)}, which is no part of a {kind} that ghcrawl wrote. "
                "Nothing was changed. Move such files away, or name a new folder."
            )
        if file_hash != written[name]:
            raise GhcrawlError(
                f"{setting}: {one_line(name)} in {folder} was edited after ghcrawl wrote it. Nothing was changed. "
                "Move it away, or name a new folder."
            )


def _written_files(folder: Path, kind: str) -> dict[str, str]:
    try:
        contents = json.loads((folder / _CONTENTS).read_bytes())
        return dict(contents["files"]) if contents["kind"] == kind else {}
    except (OSError, ValueError, KeyError, TypeError):
        return {}


def _hashes_in(folder: Path) -> dict[str, str]:
    """Returns the hash of each file by its relative path. It is empty for a link, or anything else but a plain file."""
    hashes = {}
    for path in sorted(folder.rglob("*")):
        name = str(path.relative_to(folder))
        if path.is_symlink() or not (path.is_dir() or path.is_file()):
            hashes[name] = ""
        elif path.is_file() and path.name != _LEFT_BY_FINDER:
            hashes[name] = sha256_of(path)
    return hashes
