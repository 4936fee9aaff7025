import random
from datetime import UTC, datetime

import dagster as dg
import pytest

from ghcrawl_dagster.defs.jobs import WATCHED
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.sync.syncs import SyncStore
from ghcrawl_dagster.simulator.api import Response
from ghcrawl_dagster.simulator.server import SimulatedClock
from ghcrawl_dagster.simulator.tracker import EVENTS_THAT_UPDATE_ITEM, SILENT_EVENTS
from ghcrawl_dagster.sync.activity.changes import MARGIN_ITEMS
from ghcrawl_dagster_tests.rig import DAY, name_of
from ghcrawl_dagster_tests.sync.activity.truth import now, stored, truth, watch_trackers, writers

PROBED = 2 * MARGIN_ITEMS


def spent(rig, *names, **options):
    before = rig.api.stats.copy()
    sync = rig.sync(*names, **options)
    return sync, rig.api.stats - before


def differences(sync):
    return [note for note in sync.notes if "star history" not in note]


def test_every_list_is_read_to_its_end_and_any_text_is_kept(rig, caplog):
    tracker, _ = watch_trackers(rig, 30, 0)
    pull, at = tracker.items("PullRequest")[0], now(rig) - DAY
    pull.labels, pull.body = tuple(f"label {n}" for n in range(150)), "a\x00b" + "x" * 262_000
    thread = tracker.add("PullRequestReviewThread", pull, at)
    for _ in range(230):
        tracker.add("IssueComment", pull, at)
        tracker.add("PullRequestReviewComment", thread, at)
        tracker.add_review(pull, at)
    result = rig.materialize(WATCHED)
    assert stored(rig) == truth(rig)
    assert "Reading up to 30 issues and pull requests in full: 2 to 4 points" in caplog.text
    assert [check.passed for check in result.get_asset_check_evaluations()] == [True] * 5
    shown = {
        event.asset_key.to_user_string(): event.materialization.metadata
        for event in result.get_asset_materialization_events()
    }
    assert shown["reviews"]["dagster/row_count"].value == len(list(tracker.visible("PullRequestReview")))
    assert "issue_id" in [column.name for column in shown["comments"]["dagster/column_schema"].schema.columns]


def test_a_quiet_day_reads_nothing_and_a_new_comment_writes_two_rows(rig):
    tracker, *_ = watch_trackers(rig, 250, 20, 0)
    rig.sync()
    before = writers(rig)
    rig.clock.advance(DAY)
    sync, cost = spent(rig)
    assert cost["points"] == 3
    assert cost["posts"] == 0
    assert "every count agrees" in sync.results["Activity"]

    comment = tracker.add("IssueComment", tracker.items("PullRequest")[3], now(rig))
    assert spent(rig)[1]["posts"] < 40
    rig.sync(full=True)
    assert {key for key, writer in writers(rig).items() if before.get(key) != writer} == {
        comment.node_id,
        comment.item.node_id,
    }
    assert stored(rig) == truth(rig)


@pytest.mark.slow
@pytest.mark.parametrize("our_clock_days", [0, 20])
def test_nothing_is_lost_to_one_second_a_trailing_stamp_or_our_clock(rig, our_clock_days):
    (tracker,) = watch_trackers(rig, 300)
    rig.clock = SimulatedClock()
    rig.clock.advance(now(rig) - rig.clock.now() + our_clock_days * DAY)
    rig.sync()
    at = now(rig)
    for item in tracker.items("Issue"):
        item.title, item.updated = "In bulk", at
    rig.sync()
    tracker.items("Issue")[0].title = "Again, within that second"
    late = tracker.items("PullRequest")[0]
    late.title, late.updated = "Stamped before the last sync, and shown after it", at - 60
    rig.api.clock.advance(DAY)
    rig.sync()
    assert stored(rig) == truth(rig)
    assert spent(rig)[1]["posts"] == 0


@pytest.mark.slow
def test_what_vanishes_is_marked_with_what_hung_under_it_and_can_come_back(rig):
    (tracker,) = watch_trackers(rig, 700)
    rig.sync()
    everything = stored(rig)
    recent, old = tracker.items("Issue")[-9], tracker.items("PullRequest")[0]
    recent.hidden = True
    assert spent(rig)[1]["items"] < PROBED + 110, "the sweep ends where the counts agree"
    old.hidden = True
    rig.sync()
    assert stored(rig) == truth(rig) != everything
    assert writers(rig).keys() == everything.keys()
    recent.hidden = old.hidden = False
    rig.sync()
    assert stored(rig) == everything


