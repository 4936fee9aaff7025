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
    if not (extent := read_extent(database)):
        raise GhcrawlError("No state was stored, because the database holds no repository.")
    return extent


def upload_database(
    database: Database, release: StateRelease, history: int, number: int, warn: Callable[[str], None]
) -> StateName:
    extent = require_history(database)
    database.require_own_session()  # pg_dump empties its session's search path.
    with tempfile.TemporaryDirectory() as folder:
        dump = Path(folder, "ghcrawl.dump")
        backups.backup(database, dump)
        name = StateName(history, number, extent.active_at.replace(microsecond=0), checksum_of(dump))
        release.add(dump, name)
        if (size := dump.stat().st_size) >= _SIZE_WARNING:
            warn(
                f"The state has {size / 2**30:.2f} GiB, and none can be stored from 2 GiB on. "
                "Move the history to a hosted database before then, as docs/actions.md describes."
            )
    return name


def holds_state(database: Database, release: StateRelease, state: State) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        dump = Path(folder, "state.dump")
        release.download(state, dump)
        return backups.is_held_by(database, dump)


def push(database: Database, api: RepositoryApi, force: bool, warn: Callable[[str], None]) -> StateName:
    """Begins a new history, so that no state which is there already will ever be pruned for it."""
    require_history(database)
    release = StateRelease(api)
    listing = release.read()
    newest = listing.newest
    if newest and not newest.name.is_hosted and not force and not holds_state(database, release, newest):
        raise GhcrawlError(
            f"No state was stored, because the newest one, {newest.name}, holds data that this database lacks. "
            "Pass --force if the next run should go on without that."
        )
    return upload_database(database, release, listing.next_history, 1, warn)


def pull(api: RepositoryApi, wanted: str | None) -> Path:
    """Downloads the newest state, or the one named `wanted`, to the current folder under its own name."""
    release = StateRelease(api)
    state = _choose(release.read().states, wanted, api.repository)
    path = Path(str(state.name))
    if not path.exists():
        with replacing(path, "state pull") as draft:
            draft.chmod(0o600)
            release.download(state, draft)
    elif not path.is_file() or checksum_of(path) != state.name.checksum:
        raise GhcrawlError(f"{path} is in this folder already, with other content. Move it away first.")
    return path


def _choose(states: list[State], wanted: str | None, repository: str) -> State:
    if not states:
        raise GhcrawlError(
            f"{repository} shows no state. Either its workflow has stored none yet, or the token may not write to the "
            "repository: GitHub hides a draft release from all other tokens."
        )
    dumps = {str(state.name): state for state in states if not state.name.is_hosted}
    hint = f" The newest backup in the release is {list(dumps)[-1]}." if dumps else ""
    if wanted:
        if wanted not in dumps:
            raise GhcrawlError(f"--file: {repository} has no backup called {one_line(wanted)}.{hint}")
        return dumps[wanted]
    if states[-1].name.is_hosted:
        raise GhcrawlError(
            f"The history of {repository} is in a hosted database. Set DATABASE_URL to use it, or name an older "
            f"state with --file.{hint}"
        )
    return states[-1]
