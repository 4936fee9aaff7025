"""Copies all releases of one repository, with their assets.

Every release is read every time, because any download count can change and nothing says which did. A stored row that
GitHub does not list any more is looked up by its id. Only if that finds nothing is it marked as gone, because GitHub
can cut a list short without any error.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from ghcrawl_dagster.github.objects.releases import (
    COUNT_CAP,
    MAX_RELEASES_PER_REQUEST,
    Asset,
    AssetById,
    AssetPage,
    Release,
    ReleaseById,
    ReleasePage,
)
from ghcrawl_dagster.github.transport.connections import Page, Pager
from ghcrawl_dagster.github.transport.nodes import Model, fetch_node
from ghcrawl_dagster.github.transport.steps import Steps, together
from ghcrawl_dagster.github.transport.unread import Unread
from ghcrawl_dagster.postgres.sync.releases import mark_gone, save_releases, stored_asset_ids
from ghcrawl_dagster.sync.part_run import PartRun

# The last page has room for this many more releases than were counted, in case some were published since.
_SPARE_RELEASES = 1
# A list that falls short of its count may only have changed while it was read, so it is read this often.
_ATTEMPTS = 2


@dataclass(frozen=True)
class _Assets:
    """What could be read of one release's assets."""

    nodes: list[Asset]
    failure: Unread | None = None


class ReleaseCopier:
    def __init__(self, run: PartRun, repository_id: str, expected_count: int) -> None:
        self._run = run
        self._repository_id = repository_id
        self._github_count = expected_count
        self._listed_ids: set[str] = set()  # This includes the drafts, since GitHub counts those that it lists.
        self._failure: Unread | None = None
        self.release_ids: set[str] = set()
        self.asset_ids: set[str] = set()

    def copy(self) -> Steps[Unread | None]:
        """Saves each page as it arrives. Returns None if the copy is now exact, and otherwise why it is not."""
        stored = stored_asset_ids(self._run.database, self._repository_id)
        for _ in range(_ATTEMPTS):
            failure = yield from self._read_list()
            if failure:
                return failure
            if len(self._listed_ids) >= self._github_count:
                break
        else:
            return _falls_short("releases", len(self._listed_ids), self._github_count)

        yield from self._look_up_missing(stored)
        return self._failure

    def _read_list(self) -> Steps[Unread | None]:
        if self._github_count == 0:
            return None
        failure = yield from self._read_from_newest()
        if self._github_count < COUNT_CAP:
            return failure
        return (yield from self._read_from_oldest())

    def _read_from_newest(self) -> Steps[Unread | None]:
        pager = Pager(ReleasePage(self._repository_id, "DESC"))
        left_count = self._github_count + _SPARE_RELEASES
        counts = []
        while not pager.done:
            # Pages are no longer than needed, so that those of many repositories can share a request.
            has_useful_count = left_count > 0 and self._github_count < COUNT_CAP
            page_size = min(left_count, MAX_RELEASES_PER_REQUEST) if has_useful_count else MAX_RELEASES_PER_REQUEST
            page = yield from pager.next_page(page_size)
            left_count -= len(page.nodes)
            counts.append(page.count)
            yield from self._save(page.readable_nodes)
            if failure := _failure_of(page, pager):
                return failure
        # A release that was published or deleted between two pages is not owed to this reading.
        self._github_count = min(counts)
        return None

    def _read_from_oldest(self) -> Steps[Unread | None]:
        """Reads until it meets a release that is listed already, which shows that none lies between the two ends.

        Where the count has stopped, it proves nothing, and GitHub may end the list early too.
        """
        from_newest = set(self._listed_ids)
        pager = Pager(ReleasePage(self._repository_id, "ASC"))
        page_size = 1  # Usually the oldest release is listed already.
        while not pager.done:
            page = yield from pager.next_page(page_size)
            page_size = MAX_RELEASES_PER_REQUEST
            yield from self._save(page.readable_nodes)
            if failure := _failure_of(page, pager):
                return failure
            if any(release.github_id in from_newest for release in page.readable_nodes):
                return None
        return Unread(f"GitHub lists only {len(self._listed_ids):,} of them, from both ends", is_fault=False)

    def _save(self, releases: Sequence[Release]) -> Steps[None]:
        """Fetches the remaining assets of the releases that are new to this reading, and saves them all."""
        new_releases = [release for release in releases if release.github_id not in self._listed_ids]
        self._listed_ids.update(release.github_id for release in new_releases)
        published = [release for release in new_releases if not release.is_draft]
        all_assets = yield from together(map(_read_assets, published))

        release_rows = []
        asset_rows = []
        for release, assets in zip(published, all_assets, strict=True):
            self.release_ids.add(release.github_id)
            self._failure = self._failure or assets.failure
            release_rows.append(release.model_dump() | {"repository_id": self._repository_id})
            asset_rows += [self._asset_row(asset, release.github_id) for asset in assets.nodes]
        if release_rows:
            self._run.save(save_releases(release_rows, asset_rows))

    def _asset_row(self, asset: Asset, release_id: str) -> dict[str, object]:
        self.asset_ids.add(asset.github_id)
        return asset.model_dump() | {"release_id": release_id}

    def _look_up_missing(self, stored: dict[str, list[str]]) -> Steps[None]:
        """Finds out what has become of the stored releases and assets that were not listed."""
        unlisted_ids = [release_id for release_id in stored if release_id not in self._listed_ids]
        releases = yield from together(fetch_node(ReleaseById(release_id)) for release_id in unlisted_ids)
        yield from self._save(self._found(releases))

        release_id_by_asset = {
            asset_id: release_id
            for release_id in self.release_ids & stored.keys()
            for asset_id in stored[release_id]
            if asset_id not in self.asset_ids
        }
        assets = yield from together(fetch_node(AssetById(asset_id)) for asset_id in release_id_by_asset)
        asset_rows = [self._asset_row(asset, release_id_by_asset[asset.github_id]) for asset in self._found(assets)]
        if asset_rows:
            self._run.save(save_releases([], asset_rows))

        # A release that has been turned back into a draft is gone too.
        gone_release_ids = stored.keys() - self.release_ids
        gone_asset_ids = release_id_by_asset.keys() - self.asset_ids
        if (gone_release_ids or gone_asset_ids) and not self._failure:
            self._run.save([mark_gone(gone_release_ids, gone_asset_ids)])

    def _found(self, answers: Sequence[Model | Unread]) -> list[Model]:
        """Returns the nodes that lookups found. Any answer other than that or "not found" fails the copy."""
        found = []
        for answer in answers:
            if not isinstance(answer, Unread):
                found.append(answer)
            elif answer is not Unread.NOT_FOUND:
                self._failure = answer
        return found


