"""Syncs of activity against the simulator. After each one, the stored rows should equal the simulator's truth."""

import random
from datetime import UTC, datetime

import dagster as dg
import pytest

from ghcrawl_dagster.defs.jobs import SYNC_ASSETS
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.sync.syncs import SyncStore
from ghcrawl_dagster.simulator.api import Response
from ghcrawl_dagster.simulator.server import SimulatedClock
from ghcrawl_dagster.simulator.tracker import EVENTS_THAT_UPDATE_ITEM, SILENT_EVENTS
from ghcrawl_dagster.sync.activity.changes import MARGIN_ITEMS
from ghcrawl_dagster_tests.rig import DAY, name_of
from ghcrawl_dagster_tests.sync.activity.truth import now, stored, truth, watch_trackers, writers

# A probe lists this many items: some of the issues, and as many of the pull requests.
PROBED_ITEMS = 2 * MARGIN_ITEMS
HOUR = 3600


def sync_with_cost(rig):
    """Syncs, and returns the sync with the simulator's counts of what it served."""
    before = rig.api.stats.copy()
    sync = rig.sync()
    return sync, rig.api.stats - before


def cost_of_sync(rig):
    _, cost = sync_with_cost(rig)
    return cost


def differences(sync):
    """Returns the sync's warnings about the activity."""
    return [note for note in sync.notes if "star history" not in note]


def midnight(rig, days_ago):
    return datetime.fromtimestamp(now(rig) - days_ago * DAY, UTC).replace(hour=0, minute=0, second=0)


def activity_notices(rig):
    """Returns what `ghcrawl activity` says about the state of the first repository's copy."""
    return rig.cli("activity", name_of(rig.world.top(1)[0])).stderr


def start_outage_after(rig, item_count):
    rig.api.intercept = lambda _: Response(503, b"") if rig.api.stats["items"] > item_count else None


def test_every_list_is_read_to_its_end_and_any_text_is_kept(rig, caplog):
    tracker, _ = watch_trackers(rig, 30, 0)
    at = now(rig) - DAY
    pull = tracker.items("PullRequest")[0]
    pull.labels = tuple(f"label {number}" for number in range(150))
    pull.body = "a\x00b" + "x" * 262_000
    thread = tracker.add("PullRequestReviewThread", pull, at)
    for _ in range(230):
        tracker.add("IssueComment", pull, at)
        tracker.add("PullRequestReviewComment", thread, at)
        tracker.add_review(pull, at)
    result = rig.materialize(SYNC_ASSETS)
    assert stored(rig) == truth(rig)
    assert "Reading up to 30 issues and pull requests in full: 2 to 4 points" in caplog.text
    assert [check.passed for check in result.get_asset_check_evaluations()] == [True] * 5
    metadata = {
        event.asset_key.to_user_string(): event.materialization.metadata
        for event in result.get_asset_materialization_events()
    }
    assert metadata["reviews"]["dagster/row_count"].value == len(list(tracker.visible("PullRequestReview")))
    assert "issue_id" in [column.name for column in metadata["comments"]["dagster/column_schema"].schema.columns]


@pytest.mark.parametrize("size", [119, 177, 400])
def test_the_two_ends_of_a_long_list_meet_with_hardly_any_item_read_twice(rig, size):
    (tracker,) = watch_trackers(rig, 0)
    for number in range(size):
        tracker.add("Issue", None, now(rig) - 9 * DAY + number)
    cost = cost_of_sync(rig)
    assert stored(rig) == truth(rig)
    assert cost["items"] <= size + 5  # The two probes list items too.


