"""Parses an HTTP response from GitHub into a `Response`: the answers, the rate limit, and what went wrong.

The client calls `read_response` on whatever came back. That never raises for a malformed or unexpected response.
It classifies the problem as a `Fault`, from which the backlog, the sizer and the pacer each decide what to do.

A response can succeed in part: GraphQL may return data for some asks and errors for others, all under HTTP 200.
"""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from email.utils import mktime_tz, parsedate_tz
from enum import Enum
from http import HTTPStatus
from typing import Any, TypeGuard

from requests.utils import parse_header_links

from ghcrawl_dagster.github.transport.asks import Ask, GraphQLAsk, Json, RestAsk, field_alias
from ghcrawl_dagster.github.transport.nodes import BIGINT_LIMIT, as_object, errors_under
from ghcrawl_dagster.github.transport.unread import Unread

# GitHub reports one problem with various statuses and wordings, so its error text is searched for these patterns.
_SECONDARY_LIMIT_TEXT = re.compile(r"secondary|abuse|too many requests|too quickly|spammed", re.IGNORECASE)
_PRIMARY_LIMIT_TEXT = re.compile(r"rate[ _-]?limit", re.IGNORECASE)
_RESOURCE_LIMIT_TEXT = re.compile(r"resource[ _]limit|node[ _]limit", re.IGNORECASE)
_TIMEOUT_TEXT = re.compile(r"time[ _]?d?[ _]?out|in time|something went wrong", re.IGNORECASE)
_REFUSAL_TEXT = re.compile(r"FORBIDDEN|SCOPES|ARGUMENT|PAGINATION|UNPROCESSABLE|undefinedField|doesn't exist on type")

# The error text is made of the values under these keys or, if the body is no JSON object, of its first bytes.
_ERROR_TEXT_KEYS = ("type", "code", "message", "documentation_url", "extensions")
_MAX_ERROR_TEXT_BYTES = 2000

_RATE_LIMIT_STATUSES = (HTTPStatus.OK, HTTPStatus.FORBIDDEN, HTTPStatus.TOO_MANY_REQUESTS)
_TIMEOUT_STATUSES = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.BAD_GATEWAY, HTTPStatus.GATEWAY_TIMEOUT)

# An error's type becomes the name of a stored counter, so it is used only if it looks like NOT_FOUND.
_ERROR_TYPE = re.compile(r"[A-Z_]{1,40}")
# This matches a non-negative number, and captures the digits before any decimal point.
_NUMBER = re.compile(r"\s*(\d{1,12})(\.\d*)?\s*", re.ASCII)


class Fault(Enum):
    """What went wrong with a request. The values are stored, in the names of the usage counters."""

    PRIMARY_LIMIT = "primary_limit"  # The hourly allowance is used up.
    SECONDARY_LIMIT = "secondary_limit"  # Requests came too fast.
    TIMEOUT = "timeout"  # This includes a gateway's error, which looks the same.
    RESOURCE_LIMIT = "resource_limit"  # The request asked for too much at once.
    UNAUTHORIZED = "unauthorized"  # GitHub does not accept the token.
    FORBIDDEN = "forbidden"  # The status is 403, with no reason that is recognized here.
    REFUSED = "refused"  # GitHub rejects the request itself, for example for a missing scope or an unknown field.
    SERVER_ERROR = "server_error"
    BROKEN_ANSWER = "broken_answer"  # The status is 200, but the data is missing or malformed.
    CONNECTION = "connection"  # No complete HTTP response arrived.


RATE_LIMIT_FAULTS = (Fault.PRIMARY_LIMIT, Fault.SECONDARY_LIMIT)
REFUSAL_FAULTS = (Fault.UNAUTHORIZED, Fault.FORBIDDEN, Fault.REFUSED)
TOO_HEAVY_FAULTS = (Fault.TIMEOUT, Fault.RESOURCE_LIMIT)


@dataclass(frozen=True)
class RateLimit:
    """The state of an hourly rate limit. GraphQL's is measured in points, and REST's in requests."""

    limit: int
    remaining: int
    reset_in_s: float


@dataclass(frozen=True)
class Response:
    # There is one answer for each ask, in order. None means that the ask must be retried.
    answers: Sequence[Any]
    # This is None if every ask was answered and no rate limit was hit.
    fault: Fault | None = None
    # This describes the outcome for a user, in GitHub's own words if there are any.
    status: str = ""
    rate_limit: RateLimit | None = None
    retry_after_s: float | None = None
    # This is what the request cost against GraphQL's hourly limit.
    points: int = 0
    error_types: Sequence[str] = ()
    # This is how far GitHub's clock is ahead of the local one.
    clock_offset_s: float | None = None


