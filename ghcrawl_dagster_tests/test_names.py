import pytest
from hypothesis import given
from hypothesis import strategies as st

from ghcrawl_dagster.names import read_name, safe_spelling

TOKENS = ["ghp_" + "Zq7x" * 9, "github_pat_11" + "Zq7x" * 5 + "_" + "Zq7x" * 14, "9f3e" * 10]
PASSWORDS = ["Zq7x", "Zq7x/Zq7x", "Zq7x@Zq7x", "Zq7x#Zq7x", "Zq7x Zq7x", "Zq7x" * 900]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (" a/b.js ", "a/b.js"),
        ("a / b", "a/b"),
        ('"a/b",', "a/b"),
        ("- [b](https://github.com/a/b) is good", "a/b"),
        ("![stars](https://badges.example/x/y) [b](https://github.com/a/b)", "a/b"),
        ("https://www.github.com/a/b.git/", "a/b"),
        ("github.com/a/b/issues/5?x#y", "a/b"),
        ("git@github.com:a/b.git", "a/b"),
        ("ssh://git@github.com/a/b", "a/b"),
        ("https://api.github.com/repos/a/b", "a/b"),
        ("git clone https://github.com/a/b", "a/b"),
        ("https://github.com/a/b.git 0a1b2c3", "a/b"),
        ("git+https://github.com/a/b.git@v2#egg=b", "a/b"),
        ("a/b@v4", "a/b"),
        ("a/b 0a1b2c3", "a/b"),
        ("2. a/b - a parser", "a/b"),
        ("a/ghp_tools", "a/ghp_tools"),
        ("@acme", "acme"),
        ("https://github.com/acme?tab=repositories", "acme"),
        ("https://github.com/orgs/acme/repositories", "acme"),
    ],
)
def test_a_name_as_people_paste_it(typed, meant):
    name = read_name(typed)
    assert name.is_valid
    assert str(name) == meant


@pytest.mark.parametrize(
    "typed",
    [
        "</p>",
        "<br/>",
        "---",
        "a/my tool",
        "a/b c/d",
        "https://github.com/a/b/ https://github.com/c/d",
        "a//b",
        "a/.git",
    ],
)
def test_doubtful_text_is_no_name_and_is_shown_as_it_was_typed(typed):
    name = read_name(typed)
    assert not name.is_valid
    assert typed in str(name)


@pytest.mark.parametrize("token", TOKENS)
@pytest.mark.parametrize(
    "form",
    [
        "me:{}@github.com/a/b",
        "{}@github.com:a/b.git",
        "https://x-access-token:{}@github.com/a/b.git",
        "https://me@example.org:{}@github.com/a/b",
        "https://raw.githubusercontent.com/a/b/main/x?token={}",
        "git clone https://{}@github.com/a/b",
    ],
)
def test_an_address_with_a_token_is_its_repository(form, token):
    typed = form.format(token)
    assert str(read_name(typed)) == "a/b"
    assert safe_spelling(typed) == "https://github.com/a/b"


def assert_holds_no_secret(typed):
    name = read_name(typed)
    everything = f"{name!r} {safe_spelling(typed)}".lower()
    assert "zq7x" not in everything
    assert "9f3e" not in everything


@pytest.mark.parametrize("secret", TOKENS + PASSWORDS, ids=lambda secret: secret[:12])
@pytest.mark.parametrize(
    "form",
    [
        "me:{}@github.com/a/b",
        "https://me:{}@github.com/a/b c/d",
        "https://me:{}@github.com",
        "https//me:{}@github.com/a/b",
        "me:{}@a/b",
        "first.last:{}@github.com",
        "GITHUB_TOKEN={}",
        "Authorization: Bearer {}",
        "a/b c?access_token={}",
    ],
)
def test_no_name_holds_a_password_whether_or_not_it_is_valid(form, secret):
    assert_holds_no_secret(form.format(secret))


@pytest.mark.parametrize("token", TOKENS)
@pytest.mark.parametrize(
    "form", ["{}", "a/b, {}", "{}/b", "https://{}/a/b", "https://github.com/{}", "me:{}github.com/a/b"]
)
def test_a_token_is_never_taken_for_a_name(form, token):
    assert_holds_no_secret(form.format(token))


PIECES = ["a", "b", "/", "@", ":", " ", "https://", "github.com", "?", "#", "'", "[x](", ")", ".git", "orgs", TOKENS[0]]


@given(st.text() | st.lists(st.sampled_from(PIECES), max_size=9).map("".join))
def test_the_safe_spelling_of_any_text_means_the_same(typed):
    name = read_name(typed)
    again = read_name(safe_spelling(typed))
    assert str(name).isprintable()
    assert "Zq7x" not in repr(name)
    assert again.is_valid == name.is_valid
    if name.is_valid:
        assert again == name
