from datetime import UTC, datetime, timedelta

from ghcrawl_dagster.postgres.selection import Selection
from ghcrawl_dagster.postgres.watched_gains import WatchedGains
from ghcrawl_dagster_tests.activity.truth import watch_trackers
from ghcrawl_dagster_tests.rig import DAY, name_of

MARCH, HOUR = int(datetime(2025, 3, 30, tzinfo=UTC).timestamp()), 3600


def test_months_count_events_and_people_and_time_replies_by_others_who_are_not_bots(rig):
    (tracker,) = watch_trackers(rig, 0)
    name = name_of(rig.world.top(1)[0])

    def post(kind, parent, hours, author):
        at = MARCH + hours * HOUR
        made = tracker.add(kind, parent, at) if parent else tracker.open(kind, at)
        made.author = author
        return made

    issue, pull, refused, spam = (
        post(kind, None, 0, "ann") for kind in ("Issue", "PullRequest", "PullRequest", "Issue")
    )
    for hours, author in ((1, "ann"), (2, "tidy-bot"), (4, "bob"), (100, "cat")):
        post("IssueComment", issue, hours, author)
    post("PullRequestReview", pull, 10, "dan")
    post("IssueComment", spam, 1, "eve")
    issue.state, issue.closed = "CLOSED", MARCH + 5 * DAY
    pull.state, pull.closed = "MERGED", MARCH + 3 * DAY
    refused.state, refused.closed = "CLOSED", MARCH + DAY

    rig.sync(GHCRAWL_ACTIVITY="false")
    assert f"`ghcrawl sync --activity {name}`" in rig.cli("activity", name).stderr
    assert rig.cli("sync", "--activity", name).exit_code == 0
    spam.hidden = True
    rig.sync()
    assert [list(month.values())[1:] for month in rig.json("activity", name)] == [
        ["2025-03-01", 1, 0, 2, 0, 7, None, 3, 1],
        ["2025-04-01", 0, 1, 0, 1, None, 72, 1, 0],
    ]
    assert rig.cli("activity", name).stdout.splitlines()[2].split() == "2025-04 0 1 0 1 3 days 1 0".split()  # noqa: SIM905


def test_the_report_takes_a_copy_for_whole_while_it_is_synced_however_quiet_it_is(rig):
    def whole():
        today = rig.clock.utcnow().date()
        gains = WatchedGains(Selection(rig.database, None), today - timedelta(days=7), today)
        return [row.is_whole for row in gains.activity(gains.members(9)).values()]

    _, without_issues = watch_trackers(rig, 5, 5)
    without_issues.has_issues = False
    for activity, expected in (("true", True), ("true", True), ("false", False)):
        rig.clock.advance(5 * DAY)
        rig.sync(GHCRAWL_ACTIVITY=activity)
        assert whole() == [expected] * 2