@dataclass(frozen=True)
class _Body:
    """A parsed response body. A part that is missing, or has the wrong type, is empty."""

    value: Any  # This is the whole JSON document, or None if the body is not JSON.
    data: Json  # This is GraphQL's `data`.
    errors: list[Json]  # This is GraphQL's `errors`.
    error_text: str  # The fault is classified by this text.
    message: str  # Users are shown this text.


def read_response(
    asks: Sequence[Ask[Any]], status: int, headers: Mapping[str, str], body: bytes, now: float
) -> Response:
    parsed = _parse_body(status, body)

    # Waits are measured on GitHub's clock, which need not agree with the local one.
    github_date = _parse_http_date(headers.get("date"))
    github_now = github_date or now
    retry_after_s = _read_retry_after(headers.get("retry-after"), github_now)
    rate_limit_field = as_object(parsed.data.get("rateLimit"))
    # The rate limit that comes with a 401 is not this token's, since GitHub did not accept the token.
    rate_limit = None if status == HTTPStatus.UNAUTHORIZED else _read_rate_limit(headers, rate_limit_field, github_now)

    # This is the fault to report if something turns out to be wrong. Whether anything is depends on the answers.
    likely_fault = _classify_fault(status, parsed.error_text, rate_limit, retry_after_s)
    answers = _read_answers(asks, status, headers, parsed, likely_fault)
    # A rate limit must be obeyed even if it came with all the answers.
    has_fault = likely_fault in RATE_LIMIT_FAULTS or any(answer is None for answer in answers)

    cost = rate_limit_field.get("cost")
    return Response(
        answers=answers,
        fault=likely_fault if has_fault else None,
        status=f"HTTP {status}: {parsed.message}",
        rate_limit=rate_limit,
        retry_after_s=retry_after_s,
        points=cost if _is_count(cost) else 0,
        error_types=_error_types(parsed.errors),
        clock_offset_s=github_date - now if github_date else None,
    )


def _parse_body(status: int, body: bytes) -> _Body:
    try:
        value = json.loads(body)
    except (ValueError, RecursionError):
        value = None
    document = as_object(value)
    data = as_object(document.get("data")) if status == HTTPStatus.OK else {}
    raw_errors = document.get("errors")
    errors = [as_object(error) for error in raw_errors] if isinstance(raw_errors, list) else []

    # An error about one node is left out of the error text. It may quote the name of any organization, and a name
    # that contains "abuse" would look like a rate limit. The document itself is included, as REST's errors are there.
    request_errors = [document]
    request_errors += [error for error in errors if not _is_about_one_node(error)]
    if document or status == HTTPStatus.OK:
        error_text = _join_error_text(request_errors)
    else:
        error_text = body[:_MAX_ERROR_TEXT_BYTES].decode(errors="replace")

    message = _first_message([*request_errors, *errors])
    return _Body(value, data, errors, error_text, message)


def _is_about_one_node(error: Json) -> bool:
    return bool(error.get("path")) and error.get("type") in ("FORBIDDEN", "NOT_FOUND")


def _join_error_text(errors: Sequence[Json]) -> str:
    parts = []
    for error in errors:
        parts += [str(error[key]) for key in _ERROR_TEXT_KEYS if key in error]
    return " ".join(parts)


def _first_message(errors: Sequence[Json]) -> str:
    for error in errors:
        if "message" in error:
            return str(error["message"])
    return "no usable answer"


def _error_types(errors: Sequence[Json]) -> list[str]:
    error_types = [str(error.get("type")) for error in errors]
    return [error_type for error_type in error_types if _ERROR_TYPE.fullmatch(error_type)]


def _classify_fault(status: int, error_text: str, rate_limit: RateLimit | None, retry_after_s: float | None) -> Fault:
    """Returns the fault that best explains a response, assuming that it failed. The first rule that matches wins."""
    is_ok = status == HTTPStatus.OK
    if status == HTTPStatus.UNAUTHORIZED:
        return Fault.UNAUTHORIZED
    if _SECONDARY_LIMIT_TEXT.search(error_text):
        return Fault.SECONDARY_LIMIT
    if _RESOURCE_LIMIT_TEXT.search(error_text):
        return Fault.RESOURCE_LIMIT

    if status in _RATE_LIMIT_STATUSES:
        # The last successful response of an hour also reports that nothing is left, so that alone is no fault.
        has_no_points_left = rate_limit is not None and rate_limit.remaining == 0
        if has_no_points_left and not is_ok:
            return Fault.PRIMARY_LIMIT
        if retry_after_s is not None or status == HTTPStatus.TOO_MANY_REQUESTS:
            return Fault.SECONDARY_LIMIT
        if _PRIMARY_LIMIT_TEXT.search(error_text):
            return Fault.PRIMARY_LIMIT

    if status in _TIMEOUT_STATUSES or (is_ok and _TIMEOUT_TEXT.search(error_text)):
        return Fault.TIMEOUT
    # A server that does not implement something will not recover from that, so 501 counts as a refusal below.
    if status >= HTTPStatus.INTERNAL_SERVER_ERROR and status != HTTPStatus.NOT_IMPLEMENTED:
        return Fault.SERVER_ERROR
    if status == HTTPStatus.FORBIDDEN:
        return Fault.FORBIDDEN
    if not is_ok or _REFUSAL_TEXT.search(error_text):
        return Fault.REFUSED
    return Fault.BROKEN_ANSWER


