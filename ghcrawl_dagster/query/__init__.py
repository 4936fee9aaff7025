"""A user's search query: checked here, since GitHub answers a malformed one with a silent zero."""

import difflib
import re
from collections import Counter
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise

from ghcrawl_dagster.clock import iso
from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.query.spelling import mended, with_plain_qualifiers
from ghcrawl_dagster.values.ranges import END_OF_TIME, MAX_STARS, Span

OWNER_KEYS = ("org", "user", "owner")
_SETTING = "GHCRAWL_QUERY (--query)"
_NUMBERS = {"stars", "forks", "size", "followers", "topics", "good-first-issues", "help-wanted-issues"}
_DATES = {"created", "pushed"}
_FLAGS = {"archived", "mirror", "template", "deployable", "deployed"}
_REPEATABLE = {"topic", "language", "license", "org", "user", "owner", "repo", "in", "is", "has"}
_KNOWN = _NUMBERS | _DATES | _FLAGS | _REPEATABLE | {"fork", "sort"}
_CHOICES = {"has": ("funding-file",), "in": ("name", "description", "topics", "readme")}
_IMPLIED = {"is:public", "-is:private", "fork:false", "sort:stars", "sort:stars-desc"}
_OPERATORS = {"AND", "OR", "NOT"}
_NEGATIONS = {"not", "no", "!", "-", "minus", "without", "except", "exclude", "excluding"}
_CONJUNCTIONS = {"and", "or", "&", "&&", "|", "||"}
_MAX_TEXT, _MAX_OPERATORS = 256, 5  # GitHub's limits
_TYPOGRAPHY = str.maketrans({"\u201c": '"', "\u201d": '"', "\u2026": "..", "\u2265": ">=", "\u2264": "<="})
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\d(Z|[+-]\d\d:?\d\d)?)?")


@dataclass(frozen=True)
class Query:
    """A population. `stars:` and `created:` are held as a span, so that each is sent once, intersected with ours."""

    terms: tuple[str, ...] = ()
    span: Span = Span()  # noqa: RUF009 - frozen

    def __str__(self) -> str:
        """The one spelling that names this population in the database."""
        return " ".join([*self.terms, *self.span_terms])

    @property
    def span_terms(self) -> list[str]:
        return _qualifiers(self.span)

    def values(self, key: str) -> list[str]:
        """Those of one qualifier, such as `language` or `-language`."""
        return [term.partition(":")[2].strip('"') for term in self.terms if term.startswith(f"{key}:")]

    def search_text(self, span: Span) -> str:
        return " ".join([*self.terms, "is:public", *_qualifiers(span)])


def read_query(typed: str, setting: str = _SETTING) -> Query:
    """As people type or paste it. What GitHub would ignore or misread is refused."""
    try:
        tokens = typed_tokens(typed)
        _check_words_beside_qualifiers(tokens)
        query = _parse(" ".join(tokens))
        _check_values(query)
    except ValueError as error:
        raise query_refusal(error, setting) from None
    return query


def typed_tokens(typed: str) -> list[str]:
    """The words and qualifiers of a query, mended but not yet checked."""
    text = with_plain_qualifiers(mended(_tidy(typed), _KNOWN))
    return _tokens(text)


def is_qualifier(token: str) -> bool:
    return ":" in token.partition('"')[0]


def parse_query(text: str) -> Query:
    """Word for word, as the name of a stored population is."""
    try:
        return _parse(_tidy(text))
    except ValueError as error:
        raise query_refusal(error) from None


def stored_spelling(typed: str, stored: Collection[str]) -> str:
    """The population that a question means. An earlier release may have mended less, or nothing."""
    by_name = {name.lower(): name for name in stored}
    readings: tuple[Callable[[], Query], ...] = (
        lambda: read_query(typed),
        lambda: parse_query(mended(_tidy(typed), _KNOWN)),
        lambda: parse_query(typed),
    )
    for read in readings:
        with suppress(GhcrawlError):
            if (name := str(read())) in stored or name.lower() in by_name:
                return name if name in stored else by_name[name.lower()]
    return str(read_query(typed))


def query_refusal(reason: object, setting: str = _SETTING) -> GhcrawlError:
    return GhcrawlError(f"{setting}: {one_line(reason)}.")


def range_of(key: str, value: str) -> tuple[int, int]:
    """Both ends of a qualifier's range. Those of a date are epoch seconds."""
    return _intersect({f"{key}:{_lower(value)}"}, key, END_OF_TIME if key in _DATES else MAX_STARS)


