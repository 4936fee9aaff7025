import pytest

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.query.filters import Condition, read_filter


def conditions(typed):
    return read_filter(typed, lambda: ["Go", "Visual Basic .NET", "Visual Basic 6.0"]).conditions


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