@pytest.mark.slow
def test_silent_changes_are_caught_by_the_monthly_reading(rig):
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
def test_a_null_an_error_or_a_disabled_tracker_is_no_deletion_and_is_named(rig):
    no_issues, no_pulls, partly, banned = watch_trackers(rig, 20, 20, 20, 20)
    rig.sync()
    everything = stored(rig)
    no_issues.has_issues, rig.world.repos[banned.repo_id].forbidden = False, True
    for pull in no_pulls.items("PullRequest"):
        pull.hidden = True
    comment = next(each for each in partly.visible("IssueComment") if each.item.kind == "Issue")
    comment.forbidden = partly.items("PullRequest")[0].forbidden = True
    result = rig.materialize(WATCHED, {"ops": {"watched_repositories": {"config": {"full": True}}}})
    assert stored(rig) == everything
    told = " ".join(rig.json("status", "--syncs")[0]["warnings"])
    for words in (
        "GitHub lists none",
        "(forbidden to this token)",
        f"{name_of(rig.world.top(3)[2])}: its pull requests could not",
    ):
        assert words in told
    assert {check.severity for check in result.get_asset_check_evaluations() if not check.passed} == {
        dg.AssetCheckSeverity.WARN
    }


@pytest.mark.slow
def test_rows_that_were_lost_are_mended_and_many_that_cannot_be_read_fail_the_run(rig):
    (tracker,) = watch_trackers(rig, 40)
    rig.sync()
    rig.database.execute("delete from comments; delete from issues where number < 9")
    assert differences(rig.sync()) == []
    assert stored(rig) == truth(rig)

    for _ in range(11):
        tracker.add("IssueComment", issue := tracker.items("Issue")[0], now(rig)).forbidden = True
    with pytest.raises(GhcrawlError, match=rf"failed its proof.*#{issue.number}: GitHub counts \d+ comments"):
        rig.sync()
    assert rig.cli("status", "--syncs", "--check").exit_code == 1


@pytest.mark.slow
def test_an_issue_that_moves_to_another_repository_is_gone_from_this_one(rig):
    (tracker,) = watch_trackers(rig, 10)
    rig.sync()
    moved = tracker.items("Issue")[0]
    tracker._items.remove(moved)
    key = moved.node_id
    moved.repo_id = 999_999  # its old id still finds it
    rig.sync()
    assert key not in stored(rig)


@pytest.mark.slow
def test_since_limits_the_copy_and_an_earlier_date_fills_in_the_rest(rig):
    (tracker,) = watch_trackers(rig, 200)
    for days in (50, 200):
        since = datetime.fromtimestamp(now(rig) - days * DAY, UTC).replace(hour=0, minute=0, second=0)
        rig.set(GHCRAWL_ACTIVITY_SINCE=since.date())
        sync, cost = spent(rig)
        assert stored(rig) == truth(rig, since.timestamp())
        assert differences(sync) == []
        assert cost["posts"] < 20 * days
    tracker.items("Issue")[-1].hidden = tracker.items("PullRequest")[-1].hidden = True
    tracker.add("IssueComment", tracker.items("Issue")[0], now(rig))
    rig.sync(full=True)
    assert stored(rig) == truth(rig, since.timestamp())
    assert f"updated since {since.date()}" in rig.cli("activity", name_of(rig.world.top(1)[0])).stderr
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
        by_update[place].sorted_as = by_update[place].updated
        tracker.add("IssueComment", by_update[place], now(rig))
    rig.sync()
    assert stored(rig) == truth(rig)


@pytest.mark.slow
@pytest.mark.parametrize("full", [False, True])
def test_since_narrows_a_copy_that_was_cut_short(rig, full):
    watch_trackers(rig, 400)
    rig.api.intercept = lambda _: Response(503, b"") if rig.api.stats["items"] > 150 else None
    with pytest.raises(GhcrawlError, match="HTTP 503"):
        rig.sync(GHCRAWL_CONCURRENCY=1)
    rig.calm()
    left_over = stored(rig)
    assert rig.sql("select read_at, is_complete from readings where part = 'activity'") == [(None, False)]

    since = datetime.fromtimestamp(now(rig) - 60 * DAY, UTC).replace(hour=0, minute=0, second=0)
    sync = rig.sync(full=full, GHCRAWL_ACTIVITY_SINCE=since.date())
    assert left_over
    assert stored(rig) == left_over | truth(rig, since.timestamp())
    assert differences(sync) == []
    assert rig.sql("select covers_from, is_complete from readings where part = 'activity'") == [(since, True)]


