"""Migrates the states that earlier versions of the workflow kept in artifacts."""

import shutil
import tempfile
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

from pydantic import AwareDatetime, BaseModel

from ghcrawl_dagster.clock import iso
from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.files import sha256_of
from ghcrawl_dagster.settings.actions import ActionsRun
from ghcrawl_dagster.state.names import FROM_ARTIFACT, StateName, checksum_of
from ghcrawl_dagster.state.release import StateRelease
from ghcrawl_dagster.state.rest import RepositoryApi, TransientError
from ghcrawl_dagster.state.signs import Repository, WorkflowRun

_ARTIFACT_NAME = "ghcrawl-state"
_DUMP_NAME = "ghcrawl.dump"
_TRUSTED_EVENTS = ("schedule", "workflow_dispatch")


class _Origin(BaseModel):
    """The workflow run that uploaded an artifact."""

    id: int
    head_repository_id: int | None
    head_branch: str | None


class Artifact(BaseModel):
    id: int
    created_at: AwareDatetime
    expired: bool
    digest: str | None = None
    workflow_run: _Origin


@dataclass(frozen=True)
class OldStates:
    trusted: list[Artifact]  # The newest comes first.
    obstacle: str | None  # This says why an artifact that may hold the history cannot be used.


def find_old_states(api: RepositoryApi, this_run: ActionsRun) -> OldStates:
    """Finds the artifacts that hold a state.

    A pull request or a fork can upload an artifact of any name, so their artifacts are ignored.
    """
    artifacts = api.get_all(Artifact, "/actions/artifacts", "artifacts", name=_ARTIFACT_NAME)
    if not artifacts:
        return OldStates(trusted=[], obstacle=None)
    repository = api.get(Repository, "")
    workflow_id = api.get(WorkflowRun, f"/actions/runs/{this_run.id}").workflow_id
    trusted = []
    obstacles = []
    for artifact in sorted(artifacts, key=lambda artifact: artifact.created_at, reverse=True):
        origin = artifact.workflow_run
        if origin.head_repository_id != repository.id:
            continue
        run = api.get(WorkflowRun, f"/actions/runs/{origin.id}")
        if run.event not in _TRUSTED_EVENTS:
            continue
        if artifact.expired:
            obstacles.append("an artifact that held one has expired")
        elif run.workflow_id != workflow_id:
            obstacles.append("another workflow left one in an artifact (if this file was renamed, name it as before)")
        elif origin.head_branch not in (repository.default_branch, this_run.former_branch):
            obstacles.append(
                f"a run on the branch {one_line(origin.head_branch)} left one in an artifact (if that was the "
                "default branch, set the repository variable GHCRAWL_FORMER_BRANCH to it)"
            )
        else:
            trusted.append(artifact)
    newest_obstacle = obstacles[0] if obstacles else None
    return OldStates(trusted, newest_obstacle)


def download_old_state(api: RepositoryApi, artifact: Artifact, target: Path) -> StateName:
    """Writes the artifact's backup to `target`, and returns the name that a copy of it gets in the release."""
    with tempfile.NamedTemporaryFile(dir=target.parent) as temporary_file:
        zip_path = Path(temporary_file.name)
        api.retrying(lambda: _download_zip(api, artifact, zip_path))
        _extract_dump(artifact, zip_path, target)
    return StateName(history=FROM_ARTIFACT, number=0, as_of=artifact.created_at, checksum=checksum_of(target))


def _download_zip(api: RepositoryApi, artifact: Artifact, zip_path: Path) -> None:
    # The artifact is fetched by its id, because a run that was re-run can hold two artifacts of one name.
    api.download(f"/actions/artifacts/{artifact.id}/zip", zip_path)
    if artifact.digest and artifact.digest != f"sha256:{sha256_of(zip_path)}":
        raise TransientError(f"a damaged copy of the artifact of {iso(artifact.created_at)}")


def _extract_dump(artifact: Artifact, zip_path: Path, target: Path) -> None:
    try:
        with zipfile.ZipFile(zip_path) as archive, archive.open(_DUMP_NAME) as dump, target.open("wb") as file:
            shutil.copyfileobj(dump, file)
    except (zipfile.BadZipFile, zlib.error, KeyError):
        raise GhcrawlError(
            f"The artifact {_ARTIFACT_NAME} of {iso(artifact.created_at)} holds no readable {_DUMP_NAME}. "
            "Delete it to resume from the one before."
        ) from None


def retire_old_states(api: RepositoryApi, this_run: ActionsRun) -> list[int]:
    """Copies the newest artifact to the release, and then returns the ids of the artifacts that may be deleted.

    The copy is needed even if this run has stored a state. That state may begin a new history, or be in a hosted
    database, and the artifact would then be the only backup of the old history.
    """
    artifacts = find_old_states(api, this_run).trusted
    if not artifacts:
        return []
    newest = artifacts[0]
    release = StateRelease(api)
    copied_times = [state.name.as_of for state in release.read().states if state.name.history == FROM_ARTIFACT]
    if newest.created_at not in copied_times:
        with tempfile.TemporaryDirectory(dir=this_run.temporary_folder) as folder:
            dump = Path(folder, _DUMP_NAME)
            name = download_old_state(api, newest, dump)
            release.add(dump, name)
    return [artifact.id for artifact in artifacts]
