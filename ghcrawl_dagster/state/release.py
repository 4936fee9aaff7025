"""The draft release whose files are the states."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.state.names import StateName, checksum_of, parse_name, superseded
from ghcrawl_dagster.state.rest import RefusedError, RepositoryApi, TransientError

TAG = "ghcrawl-state"
SIZE_LIMIT = 2**31  # GitHub takes only files that are smaller than this.
_NEW_RELEASE = {
    "tag_name": TAG,
    "name": "ghcrawl state (keep this a draft)",
    "body": (
        "These files carry ghcrawl's database from one run of its workflow to the next. Deleting this draft deletes "
        "the history. Publishing it shows the database, with any copied comments, to all who can see this repository."
    ),
    "draft": True,
    "prerelease": True,  # Tools such as release-drafter rewrite the first draft that is not marked so.
}


class _Asset(BaseModel):
    id: int
    name: str
    state: str
    digest: str | None = None


class _Release(BaseModel):
    id: int
    tag_name: str
    draft: bool
    upload_url: str
    assets: list[_Asset]


@dataclass(frozen=True)
class State:
    name: StateName
    asset_id: int
    is_published: bool


@dataclass(frozen=True)
class Listing:
    states: list[State]  # the oldest first
    failed_uploads: list[int]  # the ids of their assets

    @property
    def newest(self) -> State | None:
        return self.states[-1] if self.states else None

    @property
    def next_history(self) -> int:
        return self.newest.name.history + 1 if self.newest else 1


class StateRelease:
    """Reads from every release that holds states, since a lost answer or another tool can leave several."""

    def __init__(self, api: RepositoryApi) -> None:
        self._api = api

    def read(self) -> Listing:
        states = []
        failed_uploads = []
        for release in self._releases():
            for asset in self._assets(release):
                if not (name := parse_name(asset.name)):
                    continue
                if _looks_whole(asset, name):
                    states.append(State(name, asset.id, is_published=not release.draft))
                else:
                    failed_uploads.append(asset.id)
        return Listing(sorted(states, key=lambda state: state.name), failed_uploads)

    def download(self, state: State, target: Path) -> None:
        def attempt() -> None:
            if not self._download_matches(state.asset_id, state.name, target):
                raise TransientError(f"a damaged copy of {state.name} (if that persists, delete the file)")

        self._api.retrying(attempt)

    def add(self, file: Path, name: StateName) -> None:
        """Returns once GitHub is known to hold the file's exact bytes. It replaces no other state."""
        if (size := file.stat().st_size) >= SIZE_LIMIT:
            raise GhcrawlError(
                f"The state has {size / 2**30:.2f} GiB, and a file of a release must have less than 2 GiB. "
                "Move the history to a hosted database, as docs/actions.md describes."
            )
        draft = self._api.retrying(self._find_or_create_draft)
        self._api.retrying(lambda: self._upload(draft, file, name))

    def prune(self, listing: Listing, saved: StateName) -> None:
        outdated = superseded((state.name for state in listing.states), saved)
        outdated_ids = [state.asset_id for state in listing.states if state.name in outdated]
        for asset_id in [*listing.failed_uploads, *outdated_ids]:
            self._delete(asset_id)

    def _releases(self) -> list[_Release]:
        """A draft cannot be looked up by its tag, and an edit can change the tag, so its files identify it too."""
        return [
            release
            for release in self._api.get_all(_Release, "/releases")
            if release.tag_name == TAG or any(parse_name(asset.name) for asset in release.assets)
        ]

    def _assets(self, release: _Release) -> list[_Asset]:
        return self._api.get_all(_Asset, f"/releases/{release.id}/assets")

    def _find_or_create_draft(self) -> _Release:
        """A draft that has been given another tag may be about to be published, so it gets no more states."""
        drafts = [release for release in self._releases() if release.draft and release.tag_name == TAG]
        if drafts:
            return min(drafts, key=lambda release: release.id)
        return self._api.send(_Release, "POST", "/releases", json=_NEW_RELEASE)

    def _upload(self, draft: _Release, file: Path, name: StateName) -> None:
        # A try that failed can have left the whole file behind, or an empty one that blocks the name.
        asset = next((asset for asset in self._assets(draft) if asset.name == str(name)), None)
        if asset is None:
            asset = self._send_file(draft, file, name)
        if not self._is_verified(asset, name):
            self._delete(asset.id)
            raise TransientError("an upload that did not arrive whole")

    def _send_file(self, draft: _Release, file: Path, name: StateName) -> _Asset:
        url = draft.upload_url.partition("{")[0]
        headers = {"Content-Type": "application/octet-stream"}
        try:
            with file.open("rb") as content:
                return self._api.send(_Asset, "POST", url, params={"name": str(name)}, headers=headers, data=content)
        except RefusedError as error:
            if error.status == 422:  # The name is in use, by an earlier try that was not listed yet.
                raise TransientError(f"a refused upload ({error})") from None
            raise

    def _is_verified(self, asset: _Asset, name: StateName) -> bool:
        if not _looks_whole(asset, name):
            return False
        if asset.digest:
            return True
        with tempfile.NamedTemporaryFile() as copy:
            return self._download_matches(asset.id, name, Path(copy.name))

    def _download_matches(self, asset_id: int, name: StateName, target: Path) -> bool:
        self._api.download(f"/releases/assets/{asset_id}", target, accept="application/octet-stream")
        return checksum_of(target) == name.checksum

    def _delete(self, asset_id: int) -> None:
        self._api.delete(f"/releases/assets/{asset_id}")


def _looks_whole(asset: _Asset, name: StateName) -> bool:
    """As far as GitHub's description of the file tells, which need not have a digest."""
    has_other_content = asset.digest is not None and not asset.digest.startswith(f"sha256:{name.checksum}")
    return asset.state == "uploaded" and not has_other_content