def test_a_quiet_day_reads_nothing_and_a_new_comment_writes_two_rows(rig):
    tracker, *_ = watch_trackers(rig, 250, 20, 0)
    rig.sync()
    before = writers(rig)
    rig.clock.advance(DAY)
    sync, cost = sync_with_cost(rig)
    assert cost["points"] == 3
    assert cost["posts"] == 0
    assert "every count agrees" in sync.results["Activity"]

    comment = tracker.add("IssueComment", tracker.items("PullRequest")[3], now(rig))
    assert cost_of_sync(rig)["posts"] < 40
    rig.sync(full=True)
    written_ids = {node_id for node_id, writer in writers(rig).items() if before.get(node_id) != writer}
    assert written_ids == {comment.node_id, comment.item.node_id}
    assert stored(rig) == truth(rig)


@pytest.mark.slow
@pytest.mark.parametrize("days_ahead", [0, 20])
def test_no_change_is_missed_within_one_second_or_when_it_shows_late_or_our_clock_is_ahead(rig, days_ahead):
    (tracker,) = watch_trackers(rig, 300)
    rig.clock = SimulatedClock()
    rig.clock.advance(now(rig) - rig.clock.now() + days_ahead * DAY)
    rig.sync()
    at = now(rig)
    for item in tracker.items("Issue"):
        item.title = "In bulk"
        item.updated = at
    rig.sync()
    tracker.items("Issue")[0].title = "Again, within that second"
    late = tracker.items("PullRequest")[0]
    late.title = "Updated before the last sync, and shown after it"
    late.updated = at - 60
    rig.api.clock.advance(DAY)
    rig.sync()
    assert stored(rig) == truth(rig)
    assert cost_of_sync(rig)["posts"] == 0


@pytest.mark.slow
def test_a_vanished_item_and_its_children_are_marked_as_gone_and_can_come_back(rig):
    (tracker,) = watch_trackers(rig, 700)
    rig.sync()
    everything = stored(rig)
    recent = tracker.items("Issue")[-9]
    old = tracker.items("PullRequest")[0]
    recent.hidden = True
    assert cost_of_sync(rig)["items"] < PROBED_ITEMS + 110, "ids are compared only until the counts agree"
    old.hidden = True
    rig.sync()
    assert stored(rig) == truth(rig)
    assert stored(rig) != everything
    assert writers(rig).keys() == everything.keys()
    recent.hidden = False
    old.hidden = False
    rig.sync()
    assert stored(rig) == everything


@pytest.mark.slow
def test_silent_changes_are_caught_by_the_monthly_full_read(rig):
    (tracker,) = watch_trackers(rig, 40)
    rig.sync()
    for event in ("edit_review_comment", "hide_comment"):
        tracker.happen(event, now(rig))
    rig.clock.advance(29 * DAY)
    rig.sync()
    assert stored(rig) != truth(rig)
    rig.clock.advance(2 * DAY)
    rig.sync()
    assert stored(rig) == truth(rig)


@pytest.mark.slow
def test_a_null_an_error_or_a_disabled_list_gives_a_warning_and_deletes_nothing(rig):
    no_issues, no_pulls, partly_forbidden, banned = watch_trackers(rig, 20, 20, 20, 20)
    rig.sync()
    everything = stored(rig)
    no_issues.has_issues = False
    rig.world.repos[banned.repo_id].forbidden = True
    for pull in no_pulls.items("PullRequest"):
        pull.hidden = True
    comment = next(post for post in partly_forbidden.visible("IssueComment") if post.item.kind == "Issue")
    comment.forbidden = True
    partly_forbidden.items("PullRequest")[0].forbidden = True
    result = rig.materialize(SYNC_ASSETS, {"ops": {"watched_repositories": {"config": {"full": True}}}})
    assert stored(rig) == everything
    warnings = " ".join(rig.json("status", "--syncs")[0]["warnings"])
    assert "GitHub lists none" in warnings
    assert "(forbidden to this token)" in warnings
    assert f"{name_of(rig.world.top(3)[2])}: its pull requests could not" in warnings
    severities = {check.severity for check in result.get_asset_check_evaluations() if not check.passed}
    assert severities == {dg.AssetCheckSeverity.WARN}


