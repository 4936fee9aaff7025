"""Files that appear whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ghcrawl_dagster.errors import GhcrawlError


@contextmanager
def _draft(path: Path, setting: str) -> Iterator[Path]:
    try:
        if path.exists() and not path.is_file():
            raise GhcrawlError(f"{setting}: cannot write {path}: it is not a regular file.")
        draft = path.resolve().with_name(f".ghcrawl-{secrets.token_hex(4)}.part")
        draft.touch(exist_ok=False)
        try:
            yield draft
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise GhcrawlError(f"{setting}: cannot write {path}: {error.strerror}.") from None


def require_writable(path: Path, setting: str) -> None:
    with _draft(path, setting):
        pass


@contextmanager
def replacing(path: Path, setting: str) -> Iterator[Path]:
    """Yield a file to fill, which takes the place of `path` only if the block succeeds."""
    with _draft(path, setting) as draft:
        yield draft
        with draft.open("rb") as file:
            os.fsync(file.fileno())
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
