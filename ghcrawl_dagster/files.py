"""Writes files so that they appear whole or not at all.

The content goes into a hidden draft in the same folder, which is renamed to the target when it is complete. Throughout,
`setting` is the flag or variable that gave the path, and is named in any error.
"""

import fcntl
import hashlib
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ghcrawl_dagster.errors import GhcrawlError, one_line

_DRAFT_NAME = ".ghcrawl-{}.part"
_DRAFT_ID_BYTES = 4
_ANY_DRAFT_ID = "[0-9a-f]" * (2 * _DRAFT_ID_BYTES)

_DEFAULT_FILE_MODE = 0o666
_PRIVATE_FILE_MODE = 0o600
_FOLDER_MODE = 0o755


def usable_path(typed: str | Path, setting: str) -> Path:
    """Return the path with its `~` expanded.

    Two kinds of path are refused here, since pathlib raises RuntimeError for them, and callers handle only OSError.
    """
    try:
        path = Path(typed).expanduser()
    except RuntimeError:
        raise GhcrawlError(f"{setting}: {one_line(typed)} is in the home of an unknown user.") from None
    try:
        path.resolve()
    except RuntimeError:
        raise GhcrawlError(f"{setting}: {one_line(typed)} is in a loop of symbolic links.") from None
    return path


@contextmanager
def _draft(path: Path, setting: str, new_mode: int = _DEFAULT_FILE_MODE) -> Iterator[Path]:
    """Yield an empty draft beside `path`, and delete it afterwards unless it was renamed.

    The draft is locked while it is in use. The lock ends with its process, so an unlocked draft is an abandoned one.
    """
    try:
        target = _resolve_target(path, setting)
        _remove_abandoned_drafts(target.parent)
        draft = target.with_name(_DRAFT_NAME.format(secrets.token_hex(_DRAFT_ID_BYTES)))
        # The file to be replaced may be private, so its draft is too until it gets that file's mode.
        mode = _PRIVATE_FILE_MODE if target.exists() else new_mode
        draft.touch(mode, exist_ok=False)
        try:
            with draft.open("ab") as lock:
                # Not every file system has locks.
                with suppress(OSError):
                    fcntl.flock(lock, fcntl.LOCK_EX)
                yield draft
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise GhcrawlError(f"{setting}: cannot write {path}: {error.strerror}.") from None


def _resolve_target(path: Path, setting: str) -> Path:
    """Return the file that `path` leads to through any symbolic links, and refuse one that cannot be replaced."""
    target = usable_path(path.absolute(), setting).resolve()
    if path.exists() and not path.is_file():
        raise GhcrawlError(f"{setting}: cannot write {path}: it is not a regular file.")
    if not target.parent.exists():
        raise GhcrawlError(f"{setting}: the folder {target.parent} does not exist. Create it, or choose another.")
    return target


def _remove_abandoned_drafts(folder: Path) -> None:
    """Delete the drafts that killed processes have left behind."""
    for draft in folder.glob(_DRAFT_NAME.format(_ANY_DRAFT_ID)):
        # Locking a draft that is in use raises OSError, as does opening a symbolic link. Both are left alone.
        with suppress(OSError):
            descriptor = os.open(draft, os.O_RDWR | os.O_NOFOLLOW)
            with os.fdopen(descriptor, "rb") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                draft.unlink()


def require_writable(path: Path, setting: str) -> None:
    """Fail now, before any long work, if `path` could not be written afterwards."""
    with _draft(path, setting):
        pass


@contextmanager
def replacing(path: Path, setting: str, new_mode: int = _DEFAULT_FILE_MODE) -> Iterator[Path]:
    """Yield a file to fill, which takes the place of `path` only if the block succeeds.

    A file that is replaced keeps its owner and mode. A new one gets `new_mode`, less the umask.
    """
    with _draft(path, setting, new_mode) as draft:
        yield draft
        with draft.open("rb") as file:
            os.fsync(file.fileno())
        if path.exists():
            _copy_owner_and_mode(path, draft)
        draft.replace(path.resolve())


def _copy_owner_and_mode(original: Path, draft: Path) -> None:
    # Only root may give a file to another user.
    with suppress(OSError):
        status = original.stat()
        os.chown(draft, status.st_uid, status.st_gid)
    # Not every file system has modes.
    with suppress(OSError):
        shutil.copymode(original, draft)


def make_folder(path: Path, setting: str) -> Path:
    """Create a folder and any missing parents, and return it.

    Other users may enter the new folders whatever the umask is, since PostgreSQL may run as another user.
    """
    try:
        for folder in [*reversed(path.parents), path]:
            if not folder.is_dir():
                folder.mkdir(exist_ok=True)
                folder.chmod(_FOLDER_MODE)
    except OSError as error:
        raise GhcrawlError(f"{setting}: cannot create {path}: {error.strerror}.") from None
    return path


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
