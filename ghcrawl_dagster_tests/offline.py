"""Drives planning and reading against the simulator's answers, with no socket in between."""

import json

from ghcrawl_dagster.github.objects.repositories import Search
from ghcrawl_dagster.github.transport.asks import request_body
from ghcrawl_dagster.github.transport.responses import read_response
from ghcrawl_dagster.simulator.api import TOKEN

NOW = 1_800_000_000


def run(steps, answer):
    try:
        asks = next(steps)
        while True:
            asks = steps.send([answer(ask) for ask in asks])
    except StopIteration as stop:
        return stop.value


def drive(steps, api, alter=lambda ask, page: page):
    """`alter` sees each page of a search."""

    def answer(ask):
        response = api.answer(request_body([ask]), {"authorization": f"Bearer {TOKEN}", "x-github-next-global-id": "1"})
        (found,) = read_response([ask], 200, {}, json.dumps(response.body).encode(), NOW).answers
        return alter(ask, found) if isinstance(ask, Search) else found

    api.points = None
    return run(steps, answer)
