"""Chooses the sample repository among those that search returned, and checks the asks that look one up."""

import secrets
from collections.abc import Sequence

from ghcrawl_dagster.doctor.findings import REPORT_ADVICE, NotTriedError
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.github.objects.owners import OwnedRepositories, Owner, OwnerByLogin
from ghcrawl_dagster.github.objects.repositories import (
    Repository,
    RepositoryById,
    RepositoryByName,
    RepositoryWithTopicsById,
)
from ghcrawl_dagster.github.transport.steps import Steps, fetch, fetch_all
from ghcrawl_dagster.github.transport.unread import Unread
from ghcrawl_dagster.sync.reader import require_readable, require_readable_page
from ghcrawl_dagster.values.syncs import Member

# An organization can close its repositories to lookups although search returns them, so several owners are tried.
_CANDIDATES = 3
_LISTED_REPOSITORIES = 20


class RepositoryChecks:
    """`search_results` has the most starred repository first."""

    def __init__(self, search_results: Sequence[Repository]) -> None:
        self._candidates = _choose_candidates(search_results)
        self._owner: Owner | None = None

    def sample(self) -> Member:
        """Returns the repository to try things on, in the form in which a part gets it."""
        repository = self._best_candidate()
        return Member(
            github_id=repository.github_id,
            database_id=repository.database_id,
            name=_full_name(repository),
            star_count=repository.star_count,
            created_at=repository.created_at,
            reading=None,
        )

    def lookup(self) -> Steps[str]:
        """Tries the ask with which a crawl finds a repository that search left out, and drops closed candidates."""
        first_name = self.sample().name
        asks = [RepositoryWithTopicsById(candidate.github_id) for candidate in self._candidates]
        answers = yield from fetch_all(asks)
        readable: list[Repository] = [answer for answer in answers if not isinstance(answer, Unread)]
        if not readable:
            require_readable(answers[0], f"{first_name} with its topics and licence")
        self._candidates = readable
        return f"{self.sample().name} can be read by its id, with its topics and licence."

    def names(self) -> Steps[str]:
        """Tries the asks with which a sync resolves the entries of a watch list."""
        repository = self._best_candidate()
        name = _full_name(repository)
        by_id, by_name, owner, unknown = yield [
            RepositoryById(repository.github_id),
            RepositoryByName(repository.owner, repository.name),
            OwnerByLogin(repository.owner),
            RepositoryByName(repository.owner, f"no-such-repository-{secrets.token_hex(8)}"),
        ]
        self._owner = require_readable(owner, f"the owner {repository.owner}")
        for how, answer in (("id", by_id), ("name", by_name)):
            looked_up: Repository = require_readable(answer, f"{name} by its {how}")
            if (looked_up.github_id, looked_up.database_id) != (repository.github_id, repository.database_id):
                raise GhcrawlError(f"{name} has other ids by its {how} than in search. {REPORT_ADVICE}")
        if unknown is not Unread.NOT_FOUND:
            raise GhcrawlError(
                f'GitHub does not answer "not found" for an unknown name, so deletions go unnoticed. {REPORT_ADVICE}'
            )
        return f"{name} is found by its id and its name, and so is its owner. An unknown name is not."

    def listing(self) -> Steps[str]:
        if not self._owner:
            raise NotTriedError("It needs an owner that was found by its name.")
        login = self._owner.login
        page = yield from fetch(OwnedRepositories(self._owner.github_id, first=_LISTED_REPOSITORIES))
        if not require_readable_page(page, f"the repositories of {login}"):
            raise GhcrawlError(f"GitHub lists no repository of {login}, although search found one. {REPORT_ADVICE}")
        return f"The repositories of {login} can be listed ({page.count:,} in all)."

    def _best_candidate(self) -> Repository:
        if not self._candidates:
            raise NotTriedError("It needs a repository from search.")
        return self._candidates[0]


def _choose_candidates(repositories: Sequence[Repository]) -> list[Repository]:
    """Returns a few repositories of different owners. Live code comes first, as it is likely to have pull requests."""
    live_code_first = sorted(repositories, key=lambda repository: repository.is_archived or not repository.language)
    first_by_owner: dict[str, Repository] = {}
    for repository in live_code_first:
        first_by_owner.setdefault(repository.owner, repository)
    return list(first_by_owner.values())[:_CANDIDATES]


def _full_name(repository: Repository) -> str:
    return f"{repository.owner}/{repository.name}"