def _read_assets(release: Release) -> Steps[_Assets]:
    """Returns the assets that came with the release if those are all of them. Otherwise it fetches the whole list."""
    first_page: Page[Asset] | None = release.first_assets
    if first_page and not first_page.has_next and len(first_page.readable_nodes) >= first_page.count:
        return _Assets(first_page.readable_nodes)

    assets: dict[str, Asset] = {}
    counts = []
    pager = Pager(AssetPage(release.github_id))
    while not pager.done:
        page = yield from pager.next_page()
        assets |= {asset.github_id: asset for asset in page.readable_nodes}
        counts.append(page.count)
        if failure := _failure_of(page, pager):
            return _Assets(list(assets.values()), failure)
    if len(assets) < min(counts):
        return _Assets(list(assets.values()), _falls_short(f"files of {release.tag}", len(assets), min(counts)))
    return _Assets(list(assets.values()))


def _failure_of(page: Page[Model], pager: Pager[Model]) -> Unread | None:
    is_cursor_stuck = pager.done and page.has_next
    unread_nodes = [node for node in page.nodes if isinstance(node, Unread)]
    if page.failure:
        return page.failure
    if unread_nodes:
        return unread_nodes[0]
    return Unread.BROKEN if is_cursor_stuck else None


def _falls_short(what: str, listed_count: int, github_count: int) -> Unread:
    return Unread(f"GitHub counts {github_count:,} {what} but lists {listed_count:,}", is_fault=False)