def parse_count(text: str) -> int:
    """A whole number as people write it: 100000, 100,000, 100_000, 100 000, 100k or 1.5m."""
    text = text.strip().lower()
    if re.fullmatch(r"\d{1,12}|\d{1,3}([,_\s]\d{3}){1,3}", text, re.ASCII):
        return int(re.sub(r"\D", "", text))
    if scaled := re.fullmatch(r"(\d{1,9}(?:\.\d{1,3})?) ?([kmb])", text, re.ASCII):
        return round(float(scaled[1]) * {"k": 10**3, "m": 10**6, "b": 10**9}[scaled[2]])
    raise ValueError(f"'{text}' is not a whole number")


def _tidy(text: str) -> str:
    return " ".join(text.translate(_TYPOGRAPHY).split())


def _lower(text: str) -> str:
    """But for a letter such as İ, whose small form is two characters and another word."""
    return "".join(letter.lower() if len(letter.lower()) == 1 else letter for letter in text)


def _check_words_beside_qualifiers(tokens: list[str]) -> None:
    """GitHub would search for a word such as `not`, and apply the qualifier after it unchanged."""
    for before, after in pairwise(tokens):
        if before.lower() in _NEGATIONS and is_qualifier(after):
            raise ValueError(
                f"'{before}' does not negate a qualifier; write -{after.removeprefix('-')} to leave those out, "
                f'or quote "{before}" to search for it'
            )
        for word, other in ((before, after), (after, before)):
            if word.lower() in _CONJUNCTIONS and is_qualifier(other):
                raise ValueError(
                    f"{word.upper()} joins only words; qualifiers all apply, "
                    "and a comma means either, as in topic:a,b or language:a,b"
                )


def _check_values(query: Query) -> None:
    for term in filter(is_qualifier, query.terms):
        key, _, value = term.removeprefix("-").partition(":")
        if key in (*OWNER_KEYS, "repo") and value.partition("/")[0] == "@me":
            raise ValueError(f"{term} would mean another owner under each token; write the login in place of @me")
        if key in _REPEATABLE and value.startswith(("-", "!")):
            raise ValueError(f"nothing can match {term}; to leave those out, write -{key}:{value[1:]}")
    for key, choices in _CHOICES.items():
        for value in query.values(key) + query.values(f"-{key}"):
            if not set(value.split(",")) <= set(choices):
                raise ValueError(f"GitHub ignores {key}:{value}; it takes {', '.join(choices)}")
    if any(term.removeprefix("-").startswith("props.") for term in query.terms) and len(query.values("org")) != 1:
        raise ValueError("GitHub ignores props. unless the query has exactly one org:")


def _tokens(text: str) -> list[str]:
    if not re.sub("[\u200c\u200d]", "", text).isprintable():  # the joiners are part of words and of emoji
        raise ValueError("it holds a control character")
    if text.count('"') % 2:
        raise ValueError("a quotation mark is not closed")
    return re.findall(r'(?:[^ "]|"[^"]*")+', text)


def _parse(text: str) -> Query:
    tokens = _tokens(text)
    _check_operators(tokens)
    words = [token if token in _OPERATORS else _lower(token) for token in tokens if not is_qualifier(token)]
    if len(" ".join(word for word in words if word not in _OPERATORS)) > _MAX_TEXT:
        raise ValueError(f"GitHub takes at most {_MAX_TEXT} characters apart from qualifiers")

    written = {_qualifier(token) for token in tokens if is_qualifier(token)} - _IMPLIED
    ours = {term for term in written if term.startswith(("stars:", "created:"))}
    others = sorted(written - ours)
    for key, times in Counter(term.partition(":")[0] for term in others).items():
        if times > 1 and key.removeprefix("-") not in _REPEATABLE:
            raise ValueError(f"GitHub does not intersect a repeated {key}:, so give it once, as a range a..b")
    span = Span(*_intersect(ours, "stars", MAX_STARS), *_intersect(ours, "created", END_OF_TIME))
    return Query((*words, *others), span)


