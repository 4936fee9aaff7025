"""Turns any HTTP response into a value: the answers that are whole, the rate limit, and what went wrong."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from email.utils import mktime_tz, parsedate_tz
from enum import Enum
from typing import Any, TypeGuard

from ghcrawl_dagster.github.transport.asks import Ask, FieldAsk, Json, RestAsk
from ghcrawl_dagster.github.transport.nodes import as_object, errors_under
from ghcrawl_dagster.github.transport.unread import Unread

_SECONDARY = re.compile(r"secondary|abuse|too many requests|too quickly|spammed", re.IGNORECASE)
_PRIMARY = re.compile(r"rate[ _-]?limit", re.IGNORECASE)
_RESOURCES = re.compile(r"resource[ _]limit|node[ _]limit", re.IGNORECASE)
_TIMEOUT = re.compile(r"time[ _]?d?[ _]?out|in time|something went wrong", re.IGNORECASE)
_REFUSED = re.compile(r"FORBIDDEN|SCOPES|ARGUMENT|PAGINATION|UNPROCESSABLE|undefinedField|doesn't exist on type")


class Fault(Enum):
    PRIMARY_LIMIT = "primary_limit"
    SECONDARY_LIMIT = "secondary_limit"
    TIMEOUT = "timeout"  # or a gateway's error, which looks the same
    RESOURCE_LIMIT = "resource_limit"
    UNAUTHORIZED = "unauthorized"
    FORBIDDEN = "forbidden"  # a 403 that gives no known reason
    REFUSED = "refused"
    SERVER_ERROR = "server_error"
    BROKEN_ANSWER = "broken_answer"
    CONNECTION = "connection"


LIMITS = (Fault.PRIMARY_LIMIT, Fault.SECONDARY_LIMIT)
REFUSALS = (Fault.UNAUTHORIZED, Fault.FORBIDDEN, Fault.REFUSED)


@dataclass(frozen=True)
class RateLimit:
    limit: int
    remaining: int
    reset_in_s: float


@dataclass(frozen=True)
class Response:
    answers: Sequence[Any]  # for each ask; None where it must be asked again
    fault: Fault | None = None
    status: str = ""  # in GitHub's words, for a user
    rate_limit: RateLimit | None = None
    retry_after_s: float | None = None
    points: int = 0
    error_types: Sequence[str] = ()
    clock_offset_s: float | None = None  # of GitHub's clock from ours


def read_response(
    asks: Sequence[Ask[Any]], status: int, headers: Mapping[str, str], body: bytes, now: float
) -> Response:
    try:
        value = json.loads(body)
    except (ValueError, RecursionError):
        value = None
    payload = as_object(value)
    data = as_object(payload.get("data")) if status == 200 else {}
    listed = payload.get("errors")
    errors = [as_object(error) for error in listed] if isinstance(listed, list) else []

    # Waits are measured on GitHub's clock, which need not agree with ours.
    github_now = (dated := _http_date(headers.get("date"))) or now
    field = as_object(data.get("rateLimit"))
    rate_limit = _rate_limit(headers, field, github_now) if status != 401 else None
    retry_after_s = _retry_after(headers.get("retry-after"), github_now)

    # A node's own error may quote any organisation's name, so its words decide nothing.
    general = [payload, *(error for error in errors if not _is_about_a_node(error))]
    keys = ("type", "code", "message", "documentation_url", "extensions")
    words = " ".join(str(part[key]) for part in general for key in keys if key in part)
    if not payload and status != 200:
        words = body[:2000].decode(errors="replace")
    spent = rate_limit is not None and rate_limit.remaining == 0
    message = next((str(part["message"]) for part in [*general, *errors] if "message" in part), "no usable answer")
    fault = _fault(status, words, spent, retry_after_s is not None)
    cost = field.get("cost")

    answers: list[Any] = [None] * len(asks)
    for n, ask in enumerate(asks):
        if isinstance(ask, FieldAsk) and f"a{n}" in data:
            answers[n] = ask.read(data[f"a{n}"], errors and errors_under(errors, f"a{n}"))
        elif isinstance(ask, RestAsk) and (status == 200 or fault in (Fault.FORBIDDEN, Fault.REFUSED)):
            answers[n] = ask.read(status, value, 'rel="next"' in headers.get("link", ""))
    if fault in (*LIMITS, Fault.TIMEOUT):  # which explains every null
        answers = [None if answer is Unread.BROKEN else answer for answer in answers]
    return Response(
        answers,
        fault if fault in LIMITS or any(answer is None for answer in answers) else None,
        f"HTTP {status}: {message}",
        rate_limit,
        retry_after_s,
        cost if _is_count(cost) else 0,
        [kind for error in errors if re.fullmatch(r"[A-Z_]{1,40}", kind := str(error.get("type")))],
        dated and dated - now,
    )


def _is_about_a_node(error: Json) -> bool:
    return bool(error.get("path")) and error.get("type") in ("FORBIDDEN", "NOT_FOUND")


def _fault(status: int, words: str, spent: bool, asks_to_wait: bool) -> Fault:
    if status == 401:
        return Fault.UNAUTHORIZED
    if _SECONDARY.search(words):
        return Fault.SECONDARY_LIMIT
    if _RESOURCES.search(words):
        return Fault.RESOURCE_LIMIT
    if status in (200, 403, 429):
        if spent and status != 200:
            return Fault.PRIMARY_LIMIT
        if asks_to_wait or status == 429:
            return Fault.SECONDARY_LIMIT
        if _PRIMARY.search(words):
            return Fault.PRIMARY_LIMIT
    if status in (408, 502, 504) or (status == 200 and _TIMEOUT.search(words)):
        return Fault.TIMEOUT
    if status >= 500 and status != 501:
        return Fault.SERVER_ERROR
    if status == 403:
        return Fault.FORBIDDEN
    return Fault.REFUSED if status != 200 or _REFUSED.search(words) else Fault.BROKEN_ANSWER


def _rate_limit(headers: Mapping[str, str], field: Json, github_now: float) -> RateLimit | None:
    """The headers and the `rateLimit` field can disagree; the lower balance is believed."""
    limit, remaining, reset = (_whole(headers.get(f"x-ratelimit-{name}")) for name in ("limit", "remaining", "reset"))
    balances = [balance for balance in (remaining, field.get("remaining")) if _is_count(balance)]
    limit = limit or _whole(str(field.get("limit")))
    reset = reset or _epoch(field.get("resetAt"))
    if not balances or not reset:
        return None
    return RateLimit(limit or 0, min(balances), reset - github_now)


def _retry_after(text: str | None, github_now: float) -> float | None:
    date = _http_date(text)
    return max(date - github_now, 0) if date else _whole(text)


def _whole(text: str | None) -> int | None:
    match = re.fullmatch(r"\s*(\d{1,12})(\.\d*)?\s*", text or "", re.ASCII)
    return int(match[1]) if match else None


def _http_date(text: str | None) -> int | None:
    try:
        return mktime_tz(parts) if (parts := parsedate_tz(text)) else None
    except (ValueError, OverflowError):
        return None


def _is_count(value: object) -> TypeGuard[int]:
    return type(value) is int and 0 <= value < 2**63


def _epoch(value: object) -> int | None:
    try:
        moment = datetime.fromisoformat(str(value))
    except ValueError:
        return None
    return int(moment.timestamp()) if moment.tzinfo else None