@pytest.mark.slow
def test_rows_that_were_lost_are_read_again_and_many_that_cannot_be_read_fail_the_run(rig):
    (tracker,) = watch_trackers(rig, 40)
    rig.sync()
    rig.database.execute("delete from comments; delete from issues where number < 9")
    assert differences(rig.sync()) == []
    assert stored(rig) == truth(rig)

    issue = tracker.items("Issue")[0]
    for _ in range(11):
        tracker.add("IssueComment", issue, now(rig)).forbidden = True
    with pytest.raises(GhcrawlError, match=rf"failed its proof.*#{issue.number}: GitHub counts \d+ comments"):
        rig.sync()
    assert rig.cli("status", "--syncs", "--check").exit_code == 1


@pytest.mark.slow
def test_an_issue_that_moves_to_another_repository_is_gone_from_this_one(rig):
    (tracker,) = watch_trackers(rig, 10)
    rig.sync()
    moved = tracker.items("Issue")[0]
    tracker._items.remove(moved)
    old_id = moved.node_id
    moved.repo_id = 999_999  # A lookup of the old id still finds the issue, in this other repository.
    rig.sync()
    assert old_id not in stored(rig)


@pytest.mark.slow
def test_since_limits_the_copy_and_an_earlier_date_fills_in_the_rest(rig):
    (tracker,) = watch_trackers(rig, 200)
    for days in (50, 200):
        since = midnight(rig, days_ago=days)
        rig.set(GHCRAWL_ACTIVITY_SINCE=since.date())
        sync, cost = sync_with_cost(rig)
        assert stored(rig) == truth(rig, since.timestamp())
        assert differences(sync) == []
        assert cost["posts"] < 20 * days
    tracker.items("Issue")[-1].hidden = True
    tracker.items("PullRequest")[-1].hidden = True
    tracker.add("IssueComment", tracker.items("Issue")[0], now(rig))
    rig.sync(full=True)
    assert stored(rig) == truth(rig, since.timestamp())
    assert f"updated since {since.date()}" in activity_notices(rig)
    rig.sync(GHCRAWL_ACTIVITY_SINCE="")
    assert stored(rig) == truth(rig)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["Issue", "PullRequest"])
@pytest.mark.parametrize("places", [[7], [0, 18, 49], [45, 90, 135]])
def test_a_changed_item_that_is_listed_below_unchanged_ones_is_found(rig, kind, places):
    (tracker,) = watch_trackers(rig, 340)
    rig.sync()
    rig.clock.advance(DAY)
    by_update = sorted(tracker.items(kind), key=lambda item: (item.updated, item.serial), reverse=True)
    for place in places:
        # The item keeps its place in GitHub's order, although the comment moves its `updated_at`.
        by_update[place].sorted_as = by_update[place].updated
        tracker.add("IssueComment", by_update[place], now(rig))
    rig.sync()
    assert stored(rig) == truth(rig)


@pytest.mark.slow
@pytest.mark.parametrize("full", [False, True])
def test_since_narrows_a_copy_that_was_interrupted(rig, full):
    watch_trackers(rig, 400)
    start_outage_after(rig, 150)
    with pytest.raises(GhcrawlError, match="HTTP 503"):
        rig.sync(GHCRAWL_CONCURRENCY=1)
    rig.calm()
    left_over = stored(rig)
    assert rig.sql("select read_at, is_complete from readings where part = 'activity'") == [(None, False)]

    since = midnight(rig, days_ago=60)
    sync = rig.sync(full=full, GHCRAWL_ACTIVITY_SINCE=since.date())
    assert left_over
    assert stored(rig) == left_over | truth(rig, since.timestamp())
    assert differences(sync) == []
    assert rig.sql("select covers_from, is_complete from readings where part = 'activity'") == [(since, True)]


