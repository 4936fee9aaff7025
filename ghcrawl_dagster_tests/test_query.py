import pytest
from hypothesis import given
from hypothesis import strategies as st

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.query.parsing import parse_query, read_query, stored_spelling
from ghcrawl_dagster.values.crawl.ranges import Span


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("", ""),
        ("  is:public fork:false sort:stars\n", ""),
        ("Language:Rust   topic:cli", "language:rust topic:cli"),
        ('topic:cli language:"rust"', "language:rust topic:cli"),
        ("language:\u201cJupyter Notebook\u201d", 'language:"jupyter notebook"'),
        ("stars:>1,000 stars:<=5k", "stars:1001..5000"),
        ("stars:10..*", "stars:>=10"),
        ("stars:>=0", ""),
        ("created:2020-01-01", "created:2020-01-01T00:00:00Z..2020-01-01T23:59:59Z"),
        ("created:>2020-01-01", "created:>=2020-01-02T00:00:00Z"),
        ("created:<2020-01-01T02:00:00+02:00", "created:<=2019-12-31T23:59:59Z"),
        ("cats OR dogs NOT fish -language:go", "cats OR dogs NOT fish -language:go"),
        ("size:>10", "size:>=11"),
        ("language:Vim Script stars:5", 'language:"vim script" stars:5'),
        ("language:'Emacs Lisp'", 'language:"emacs lisp"'),
        ("language:c parser", "parser language:c"),
        ("topic:cli, stars:>1,000; size:5,", "size:5 topic:cli stars:>=1001"),
        ("language:c OR language:zig or language:d", "language:c language:d language:zig"),
        ("language:c, zig", "language:c language:zig"),
        ("language:['c', 'Vim Script']", 'language:"vim script" language:c'),
        ("topic:cli AND language:c", "language:c topic:cli"),
        ("language:c+++stars:>9", "language:c++ stars:>=10"),
        ("language:c++ stars:>9", "language:c++ stars:>=10"),
        ("cli+language:c", "cli language:c"),
        ("language%3Ac%2B%2B+stars%3A%3E9", "language:c++ stars:>=10"),
        ("https://github.com/search?q=topic%3Acli+web&type=repositories", "web topic:cli"),
        ('"language:c stars:>9"', "language:c stars:>=10"),
        ("'topic:cli'", "topic:cli"),
        ('"a phrase, stars:5" don\'t', '"a phrase, stars:5" don\'t'),
        ("\ufefftopic\uff1acli", "topic:cli"),
        ("\u0645\u06cc\u200c\u0631\u0648\u0645", "\u0645\u06cc\u200c\u0631\u0648\u0645"),
        ("\u0130zmir Map", "\u0130zmir map"),
        ("deployed:true has:funding-file in:name,readme x", "x deployed:true has:funding-file in:name,readme"),
        ("org:acme props.team:web", "org:acme props.team:web"),
        ("language:Visual Basic 6.0 editor", 'editor language:"visual basic 6.0"'),
        ("language:C Sharp", "language:c#"),
        ("-language:visual basic 6", '-language:"visual basic 6.0"'),
        ("language:Unix Assembly", 'language:"unix assembly"'),
        ("language:c,Vim Script", 'language:"vim script" language:c'),
        ("language:Vim Script, c", 'language:"vim script" language:c'),
        ("topic:web,games", "topic:web,games"),
        ("topic:web, games stars:5", "topic:web,games stars:5"),
        ("topic:['web', 'games']", "topic:web,games"),
        ("\u2013topic:web", "-topic:web"),
        ("topic:web -is:fork", "topic:web"),
        ("IS:Archived", "archived:true"),
        ("-is:archived is:template", "archived:false template:true"),
        ("user:@meadow", "user:meadow"),
        ('"not" topic:web', '"not" topic:web'),
        ('"why is:archived or not"', '"why is:archived or not"'),
        ("rock and roll topic:web", "rock and roll topic:web"),
    ],
)
def test_spellings_of_one_population_become_one(typed, meant):
    assert str(read_query(typed)) == meant