@pytest.mark.slow
def test_one_huge_thread_blocks_nothing(rig):
    (tracker,) = watch_trackers(rig, 12)
    huge = tracker.items("Issue")[2]
    for _ in range(60):
        tracker.add("IssueComment", huge, huge.updated)
    execute = rig.api._execute

    def time_out_on_many_of_its_comments(request, new_ids):
        response = execute(request, new_ids)
        served = sum(f"'{comment.node_id}'" in str(response.body) for comment in huge.children)
        return Response(502, b"") if served > 12 else response

    rig.api._execute = time_out_on_many_of_its_comments
    assert differences(rig.sync()) == []
    assert stored(rig) == truth(rig)


@pytest.mark.slow
@pytest.mark.parametrize("since", ["", "2001-01-01"])
def test_an_item_that_always_fails_is_stepped_over_and_named_every_day(rig, since):
    (tracker,) = watch_trackers(rig, 16)
    poison = tracker.items("PullRequest")[2]
    rig.fail_on(lambda query, body: "fragment item" in query and f"'{poison.node_id}'" in body)
    for _ in range(2):
        tracker.add("IssueComment", tracker.items("PullRequest")[-1], now(rig))
        assert len(differences(rig.sync(GHCRAWL_ACTIVITY_SINCE=since))) == 1
        assert stored(rig) == {
            key: row for key, row in truth(rig).items() if tracker.posts[int(key.split("_")[2])].item is not poison
        }
        rig.clock.advance(DAY)
    assert "is not complete" in rig.cli("activity", name_of(rig.world.top(1)[0])).stderr


@pytest.mark.slow
def test_a_walk_that_cannot_go_on_fails_every_sync_until_it_can(rig):
    (tracker,) = watch_trackers(rig, 16)
    rig.sync()
    tracker.happen("comment", now(rig))
    broken = [True]
    rig.fail_on(lambda query, _: broken and "list:" in query)
    for _ in range(2):
        with pytest.raises(GhcrawlError, match=r"failed its proof.*timing out or failing"):
            rig.sync()
    broken.clear()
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
def test_a_count_that_stays_too_high_is_named_each_day_and_looked_into_once(rig):
    (tracker,) = watch_trackers(rig, 60)
    execute, count = rig.api._execute, f"'totalCount': {len(tracker.items('Issue'))},"

    def one_too_many(request, new_ids):
        response = execute(request, new_ids)
        for answer in filter(None, response.body["data"].values()):
            listed = answer.get("list" if "list: issues" in request["query"] else "issues", {})
            if count in f"{listed}".replace("}", ","):
                listed["totalCount"] += 1
        return response

    rig.api._execute = one_too_many
    rig.sync()
    sync, cost = spent(rig)
    assert len(differences(sync)) == 1
    assert cost["items"] == 60, "only the probe lists them"


@pytest.mark.slow
def test_past_stars_and_activity_can_run_side_by_side_in_two_processes(rig):
    watch_trackers(rig, 5)
    rig.sync()
    SyncStore(rig.database).lock(["past_stars"])
    SyncStore(rig.database).continue_with(1, "past_stars", is_alone=False)
    assert rig.materialize(WATCHED[2:]).success
    assert "Another sync is already running" in rig.cli("sync").stderr


@pytest.mark.slow
def test_a_large_copy_that_is_cut_short_goes_on_from_both_ends_and_catches_up(rig):
    (tracker,) = watch_trackers(rig, 2_600)
    rig.api.intercept = lambda _: Response(503, b"") if rig.api.stats["items"] > 1_300 else None
    with pytest.raises(GhcrawlError, match="HTTP 503"):
        rig.sync()
    assert "is not complete" in rig.cli("activity", name_of(rig.world.top(1)[0])).stderr
    rig.clock.advance(3600)
    for item in (tracker.items("Issue")[0], tracker.items("Issue")[-1]):
        tracker.add("IssueComment", item, now(rig))
    rig.clock.advance(3600)
    rig.calm()
    rig.sync()
    assert stored(rig) == truth(rig)
    assert rig.api.stats["items"] < 2_600 + 1_000


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_any_events_between_and_during_syncs(rig, seed):
    draw, trackers = random.Random(seed), watch_trackers(rig, 150, 25, 1)

    def happen(events, count):
        for _ in range(count):
            rig.clock.advance(draw.choice([0, 0, 1, 40]))
            draw.choice(trackers).happen(draw.choice(events), now(rig))

    for _ in range(5):
        silent = draw.random() < 0.4
        happen(EVENTS_THAT_UPDATE_ITEM + SILENT_EVENTS * silent, draw.randrange(40))
        if draw.random() < 0.6:
            rig.api.intercept = lambda _: (
                happen(EVENTS_THAT_UPDATE_ITEM, 2) or (Response(502, b"") if draw.random() < 0.1 else None)
            )
            rig.sync()
            rig.calm()
        rig.clock.advance(draw.choice([0, 3600, DAY]))
        assert differences(rig.sync(full=silent)) == []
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