@pytest.mark.slow
def test_an_issue_whose_comments_time_out_is_read_in_smaller_pages(rig):
    (tracker,) = watch_trackers(rig, 12)
    huge = tracker.items("Issue")[2]
    for _ in range(60):
        tracker.add("IssueComment", huge, huge.updated)
    execute = rig.api._execute

    def time_out_on_many_of_its_comments(request, new_ids):
        response = execute(request, new_ids)
        served = [comment for comment in huge.children if f"'{comment.node_id}'" in str(response.body)]
        return Response(502, b"") if len(served) > 12 else response

    rig.api._execute = time_out_on_many_of_its_comments
    assert differences(rig.sync()) == []
    assert stored(rig) == truth(rig)


@pytest.mark.slow
@pytest.mark.parametrize("since", ["", "2001-01-01"])
def test_an_item_that_always_fails_is_skipped_with_a_warning_every_day(rig, since):
    (tracker,) = watch_trackers(rig, 16)
    poison = tracker.items("PullRequest")[2]
    rig.fail_on(lambda query, body: "fragment item" in query and f"'{poison.node_id}'" in body)
    for _ in range(2):
        tracker.add("IssueComment", tracker.items("PullRequest")[-1], now(rig))
        assert len(differences(rig.sync(GHCRAWL_ACTIVITY_SINCE=since))) == 1
        skipped_ids = {post.node_id for post in tracker.posts.values() if post.item is poison}
        assert stored(rig) == {node_id: row for node_id, row in truth(rig).items() if node_id not in skipped_ids}
        rig.clock.advance(DAY)
    assert "is not complete" in activity_notices(rig)


@pytest.mark.slow
def test_a_scan_whose_requests_fail_fails_every_sync_until_they_work(rig):
    (tracker,) = watch_trackers(rig, 16)
    rig.sync()
    tracker.happen("comment", now(rig))
    rig.fail_on(lambda query, _: "list:" in query)
    for _ in range(2):
        with pytest.raises(GhcrawlError, match=r"failed its proof.*timing out or failing"):
            rig.sync()
    rig.calm()
    assert differences(rig.sync()) == []
    assert stored(rig) == truth(rig)


@pytest.mark.slow
def test_changes_are_not_lost_to_a_day_on_which_the_list_was_empty_or_to_a_clock_that_was_ahead(rig):
    (tracker,) = watch_trackers(rig, 16)
    rig.clock.advance(9 * DAY)
    rig.sync()
    pulls = tracker.items("PullRequest")
    tracker.add("IssueComment", pulls[0], now(rig))
    for hidden in (True, False):
        rig.clock.advance(DAY)
        for pull in pulls:
            pull.hidden = hidden
        rig.sync(full=hidden)
    assert stored(rig) == truth(rig)
    rig.clock.advance(-11 * DAY)
    tracker.happen("edit_review_comment", now(rig))
    rig.sync(full=True)
    assert stored(rig) == truth(rig)


@pytest.mark.slow
def test_a_count_that_stays_too_high_is_reported_each_day_and_investigated_once(rig):
    (tracker,) = watch_trackers(rig, 60)
    execute = rig.api._execute
    issue_count = len(tracker.items("Issue"))

    def one_too_many(request, new_ids):
        response = execute(request, new_ids)
        # A page of issues has the alias "list". A probe has the issues under their own name.
        issues_key = "list" if "list: issues" in request["query"] else "issues"
        for answer in response.body["data"].values():
            issues = answer.get(issues_key, {}) if answer else {}
            if issues.get("totalCount") == issue_count:
                issues["totalCount"] += 1
        return response

    rig.api._execute = one_too_many
    rig.sync()
    sync, cost = sync_with_cost(rig)
    assert len(differences(sync)) == 1
    assert cost["items"] == 60, "only the probe lists them"


@pytest.mark.slow
def test_past_stars_and_activity_can_run_side_by_side_in_two_processes(rig):
    watch_trackers(rig, 5)
    rig.sync()
    SyncStore(rig.database).lock(["past_stars"])
    SyncStore(rig.database).continue_with(1, "past_stars", is_alone=False)
    assert rig.materialize(SYNC_ASSETS[2:]).success
    assert "Another sync is already running" in rig.cli("sync").stderr


