import json
from email.utils import formatdate

import graphql
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ghcrawl_dagster.github.objects.repositories import Repository, RepositoryWithTopicsById, Search, SearchCount
from ghcrawl_dagster.github.transport.asks import request_body
from ghcrawl_dagster.github.transport.responses import RATE_LIMIT_FAULTS, Fault, RateLimit, read_response
from ghcrawl_dagster.github.transport.unread import Unread

NOW = 1_800_000_000
PAGE = Search("stars:5")
NODE = {
    "id": "R_1",
    "databaseId": 3_000_000_000,
    "nameWithOwner": "Odd--/-007",
    "stargazerCount": 5,
    "createdAt": "2017-07-14T02:40:00Z",
    "primaryLanguage": None,
    "isArchived": False,
    "isFork": False,
    "isPrivate": False,
}
REPOSITORY = Repository.model_validate(NODE)
SPENT = {"x-ratelimit-limit": "1000", "x-ratelimit-remaining": "0", "x-ratelimit-reset": str(NOW + 90)}


def test_a_node_is_read_by_its_columns():
    assert REPOSITORY.owner == "Odd--"
    assert REPOSITORY.name == "-007"
    assert REPOSITORY.database_id == 3_000_000_000
    assert REPOSITORY.created_at.timestamp() == 1_500_000_000
    assert REPOSITORY.language is None


def reply(body, status=200, headers=None, asks=(PAGE,)):
    return read_response(
        asks, status, headers or {}, body if isinstance(body, bytes) else json.dumps(body).encode(), NOW
    )


def connection(*nodes):
    edges = [{"cursor": f"c{n}", "node": node} for n, node in enumerate(nodes)]
    return {"repositoryCount": len(nodes), "edges": edges, "pageInfo": {"hasNextPage": False}}


def error(**fields):
    return {"errors": [fields]}


@pytest.mark.parametrize(
    ("fault", "status", "body", "headers"),
    [
        (Fault.PRIMARY_LIMIT, 200, error(type="RATE_LIMIT", code="graphql_rate_limit"), SPENT),
        (Fault.PRIMARY_LIMIT, 200, error(type="RATE_LIMITED") | {"data": None}, {"x-ratelimit-remaining": "40"}),
        (Fault.PRIMARY_LIMIT, 403, {"message": "API rate limit exceeded for installation."}, {}),
        (Fault.PRIMARY_LIMIT, 403, {"message": "Reworded"}, SPENT),
        (Fault.PRIMARY_LIMIT, 429, b"", SPENT),
        (Fault.SECONDARY_LIMIT, 403, {"message": "You hit a secondary rate limit."}, {}),
        (Fault.SECONDARY_LIMIT, 403, {"message": "Slow down", "documentation_url": "x#secondary-rate-limits"}, {}),
        (Fault.SECONDARY_LIMIT, 403, {"message": "Reworded"}, {"retry-after": "30"}),
        (Fault.SECONDARY_LIMIT, 200, error(type="RATE_LIMITED", message="Secondary rate limit"), {}),
        (Fault.SECONDARY_LIMIT, 200, error(message="An abuse detection mechanism was triggered"), {}),
        (Fault.SECONDARY_LIMIT, 429, b"<html>", {}),
        (Fault.TIMEOUT, 502, b"<html>502 Bad Gateway</html>", {}),
        (Fault.TIMEOUT, 502, error(message="Something went wrong") | {"data": "null"}, {}),
        (Fault.TIMEOUT, 504, {"message": "No answer in time"}, {}),
        (Fault.TIMEOUT, 200, error(message="This may be the result of a timeout"), {}),
        (Fault.RESOURCE_LIMIT, 200, error(type="RESOURCE_LIMITS_EXCEEDED", path=["a0"]), {}),
        (Fault.SERVER_ERROR, 500, b"", {}),
        (Fault.SERVER_ERROR, 503, {"message": "No server"}, {"retry-after": "5"}),
        (Fault.BROKEN_ANSWER, 200, b"", {}),
        (Fault.BROKEN_ANSWER, 200, b'{"data":{"a0":{"edg', {}),
        (Fault.BROKEN_ANSWER, 200, b'{"data":{"a0":{"edges":[{"node":{"nameWithOwner":"a/abuse-secondary', {}),
        (Fault.BROKEN_ANSWER, 200, b"[" * 100_000, {}),
        (Fault.BROKEN_ANSWER, 200, error(message="Oops"), {}),
        (Fault.BROKEN_ANSWER, 200, {"data": {"a0": connection(*[NODE | {"stargazerCount": None}] * 50)}}, {}),
        (Fault.UNAUTHORIZED, 401, {"message": "Bad credentials"}, SPENT),
        (Fault.FORBIDDEN, 403, {"message": "No"}, {}),
        (Fault.REFUSED, 404, {"message": "Not Found"}, {}),
        (Fault.REFUSED, 200, error(type="INSUFFICIENT_SCOPES"), {}),
    ],
    ids=lambda value: str(value)[:30],
)
def test_failures_are_told_apart_by_kind(fault, status, body, headers):
    found = reply(body, status, headers)
    assert found.fault == fault
    assert found.answers == [None]


def test_the_last_answer_of_the_hour_is_kept_and_its_reset_is_on_githubs_clock():
    body = {"data": {"a0": connection(NODE), "rateLimit": {"remaining": 1000, "cost": 1}}}
    found = reply(body, headers=SPENT | {"date": formatdate(NOW - 600, usegmt=True)})
    assert found.fault is None
    assert found.answers[0].nodes == [REPOSITORY]
    assert found.points == 1
    assert found.rate_limit == RateLimit(1000, 0, 690)


