"""A repository's made-up releases and their files, and the GraphQL objects for them."""

import random
from dataclasses import dataclass, field
from functools import partial
from itertools import count

from ghcrawl_dagster.clock import iso
from ghcrawl_dagster.simulator.execution import Json, NodeError
from ghcrawl_dagster.simulator.shapes import connection, graphql_object

_COUNT_CAP = 1_000
_PLATFORMS = ("linux.tar.gz", "macos.zip", "windows.zip")


@dataclass(eq=False)
class Asset:
    node_id: str
    name: str
    size: int = 1_000_000
    downloads: int = 0
    is_unlisted: bool = False  # Its release neither lists nor counts it, but a lookup finds it.


@dataclass(eq=False)
class Release:
    node_id: str
    serial: int
    tag: str
    published: int  # This is in epoch seconds.
    is_prerelease: bool = False
    is_draft: bool = False
    is_unlisted: bool = False  # Its repository neither lists nor counts it, but a lookup finds it.
    is_phantom: bool = False  # Its repository counts it, but never lists it.
    assets: list[Asset] = field(default_factory=list)


class ReleaseList:
    """One repository's releases, the oldest first."""

    def __init__(self, repo_id: int) -> None:
        self.releases: list[Release] = []
        self.reach: int | None = None  # If this is set, paging ends after so many releases.
        self._repo_id = repo_id
        self._serials = count(1)
        self._random = random.Random(repo_id)

    @property
    def assets(self) -> list[Asset]:
        return [asset for release in self.releases for asset in release.assets]

    def publish(self, at: int, asset_count: int = len(_PLATFORMS)) -> Release:
        serial = next(self._serials)
        release = Release(self._node_id(serial), serial, f"v1.{len(self.releases)}.0", at)
        for number in range(asset_count):
            self.upload(release, f"tool-{number}-{_PLATFORMS[number % len(_PLATFORMS)]}")
        self.releases.append(release)
        return release

    def upload(self, release: Release, name: str) -> Asset:
        asset = Asset(self._node_id(next(self._serials)), name)
        release.assets.append(asset)
        return asset

    def download(self, most_per_asset: int) -> None:
        """Adds some downloads to each file."""
        for asset in self.assets:
            asset.downloads += self._random.randint(0, most_per_asset)

    def page(self, first: int = 0, after: str | None = None, orderBy: Json | None = None) -> Json:
        """Resolves a repository's field `releases`."""
        counted = [release for release in self.releases if not release.is_unlisted]
        sign = -1 if orderBy and orderBy["direction"] == "DESC" else 1

        def sort_key(release: Release) -> int:
            return sign * release.serial

        listed = sorted((release for release in counted if not release.is_phantom), key=sort_key)
        page = connection("Release", listed[: self.reach], _release_object, first, after, sort_key)
        return page | {"totalCount": min(len(counted), _COUNT_CAP)}

    def by_id(self, node_id: str) -> Json:
        for release in self.releases:
            if release.node_id == node_id:
                return _release_object(release)
        for asset in self.assets:
            if asset.node_id == node_id:
                return _asset_object(asset)
        raise NodeError("NOT_FOUND")

    def _node_id(self, serial: int) -> str:
        return f"RE_{self._repo_id}_{serial}"


def _release_object(release: Release) -> Json:
    listed_assets = [asset for asset in release.assets if not asset.is_unlisted]
    return graphql_object(
        "Release",
        id=release.node_id,
        tagName=release.tag,
        publishedAt=None if release.is_draft else iso(release.published),
        isPrerelease=release.is_prerelease,
        isDraft=release.is_draft,
        releaseAssets=partial(connection, "ReleaseAsset", listed_assets, _asset_object),
    )


def _asset_object(asset: Asset) -> Json:
    return graphql_object(
        "ReleaseAsset", id=asset.node_id, name=asset.name, size=asset.size, downloadCount=asset.downloads
    )