@pytest.mark.slow
def test_a_large_copy_that_is_interrupted_resumes_from_both_ends_and_catches_up(rig):
    (tracker,) = watch_trackers(rig, 2_600)
    start_outage_after(rig, 1_300)
    with pytest.raises(GhcrawlError, match="HTTP 503"):
        rig.sync()
    assert "is not complete" in activity_notices(rig)
    rig.clock.advance(HOUR)
    for item in (tracker.items("Issue")[0], tracker.items("Issue")[-1]):
        tracker.add("IssueComment", item, now(rig))
    rig.clock.advance(HOUR)
    rig.calm()
    rig.sync()
    assert stored(rig) == truth(rig)
    assert rig.api.stats["items"] < 2_600 + 1_000


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_the_copy_is_right_after_random_events_between_and_during_syncs(rig, seed):
    draw = random.Random(seed)
    trackers = watch_trackers(rig, 150, 25, 1)

    def happen(events, count):
        for _ in range(count):
            rig.clock.advance(draw.choice([0, 0, 1, 40]))
            draw.choice(trackers).happen(draw.choice(events), now(rig))

    def disturb_request(_):
        happen(EVENTS_THAT_UPDATE_ITEM, 2)
        return Response(502, b"") if draw.random() < 0.1 else None

    for _ in range(5):
        has_silent_events = draw.random() < 0.4
        events = EVENTS_THAT_UPDATE_ITEM
        if has_silent_events:
            events += SILENT_EVENTS
        happen(events, draw.randrange(40))
        if draw.random() < 0.6:
            rig.api.intercept = disturb_request
            rig.sync()
            rig.calm()
        rig.clock.advance(draw.choice([0, HOUR, DAY]))
        # Only a full read can find the silent events.
        assert differences(rig.sync(full=has_silent_events)) == []
        assert stored(rig) == truth(rig)


def test_a_pending_review_and_its_comments_are_left_out_and_every_other_review_is_kept(rig):
    (tracker,) = watch_trackers(rig, 0)
    yesterday = now(rig) - DAY
    pull = tracker.open("PullRequest", yesterday)
    submitted_states = ["APPROVED", "CHANGES_REQUESTED", "COMMENTED", "DISMISSED"]
    for state in [*submitted_states, "PENDING"]:
        tracker.add("PullRequestReview", pull, yesterday).state = state
    shared_thread = tracker.add("PullRequestReviewThread", pull, yesterday)
    published = tracker.add("PullRequestReviewComment", shared_thread, yesterday)
    published.state = "SUBMITTED"
    draft_thread = tracker.add("PullRequestReviewThread", pull, yesterday)
    for thread in (shared_thread, draft_thread):
        tracker.add("PullRequestReviewComment", thread, yesterday).state = "PENDING"

    sync = rig.sync()
    assert rig.sql("select state from reviews order by state") == [(state,) for state in submitted_states]
    assert rig.sql("select github_id from review_comments") == [(published.node_id,)]
    assert differences(sync) == []


@pytest.mark.slow
@pytest.mark.parametrize(("readable", "allowed"), [(5, 10), (1_200, 12)])
def test_a_copy_may_lack_ten_rows_or_one_in_a_hundred_and_fails_if_it_lacks_more(rig, readable, allowed):
    (tracker,) = watch_trackers(rig, 0)
    issue = tracker.open("Issue", now(rig) - DAY)
    for _ in range(readable):
        tracker.add("IssueComment", issue, issue.created)
    for _ in range(allowed):
        tracker.add("IssueComment", issue, issue.created).forbidden = True
    (warning,) = differences(rig.sync())
    assert f"GitHub counts {readable + allowed:,} comments" in warning

    tracker.add("IssueComment", issue, now(rig)).forbidden = True
    with pytest.raises(GhcrawlError, match="GitHub counts"):
        rig.sync()