@pytest.mark.parametrize("value", ["45", formatdate(NOW + 45, usegmt=True)])
def test_retry_after_in_both_forms(value):
    assert reply(b"", 429, {"retry-after": value}).retry_after_s == 45


def test_whole_searches_are_kept_beside_a_failed_one():
    body = {"data": {"a0": None, "a1": connection(NODE)}} | error(type="RESOURCE_LIMITS_EXCEEDED", path=["a0"])
    found = reply(body, asks=[PAGE, PAGE])
    assert found.fault == Fault.RESOURCE_LIMIT
    assert found.answers[0] is None
    assert found.answers[1].nodes == [REPOSITORY]


@pytest.mark.parametrize(
    ("node", "problem", "unread"),
    [
        (
            None,
            {"type": "FORBIDDEN", "path": ["a0", "edges", 0, "node"], "message": "`abuse-ch` says no"},
            Unread.DENIED,
        ),
        (None, {"type": "NOT_FOUND", "path": ["a0", "edges", 0, "node"]}, Unread.NOT_FOUND),
        (NODE, {"path": ["a0", "edges", 0, "node", "primaryLanguage"]}, Unread.BROKEN),
        (NODE, {"message": "An error that names no place"}, Unread.BROKEN),
        (None, None, Unread.BROKEN),
        ({}, None, Unread.BROKEN),
        (NODE | {"databaseId": None}, None, Unread.BROKEN),
        (NODE | {"nameWithOwner": "a/b\x00"}, None, Unread.BROKEN),
        (NODE | {"primaryLanguage": {}}, None, Unread.BROKEN),
        (NODE | {"stargazerCount": "5"}, None, Unread.BROKEN),
        ({key: NODE[key] for key in NODE if key != "primaryLanguage"}, None, Unread.BROKEN),
    ],
)
def test_a_node_that_is_not_whole_is_never_a_repository(node, problem, unread):
    whole = NODE | {"primaryLanguage": {"name": "Go"}}
    found = reply({"data": {"a0": connection(node, whole)}, "errors": [problem] if problem else []})
    assert found.fault is None
    assert found.answers[0].nodes[0] == unread
    assert found.answers[0].nodes[1].language == "Go"


@pytest.mark.parametrize(
    ("path", "unread"),
    [
        (["a0"], Unread.NOT_FOUND),
        (["a0", "owner"], Unread.BROKEN),
        (["a1"], Unread.BROKEN),
        (None, Unread.BROKEN),
    ],
)
def test_only_not_found_at_its_own_path_means_gone(path, unread):
    found = reply(
        {"data": {"a0": None, "a1": None}} | error(type="NOT_FOUND", path=path),
        asks=[RepositoryWithTopicsById("a"), RepositoryWithTopicsById("b")],
    )
    assert found.answers[0] is unread


KEYS = st.sampled_from(
    [*NODE, *"data errors a0 nodes edges node cursor repositoryCount pageInfo hasNextPage path type message".split()]  # noqa: SIM905
)
scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | KEYS
values = st.recursive(scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4))
mangled = st.builds(
    lambda key, value, errors: {
        "data": {
            "a0": connection(NODE | {key: value}) | NODE | {key: value},
            "rateLimit": {"resetAt": value, "cost": value},
        },
        "errors": errors,
    },
    KEYS,
    values,
    values,
)
HEADERS = st.dictionaries(st.sampled_from([*SPENT, "date", "retry-after"]), st.text(max_size=20))


@given(
    st.binary() | values | mangled,
    st.sampled_from([200, 200, 302, 403, 502]),
    HEADERS,
    st.sampled_from([PAGE, RepositoryWithTopicsById("a")]),
)
def test_any_bytes_give_a_page_or_a_named_fault(body, status, headers, ask):
    found = reply(body, status, headers, [ask])
    assert (found.answers == [None]) == isinstance(found.fault, Fault) or found.fault in RATE_LIMIT_FAULTS


@pytest.mark.parametrize(
    "asks",
    [[SearchCount('x" } evil {')], [Search('x" } evil { $q', after="c")] * 2, [RepositoryWithTopicsById("evil")]],
)
def test_text_travels_in_variables_and_every_variable_is_declared(asks):
    body = request_body(asks)
    declared = graphql.parse(body["query"]).definitions[0].variable_definitions
    assert {definition.variable.name.value for definition in declared} == set(body["variables"])
    assert "evil" not in body["query"]


@pytest.mark.parametrize(
    ("words", "fault"), [("A secondary rate limit", Fault.SECONDARY_LIMIT), ("A timeout", Fault.TIMEOUT)]
)
def test_nulls_beside_a_limit_or_a_timeout_are_no_answers(words, fault):
    found = reply({"data": {"a0": None}} | error(message=words), asks=[RepositoryWithTopicsById("a")])
    assert found.fault == fault
    assert found.answers == [None]


def test_a_limit_is_obeyed_although_it_came_with_a_good_answer():
    found = reply({"data": {"a0": connection(NODE | {"primaryLanguage": {"name": "Go"}})}} | error(message="abuse"))
    assert found.fault == Fault.SECONDARY_LIMIT
    assert len(found.answers[0].readable_nodes) == 1
