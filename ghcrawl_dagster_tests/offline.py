"""Drives planning and reading against the simulator's answers, with no socket in between."""

import json

from ghcrawl_dagster.github.documents import request_body
from ghcrawl_dagster.github.responses import read_response
from ghcrawl_dagster.simulator.api import TOKEN

NOW = 1_800_000_000


def drive(steps, api, alter=lambda ask, page: page):
    api.points = None
    try:
        asks = next(steps)
        while True:
            asks = steps.send([alter(ask, answer(ask, api)) for ask in asks])
    except StopIteration as stop:
        return stop.value


def answer(ask, api):
    response = api.answer(request_body([ask]), {"authorization": f"Bearer {TOKEN}", "x-github-next-global-id": "1"})
    return read_response([ask], 200, {}, json.dumps(response.body).encode(), NOW).pages[0]
