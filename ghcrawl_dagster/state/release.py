"""Lists, downloads, uploads and deletes the states, which are the files (assets) of a draft release."""

import tempfile
from dataclasses import dataclass
from http import HTTPStatus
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
    states: list[State]  # The oldest comes first.
    failed_upload_ids: list[int]  # These assets have a state's name, but not its content.

    @property
    def newest(self) -> State | None:
        return self.states[-1] if self.states else None

    @property
    def next_history(self) -> int:
        """Returns the number that a new history gets."""
        return self.newest.name.history + 1 if self.newest else 1


class StateRelease:
    """The states of one repository.

    They are normally in one draft release. A retried request or another tool can leave several releases with states,
    so all of those are read.
    """

    def __init__(self, api: RepositoryApi) -> None:
        self._api = api

    def read(self) -> Listing:
        states = []
        failed_upload_ids = []
        for release in self._releases():
            for asset in self._assets(release):
                name = parse_name(asset.name)
                if name is None:
                    continue
                if _looks_complete(asset, name):
                    states.append(State(name, asset.id, is_published=not release.draft))
                else:
                    failed_upload_ids.append(asset.id)
        states.sort(key=lambda state: state.name)
        return Listing(states, failed_upload_ids)

    def download(self, state: State, target: Path) -> None:
        def attempt() -> None:
            self._download_asset(state.asset_id, target)
            if checksum_of(target) != state.name.checksum:
                raise TransientError(f"a damaged copy of {state.name} (if that persists, delete the file)")

        self._api.retrying(attempt)

    def add(self, file: Path, name: StateName) -> None:
        """Uploads the file as a new state, and verifies that GitHub holds its exact bytes. No state is replaced."""
        size = file.stat().st_size
        if size >= SIZE_LIMIT:
            raise GhcrawlError(
                f"The state has {size / 2**30:.2f} GiB, and a file of a release must have less than 2 GiB. "
                "Move the history to a hosted database, as docs/actions.md describes."
            )
        draft = self._api.retrying(self._find_or_create_draft)
        self._api.retrying(lambda: self._upload(draft, file, name))

    def prune(self, listing: Listing, saved: StateName) -> None:
        """Deletes the failed uploads, and the older states that are not needed once `saved` is stored."""
        outdated = superseded((state.name for state in listing.states), saved)
        outdated_ids = [state.asset_id for state in listing.states if state.name in outdated]
        for asset_id in [*listing.failed_upload_ids, *outdated_ids]:
            self._delete(asset_id)

    def _releases(self) -> list[_Release]:
        """Returns the releases that have ghcrawl's tag or hold a state.

        All releases are listed, because GitHub cannot look up a draft by its tag. The files are checked too, because
        an edit of the release can change its tag.
        """
        return [
            release
            for release in self._api.get_all(_Release, "/releases")
            if release.tag_name == TAG or any(parse_name(asset.name) for asset in release.assets)
        ]

    def _assets(self, release: _Release) -> list[_Asset]:
        return self._api.get_all(_Asset, f"/releases/{release.id}/assets")

    def _find_or_create_draft(self) -> _Release:
        """Returns the draft that new states go to.

        A draft that someone gave another tag may be about to be published, so it gets no more states.
        """
        drafts = [release for release in self._releases() if release.draft and release.tag_name == TAG]
        if drafts:
            return min(drafts, key=lambda release: release.id)
        return self._api.send(_Release, "POST", "/releases", json=_NEW_RELEASE)

    def _upload(self, draft: _Release, file: Path, name: StateName) -> None:
        # An attempt that failed can have left the complete file behind, or an empty one that blocks the name.
        asset = self._find_asset(draft, name)
        if asset is None:
            asset = self._send_file(draft, file, name)
        if not self._is_verified(asset, name):
            self._delete(asset.id)
            raise TransientError("an upload that did not arrive whole")

    def _find_asset(self, release: _Release, name: StateName) -> _Asset | None:
        for asset in self._assets(release):
            if asset.name == str(name):
                return asset
        return None

    def _send_file(self, draft: _Release, file: Path, name: StateName) -> _Asset:
        url = draft.upload_url.partition("{")[0]  # GitHub gives a template that ends in {?name,label}.
        headers = {"Content-Type": "application/octet-stream"}
        try:
            with file.open("rb") as content:
                return self._api.send(_Asset, "POST", url, params={"name": str(name)}, headers=headers, data=content)
        except RefusedError as error:
            # This status means that the name is in use, by an earlier attempt that GitHub had not listed yet.
            if error.status == HTTPStatus.UNPROCESSABLE_ENTITY:
                raise TransientError(f"a refused upload ({error})") from None
            raise

    def _is_verified(self, asset: _Asset, name: StateName) -> bool:
        """Checks an upload by the digest that GitHub reports or, if it reports none, by downloading the file."""
        if not _looks_complete(asset, name):
            return False
        if asset.digest:
            return True
        with tempfile.NamedTemporaryFile() as temporary_file:
            copy = Path(temporary_file.name)
            self._download_asset(asset.id, copy)
            return checksum_of(copy) == name.checksum

    def _download_asset(self, asset_id: int, target: Path) -> None:
        self._api.download(f"/releases/assets/{asset_id}", target, accept="application/octet-stream")

    def _delete(self, asset_id: int) -> None:
        self._api.delete(f"/releases/assets/{asset_id}")


def _looks_complete(asset: _Asset, name: StateName) -> bool:
    """Returns whether GitHub lists the file as uploaded, and with the right digest if it lists a digest."""
    has_other_content = asset.digest is not None and not asset.digest.startswith(f"sha256:{name.checksum}")
    return asset.state == "uploaded" and not has_other_content
