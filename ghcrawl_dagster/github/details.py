"""What else is known about a repository. Counts and topics are slow, so they are read by id, apart from search."""

from typing import Annotated

from pydantic import AfterValidator, AwareDatetime, BeforeValidator, Field, StrictBool

from ghcrawl_dagster.github.asks import Kind
from ghcrawl_dagster.github.nodes import ById, Count, Name, Node, NumericId, Text, as_object, inside
from ghcrawl_dagster.github.repositories import TOPICS, Topics

_Total = Annotated[Count, inside("totalCount")]


def _commits(branch: object) -> object:
    """An empty repository has no branch."""
    return (
        0 if branch is None else as_object(as_object(as_object(branch).get("target")).get("history")).get("totalCount")
    )


class Details(Node):
    database_id: NumericId
    is_private: StrictBool = Field(exclude=True)
    description: Text | None
    homepage: Annotated[Text | None, AfterValidator(lambda url: url or None)] = Field(alias="homepageUrl")
    license: Annotated[Name | None, inside("spdxId")] = Field(alias="licenseInfo")
    topics: Topics
    fork_count: Count
    size_kb: NumericId | None = Field(alias="diskUsage")
    pushed_at: AwareDatetime | None
    commit_count: Annotated[Count, BeforeValidator(_commits)] = Field(alias="defaultBranchRef")
    issue_count: _Total = Field(alias="issues")
    open_issue_count: _Total = Field(alias="openIssues")
    pull_request_count: _Total = Field(alias="pullRequests")


class DetailsById(ById[Details]):
    # Batches of 50 are reported to time out on large repositories.
    kind = Kind("details", start=20, least=1, most=40, fewest_asks=40)
    fragments = f"""fragment node on Repository {{
        databaseId isPrivate description homepageUrl licenseInfo {{ spdxId }} {TOPICS} forkCount diskUsage pushedAt
        defaultBranchRef {{ target {{ ... on Commit {{ history {{ totalCount }} }} }} }}
        issues {{ totalCount }} openIssues: issues(states: [OPEN]) {{ totalCount }} pullRequests {{ totalCount }}
    }}"""
    model = Details
