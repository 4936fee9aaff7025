"""Reads pages and repositories out of an answer's `data`, trusting nothing about its shape."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, TypeGuard

from ghcrawl_dagster.values.ranges import END_OF_TIME, MAX_STARS, Ask, Node, Page, Repository, Search, Unread

Json = dict[str, Any]
_TOO_MANY_BROKEN = 10  # a page of so many nodes, all broken, is the request's fault and not the repositories'


def as_object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def is_count(value: object, most: int = 2**63 - 1) -> TypeGuard[int]:
    return type(value) is int and 0 <= value <= most


def epoch(value: object) -> int | None:
    try:
        moment = datetime.fromisoformat(str(value))
    except ValueError:
        return None
    return int(moment.timestamp()) if moment.tzinfo and 0 <= moment.timestamp() <= END_OF_TIME else None


def read_pages(asks: Sequence[Ask], data: Json, errors: Sequence[Json]) -> list[Page | None]:
    """An answer for each ask, or None where it must be asked again."""
    return [
        _search(ask, as_object(data.get(f"s{n}")), _under(errors, f"s{n}"))
        if isinstance(ask, Search)
        else _lookup(data.get("nodes"), n, len(asks), _under(errors, "nodes", n))
        for n, ask in enumerate(asks)
    ]


def _under(errors: Sequence[Json], *path: str | int) -> list[Json]:
    """The errors at or below a path, with the rest of their path, and those that name no place."""
    found = []
    for error in errors:
        place = error.get("path")
        if not isinstance(place, list):
            found.append(error)
        elif place[: len(path)] == list(path):
            found.append(error | {"path": place[len(path) :]})
    return found


def _search(ask: Search, connection: Json, errors: Sequence[Json]) -> Page | None:
    count = connection.get("repositoryCount")
    spoiled = any(error.get("path") == [] or (error.get("path") and _exceeds_resources(error)) for error in errors)
    if spoiled or not is_count(count, MAX_STARS):
        return None
    if not ask.first:
        return Page(count)
    edges, has_next = connection.get("edges"), as_object(connection.get("pageInfo")).get("hasNextPage")
    if not isinstance(edges, list) or not isinstance(has_next, bool):
        return None
    nodes: list[Node] = []
    cursors: list[str] = []
    for n, edge in enumerate(map(as_object, edges)):
        nodes.append(_node(edge.get("node"), _under(errors, "edges", n), own_path=["node"]))
        # After a null edge, the cursor before it re-reads one place and skips none.
        cursor = edge.get("cursor")
        cursors.append(cursor if _is_text(cursor) else cursors[-1] if cursors else ask.after or "")
    if nodes.count(Unread.BROKEN) == len(nodes) >= _TOO_MANY_BROKEN:
        return None
    return Page(count, nodes, cursors, has_next)


def _lookup(nodes: object, n: int, asked: int, errors: Sequence[Json]) -> Page | None:
    if not isinstance(nodes, list) or len(nodes) != asked:
        return None
    node = _node(nodes[n], errors, own_path=[])
    return None if node is Unread.BROKEN and any(map(_exceeds_resources, errors)) else Page(1, [node])


def _exceeds_resources(error: Json) -> bool:
    return "RESOURCE_LIMIT" in str(error.get("type"))


def _node(value: object, errors: Sequence[Json], own_path: list[str]) -> Node:
    placed = [error for error in errors if isinstance(error.get("path"), list)]
    if value is None and any(e.get("type") == "NOT_FOUND" and e["path"] in (own_path, []) for e in placed):
        return Unread.NOT_FOUND
    if any(error.get("type") == "FORBIDDEN" for error in placed):
        return Unread.DENIED
    node = as_object(value)
    if node.get("isPrivate") is True or node.get("isFork") is True:
        return Unread.EXCLUDED
    # Beside an error, a null language may be a lost value and not "none".
    if placed or (errors and node.get("primaryLanguage") is None):
        return Unread.BROKEN
    return _repository(node) or Unread.BROKEN


def _repository(node: Json) -> Repository | None:
    github_id, database_id, stars = node.get("id"), node.get("databaseId"), node.get("stargazerCount")
    owner, _, name = str(node.get("nameWithOwner")).partition("/")
    created, archived = epoch(node.get("createdAt")), node.get("isArchived")
    primary = node.get("primaryLanguage", {})
    language = as_object(primary).get("name")
    if (
        _is_text(github_id)
        and _is_text(owner)
        and _is_text(name)
        and (primary is None or _is_text(language))
        and is_count(database_id)
        and is_count(stars, MAX_STARS)
        and created is not None
        and isinstance(archived, bool)
    ):
        return Repository(github_id, database_id, owner, name, stars, created, language, archived)
    return None


def _is_text(value: object) -> TypeGuard[str]:
    return isinstance(value, str) and 0 < len(value) <= 255 and value.isprintable()
