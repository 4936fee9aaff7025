"""What a run of the workflow does before its crawl, and after it.

Restoring changes nothing on GitHub, and storing only adds a state that was made from the newest one. So a run can
fail at any point, and the next one still finds all that was there before.
"""

import re
import tempfile
from collections.abc import Callable
from pathlib import Path

from pydantic import BaseModel

from ghcrawl_dagster.clock import iso
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.admin import backups
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.questions.extent import read_extent
from ghcrawl_dagster.settings.actions import ActionsRun
from ghcrawl_dagster.state.artifacts import download_old_state, find_old_states
from ghcrawl_dagster.state.names import FROM_ARTIFACT, StateName, checksum_of
from ghcrawl_dagster.state.release import Listing, State, StateRelease
from ghcrawl_dagster.state.rest import RepositoryApi
from ghcrawl_dagster.state.signs import sign_of_history, sign_of_stored_state
from ghcrawl_dagster.state.transfer import holds_state, require_history, upload_database

_OR_START_OVER = "To begin a new history instead, start a new run with `start_over`."
_HOSTED_NOTE = "From here on, the history is in the database that the secret DATABASE_URL names.\n"
# Where PostgreSQL's messages begin to quote rows, which the log of a public repository must not show.
_QUOTED_DATA = re.compile(r'(: "| DETAIL:| CONTEXT:).*')


class _Start(BaseModel):
    """What a run began with. The step that restores leaves this for the step that stores."""

    parent: StateName | None = None
    last_commit: int = 0
    starts_over: bool = False


