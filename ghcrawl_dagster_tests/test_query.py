import pytest
from hypothesis import given
from hypothesis import strategies as st

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.query import parse_query, read_query
from ghcrawl_dagster.values.ranges import Span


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
