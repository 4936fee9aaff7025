from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import UTC, datetime
from itertools import pairwise

import pytest

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.github.objects.repositories import Search
from ghcrawl_dagster.github.transport import responses
from ghcrawl_dagster.github.transport.dispatcher import Dispatcher
from ghcrawl_dagster.github.transport.pacing import Pacer
from ghcrawl_dagster.github.transport.responses import Fault
from ghcrawl_dagster.github.transport.sizing import Sizer
from ghcrawl_dagster.settings.environment import Settings
from ghcrawl_dagster.simulator.api import TOKEN, Api, Response
from ghcrawl_dagster.simulator.server import serving
from ghcrawl_dagster.simulator.world import World
from ghcrawl_dagster.values.pace import LearntPace

PAGE = Search("stars:>=0 sort:stars")
SECONDARY = {"message": "You have exceeded a secondary rate limit."}


@pytest.fixture
def api(clock):
    return Api(World(150), clock)


@pytest.fixture
def ask(api, clock):
    def steps(asks):
        return (yield asks)

    def ask(*asks, **variables):
        settings = Settings({"GITHUB_GRAPHQL_URL": url, "GITHUB_TOKEN": TOKEN, "GHCRAWL_CONCURRENCY": "1"} | variables)
        return stack.enter_context(closing(Dispatcher(replace(settings.github, concurrency=1), clock))).run(steps(asks))

    with serving(api) as url, ExitStack() as stack:
        yield ask


def script(api, *responses, then=None):
    """Returns the list that the requests' times are added to."""
    pending, times = list(responses), []

    def intercept(_):
        times.append(api.clock.now())
        return pending.pop(0) if pending else then

    api.intercept = intercept
    return times


def waits(times):
    return [after - before for before, after in pairwise(times)]


def rows_asked(variables):
    return sum(value for name, value in variables.items() if name.startswith("first"))


@pytest.mark.parametrize(
    "fault",
    [
        Response(0, b""),
        Response(200, b""),
        Response(200, b'{"data":', {"Content-Length": 999}),
        Response(200, b"not gzip", {"Content-Encoding": "gzip"}),
        Response(200, {"errors": [{"message": "Oops"}]}),
        Response(401, {"message": "Bad credentials"}),
        Response(500, b""),
        Response(503, {"message": "No server"}),
    ],
)
def test_a_passing_fault_is_retried(api, ask, fault):
    times = script(api, fault, fault, fault)
    assert len(ask(PAGE)[0].nodes) == 100
    assert len(times) == 4


def test_spent_points_are_waited_for_before_any_refusal(api, ask, caplog):
    api.points = 4
    assert len(ask(*[PAGE] * 30)) == 30
    assert api.stats["points"] > 8
    assert api.stats["refused"] == 0
    assert "rate limit: waiting until 20" in caplog.text


def test_a_refusal_with_points_showing_waits_for_the_reset(api, ask, clock):
    reset = int(clock.now()) + 1800
    headers = {"x-ratelimit-remaining": 900, "x-ratelimit-reset": reset}
    times = script(api, Response(200, {"errors": [{"type": "RATE_LIMIT"}]}, headers))
    ask(PAGE)
    assert reset <= times[1] < reset + 60


