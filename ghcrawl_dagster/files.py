"""Files that appear whole or not at all."""

import fcntl
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ghcrawl_dagster.errors import GhcrawlError, one_line

_DRAFT = ".ghcrawl-{}.part"


def usable_path(typed: str | Path, setting: str) -> Path:
    """With its ~ expanded. Refuses the two paths for which pathlib raises something other than an OSError."""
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
def _draft(path: Path, setting: str, new_mode: int = 0o666) -> Iterator[Path]:
    """It is locked for as long as its writer lives, which is how the next one knows what a killed one left."""
    try:
        target = usable_path(path.absolute(), setting).resolve()
        if path.exists() and not path.is_file():
            raise GhcrawlError(f"{setting}: cannot write {path}: it is not a regular file.")
        if not target.parent.exists():
            raise GhcrawlError(f"{setting}: the folder {target.parent} does not exist. Create it, or choose another.")
        _remove_dead_drafts(target.parent)
        draft = target.with_name(_DRAFT.format(secrets.token_hex(4)))
        draft.touch(0o600 if target.exists() else new_mode, exist_ok=False)
        try:
            with draft.open("ab") as lock:
                with suppress(OSError):  # not every file system has locks
                    fcntl.flock(lock, fcntl.LOCK_EX)
                yield draft
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise GhcrawlError(f"{setting}: cannot write {path}: {error.strerror}.") from None


def _remove_dead_drafts(folder: Path) -> None:
    for draft in folder.glob(_DRAFT.format("[0-9a-f]" * 8)):
        with suppress(OSError), os.fdopen(os.open(draft, os.O_RDWR | os.O_NOFOLLOW), "rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            draft.unlink()


def require_writable(path: Path, setting: str) -> None:
    with _draft(path, setting):
        pass


@contextmanager
def replacing(path: Path, setting: str, new_mode: int = 0o666) -> Iterator[Path]:
    """Yield a file to fill, which takes the place of `path` only if the block succeeds.

    A file that is replaced keeps its owner and mode. A new one gets `new_mode`, less the umask.
    """
    with _draft(path, setting, new_mode) as draft:
        yield draft
        with draft.open("rb") as file:
            os.fsync(file.fileno())
        if path.exists():
            with suppress(OSError):  # only root may give a file away, and not every file system has modes
                os.chown(draft, path.stat().st_uid, path.stat().st_gid)
            with suppress(OSError):
                shutil.copymode(path, draft)
        draft.replace(path.resolve())


def make_folder(path: Path, setting: str) -> Path:
    """Whatever the umask, others may pass through the folders that this creates: PostgreSQL may run as another user."""
    try:
        for folder in [*reversed(path.parents), path]:
            if not folder.is_dir():
                folder.mkdir(exist_ok=True)
                folder.chmod(0o755)
    except OSError as error:
        raise GhcrawlError(f"{setting}: cannot create {path}: {error.strerror}.") from None
    return path