@pytest.mark.parametrize(
    ("typed", "reason"),
    [
        ("stars:lots", "not a whole number"),
        ("stars: >100", "no space"),
        ("stars>100", "with a colon"),
        ("stars:=>5", "not one of"),
        ("stars:500..100", "nothing can match"),
        ("stars:>10 stars:<5", "nothing can match"),
        ("created:2020-13-01", "not a date"),
        ("pushed:01/02/2024", "not a date"),
        ("-stars:5", "without the minus"),
        ("fork:true", "not forks"),
        ("is:private", "public repositories"),
        ("sort:forks", "ordered by stars"),
        ("langauge:go", "did you mean language:"),
        ("language:", "no value"),
        ("archived:maybe", "true or false"),
        ('"open', "not closed"),
        ("language:go OR topic:c", "joins only words"),
        ("topic:a or topic:b", "joins only words"),
        ("props.team:web org:a org:b", "exactly one org:"),
        ("not topic:web", "write -topic:web"),
        ("no topic:web", "write -topic:web"),
        ("stars:5 NOT language:c", "write -language:c"),
        ("parser without license:mit", "write -license:mit"),
        ("- topic:web", "write -topic:web"),
        ("topic:-web", "write -topic:web"),
        ("parser or topic:web", "joins only words"),
        ("topic:web || language:c", "joins only words"),
        ("user:@me", "another owner under each token"),
        ("-org:@ME", "another owner under each token"),
        ("repo:@me/tools", "another owner under each token"),
        ("is:fork", "not forks"),
        ("is:popular", "takes public or sponsorable"),
        ("has:wiki", "it takes funding-file"),
        ("x in:title", "it takes name"),
        ("(a OR b)", "parentheses"),
        ("size:>1 size:<9", "give it once"),
        ("x" * 257, "at most 256"),
        (" OR ".join("abcdefg"), "at most 5"),
    ],
)
def test_what_cannot_be_honoured_is_refused_with_the_reason(typed, reason):
    with pytest.raises(GhcrawlError, match=f"GHCRAWL_QUERY.*{reason}"):
        read_query(typed)


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("not topic:web, stars:>5", "not topic:web stars:>=6"),
        ("language:Visual Basic 6.0", '6.0 language:"visual basic"'),
        ("language:Visual Basic 6.0", "basic 6.0 language:visual"),
        ("topic:web, games", "games topic:web,"),
        ("user:@me", "user:@me"),
    ],
)
def test_a_population_that_an_earlier_release_stored_is_found_by_what_was_typed_for_it(typed, stored):
    assert stored_spelling(typed, ["", stored]) == stored


def test_todays_reading_of_a_query_comes_before_an_earlier_one():
    assert stored_spelling("topic:web, games", ["games topic:web,", "topic:web,games"]) == "topic:web,games"


FRAGMENTS = ["stars:", "created:", "size:", "language:", "is:", "-", ">", "<=", "..", "*", "5", "70", "1k", '"', " "]
FRAGMENTS += [" ", " OR ", "go", "2020-01-01", "T10:00:00Z", "9999-12-31", "0001-01-01", "public", "99999999999"]


@given(st.text() | st.lists(st.sampled_from(FRAGMENTS), max_size=9).map("".join))
def test_any_text_is_refused_in_one_line_or_has_a_stable_spelling(typed):
    try:
        query = read_query(typed)
    except GhcrawlError as error:
        assert str(error).isprintable()  # noqa: PT017 - refusing is only one of the right outcomes
    else:
        assert parse_query(str(query)) == query


@given(st.integers(0, 500), st.integers(0, 500), st.integers(500, 900))
def test_stars_are_intersected_and_sent_once(first, second, high):
    query = parse_query(f"stars:>={first} language:go stars:{second}..{high}")
    assert query.span == Span(max(first, second), high)
    assert query.search_text(query.span).count("stars:") == 1
