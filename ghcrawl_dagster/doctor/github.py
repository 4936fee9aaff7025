"""Runs the checks of GitHub in order, and holds those of the token, its limits and the latency."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import asdict, replace
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

from ghcrawl_dagster.clock import Clock
from ghcrawl_dagster.doctor.findings import Finding, HarmlessError, NotTriedError, Outcome, run_check
from ghcrawl_dagster.doctor.repositories import RepositoryChecks
from ghcrawl_dagster.doctor.search import SearchChecks
from ghcrawl_dagster.doctor.sender import MAX_POINTS, Sender, SentRequest
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.github.transport.asks import GraphQLAsk, Ping, RequestKind, RestAsk
from ghcrawl_dagster.github.transport.sizing import TARGET_RESPONSE_S, TIMEOUT_S
from ghcrawl_dagster.github.transport.steps import Steps, fetch
from ghcrawl_dagster.search.vetting import require_known_values
from ghcrawl_dagster.settings.environment import Settings
from ghcrawl_dagster.sync.declarations import Part
from ghcrawl_dagster.sync.parts import PARTS
from ghcrawl_dagster.values.wording import duration

_TOKEN = "Token"
_COUNT = "Search count"
_PAGE = "Search page"


class _RestRateLimit(RestAsk[int]):
    """An ask that costs nothing, for the rate limit in its response's headers. Its answer is the HTTP status."""

    kind = RequestKind("rate_limit", initial_capacity=1, min_capacity=1, max_capacity=1)

    def path(self) -> str:
        return "/rate_limit"

    def read(self, status: int, value: Any, links: Mapping[str, str]) -> int:
        return status


