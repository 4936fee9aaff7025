from datetime import date

import pytest

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.query.filters import Condition, Vocabulary, read_filter

VOCABULARY = Vocabulary(
    today=date(2026, 3, 31),
    languages=lambda: ["Go", "Visual Basic .NET", "Visual Basic 6.0"],
    groups=lambda: ["Web frameworks", "C", "C++", "Logs, traces", "CI/CD"],
)


def conditions(typed):
    return read_filter(typed, VOCABULARY).conditions


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("license:MIT-0", Condition("license", ["mit-0"])),
        ("license:gpl,other", Condition("license", ["gpl", "other"])),
        ("-license:GPL-3.0", Condition("license", ["gpl-3.0"], negated=True)),
        ("topic:web, games", Condition("topic", ["web", "games"])),
        ("is:archived is:public", Condition("archived", ["true"])),
        ("user:@Acme", Condition("owner", ["acme"])),
        ("language:Visual Basic 6.0", Condition("language", ["Visual Basic 6.0"])),
        ("group:Web frameworks", Condition("group", ["Web frameworks"])),
        ("Group: 'web-frameworks'", Condition("group", ["Web frameworks"])),
        ("-group:\u201cWEB frameworks\u201d", Condition("group", ["Web frameworks"], negated=True)),
        ("group:c++", Condition("group", ["C++"])),
        ("group:c, ci/cd", Condition("group", ["C", "CI/CD"])),
        ("group:c group:c++", Condition("group", ["C", "C++"])),
        ("group:logs, traces", Condition("group", ["Logs, traces"])),
        ("commits:1,000..2k", Condition("commits", (1_000, 2_000))),
        ("-open-issues:0", Condition("open-issues", (0, 0), negated=True)),
    ],
)
def test_a_filter_as_people_type_it(typed, meant):
    assert conditions(typed) == [meant]


@pytest.mark.parametrize(
    ("typed", "reason"),
    [
        ("license:mitt", "Did you mean license:mit"),
        ("-license:apache2", "Did you mean license:apache-2.0"),
        ("license:mit,none", "no licence is called 'none'"),
        ("license:GPL-3.0-or-later", "write license:gpl-3.0"),
        ('license:"mit or isc"', "no licence is called"),
        ("topic:c++", "cannot be a topic"),
        ("topic:web,deep_learning", "'deep_learning' cannot be a topic"),
        ("org:acme/tools", "cannot be an owner"),
        ("user:@me", "another owner under each token"),
        ("not topic:web", "-topic:"),
        ("-is:fork", "leaves forks out anyway"),
        ("fork:false", "leaves forks out anyway"),
        ("group:web framework", "Did you mean Web frameworks"),
        ("group:", "has no value"),
        ("contributors:many", "not a whole number"),
        ("pull_requests:>5", "Did you mean pull-requests:"),
        ("created:90d", "write created:>=90d"),
        ("pushed:>=90x", "is not a date"),
        ("licence:mit", "Did you mean license:"),
    ],
)
def test_what_would_choose_a_wrong_set_is_refused(typed, reason):
    with pytest.raises(GhcrawlError, match=f"^--filter: .*{reason}"):
        conditions(typed)


@pytest.mark.parametrize("typed", ["colour:red", '"colour:red"', "templat:true", "has:wiki", "in:title", "parser"])
def test_the_advice_names_only_what_a_filter_takes(typed):
    with pytest.raises(GhcrawlError, match="a filter takes language:") as refusal:
        conditions(typed)
    for dead_end in ("quote", "template:", "funding-file", "readme"):
        assert dead_end not in str(refusal.value)


def test_a_topic_has_at_most_50_characters():
    longest = "a" * 50
    assert conditions(f"topic:{longest}") == [Condition("topic", [longest])]
    with pytest.raises(GhcrawlError, match="cannot be a topic"):
        conditions(f"topic:{longest}a")


@pytest.mark.parametrize(
    ("typed", "same_as"),
    [
        ("created:>=90d", "created:>=2025-12-31"),
        ("pushed:<1mo", "pushed:<2026-02-28"),
        ("created:2y..1W", "created:2024-03-31..2026-03-24"),
        ("created:>=999y", "created:>=1970-01-01"),
        (
            "language:go,commits:>5, group:web frameworks; stars:>9",
            'commits:>=6 group:"Web frameworks" language:go stars:>9',
        ),
    ],
)
def test_a_span_stands_for_a_date_and_own_terms_mix_with_githubs(typed, same_as):
    assert read_filter(typed, VOCABULARY) == read_filter(same_as, VOCABULARY)