def test_secondary_limits_wait_in_the_documented_order(api, ask, clock):
    spent = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(clock.now()) + 700}
    told, bare = Response(403, SECONDARY, spent | {"retry-after": 100}), Response(429, b"")
    times = script(api, told, Response(403, SECONDARY, spent), None, bare, bare)
    ask(*[PAGE] * 2)
    assert [wait // 20 * 20 for wait in waits(times)[:5]] in ([100, 600, 0, 60, 120], [100, 580, 0, 60, 120])


def test_a_limit_that_never_lifts_ends_the_run(api, ask):
    times = script(api, then=Response(403, SECONDARY))
    with pytest.raises(GhcrawlError, match="still limits"):
        ask(PAGE)
    assert len(times) == 7


def test_a_long_outage_costs_few_requests_and_ends_with_the_last_status(api, ask):
    times = script(api, then=Response(503, {"message": f"No server for {TOKEN}"}))
    with pytest.raises(GhcrawlError, match=r"GHCRAWL_OUTAGE_S.*HTTP 503: No server for \*\*\*"):
        ask(PAGE)
    assert len(times) < 40
    assert 900 <= times[-1] - times[0] < 960


def test_a_wrong_token_is_named_and_not_taken_for_a_spent_limit(api, ask, clock):
    started = clock.now()
    with pytest.raises(GhcrawlError, match="rejects GITHUB_TOKEN"):
        ask(PAGE, GITHUB_TOKEN="mistyped")
    assert clock.now() - started < 60


def test_a_redirect_is_not_followed(api, ask):
    elsewhere = Api(World(1))
    with serving(elsewhere) as url:
        script(api, then=Response(307, b"", {"Location": url}))
        with pytest.raises(GhcrawlError, match="HTTP 307"):
            ask(PAGE)
    assert elsewhere.stats["requests"] == 0


def test_neither_a_proxy_nor_netrc_meddles_with_a_loopback_request(ask, monkeypatch, tmp_path):
    proxy = Api(World(1))
    (tmp_path / "netrc").write_text("default login me password other")
    with serving(proxy) as url:
        monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
        monkeypatch.setenv("http_proxy", url)
        monkeypatch.setenv("no_proxy", "")
        assert ask(PAGE)[0].count == 150
    assert proxy.stats["requests"] == 0


def test_requests_start_at_one_page_and_never_pass_four(api, ask):
    sizes = []
    api.intercept = lambda variables: sizes.append(rows_asked(variables))
    ask(*[PAGE] * 40)
    assert sizes[0] == 100
    assert max(sizes) == 400


@pytest.mark.parametrize(
    "too_big", [Response(502, b"<html>"), Response(200, {"errors": [{"type": "RESOURCE_LIMITS_EXCEEDED"}]})]
)
def test_a_request_shrinks_below_one_page_if_need_be(api, ask, too_big):
    api.intercept = lambda variables: too_big if rows_asked(variables) > 40 else None
    pages = ask(PAGE, PAGE)
    for page in pages:
        assert 0 < len(page.nodes) <= 40
        assert page.has_next


def test_size_follows_latency_and_grows_back_slowly_after_a_timeout():
    sizer = Sizer(Search.kind)
    for _ in range(20):
        sizer.record_success(sizer.capacity, seconds=sizer.capacity * 0.045)
    assert sizer.capacity == 155
    for _ in range(2):
        sizer.record_failure(Fault.TIMEOUT, 155, 155, seconds=10.5, is_retry=False)
    assert sizer.capacity == 77
    for _ in range(10):
        sizer.record_success(sizer.capacity, seconds=1)
    assert 110 < sizer.capacity < 135


def test_a_timeout_that_comes_before_ten_seconds_is_not_met_again_and_again():
    sizer, timeouts = Sizer(Search.kind), 0
    for _ in range(700):
        if sizer.capacity > 200:
            timeouts += 1
            sizer.record_failure(Fault.TIMEOUT, sizer.capacity, sizer.capacity, seconds=2, is_retry=False)
        else:
            sizer.record_success(sizer.capacity, seconds=sizer.capacity / 100)
    assert timeouts <= 2
    assert sizer.capacity > 140


def test_requests_that_are_refused_together_cut_the_pace_once():
    pacer = Pacer(
        Settings({"GITHUB_TOKEN": "t"}).github, LearntPace("other", 4, 3, datetime.fromtimestamp(0, UTC)), now=0
    )
    for second in range(0, 100, 2):
        pacer.budget.end(pacer.start("graphql", second, 6), 6)
    for arrival in range(4):
        pacer.observe(responses.Response([None], Fault.SECONDARY_LIMIT), "graphql", sent_at=100, now=101 + arrival)
    assert 2.7 < pacer.budget.learnt < 2.8
    assert 160 < pacer.not_before("graphql", now=101) == pacer.not_before("core", now=101) < 170


def test_a_spent_bucket_holds_up_only_its_own_requests():
    pacer = Pacer(Settings({"GITHUB_TOKEN": "t"}).github, None, now=0)
    pacer.observe(responses.Response([[]], rate_limit=responses.RateLimit(1000, 0, 900)), "core", sent_at=100, now=101)
    assert pacer.not_before("core", now=101) == 1002
    assert pacer.not_before("graphql", now=101) == 0


def test_rest_keeps_to_900_requests_a_minute():
    pacer = Pacer(Settings({"GITHUB_TOKEN": "t"}).github, None, now=0)
    for n in range(900):
        assert pacer.not_before("core", now=101) <= 100 + n / 100
        pacer.start("core", 100 + n / 100, expected_s=0)
    assert pacer.not_before("core", now=101) == 160
    assert pacer.not_before("graphql", now=101) < 110
