"""The ask for the number of a repository's contributors, which only the REST API has."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from ghcrawl_dagster.github.objects.rest import definite_refusal, error_message
from ghcrawl_dagster.github.transport.asks import RequestKind, RestAsk
from ghcrawl_dagster.github.transport.unread import Unread

# This finds the 57 in an address such as https://api.github.com/repositories/1/contributors?per_page=1&page=57.
_PAGE_NUMBER = re.compile(r"[?&]page=(\d{1,9})(?:&|$)")


@dataclass(frozen=True)
class Contributors:
    count: int | None  # This is None if GitHub finds the history too large to list them.


@dataclass(frozen=True)
class ContributorCount(RestAsk[Contributors | Unread]):
    """Asks for pages of one contributor each, so that the number of the last page is their count."""

    database_id: int

    kind = RequestKind("contributors", initial_capacity=1, min_capacity=1, max_capacity=1)

    def path(self) -> str:
        # Without `anon`, GitHub lists only the first 500 authors.
        return f"/repositories/{self.database_id}/contributors?per_page=1&anon=1"

    def read(self, status: int, value: Any, links: Mapping[str, str]) -> Contributors | Unread | None:
        if status == HTTPStatus.NO_CONTENT:  # The repository is empty.
            return Contributors(0)
        if status == HTTPStatus.FORBIDDEN and "too large" in error_message(value):
            return Contributors(None)
        if refusal := definite_refusal(status, value):
            return refusal
        if status != HTTPStatus.OK or not isinstance(value, list):
            return None
        if "next" not in links and "last" not in links:
            return Contributors(len(value))
        last_page = _PAGE_NUMBER.search(links.get("last", ""))
        return Contributors(int(last_page[1])) if last_page else None

    def fallback_answer(self, why: Unread) -> Unread:
        return why
