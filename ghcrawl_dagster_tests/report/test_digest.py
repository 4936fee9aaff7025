import logging
import re
from datetime import timedelta

import pytest
from apprise.plugins.custom_json import NotifyJSON
from apprise.plugins.discord import USER_ROLE_DETECTION_RE
from markdown_it import MarkdownIt

from ghcrawl_dagster.report.digest.markdown import plain
from ghcrawl_dagster.settings.digest import read_addresses
from ghcrawl_dagster.settings.variables import Variables
from ghcrawl_dagster.values.stars.pacific_days import pacific_day
from ghcrawl_dagster_tests.inbox import SECRET, open_inbox
from ghcrawl_dagster_tests.rig import DAY, name_of

HOSTILE = "@everyone <@123> <!channel> &lt;!here&gt; [a](http://b.example) *c* _d_ `e`"


def sections(rig, *flags):
    """The lines under each heading, without their links."""
    result = rig.cli("digest", *flags)
    assert result.exit_code == 0, result.output
    text = re.sub(r"\[([^]\\]*)\]\(http[^)]*\)", r"\1", result.stdout)
    blocks = re.findall(r"\*\*([^,\n]*).*\*\*\n\n((?:- .*\n)+)", text)
    return {heading: [line[2:] for line in lines.splitlines()] for heading, lines in blocks}


def days_pass(rig, count):
    rig.clock.advance(count * DAY)
    rig.sync()


@pytest.fixture
def watched(rig, inbox):
    repo = rig.world.top(1)[0]
    rig.watch(repo)
    rig.set(GHCRAWL_NOTIFY=inbox.address, GHCRAWL_PAST_STARS=False)
    rig.sync()
    return repo


def test_it_has_each_kind_of_news_of_its_period_and_none_of_an_earlier_one(rig):
    world = rig.world
    big, small, moved, archived, deleted, bursting = members = [r for r in world.top(40) if not r.archived][:6]
    unwatched_gainer, unwatched_deleted = world.top(100)[-2:]
    lines = [f"{name_of(repo)},{'Small' if repo is small else 'Large'}" for repo in members]
    (rig.folder / "list.csv").write_text("\n".join(["repository,group", *lines]))
    rig.set(GHCRAWL_WATCH="list.csv", GHCRAWL_RELEASES=True, GHCRAWL_PAST_STARS=False, GHCRAWL_TARGET=200)
    world.releases(small.id).publish(int(rig.clock.now()) - 3_600)
    rig.crawl()
    rig.sync()
    start = {repo.id: repo.stars for repo in world.top(200)}
    old_name = name_of(moved)

    for day in range(1, 8):
        rig.clock.advance(DAY)
        big.stars += 100
        if day == 3:
            small.stars += 2
            unwatched_gainer.stars += 40
            moved.name = "moved_on"
            archived.archived = True
            del world.repos[deleted.id], world.repos[unwatched_deleted.id]
            world.releases(big.id).publish(int(rig.clock.now()) - 7_200)
            release = world.releases(big.id).publish(int(rig.clock.now()) - 3_600)
            released_on = rig.clock.today()
        if day == 7:
            world.burst(bursting, 300, pacific_day(rig.clock.utcnow()))
        rig.sync()
    rig.crawl()

    def gain_line(repo):
        gained = repo.stars - start[repo.id]
        return f"{name_of(repo)}: {gained:+,} ({100 * gained / start[repo.id]:+.1f}%), now {repo.stars:,}"

    digest = sections(rig, "--min-gain", 10)
    assert digest.pop("Groups")[0].startswith("Large: +1,000 ")
    assert digest == {
        "Largest gains on the watch list": [gain_line(big), gain_line(bursting)],
        "New releases": [f"{name_of(big)}: {release.tag} on {released_on} (and 1 before it)"],
        "Largest gains in the ranking": [gain_line(big), gain_line(bursting), gain_line(unwatched_gainer)],
        "Bursts": [f"{name_of(bursting)} on {rig.clock.today()}"],
        "Deleted or made private": [name_of(deleted), name_of(unwatched_deleted)],
        "Archived": [name_of(archived)],
        "Renamed": [f"{old_name} is now {name_of(moved)}"],
    }
    assert len(sections(rig)["Groups"]) == 2
    assert sections(rig, "--watched")["Deleted or made private"] == [name_of(deleted)]
    assert len(sections(rig, "--watched", "--filter", "group:small")["Largest gains on the watch list"]) == 1
    assert set(sections(rig, "--watched", "--since", "2d")) == {"Largest gains on the watch list", "Groups", "Bursts"}

    rig.clock.advance(7 * DAY)
    rig.sync(GHCRAWL_RELEASES=False)
    text = rig.cli("digest", "--watched").stdout
    assert "The releases of 5 repositories were not read" in text
    assert "No gain of 1 or more is known" in text


def test_each_period_is_sent_once_and_a_late_one_leaves_no_day_out(rig, inbox, watched):
    first_day = rig.clock.today()
    for days, expected_count in [(0, 1), (0, 1), (6, 1), (1, 2), (0, 2), (10, 3)]:
        watched.stars += 5
        days_pass(rig, days)
        assert rig.cli("digest", "--notify").exit_code == 0
        assert rig.cli("digest", "--notify", "--since", "1w").exit_code == 0
        assert len(inbox.messages) == expected_count
    second_day, third_day = (first_day + timedelta(days=days) for days in (7, 17))
    assert inbox.titles[1:] == [
        f"GitHub stars from {first_day} to {second_day}",
        f"GitHub stars from {second_day} to {third_day}",
    ]
    assert f"{name_of(watched)}](" in inbox.messages[2]["message"]

    rig.clock.advance(30 * DAY)  # Without new data, there is no new period.
    assert "Nothing is due" in rig.cli("digest", "--notify").stderr
    rig.cli("digest", "--notify", "--since", "1mo")
    assert len(inbox.messages) == 4


