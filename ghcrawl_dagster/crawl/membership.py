"""Decides whether a repository that search did not return belongs to the population.

A lookup by id gives a repository's live values, but does not say whether the query matches it. Most qualifiers can be
checked against those values here. For the others, such as free text, search is asked about that one repository. Each
answer is True, False, or None if there is no way to tell.
"""

from ghcrawl_dagster.github.objects.repositories import RepositoryWithTopics, SearchCount, is_eligible
from ghcrawl_dagster.github.transport.steps import Steps, fetch_all
from ghcrawl_dagster.query.keys import OWNER_KEYS
from ghcrawl_dagster.query.model import Query
from ghcrawl_dagster.query.spelling import language_key

# These qualifiers select by name. GitHub takes them as alternatives, so a repository need match only one.
_NAME_KEYS = (*OWNER_KEYS, "repo")
_NEGATED_NAME_KEYS = tuple(f"-{key}" for key in _NAME_KEYS)
_LICENSE_FAMILIES = ("cc", "gpl", "lgpl")


def belongs(query: Query, repository: RepositoryWithTopics) -> Steps[bool | None]:
    """Say whether the query matches a repository, or return None if neither its values nor search can tell."""
    matches = still_matches(query, repository)
    if matches is not None:
        return matches

    repo_term = f"repo:{repository.owner}/{repository.name}"
    # The query's own owners and repositories would be alternatives to this `repo:`, and so widen the search.
    other_terms = [term for term in query.terms if term.partition(":")[0] not in _NAME_KEYS]
    with_query = SearchCount(" ".join([*other_terms, repo_term]))
    # A single zero proves nothing, so the search with the query is sent twice.
    first_count, count_without_query, second_count = yield from fetch_all(
        [with_query, SearchCount(repo_term), with_query]
    )
    if first_count or second_count:
        return True
    if count_without_query:
        # Search knows the repository, but not under the query, so it has left the population.
        return False
    return None


def still_matches(query: Query, repository: RepositoryWithTopics) -> bool | None:
    """Check the query against a repository's live values. Return None if no term fails but some cannot be checked."""
    if not is_eligible(repository):
        return False
    if not query.span.holds(repository.star_count, int(repository.created_at.timestamp())):
        return False
    answers = [_term_matches(term, query, repository) for term in query.terms]
    if False in answers:
        return False
    if None in answers:
        return None
    return True


def _term_matches(term: str, query: Query, repository: RepositoryWithTopics) -> bool | None:
    """Check one term, together with the query's other terms that have the same qualifier."""
    key, colon, _ = term.partition(":")
    if not colon:
        return None
    values = query.values(key)
    if key in _NAME_KEYS:
        return _is_named_by(repository, query, _NAME_KEYS)
    if key in _NEGATED_NAME_KEYS:
        return not _is_named_by(repository, query, _NEGATED_NAME_KEYS)
    if key == "archived":
        return str(repository.is_archived).lower() in values
    if key == "topic":
        return all(_has_any_topic(repository, value) for value in values)
    if key == "-topic":
        return not any(_has_any_topic(repository, value) for value in values)
    if key == "license":
        if _has_license(repository, values):
            return True
        # A family may have members that are not named after it.
        asks_for_family = any(value in _LICENSE_FAMILIES for value in values)
        return None if asks_for_family else False
    if key == "-license":
        return False if _has_license(repository, values) else None
    if key == "language":
        # GitHub knows more aliases than ghcrawl does, so a different name is no proof of a different language.
        return True if _has_language(repository, values) else None
    if key == "-language":
        return not _has_language(repository, values)
    return None


def _is_named_by(repository: RepositoryWithTopics, query: Query, keys: tuple[str, ...]) -> bool:
    """Say whether any of these qualifiers of the query names the repository or its owner."""
    names = {repository.owner.lower(), f"{repository.owner}/{repository.name}".lower()}
    return any(not names.isdisjoint(query.values(key)) for key in keys)


def _has_any_topic(repository: RepositoryWithTopics, value: str) -> bool:
    """Check the value of one `topic:`, in which a comma separates alternatives."""
    return any(topic in repository.topics for topic in value.split(","))


def _has_license(repository: RepositoryWithTopics, licenses: list[str]) -> bool:
    """Say whether the repository's licence is listed, by its own key such as `gpl-3.0` or by its family."""
    if not repository.license_key:
        return False
    family = repository.license_key.partition("-")[0]
    is_in_listed_family = family in _LICENSE_FAMILIES and family in licenses
    return repository.license_key in licenses or is_in_listed_family


def _has_language(repository: RepositoryWithTopics, languages: list[str]) -> bool:
    return language_key(repository.language or "") in [language_key(language) for language in languages]
