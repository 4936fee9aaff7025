"""The model and the asks for a repository's details, such as its description, licence, topics and counts.

Counts and topics are slow for GitHub to compute and would make a search time out, so details are fetched by id.
"""

from typing import Annotated

from pydantic import AfterValidator, AwareDatetime, BeforeValidator, Field, StrictBool

from ghcrawl_dagster.github.objects.repositories import TOPICS_FIELD, Topics
from ghcrawl_dagster.github.transport.asks import RequestKind
from ghcrawl_dagster.github.transport.nodes import (
    Count,
    Identifier,
    NodeByIdAsk,
    NumberedNode,
    NumericId,
    Text,
    as_object,
    fetch_node,
    nested_value,
)
from ghcrawl_dagster.github.transport.steps import Steps
from ghcrawl_dagster.github.transport.unread import Unread

_DETAIL_FIELDS = f"""
    databaseId isPrivate description homepageUrl licenseInfo {{ spdxId }} {TOPICS_FIELD} forkCount diskUsage pushedAt
    issues {{ totalCount }} openIssues: issues(states: [OPEN]) {{ totalCount }} pullRequests {{ totalCount }}
"""
_COMMIT_COUNT_FIELD = "defaultBranchRef { target { ... on Commit { history { totalCount } } } }"

_TotalCount = Annotated[Count, nested_value("totalCount")]


def _read_commit_count(default_branch: object) -> object:
    """Takes the count out of the JSON of `_COMMIT_COUNT_FIELD`. A branch without its count fails the validation."""
    if default_branch is None:
        # An empty repository has no default branch.
        return 0
    latest_commit = as_object(default_branch).get("target")
    history = as_object(latest_commit).get("history")
    count = as_object(history).get("totalCount")
    if count is None:
        raise ValueError("the commit count is missing")
    return count


def _none_if_empty(text: str | None) -> str | None:
    return text or None


class Details(NumberedNode):
    database_id: NumericId
    is_private: StrictBool = Field(exclude=True)
    description: Text | None
    homepage: Annotated[Text | None, AfterValidator(_none_if_empty)] = Field(alias="homepageUrl")
    license: Annotated[Identifier | None, nested_value("spdxId")] = Field(alias="licenseInfo")
    topics: Topics
    fork_count: Count
    size_kb: NumericId | None = Field(alias="diskUsage")
    pushed_at: AwareDatetime | None
    commit_count: Annotated[Count | None, BeforeValidator(_read_commit_count)] = Field(alias="defaultBranchRef")
    issue_count: _TotalCount = Field(alias="issues")
    open_issue_count: _TotalCount = Field(alias="openIssues")
    pull_request_count: _TotalCount = Field(alias="pullRequests")


class DetailsWithoutCommits(Details):
    commit_count: None = None


class DetailsById(NodeByIdAsk[Details]):
    # Requests for 50 repositories are reported to time out when the repositories are large.
    kind = RequestKind("details", initial_capacity=20, min_capacity=1, max_capacity=40, min_asks=40)
    fragments = f"fragment node on Repository {{ {_DETAIL_FIELDS} {_COMMIT_COUNT_FIELD} }}"
    model = Details


class DetailsWithoutCommitsById(NodeByIdAsk[Details]):
    kind = RequestKind("details_without_commits", initial_capacity=20, min_capacity=1, max_capacity=40, min_asks=40)
    fragments = f"fragment node on Repository {{ {_DETAIL_FIELDS} }}"
    model = DetailsWithoutCommits


def fetch_details(github_id: str) -> Steps[Details | Unread]:
    """Fetches a repository's details, and leaves out the commit count if fetching them with it fails.

    Counting a huge repository's commits can fail however small the request is. The other details should not be lost.
    """
    details = yield from fetch_node(DetailsById(github_id))
    if isinstance(details, Unread) and details.is_fault:
        details = yield from fetch_node(DetailsWithoutCommitsById(github_id))
    return details