def test_a_list_that_lags_behind_the_crawl_has_its_news_sent_once(rig, inbox, watched):
    rig.set(GHCRAWL_RELEASES=True, GHCRAWL_TARGET=5)

    def week(sync_on, with_releases=True):
        """A release comes out on each day. Returns the digest."""
        for day in range(1, 8):
            rig.clock.advance(DAY)
            watched.stars += 10
            rig.world.releases(watched.id).publish(int(rig.clock.now()) - 3_600)
            if day == sync_on:
                rig.sync(GHCRAWL_RELEASES=with_releases)
        rig.crawl()
        rig.cli("digest", "--notify")
        return inbox.messages[-1]["message"].partition("Largest gains in the ranking")[0]

    rig.crawl()
    rig.cli("digest", "--notify")
    assert re.search(r": \+50 .*and 4 before it", week(sync_on=5), re.DOTALL)
    unsynced = week(sync_on=None)
    assert "The watch list is left out" in unsynced
    assert name_of(watched) not in unsynced
    assert re.search(r"releases of 1 repository were not read.*: \+160 ", week(7, with_releases=False), re.DOTALL)
    assert re.search(r": \+70 .*and 22 before it", week(sync_on=7), re.DOTALL)


def test_a_failed_delivery_is_tried_again_and_no_secret_is_shown_or_stored(rig, inbox, watched, caplog):
    caplog.set_level(logging.DEBUG, "apprise")
    with open_inbox() as broken:
        broken.status = 500
        rig.set(GHCRAWL_NOTIFY=f"{broken.address}, {inbox.address} nonsense://{SECRET}")
        failed = rig.cli("digest", "--notify")
        assert failed.exit_code == 1
        assert "address 1 of GHCRAWL_NOTIFY (JSON) was refused" in failed.stderr
        assert "cannot read address 3" in failed.stderr

        broken.status = 200
        rig.set(GHCRAWL_NOTIFY=f"{inbox.address}\n{broken.address}")
        assert rig.cli("digest", "--notify").exit_code == 0
        assert len(broken.messages) == len(inbox.messages) == 1
    assert SECRET not in failed.output + caplog.text + str(rig.sql("select * from sent_digests"))


def test_a_long_digest_loses_lines_and_not_its_warning_or_its_last_section(rig, inbox, monkeypatch):
    repos = rig.world.top(30)
    rig.watch(*repos, "acme/not-there")
    rig.set(GHCRAWL_NOTIFY=inbox.address, GHCRAWL_PAST_STARS=False)
    rig.sync()
    for repo in repos:
        repo.stars += 100
        repo.name += "-renamed"
    days_pass(rig, 7)
    monkeypatch.setattr(NotifyJSON, "body_maxlen", 1_200)
    assert len(rig.cli("digest", "--notify").stdout) > 2_000
    message = inbox.messages[0]["message"]
    assert 800 < len(message) <= 1_200
    assert "1 of the list's entries could not be read" in message
    assert "not-there" not in message + rig.cli("report", "--output", "-").stdout
    assert re.search(r"Renamed.*and 2\d more$", message, re.DOTALL)

    monkeypatch.setattr(NotifyJSON, "body_maxlen", 160)
    rig.cli("digest", "--notify", "--since", "1d")
    assert len(inbox.messages[1]["message"]) <= 160


def test_a_tag_from_github_stays_text_and_mentions_nobody(rig, inbox, watched):
    rig.world.releases(watched.id).publish(int(rig.clock.now()) - 60).tag = HOSTILE
    rig.sync(GHCRAWL_RELEASES=True)
    rig.cli("digest", "--notify")
    message = inbox.messages[0]["message"]
    assert plain(HOSTILE) in message
    assert not USER_ROLE_DETECTION_RE.search(message)
    assert not re.search("[<>]|&lt;", message)
    (paragraph,) = [token for token in MarkdownIt().parse(plain(HOSTILE)) if token.children]
    assert [token.type for token in paragraph.children] == ["text"]
    assert plain("my_org/a_b") == "my_org/a_b"


@pytest.mark.parametrize(
    ("flags", "variables", "message"),
    [
        (["--notify"], {"GHCRAWL_NOTIFY": ""}, "GHCRAWL_NOTIFY is not set"),
        (["--notify", "--since", "2026-01-01"], {}, "takes a span"),
        (["--since", "lately"], {}, "--since takes a span"),
        (["--min-gain", "lots"], {}, "(--min-gain) must be"),
    ],
)
def test_a_bad_setting_is_refused_and_nothing_is_sent(rig, inbox, watched, flags, variables, message):
    rig.set(**variables)
    result = rig.cli("digest", *flags)
    assert message in result.stderr
    assert (result.exit_code, result.stdout, inbox.messages) == (1, "", [])


@pytest.mark.parametrize("text", ["{0} {1}", "{0},{1},", " {0};\r\n{1}\n", '"{0}", "{1}"', "{0} {1} {0}"])
def test_addresses_are_separated_as_people_write_them(text):
    addresses = ["mailtos://me:pw@mail.example?to=a@b.example,c@d.example", "https://hooks.example/A/B"]
    assert read_addresses(Variables(GHCRAWL_NOTIFY=text.format(*addresses))) == addresses