class StateSteps:
    """Each public method is a step of the workflow, and returns a sentence for the run's summary."""

    def __init__(self, run: ActionsRun, api: RepositoryApi, database: Database, warn: Callable[[str], None]) -> None:
        self._run = run
        self._api = api
        self._database = database
        self._warn = warn
        self._release = StateRelease(api)
        self._start_file = run.temporary_folder / "ghcrawl-start.json"

    def restore(self) -> str:
        listing = self._release.read()
        if any(state.is_published for state in listing.states):
            self._warn(
                "A release that holds states has been published, so all who can see this repository can download the "
                "database. Delete that release once a run has stored a state in a new draft."
            )
        if self._run.asks_to_start_over and self._run.is_rerun:
            self._warn("A re-run never starts over. Start a new run with `start_over` if you still want to.")
        starts_over = self._run.asks_to_start_over and not self._run.is_rerun

        if self._run.has_hosted_database:
            return self._check_hosted(listing.newest, starts_over)
        if starts_over:
            self._record(_Start(starts_over=True))
            return "Starting over, as asked. The states of the earlier history are kept."
        if listing.newest is None:
            return self._begin_without_state()
        if listing.newest.name.is_hosted:
            return self._begin_without_hosted_database()
        with tempfile.TemporaryDirectory(dir=self._run.temporary_folder) as folder:
            dump = Path(folder, "state.dump")
            self._release.download(listing.newest, dump)
            self._load(dump, listing.newest.name, f"the release's file {listing.newest.name}")
        return f"Continuing from the state of {iso(listing.newest.name.as_of)}."

    def store(self) -> str:
        if not self._start_file.exists():
            raise GhcrawlError("No state was stored, because this run did not restore one on the default branch.")
        start = _Start.model_validate_json(self._start_file.read_bytes())
        extent = require_history(self._database)
        listing = self._release.read()
        if self._run.has_hosted_database:
            self._note_hosted(listing)
            return "The history is in the hosted database."
        if extent.last_commit < start.last_commit:
            raise GhcrawlError("No state was stored, because the database holds less than when the run began.")

        history, number = _next_place(start, listing)
        name = upload_database(self._database, self._release, history, number, self._warn)
        try:
            self._release.prune(listing, name)
        except GhcrawlError as error:
            self._warn(f"Older states were not removed, which the next run will do. {error}")
        return f"Stored as {name}."

    def _begin_without_state(self) -> str:
        old = find_old_states(self._api, self._run)
        if old.trusted:
            # An artifact is out of date once any run has stored a state in the release.
            self._stop_if_lost(sign_of_stored_state(self._api, self._run))
            created_at = iso(old.trusted[0].created_at)
            with tempfile.TemporaryDirectory(dir=self._run.temporary_folder) as folder:
                dump = Path(folder, "state.dump")
                name = download_old_state(self._api, old.trusted[0], dump)
                self._load(dump, name, f"the artifact of {created_at}")
            return f"Continuing from the artifact of {created_at}."
        self._stop_if_lost(old.obstacle or sign_of_history(self._api, self._run))
        self._record(_Start())
        return "There is no state, so this run begins with an empty database."

    def _stop_if_lost(self, sign: str | None) -> None:
        if sign and self._run.is_on_default_branch:  # A run on another branch stores nothing, so it may go ahead.
            raise GhcrawlError(
                f"No state was found in a draft release, but this is not a first run: {sign}. Check that the job has "
                "`contents: write`, or, for a hosted database, the secret DATABASE_URL. If you have a backup, run "
                f"`ghcrawl restore FILE` and `ghcrawl state push {self._run.repository}`. {_OR_START_OVER}"
            )

    def _begin_without_hosted_database(self) -> str:
        if self._run.is_on_default_branch:
            raise GhcrawlError(
                "The history is in a hosted database, but the secret DATABASE_URL is not set. Set it again, or run "
                f"`ghcrawl state push {self._run.repository}` with that database. {_OR_START_OVER}"
            )
        return "The hosted database is only for the default branch, so this run begins with an empty one."

    def _check_hosted(self, newest: State | None, starts_over: bool) -> str:
        if not starts_over and (problem := self._hosted_problem(newest)):
            raise GhcrawlError(f"The database of DATABASE_URL {problem}. {_OR_START_OVER}")
        self._record(_Start())
        if starts_over:
            return "Using the hosted database as it is; `start_over` erases nothing there."
        return "Using the hosted database."

    def _hosted_problem(self, newest: State | None) -> str | None:
        extent = read_extent(self._database)
        if newest and not newest.name.is_hosted:
            if extent and holds_state(self._database, self._release, newest):
                return None
            return (
                f"{'lacks data of' if extent else 'is empty, unlike'} the state of {iso(newest.name.as_of)}. To load "
                f"that, run `ghcrawl state pull --force {self._run.repository}` with DATABASE_URL set"
            )
        if extent:
            return None
        if newest:
            sign: str | None = "an earlier run kept its history in a hosted database"
        elif find_old_states(self._api, self._run).trusted:
            sign = "an artifact called ghcrawl-state holds a backup"
        else:
            sign = sign_of_history(self._api, self._run)
        return sign and f"is empty, but {sign}. Check the secret, or load a backup with `ghcrawl restore FILE`"

    def _note_hosted(self, listing: Listing) -> None:
        """Without this note, a run that lacks the secret would go on from an outdated state, or from nothing."""
        if listing.newest and listing.newest.name.is_hosted:
            return
        note = self._run.temporary_folder / "ghcrawl-hosted.txt"
        note.write_text(_HOSTED_NOTE, encoding="utf-8")
        name = StateName(listing.next_history, 1, self._database.clock.utcnow(), checksum_of(note), is_hosted=True)
        self._release.add(note, name)

    def _load(self, dump: Path, name: StateName, source: str) -> None:
        try:
            backups.restore(self._database, dump, False)
        except GhcrawlError as error:
            cause = _QUOTED_DATA.sub("", str(error)).rstrip(".")
            raise GhcrawlError(
                f"Cannot restore {source}: {cause}. If it is damaged, delete it to go on from the one before. "
                f"{_OR_START_OVER}"
            ) from None
        extent = read_extent(self._database)
        self._record(_Start(parent=name, last_commit=extent.last_commit if extent else 0))

    def _record(self, start: _Start) -> None:
        if self._run.is_on_default_branch:
            self._start_file.write_text(start.model_dump_json(), encoding="utf-8")


def _next_place(start: _Start, listing: Listing) -> tuple[int, int]:
    """The history and the number of the state that this run stores."""
    newest = listing.newest
    if newest and not start.starts_over and (start.parent is None or newest.name > start.parent):
        raise GhcrawlError(
            f"No state was stored, because this run did not begin from the newest one, {newest.name}. "
            "The next run goes on from that."
        )
    if start.parent is None or start.parent.history == FROM_ARTIFACT:
        return listing.next_history, 1
    return start.parent.history, start.parent.number + 1
