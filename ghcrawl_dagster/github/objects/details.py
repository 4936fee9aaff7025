"""What else is known about a repository. Counts and topics are slow, so they are read by id, apart from search."""

from typing import Annotated

from pydantic import AfterValidator, AwareDatetime, BeforeValidator, Field, StrictBool

from ghcrawl_dagster.github.objects.repositories import TOPICS, Topics
from ghcrawl_dagster.github.transport.asks import Kind
from ghcrawl_dagster.github.transport.nodes import (
    ById,
    Count,
    Name,
    NumberedNode,
    NumericId,
    Text,
    as_object,
    fetch_node,
    inside,
)
from ghcrawl_dagster.github.transport.steps import Steps
from ghcrawl_dagster.github.transport.unread import Unread

_Total = Annotated[Count, inside("totalCount")]


def _commits(branch: object) -> object:
    """An empty repository has no branch. A branch that comes without its count fails the validation."""
    if branch is None:
        return 0
    commit = as_object(as_object(branch).get("target"))
    count = as_object(commit.get("history")).get("totalCount")
    if count is None:
        raise ValueError("the commit count is missing")
    return count


class Details(NumberedNode):
    database_id: NumericId
    is_private: StrictBool = Field(exclude=True)
    description: Text | None
    homepage: Annotated[Text | None, AfterValidator(lambda url: url or None)] = Field(alias="homepageUrl")
    license: Annotated[Name | None, inside("spdxId")] = Field(alias="licenseInfo")
    topics: Topics
    fork_count: Count
    size_kb: NumericId | None = Field(alias="diskUsage")
    pushed_at: AwareDatetime | None
    commit_count: Annotated[Count | None, BeforeValidator(_commits)] = Field(alias="defaultBranchRef")
    issue_count: _Total = Field(alias="issues")
    open_issue_count: _Total = Field(alias="openIssues")
    pull_request_count: _Total = Field(alias="pullRequests")


class DetailsWithoutCommits(Details):
    commit_count: None = None


_FIELDS = f"""
    databaseId isPrivate description homepageUrl licenseInfo {{ spdxId }} {TOPICS} forkCount diskUsage pushedAt
    issues {{ totalCount }} openIssues: issues(states: [OPEN]) {{ totalCount }} pullRequests {{ totalCount }}
"""
_COMMIT_COUNT = "defaultBranchRef { target { ... on Commit { history { totalCount } } } }"


class DetailsById(ById[Details]):
    # Batches of 50 are reported to time out on large repositories.
    kind = Kind("details", start=20, least=1, most=40, fewest_asks=40)
    fragments = f"fragment node on Repository {{ {_FIELDS} {_COMMIT_COUNT} }}"
    model = Details


class DetailsWithoutCommitsById(ById[Details]):
    kind = Kind("details_without_commits", start=20, least=1, most=40, fewest_asks=40)
    fragments = f"fragment node on Repository {{ {_FIELDS} }}"
    model = DetailsWithoutCommits


def fetch_details(github_id: str) -> Steps[Details | Unread]:
    """Counting a huge repository's commits can fail however small the request is. That must cost no other detail."""
    details = yield from fetch_node(DetailsById(github_id))
    if isinstance(details, Unread) and details.is_fault:
        return (yield from fetch_node(DetailsWithoutCommitsById(github_id)))
    return details