def _check_operators(tokens: list[str]) -> None:
    if any(re.search(r"[()]", re.sub(r'"[^"]*"', "", token)) for token in tokens):
        raise ValueError("repository search has no parentheses")
    if stray := [token for token in tokens if re.match(r"[<>=]|\w+[<>=]", token)]:
        raise ValueError(f"'{stray[0]}' is not a qualifier; write one as in stars:>100, with a colon and no space")
    places = [place for place, token in enumerate(tokens) if token in _OPERATORS]
    if len(places) > _MAX_OPERATORS:
        raise ValueError(f"GitHub takes at most {_MAX_OPERATORS} of AND, OR and NOT")
    for place in places:
        operator = tokens[place]
        for side in [place + 1] if operator == "NOT" else [place - 1, place + 1]:
            if not 0 <= side < len(tokens) or is_qualifier(tokens[side]):
                raise ValueError(f"{operator} joins only words; qualifiers all apply, and -topic:x negates one")


def _qualifier(token: str) -> str:
    written_key, _, value = _lower(token).partition(":")
    key = written_key.removeprefix("-")
    value = re.sub(r'^"([^ ()]*)"$', r"\1", value)
    term = f"{written_key}:{value}"
    if term in _IMPLIED:
        return term
    if key not in _KNOWN and not key.startswith("props."):
        hint = "".join(f"; did you mean {near}:" for near in difflib.get_close_matches(key, _KNOWN, 1))
        raise ValueError(f"{key}: is not a qualifier of repository search (quote it to search for the text){hint}")
    if not value:
        raise ValueError(f"{key}: has no value; put no space after the colon")
    if key == "sort":
        raise ValueError(f"{term} cannot be honoured: the result is always ordered by stars")
    if key == "is" and value not in ("sponsorable", "public", "private", "internal", "fork"):
        raise ValueError(f"{term} is not part of repository search; is: takes public or sponsorable")
    if key == "fork" or (key == "is" and value != "sponsorable"):
        raise ValueError(f"{term} cannot be honoured: the population is public repositories that are not forks")
    if key in _FLAGS and value not in ("true", "false"):
        raise ValueError(f"{key}: takes true or false")
    if key in ("stars", "created") and key != written_key:
        raise ValueError(f"{term} cannot be honoured: give the range that you want, without the minus")
    if key in _NUMBERS | _DATES:
        far, show = (END_OF_TIME, iso) if key in _DATES else (MAX_STARS, str)
        low, high = _intersect({f"{key}:{value}"}, key, far)
        return f"{written_key}:{_range_text(low, high, far, show) or '>=' + show(0)}"
    return term


def _intersect(terms: set[str], key: str, far: int) -> tuple[int, int]:
    mine = sorted(term for term in terms if term.startswith(f"{key}:"))
    low, high = 0, far
    for term in mine:
        start, end = _bounds(term.partition(":")[2], _seconds if key in _DATES else _number, far)
        low, high = max(low, start), min(high, end)
    if low > high:
        raise ValueError(f"nothing can match {' '.join(mine)}")
    return low, high


def _bounds(value: str, read: Callable[[str], tuple[int, int]], far: int) -> tuple[int, int]:
    if ".." in value:
        start, _, end = value.partition("..")
        return 0 if start == "*" else read(start)[0], far if end == "*" else read(end)[1]
    operand = value.lstrip("<>=")
    low, high = read(operand)
    bounds = {">": (high + 1, far), ">=": (low, far), "<": (0, low - 1), "<=": (0, high), "": (low, high)}
    if (operator := value.removesuffix(operand)) not in bounds:
        raise ValueError(f"'{operator}' is not one of >, >=, < and <=")
    return bounds[operator]


def _number(text: str) -> tuple[int, int]:
    return parse_count(text), parse_count(text)


def _seconds(text: str) -> tuple[int, int]:
    """The first and the last second of a day, or a single second twice."""
    text = text.upper()
    try:
        if not _MOMENT.fullmatch(text):
            raise ValueError
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(f"'{text}' is not a date such as 2020-01-31 or 2020-01-31T12:00:00Z") from None
    start = int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
    return start, start if "T" in text else start + 86_399


def _qualifiers(span: Span) -> list[str]:
    ranges = {
        "stars": _range_text(span.min_stars, span.max_stars, MAX_STARS, str),
        "created": _range_text(span.first_created, span.last_created, END_OF_TIME, iso),
    }
    return [f"{key}:{text}" for key, text in ranges.items() if text]


def _range_text(low: int, high: int, far: int, show: Callable[[int], str]) -> str:
    if high == far:
        return f">={show(low)}" if low else ""
    if low == high and show is str:
        return show(low)
    return f"{show(low)}..{show(high)}" if low else f"<={show(high)}"
