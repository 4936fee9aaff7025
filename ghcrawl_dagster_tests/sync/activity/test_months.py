"""The monthly figures of `ghcrawl activity` and `monthly_activity`, and what they say about the copy's state."""

import re
from datetime import UTC, datetime

import pytest

from ghcrawl_dagster_tests.rig import DAY, name_of
from ghcrawl_dagster_tests.sync.activity.truth import now, watch_trackers

HOUR = 3600
# This is two days before the end of the month, so that later events fall in April.
MARCH = int(datetime(2025, 3, 30, tzinfo=UTC).timestamp())


def first_repository_name(rig):
    return name_of(rig.world.top(1)[0])


def latest_month(rig, *options):
    return rig.json("activity", first_repository_name(rig), *options)[-1]


def add_post(tracker, kind, parent, at, author):
    """Adds a post by this author. With no parent, it is an issue or a pull request."""
    post = tracker.add(kind, parent, at) if parent else tracker.open(kind, at)
    post.author = author
    return post


def close(item, state, at):
    item.state = state
    item.closed = at


def test_months_count_events_and_people_and_time_replies_by_others_who_are_not_bots(rig):
    (tracker,) = watch_trackers(rig, 0)
    name = first_repository_name(rig)
    issue = add_post(tracker, "Issue", None, MARCH, "ann")
    merged = add_post(tracker, "PullRequest", None, MARCH, "ann")
    refused = add_post(tracker, "PullRequest", None, MARCH, "ann")
    spam = add_post(tracker, "Issue", None, MARCH, "ann")
    for hours, author in ((1, "ann"), (2, "tidy-bot"), (4, "bob"), (100, "cat")):
        add_post(tracker, "IssueComment", issue, MARCH + hours * HOUR, author)
    add_post(tracker, "PullRequestReview", merged, MARCH + 10 * HOUR, "dan").state = "APPROVED"
    add_post(tracker, "IssueComment", spam, MARCH + HOUR, "eve")
    close(issue, "CLOSED", MARCH + 5 * DAY)
    close(merged, "MERGED", MARCH + 3 * DAY)
    close(refused, "CLOSED", MARCH + DAY)

    rig.sync(GHCRAWL_ACTIVITY="false")
    assert f"`ghcrawl sync --activity {name}`" in rig.cli("activity", name).stderr
    assert rig.cli("sync", "--activity", name).exit_code == 0
    spam.hidden = True
    rig.sync()

    # The slice leaves out each row's first value, which names the repository, and its last, which is the basis.
    months = [list(month.values())[1:-1] for month in rig.json("activity", name)]
    # After the month come: issues opened and closed, pull requests opened and merged, the median hours to a reply and
    # to a merge, participants, and bots.
    assert months == [
        ["2025-03-01", 1, 0, 2, 0, 7, None, 3, 1],
        ["2025-04-01", 0, 1, 0, 1, None, 72, 1, 0],
    ]
    april_line = rig.cli("activity", name, "--months", 999).stdout.splitlines()[2]
    assert " ".join(april_line.split()) == "2025-04 0 1 0 1 3 days 1 0"


def test_a_wait_that_an_import_or_a_transfer_has_made_impossible_is_left_out(rig):
    (tracker,) = watch_trackers(rig, 0)
    ordinary = add_post(tracker, "Issue", None, MARCH, "ann")
    add_post(tracker, "IssueComment", ordinary, MARCH + 2 * HOUR, "bob")
    transferred = add_post(tracker, "Issue", None, MARCH, "ann")
    add_post(tracker, "IssueComment", transferred, MARCH - 5 * HOUR, "bob")
    add_post(tracker, "IssueComment", transferred, MARCH + 40 * HOUR, "bob")
    undated = add_post(tracker, "Issue", None, 0, "ann")
    add_post(tracker, "IssueComment", undated, MARCH, "bob")
    rig.sync()
    assert rig.sql("select month::text, median_reply_hours from monthly_activity") == [("2025-03-01", 2)]


@pytest.mark.parametrize("has_review", [True, False])
def test_a_review_comment_replies_when_it_is_published_and_not_when_it_was_drafted(rig, has_review):
    (tracker,) = watch_trackers(rig, 0)
    pull = add_post(tracker, "PullRequest", None, MARCH, "ann")
    thread = tracker.add("PullRequestReviewThread", pull, MARCH + HOUR)
    comment = add_post(tracker, "PullRequestReviewComment", thread, MARCH + HOUR, "bob")
    if has_review:
        comment.review = add_post(tracker, "PullRequestReview", pull, MARCH + 9 * HOUR, "bob")
        comment.review.state = "COMMENTED"
    else:
        comment.published = MARCH + 9 * HOUR
    rig.sync()
    assert latest_month(rig)["median_reply_hours"] == 9


