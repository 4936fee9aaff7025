"""Takes over the state that earlier versions of the workflow kept in artifacts."""

import shutil
import tempfile
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

from pydantic import AwareDatetime, BaseModel

from ghcrawl_dagster.clock import iso
from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.settings.actions import ActionsRun
from ghcrawl_dagster.state.names import FROM_ARTIFACT, StateName, checksum_of, sha256_of
from ghcrawl_dagster.state.release import StateRelease
from ghcrawl_dagster.state.rest import RepositoryApi, TransientError
from ghcrawl_dagster.state.signs import Repository, WorkflowRun

_ARTIFACT = "ghcrawl-state"
_DUMP = "ghcrawl.dump"
_TRUSTED_EVENTS = ("schedule", "workflow_dispatch")


class _Origin(BaseModel):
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
    trusted: list[Artifact]  # the newest first
    obstacle: str | None  # Why an artifact that may hold the history cannot be used.


def find_old_states(api: RepositoryApi, this_run: ActionsRun) -> OldStates:
    """A pull request or a fork can upload an artifact of any name, so those count for nothing."""
    artifacts = api.get_all(Artifact, "/actions/artifacts", "artifacts", name=_ARTIFACT)
    if not artifacts:
        return OldStates([], None)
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
    return OldStates(trusted, obstacles[0] if obstacles else None)


def download_old_state(api: RepositoryApi, artifact: Artifact, target: Path) -> StateName:
    """Returns the name that its copy in the release has."""
    with tempfile.NamedTemporaryFile(dir=target.parent) as packed:

        def attempt() -> None:
            # By its id, because a run that was re-run can hold two artifacts of one name.
            api.download(f"/actions/artifacts/{artifact.id}/zip", Path(packed.name))
            if artifact.digest and artifact.digest != f"sha256:{sha256_of(Path(packed.name))}":
                raise TransientError(f"a damaged copy of the artifact of {iso(artifact.created_at)}")

        api.retrying(attempt)
        try:
            with zipfile.ZipFile(packed.name) as archive, archive.open(_DUMP) as dump, target.open("wb") as file:
                shutil.copyfileobj(dump, file)
        except (zipfile.BadZipFile, zlib.error, KeyError):
            raise GhcrawlError(
                f"The artifact {_ARTIFACT} of {iso(artifact.created_at)} holds no readable {_DUMP}. "
                "Delete it to go on from the one before."
            ) from None
    return StateName(FROM_ARTIFACT, 0, artifact.created_at, checksum_of(target))


def retire_old_states(api: RepositoryApi, this_run: ActionsRun) -> list[int]:
    """Copies the newest artifact to the release, and then returns the ids of those that may be deleted.

    The copy is needed even after a state was stored, as that may be of a new history or in a hosted database.
    """
    artifacts = find_old_states(api, this_run).trusted
    if not artifacts:
        return []
    release = StateRelease(api)
    copied_times = [state.name.as_of for state in release.read().states if state.name.history == FROM_ARTIFACT]
    if artifacts[0].created_at not in copied_times:
        with tempfile.TemporaryDirectory(dir=this_run.temporary_folder) as folder:
            dump = Path(folder, _DUMP)
            name = download_old_state(api, artifacts[0], dump)
            release.add(dump, name)
    return [artifact.id for artifact in artifacts]