def _read_answers(
    asks: Sequence[Ask[Any]], status: int, headers: Mapping[str, str], body: _Body, likely_fault: Fault
) -> list[Any]:
    """Has each ask parse its own part of the body. An ask that must be retried gets None."""
    answers = []
    for position, ask in enumerate(asks):
        answer = None
        if isinstance(ask, GraphQLAsk):
            answer = _read_graphql_answer(ask, field_alias(position), body)
        elif isinstance(ask, RestAsk):
            answer = _read_rest_answer(ask, status, headers, body, likely_fault)
        answers.append(answer)

    if likely_fault in RATE_LIMIT_FAULTS or likely_fault is Fault.TIMEOUT:
        # A rate limit or a timeout explains every null, so those nodes are retried and not reported as broken.
        return [None if answer is Unread.BROKEN else answer for answer in answers]
    return answers


def _read_graphql_answer(ask: GraphQLAsk[Any], alias: str, body: _Body) -> Any:
    if alias not in body.data:
        return None
    return ask.read(body.data[alias], errors_under(body.errors, alias))


def _read_rest_answer(
    ask: RestAsk[Any], status: int, headers: Mapping[str, str], body: _Body, likely_fault: Fault
) -> Any:
    # The ask is also shown a status such as 403 or 404, which can be a definite answer about one repository.
    if status != HTTPStatus.OK and likely_fault not in (Fault.FORBIDDEN, Fault.REFUSED):
        return None
    links = {link.get("rel", ""): link["url"] for link in parse_header_links(headers.get("link", ""))}
    return ask.read(status, body.value, links)


def _read_rate_limit(headers: Mapping[str, str], rate_limit_field: Json, github_now: float) -> RateLimit | None:
    """Reads the rate limit from the headers and from GraphQL's `rateLimit` field.

    The two can disagree about how much remains, and then the lower figure is used. Otherwise the headers come first.
    """
    header_limit = _parse_int(headers.get("x-ratelimit-limit"))
    header_remaining = _parse_int(headers.get("x-ratelimit-remaining"))
    header_reset = _parse_int(headers.get("x-ratelimit-reset"))

    limit = header_limit or _parse_int(str(rate_limit_field.get("limit"))) or 0
    resets_at = header_reset or _parse_iso_time(rate_limit_field.get("resetAt"))
    reported_remaining = (header_remaining, rate_limit_field.get("remaining"))
    valid_remaining = [remaining for remaining in reported_remaining if _is_count(remaining)]
    if not valid_remaining or not resets_at:
        return None
    return RateLimit(limit=limit, remaining=min(valid_remaining), reset_in_s=resets_at - github_now)


def _read_retry_after(header: str | None, github_now: float) -> float | None:
    """Returns the seconds to wait. A Retry-After header holds either a date or a number of seconds."""
    retry_at = _parse_http_date(header)
    if retry_at:
        return max(retry_at - github_now, 0)
    return _parse_int(header)


def _is_count(value: object) -> TypeGuard[int]:
    # `isinstance` would accept True and False as well.
    return type(value) is int and 0 <= value < BIGINT_LIMIT


def _parse_int(text: str | None) -> int | None:
    """Parses a non-negative number and drops any fraction. Returns None for anything else."""
    match = _NUMBER.fullmatch(text or "")
    return int(match[1]) if match else None


def _parse_http_date(text: str | None) -> int | None:
    """Parses a date like "Wed, 21 Oct 2026 07:28:00 GMT" into seconds since the epoch, or returns None."""
    try:
        date_parts = parsedate_tz(text)
        return mktime_tz(date_parts) if date_parts else None
    except (ValueError, OverflowError):
        return None


def _parse_iso_time(value: object) -> int | None:
    """Parses an ISO 8601 time that has a time zone into seconds since the epoch, or returns None."""
    try:
        moment = datetime.fromisoformat(str(value))
    except ValueError:
        return None
    return int(moment.timestamp()) if moment.tzinfo else None
