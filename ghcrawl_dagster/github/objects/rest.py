"""What the REST endpoints of a repository have in common."""

from http import HTTPStatus

from ghcrawl_dagster.errors import one_line
from ghcrawl_dagster.github.transport.nodes import as_object
from ghcrawl_dagster.github.transport.unread import Unread

_REFUSED_STATUSES = (HTTPStatus.FORBIDDEN, HTTPStatus.UNAVAILABLE_FOR_LEGAL_REASONS)
# These mean that the repository is gone, or that the server does not have the endpoint.
_NOT_FOUND_STATUSES = (HTTPStatus.NOT_FOUND, HTTPStatus.METHOD_NOT_ALLOWED, HTTPStatus.GONE, HTTPStatus.NOT_IMPLEMENTED)


def error_message(body: object) -> str:
    return one_line(as_object(body).get("message", "no reason given"))


def definite_refusal(status: int, body: object) -> Unread | None:
    """Returns why the repository cannot be read, if the status says so and asking again would not help."""
    if status in _REFUSED_STATUSES:
        return Unread(f"refused by GitHub (HTTP {status}: {error_message(body)})", is_fault=False)
    if status in _NOT_FOUND_STATUSES:
        return Unread.NOT_FOUND
    return None