def test_an_ordinary_account_can_be_named_as_a_bot_for_one_question_or_for_the_view(rig):
    (tracker,) = watch_trackers(rig, 0)
    issue = add_post(tracker, "Issue", None, MARCH, "ann")
    add_post(tracker, "IssueComment", issue, MARCH + HOUR, "TriageAccount")
    add_post(tracker, "IssueComment", issue, MARCH + 6 * HOUR, "bob")
    rig.sync()
    assert latest_month(rig)["median_reply_hours"] == 1
    assert latest_month(rig, "--bots", "@triageaccount, other")["median_reply_hours"] == 6

    rig.sync(GHCRAWL_BOTS="TRIAGEACCOUNT")
    assert rig.sql("select median_reply_hours, participants, bots from monthly_activity") == [(6, 2, 1)]
    assert "GHCRAWL_BOTS" in rig.cli("activity", first_repository_name(rig), "--bots", "not/a/login").stderr


def test_months_limits_the_calendar_months_and_not_the_number_of_rows(rig):
    (tracker,) = watch_trackers(rig, 0)
    for days_ago in (1_000, 500, 0):
        tracker.open("Issue", now(rig) - days_ago * DAY)
    rig.sync()
    assert len(rig.json("activity", first_repository_name(rig))) == 3
    assert len(rig.json("activity", first_repository_name(rig), "--months", 6)) == 1


def test_a_copy_says_when_it_is_old_or_its_repository_has_gone_private(rig):
    watch_trackers(rig, 5, 5)
    repo = rig.world.top(1)[0]
    name = name_of(repo)
    first_day = rig.clock.utcnow().date()
    rig.sync()
    rig.clock.advance(5 * DAY)
    assert "5 days ago" in rig.cli("activity", name).stderr
    assert f"The oldest full read is from {first_day}" in rig.sync().results["Activity"]
    basis = rig.json("activity", name)[0]["basis"]
    assert basis["verdict"] == "complete"
    assert basis["notices"] == [f"It was last read in full on {first_day}."]

    repo.private = True
    rig.sync()
    basis = rig.json("activity", name)[0]["basis"]
    assert basis["verdict"] == "incomplete"
    assert "deleted or private" in basis["missing"][0]


def test_the_report_says_whose_activity_is_missing_or_old_however_quiet_it_is(rig):
    def report():
        return rig.cli("report", "--watched", "--output", "-").stdout

    _, without_issues = watch_trackers(rig, 5, 5)
    without_issues.has_issues = False
    rig.sync(GHCRAWL_ACTIVITY="false")
    assert "The issues and pull requests of the watched repositories were not read" in report()
    for _ in range(2):
        rig.clock.advance(5 * DAY)
        rig.sync()
        assert not re.search("Not complete|Read only|was not read", report())

    rig.clock.advance(5 * DAY)
    rig.watch(*rig.world.top(3))
    rig.sync(GHCRAWL_ACTIVITY="false")
    assert report().count("Read only up to") == 2
    assert report().count("Its activity was not read") == 1


def test_each_item_has_a_row_with_its_first_replies_even_if_it_was_never_answered(rig):
    (tracker,) = watch_trackers(rig, 0)
    answered = add_post(tracker, "Issue", None, MARCH, "ann")
    ignored = add_post(tracker, "Issue", None, MARCH, "ann")
    merged = add_post(tracker, "PullRequest", None, MARCH, "ada-made-up")
    for hours, author in ((1, "ann"), (2, "tidy-bot"), (4, "cy-made-up"), (9, "bo-made-up")):
        add_post(tracker, "IssueComment", answered, MARCH + hours * HOUR, author)
    add_post(tracker, "IssueComment", ignored, MARCH + HOUR, "ann")
    add_post(tracker, "IssueComment", merged, MARCH + HOUR, "ada-made-up")
    add_post(tracker, "PullRequestReview", merged, MARCH + 5 * HOUR, "dan").state = "APPROVED"
    close(merged, "MERGED", MARCH + 7 * HOUR)
    close(ignored, "OPEN", MARCH + HOUR)  # It was reopened.
    rig.sync()
    times = ("first_reply_at", "first_maintainer_reply_at", "closed_at", "merged_at")
    hours = ", ".join(f"extract(hour from {time} - opened_at)" for time in times)
    statement = f"select kind, has_associations, {hours} from activity_items order by number"

    assert rig.sql(statement) == [
        ("issue", True, 4, 9, None, None),
        ("issue", True, None, None, None, None),
        ("pull_request", True, 5, None, 7, 7),
    ]

    rig.database.execute("update comments set author_association = null where author = 'cy-made-up'")
    assert rig.sql(statement)[0] == ("issue", False, 4, None, None, None)
    rig.sync(full=True)
    assert rig.sql(statement)[0] == ("issue", True, 4, 9, None, None)
