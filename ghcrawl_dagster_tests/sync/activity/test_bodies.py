"""GHCRAWL_BODIES=false."""

import re

import pytest

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.simulator.api import Response
from ghcrawl_dagster_tests.rig import DAY
from ghcrawl_dagster_tests.sync.activity.truth import TABLES, now, stored, truth, watch_trackers


def bodies(rig):
    return {body for table, _ in TABLES.values() for (body,) in rig.sql(f"select body from {table}")}


def test_no_body_is_asked_for_or_stored_and_turning_them_on_fills_them_in_even_after_a_stop(rig):
    (tracker,) = watch_trackers(rig, 130)
    long_thread = tracker.open("Issue", now(rig) - 3 * DAY)
    for _ in range(60):
        tracker.add("IssueComment", long_thread, now(rig) - 2 * DAY)
    rig.set(GHCRAWL_OUTAGE_S=1, GHCRAWL_CONCURRENCY=1)
    rig.fail_on(lambda document, _: re.search(r"\bbody\b", document))
    for _ in range(2):
        sync = rig.sync(GHCRAWL_BODIES=False)
        assert "every count agrees" in sync.results["Activity"]
        rig.clock.advance(DAY)
        tracker.add("IssueComment", long_thread, now(rig))
    assert bodies(rig) == {None}
    assert "was read without bodies" in rig.cli("deposit", "--output", "data", "--bodies").stderr

    rig.calm()
    rig.api.intercept = lambda _: Response(503, b"") if len(bodies(rig)) > 1 else None
    with pytest.raises(GhcrawlError):
        rig.sync()
    assert len(bodies(rig)) == 2
    assert rig.sql("select is_complete from readings where part = 'activity'") == [(False,)]
    rig.calm()
    rig.sync()
    assert stored(rig) == truth(rig)
    assert " and 0 pull requests read" in rig.sync().results["Activity"]

    rig.sync(full=True, GHCRAWL_BODIES=False)
    assert bodies(rig) == {None}
