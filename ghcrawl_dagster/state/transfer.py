"""Moves a state between the release and this machine."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.files import replacing
from ghcrawl_dagster.postgres.admin import backups
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.questions.extent import Extent, read_extent
from ghcrawl_dagster.state.names import StateName, checksum_of
from ghcrawl_dagster.state.release import SIZE_LIMIT, State, StateRelease
from ghcrawl_dagster.state.rest import RepositoryApi

_SIZE_WARNING = SIZE_LIMIT // 2


def require_history(database: Database) -> Extent:
    """Returns how far the database's history reaches, and refuses an empty database."""
    extent = read_extent(database)
    if extent is None:
        raise GhcrawlError("No state was stored, because the database holds no repository.")
    return extent


def upload_database(
    database: Database, release: StateRelease, history: int, number: int, warn: Callable[[str], None]
) -> StateName:
    """Backs up the database, adds the backup to the release as a state, and returns that state's name."""
    extent = require_history(database)
    # pg_dump empties its session's search path, which would break other clients if a pooler shared that session.
    database.require_own_session()
    with tempfile.TemporaryDirectory() as folder:
        dump = Path(folder, "ghcrawl.dump")
        backups.backup(database, dump)
        as_of = extent.active_at.replace(microsecond=0)
        name = StateName(history, number, as_of, checksum_of(dump))
        release.add(dump, name)
        size = dump.stat().st_size
        if size >= _SIZE_WARNING:
            warn(
                f"The state has {size / 2**30:.2f} GiB, and none can be stored from 2 GiB on. "
                "Move the history to a hosted database before then, as docs/actions.md describes."
            )
    return name


def holds_state(database: Database, release: StateRelease, state: State) -> bool:
    """Downloads the state, and returns whether the database holds all of its history."""
    with tempfile.TemporaryDirectory() as folder:
        dump = Path(folder, "state.dump")
        release.download(state, dump)
        return backups.is_held_by(database, dump)


def push(database: Database, api: RepositoryApi, force: bool, warn: Callable[[str], None]) -> StateName:
    """Stores this database as the state that the next run resumes from.

    The state begins a new history, so that the states which are there already are never pruned because of it.
    """
    require_history(database)
    release = StateRelease(api)
    listing = release.read()
    if not force:
        _require_no_data_lost(database, release, listing.newest)
    return upload_database(database, release, history=listing.next_history, number=1, warn=warn)


def _require_no_data_lost(database: Database, release: StateRelease, newest: State | None) -> None:
    if newest is None or newest.name.is_hosted:
        return
    if not holds_state(database, release, newest):
        raise GhcrawlError(
            f"No state was stored, because the newest one, {newest.name}, holds data that this database lacks. "
            "Pass --force if the next run should continue without that."
        )


def pull(api: RepositoryApi, wanted: str | None) -> Path:
    """Downloads the newest state, or the one named `wanted`, to the current folder under its own name."""
    release = StateRelease(api)
    state = _choose_state(release.read().states, wanted, api.repository)
    path = Path(str(state.name))
    if not path.exists():
        with replacing(path, "state pull") as temporary_path:
            temporary_path.chmod(0o600)
            release.download(state, temporary_path)
    elif not path.is_file() or checksum_of(path) != state.name.checksum:
        raise GhcrawlError(f"{path} is in this folder already, with other content. Move it away first.")
    return path


def _choose_state(states: list[State], wanted: str | None, repository: str) -> State:
    """Returns the state called `wanted`, or else the newest one. `states` has the oldest first."""
    if not states:
        raise GhcrawlError(
            f"{repository} shows no state. Either its workflow has stored none yet, or the token may not write to the "
            "repository: GitHub hides a draft release from all other tokens."
        )
    backups_by_name = {str(state.name): state for state in states if not state.name.is_hosted}
    hint = ""
    if backups_by_name:
        newest_backup_name = list(backups_by_name)[-1]
        hint = f" The newest backup in the release is {newest_backup_name}."

    if wanted:
        if wanted not in backups_by_name:
            raise GhcrawlError(f"--file: {repository} has no backup called {one_line(wanted)}.{hint}")
        return backups_by_name[wanted]
    newest = states[-1]
    if newest.name.is_hosted:
        raise GhcrawlError(
            f"The history of {repository} is in a hosted database. Set DATABASE_URL to use it, or name an older "
            f"state with --file.{hint}"
        )
    return newest
