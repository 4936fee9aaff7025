"""The models and the asks for a repository's releases, and for their files, which GitHub calls *assets*."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any, Self

from pydantic import AwareDatetime, Field, StrictBool

from ghcrawl_dagster.github.transport.asks import Json, RequestKind, Variables
from ghcrawl_dagster.github.transport.connections import NestedPageAsk, page_selection, read_page
from ghcrawl_dagster.github.transport.nodes import (
    Count,
    Identifier,
    Node,
    NodeByIdAsk,
    NumericId,
    Text,
    as_object,
    errors_outside,
    errors_under,
    nested_value,
    read_node,
)
from ghcrawl_dagster.github.transport.unread import Unread

# GitHub's count of releases stops here, so this count means "at least as many".
COUNT_CAP = 1_000
# With 60 or more parents in a request, GitHub is reported to shorten their nested lists without any error.
MAX_RELEASES_PER_REQUEST = 59
_ASSETS_PER_RELEASE = 40

_RELEASE_FIELDS = "id tagName publishedAt isPrerelease isDraft"
_ASSET_FIELDS = "id name size downloadCount"


class ReleaseCount(Node):
    is_private: StrictBool
    count: Annotated[Count, nested_value("totalCount")] = Field(alias="releases")


class Asset(Node):
    github_id: Identifier = Field(alias="id")
    name: Text
    size: NumericId
    download_count: NumericId


class Release(Node):
    github_id: Identifier = Field(alias="id")
    tag: Text = Field(alias="tagName")
    published_at: AwareDatetime | None
    is_prerelease: StrictBool
    is_draft: StrictBool = Field(exclude=True)
    # This is the first `Page` of its assets, or None if that was not asked for or was unusable.
    first_assets: Any = Field(default=None, exclude=True)


class ReleaseCountById(NodeByIdAsk[ReleaseCount]):
    kind = RequestKind("release_counts", initial_capacity=50, min_capacity=1, max_capacity=100, min_asks=50)
    selection = "node(id: $id) { ... on Repository { isPrivate releases { totalCount } } }"
    model = ReleaseCount


@dataclass(frozen=True)
class ReleasePage(NestedPageAsk[Release]):
    """An ask for one page of a repository's releases, each with the first page of its assets."""

    direction: str  # This is "ASC" or "DESC".
    assets_per_release: int = _ASSETS_PER_RELEASE

    kind = RequestKind(
        "releases", initial_capacity=40, min_capacity=1, max_capacity=MAX_RELEASES_PER_REQUEST, min_asks=10
    )

    @property
    def selection(self) -> str:
        assets = f"releaseAssets(first: {self.assets_per_release}) {page_selection(_ASSET_FIELDS)}"
        page = page_selection(f"{_RELEASE_FIELDS} {assets}")
        releases = f"list: releases(first: $first, after: $after, orderBy: $order) {page}"
        return f"node(id: $id) {{ ... on Repository {{ {releases} }} }}"

    @property
    def load(self) -> int:
        return self.first

    def variables(self) -> Variables:
        return {"order": ("ReleaseOrder!", {"field": "CREATED_AT", "direction": self.direction}), **super().variables()}

    def lighter_version(self) -> Self:
        """Shortens the page, and once it is down to one release, shortens that release's list of assets."""
        if self.first > 1:
            return super().lighter_version()
        return replace(self, assets_per_release=1)

    def read_one(self, value: object, errors: Sequence[Json]) -> Release | Unread:
        """An error in the list of assets affects only that list, which can then be fetched by itself."""
        release_errors = errors if value is None else errors_outside(errors, ["releaseAssets"])
        release = read_node(Release, value, release_errors)
        if isinstance(release, Unread):
            return release
        assets = as_object(value).get("releaseAssets")
        first_assets = read_page(assets, errors_under(errors, "releaseAssets"), partial(read_node, Asset))
        return release.model_copy(update={"first_assets": first_assets})


class AssetPage(NestedPageAsk[Asset]):
    """An ask for one page of a release's assets."""

    kind = RequestKind("release_assets", initial_capacity=500, min_capacity=1, max_capacity=2_000, min_asks=20)
    selection = (
        "node(id: $id) { ... on Release { "
        f"list: releaseAssets(first: $first, after: $after) {page_selection(_ASSET_FIELDS)} }} }}"
    )
    model = Asset


_LOOKUPS = RequestKind("release_lookups", initial_capacity=100, min_capacity=1, max_capacity=100, min_asks=100)


class ReleaseById(NodeByIdAsk[Release]):
    kind = _LOOKUPS
    selection = f"node(id: $id) {{ ... on Release {{ {_RELEASE_FIELDS} }} }}"
    model = Release


class AssetById(NodeByIdAsk[Asset]):
    kind = _LOOKUPS
    selection = f"node(id: $id) {{ ... on ReleaseAsset {{ {_ASSET_FIELDS} }} }}"
    model = Asset
