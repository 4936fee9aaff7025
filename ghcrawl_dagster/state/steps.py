"""The workflow's steps that restore a state before the crawl, and store a new one after it.

A *state* is a backup of the database, kept as a file of a draft release. A *history* is a numbered chain of states,
each made from the one before; starting over begins the next. Earlier releases kept their states in Actions' artifacts.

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
from ghcrawl_dagster.state.artifacts import Artifact, download_old_state, find_old_states
from ghcrawl_dagster.state.names import FROM_ARTIFACT, StateName, checksum_of
from ghcrawl_dagster.state.release import Listing, State, StateRelease
from ghcrawl_dagster.state.rest import RepositoryApi
from ghcrawl_dagster.state.signs import sign_of_history, sign_of_stored_state
from ghcrawl_dagster.state.transfer import holds_state, require_history, upload_database

_OR_START_OVER = "To begin a new history instead, start a new run with `start_over`."
_HOSTED_NOTE = "From here on, the history is in the database that the secret DATABASE_URL names.\n"
# This matches an error of PostgreSQL from the point where it may quote a row, as in `DETAIL: Key (id)=(7) ...`.
# The log of a public repository must not show such data. The error has been put on one line by then.
_QUOTED_DATA = re.compile(r'(: "| DETAIL:| CONTEXT:).*')


class _Start(BaseModel):
    """What a run began with. The restoring step writes this to a file, and the storing step reads it."""

    parent: StateName | None = None  # This is the state that was restored, if any.
    last_commit: int = 0  # This is the number of the last batch that the restored database had committed.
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
        """Loads the newest state into the database, or checks that the run may begin without one."""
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
        """Uploads the database as the next state, and deletes the older states that are not kept."""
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

        _require_began_from_newest(start, listing)
        history, number = _next_history_and_number(start, listing)
        name = upload_database(self._database, self._release, history, number, self._warn)
        try:
            self._release.prune(listing, name)
        except GhcrawlError as error:
            self._warn(f"Older states were not removed, which the next run will do. {error}")
        return f"Stored as {name}."

    def _begin_without_state(self) -> str:
        """Restores an old artifact if there is one. Otherwise the run begins empty, unless a history was lost."""
        old_states = find_old_states(self._api, self._run)
        if old_states.trusted:
            # An artifact is out of date once any run has stored a state in the release.
            self._stop_if_lost(sign_of_stored_state(self._api, self._run))
            return self._restore_artifact(old_states.trusted[0])
        self._stop_if_lost(old_states.obstacle or sign_of_history(self._api, self._run))
        self._record(_Start())
        return "There is no state, so this run begins with an empty database."

    def _restore_artifact(self, artifact: Artifact) -> str:
        source = f"the artifact of {iso(artifact.created_at)}"
        with tempfile.TemporaryDirectory(dir=self._run.temporary_folder) as folder:
            dump = Path(folder, "state.dump")
            name = download_old_state(self._api, artifact, dump)
            self._load(dump, name, source)
        return f"Continuing from {source}."

    def _stop_if_lost(self, sign: str | None) -> None:
        """Stops the run if there is a sign that a history exists, although no state was found."""
        # A run on another branch stores nothing, so it can do no harm and may go ahead.
        if sign and self._run.is_on_default_branch:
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
        problem = None if starts_over else self._hosted_problem(newest)
        if problem:
            raise GhcrawlError(f"The database of DATABASE_URL {problem}. {_OR_START_OVER}")
        self._record(_Start())
        if starts_over:
            return "Using the hosted database as it is; `start_over` erases nothing there."
        return "Using the hosted database."

    def _hosted_problem(self, newest: State | None) -> str | None:
        """Returns words for a message if the hosted database lacks history that it should hold, and otherwise None."""
        has_data = read_extent(self._database) is not None

        # If the newest state is a backup, the history is moving to the hosted database, which must hold all of it.
        if newest and not newest.name.is_hosted:
            if has_data and holds_state(self._database, self._release, newest):
                return None
            shortfall = "lacks data of" if has_data else "is empty, unlike"
            return (
                f"{shortfall} the state of {iso(newest.name.as_of)}. To load that, run "
                f"`ghcrawl state pull --force {self._run.repository}` with DATABASE_URL set"
            )

        if has_data:
            return None
        sign = self._sign_of_earlier_data(newest)
        if sign:
            return f"is empty, but {sign}. Check the secret, or load a backup with `ghcrawl restore FILE`"
        return None

    def _sign_of_earlier_data(self, hosted_note: State | None) -> str | None:
        """Returns the evidence that the hosted database should not be empty, or None if this may be a first run."""
        if hosted_note:
            return "an earlier run kept its history in a hosted database"
        if find_old_states(self._api, self._run).trusted:
            return "an artifact called ghcrawl-state holds a backup"
        return sign_of_history(self._api, self._run)

    def _note_hosted(self, listing: Listing) -> None:
        """Adds a small file to the release which says that the history is in a hosted database.

        Without it, a run that lacks the secret would resume from an outdated state, or begin with nothing.
        """
        if listing.newest and listing.newest.name.is_hosted:
            return
        note = self._run.temporary_folder / "ghcrawl-hosted.txt"
        note.write_text(_HOSTED_NOTE, encoding="utf-8")
        name = StateName(
            history=listing.next_history,
            number=1,
            as_of=self._database.clock.utcnow(),
            checksum=checksum_of(note),
            is_hosted=True,
        )
        self._release.add(note, name)

    def _load(self, dump: Path, name: StateName, source: str) -> None:
        """Restores the backup, and records it as this run's start. `source` names the backup in an error."""
        try:
            backups.restore(self._database, dump, overwrite=False)
        except GhcrawlError as error:
            cause = _QUOTED_DATA.sub("", str(error)).rstrip(".")
            raise GhcrawlError(
                f"Cannot restore {source}: {cause}. If it is damaged, delete it to resume from the one before. "
                f"{_OR_START_OVER}"
            ) from None
        extent = read_extent(self._database)
        last_commit = extent.last_commit if extent else 0
        self._record(_Start(parent=name, last_commit=last_commit))

    def _record(self, start: _Start) -> None:
        """Writes the file that `store` requires. Other branches get none, so that they can never store a state."""
        if self._run.is_on_default_branch:
            self._start_file.write_text(start.model_dump_json(), encoding="utf-8")


def _require_began_from_newest(start: _Start, listing: Listing) -> None:
    """Refuses to store if the release has a newer state than the one that this run restored."""
    newest = listing.newest
    if newest is None or start.starts_over:
        return
    if start.parent is None or newest.name > start.parent:
        raise GhcrawlError(
            f"No state was stored, because this run did not begin from the newest one, {newest.name}. "
            "The next run resumes from that."
        )


def _next_history_and_number(start: _Start, listing: Listing) -> tuple[int, int]:
    """Returns the history and the number of the state that this run stores."""
    if start.parent is None or start.parent.history == FROM_ARTIFACT:
        return listing.next_history, 1
    return start.parent.history, start.parent.number + 1