class GitHubChecks:
    def __init__(self, settings: Settings, clock: Clock) -> None:
        self._settings = settings
        self._clock = clock
        self._sender: Sender | None = None
        self._token_works = False

    @property
    def requests(self) -> list[SentRequest]:
        return self._sender.requests if self._sender else []

    def run(self) -> Iterator[Finding]:
        with ExitStack() as stack:
            yield run_check(_TOKEN, lambda: self._token(stack))
            yield self._run_steps("GraphQL limit", self._graphql_limit(), is_required=False)
            yield self._run_steps("REST limit", self._rest_limit(), is_required=False)

            search = SearchChecks()
            yield self._run_steps(_COUNT, search.count())
            yield self._run_steps(_PAGE, search.page())
            yield self._run_steps("Search sums", search.sums())
            yield self._run_steps("Query", self._query())

            repositories = RepositoryChecks(search.repositories)
            yield self._run_steps("Lookup", repositories.lookup())
            yield self._run_steps("Names", repositories.names(), is_required=False)
            yield self._run_steps("Owner's list", repositories.listing(), is_required=False)
            for part in PARTS:
                yield self._check_part(part, repositories)

            # This check costs the most, so it comes last, where running out of points or time loses no other.
            yield self._run_steps("Search cap", search.cap())
            yield run_check("Latency", self._latency, is_required=False)

    def measurements(self) -> dict[str, object] | None:
        """Returns what `--json` says of GitHub, or None if the settings did not allow a request."""
        if not self._sender:
            return None
        rate_limits = {}
        for name, bucket in (("graphql", GraphQLAsk.bucket), ("rest", RestAsk.bucket)):
            rate_limit = self._sender.rate_limits.get(bucket)
            rate_limits[name] = asdict(rate_limit) if rate_limit else None
        return {
            "host": urlsplit(self._settings.github.endpoint).hostname,
            "token_kind": self._settings.github.token_kind,
            "rate_limits": rate_limits,
            "clock_offset_s": self._sender.clock_offset_s,
            "latency_s": self._slowest_answers(),
            "requests": [asdict(request) for request in self.requests],
        }

    def _run_steps(self, name: str, steps: Steps[str], is_required: bool = True) -> Finding:
        finding = run_check(name, lambda: self._working_sender().run(name, steps), is_required)
        if finding.outcome in (Outcome.OK, Outcome.NOT_TRIED):
            return finding
        # A node that could not be read does not keep GitHub's explanation, which may name a field or a policy.
        for request in self.requests:
            has_unexpected_error = bool(set(request.error_types) - {"NOT_FOUND"})
            if request.check == name and has_unexpected_error and not request.fault:
                return replace(finding, message=f"{finding.message} GitHub's answer was {request.message}")
        return finding

    def _working_sender(self) -> Sender:
        if not self._sender or not self._token_works:
            raise NotTriedError("It needs GitHub to answer this token.")
        return self._sender

    def _token(self, stack: ExitStack) -> str:
        github = self._settings.github
        self._sender = stack.enter_context(closing(Sender(github, self._clock)))
        self._sender.run(_TOKEN, fetch(Ping()))
        self._token_works = True
        return f"{urlsplit(github.endpoint).hostname} accepts {github.token_setting} (kind: {github.token_kind})."

    def _graphql_limit(self) -> Steps[str]:
        yield from ()  # The answer to the token's check has given it.
        return self._describe_limit(GraphQLAsk.bucket, "points")

    def _rest_limit(self) -> Steps[str]:
        status = yield from fetch(_RestRateLimit())
        # A server with no limits answers 404.
        if status not in (HTTPStatus.OK, HTTPStatus.NOT_FOUND):
            raise HarmlessError(f"The REST API answers HTTP {status}. Check that no proxy or policy blocks it.")
        return self._describe_limit(RestAsk.bucket, "requests")

    def _describe_limit(self, bucket: str, unit: str) -> str:
        rate_limit = self._working_sender().rate_limits.get(bucket)
        if not rate_limit:
            raise HarmlessError("The server reports none, as is usual on Enterprise Server. Nothing needs to be done.")
        description = (
            f"{rate_limit.remaining:,} of {rate_limit.limit:,} {unit} an hour are left, "
            f"and the limit resets in {duration(max(rate_limit.reset_in_s, 0))}."
        )
        if rate_limit.remaining < MAX_POINTS:
            raise HarmlessError(f"Only {description} A run would wait for that.")
        return description

    def _query(self) -> Steps[str]:
        try:
            query = self._settings.query
        except GhcrawlError:
            raise NotTriedError("It needs a query that can be parsed.") from None
        yield from require_known_values(query)
        return f"GitHub knows everything that `{query}` names." if query.terms else "It names nothing to look up."

    def _check_part(self, part: Part, repositories: RepositoryChecks) -> Finding:
        """Probes a part even if it is switched off, since a flag can switch it on."""

        def probe() -> Steps[str]:
            reader = part.reader_class(self._settings.variables)
            return (yield from reader.probe(repositories.sample()))

        finding = self._run_steps(part.title, probe(), is_required=False)
        if finding.outcome is Outcome.WARNING and part.switch:
            advice = f"With {part.switch_option.variable}=false, a sync leaves this part out."
            return replace(finding, message=f"{finding.message.rstrip('.')}. {advice}")
        return finding

    def _latency(self) -> str:
        self._working_sender()
        seconds_by_check = self._slowest_answers()
        shown_checks = [_COUNT, _PAGE, *(part.title for part in PARTS)]
        timings = [
            f"{check.lower()} {seconds:.2f} s"
            for check, seconds in seconds_by_check.items()
            if check in shown_checks or seconds > TARGET_RESPONSE_S
        ]
        if not timings:
            raise NotTriedError("It needs answers from search.")
        description = f"The slowest answers took: {', '.join(timings)}."
        if max(seconds_by_check.values()) > TARGET_RESPONSE_S:
            raise HarmlessError(
                f"{description} GitHub ends a request after {TIMEOUT_S} s, so expect smaller requests and slower runs."
            )
        return description

    def _slowest_answers(self) -> dict[str, float]:
        """Returns the seconds that each check's slowest good answer took."""
        seconds_by_check: dict[str, float] = {}
        for request in self.requests:
            if not request.fault:
                seconds_by_check[request.check] = max(request.seconds, seconds_by_check.get(request.check, 0))
        return seconds_by_check
