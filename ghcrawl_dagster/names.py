"""Reads the name of a repository or an owner from text that people type or paste.

A pasted URL can carry a token. No `Name` holds one, so a `Name` is always safe to print and to store.
"""

import re
from dataclasses import dataclass, field

from ghcrawl_dagster.errors import one_line

# A login must not be only hyphens, and a repository's name must not be only dots.
_OWNER = re.compile(r"(?!-+$)[\w-]{1,100}", re.ASCII)
_REPOSITORY = re.compile(r"(?!\.+$)[\w.-]{1,100}", re.ASCII)
_LONGEST_TEXT = 2_000
_LONGEST_SHOWN = 120
_LONGEST_TYPED = 300
# Quotes, brackets, punctuation and invisible marks often surround a pasted name.
_WRAPPING = " \"'`<>(),;\u2018\u2019\u201c\u201d\u200b\u200e\u200f\ufeff"

_DOMAIN = r"[\w-]+(?:\.[\w-]+)+"
# No login has a dot, a colon or an `@`, so one of those before the first slash suggests an address.
_LOOKS_LIKE_ADDRESS = re.compile(r"[^/]*[.:@]")
# Each of these forms leaves the user and the password out of its groups.
_ADDRESS_FORMS = (
    # This form is `https://user:password@host:443/owner/name`, with any scheme.
    re.compile(r"[\w+]+://(?:[^/]*@)?(?P<host>[\w.-]+)(?::\d+)?/(?P<path>.*)"),
    # This form is `github.com/owner/name`.
    re.compile(rf"(?:[^/]+@)?(?P<host>{_DOMAIN})/(?P<path>.*)"),
    # This form is `git@host:owner/name`, in which the host needs no dot.
    re.compile(r"git@(?P<host>[\w.-]+)[:/](?P<path>.*)"),
    # This form is `user@github.com:owner/name`.
    re.compile(rf"(?:[^/]+@)?(?P<host>{_DOMAIN}):(?P<path>[\w-]+/[^@]*)"),
)
_GITHUB_ALIASES = ("raw.githubusercontent.com", "codeload.github.com")

_MARKDOWN_IMAGE = re.compile(r"!\[[^\]]*\]\([^)]*\)")
_MARKDOWN_LINK = re.compile(r"\[[^\[\]]*\]\(([^\s)]+)[^)]*\)")
_HTML_TAG = re.compile(r"</?\w+/?>")
_BULLET = re.compile(r"^(?:[-*+\u2022]|\d+[.)]) ")
# This matches the start of `owner / name`, which is how GitHub's pages show a name.
_SPACED_SLASH = re.compile(r"^([\w-]+) ?/ ?")
# This matches the version in `actions/checkout@v4`.
_PINNED_VERSION = re.compile(r"@[^/:@]+$")
# Only a commit, a version or a remark may follow a bare owner/name. Any other word may be part of a mistyped name.
_VERSION_OR_REMARK = re.compile(r"[0-9a-f]{7,64}|v?\d+(?:\.\d+)+|[-\u2013\u2014] .*|\(.*\)")

_TOKEN_PREFIX = r"(?:gh[pousr]_|github_pat_|glpat-)"
_TOKEN = re.compile(rf"{_TOKEN_PREFIX}[\w-]*[A-Za-z0-9]{{20}}")
# No login has 40 characters, so 40 hexadecimal digits are a token of the old kind.
_TOKEN_AS_OWNER = re.compile(rf"{_TOKEN_PREFIX}|[0-9a-fA-F]{{40}}")
_POSSIBLE_SECRETS = (
    # The user and the password of an address come before an `@`.
    re.compile(r"^.+(?=@github\.com\b)|^.+@.*"),
    # A password, a header's value or a URL's parameters follow a `:`, `=` or `?`.
    re.compile(r"(?<=[:=?])(?!//).+"),
    # A secret is often introduced by one of these words, or by the prefix of a token.
    re.compile(r"(?i)(?:(?<=token )|(?<=bearer )|(?<=password )).+"),
    re.compile(rf"{_TOKEN_PREFIX}.*"),
    # Any long run of letters and digits could be a token of another kind.
    re.compile(r"[A-Za-z0-9+]{20,}"),
)
# These parts of an address look like the start of a secret, and are none. GitHub's own pages add the `tab`.
_HARMLESS_IN_ADDRESS = re.compile(r"git@[\w.-]+:|https?://|\?tab=[a-zA-Z0-9.-]{1,30}(?=#|$)")


@dataclass(frozen=True, slots=True)
class Name:
    """The name of a repository, or of an owner if `name` is empty.

    `host` is set only if the name came from a URL. A `Name` that is not valid holds text to show in a message.
    """

    owner: str
    name: str = ""
    host: str = field(default="", compare=False)

    def __str__(self) -> str:
        return f"{self.owner}/{self.name}" if self.name else self.owner

    @property
    def is_valid(self) -> bool:
        if not _OWNER.fullmatch(self.owner):
            return False
        return not self.name or _REPOSITORY.fullmatch(self.name) is not None

    @property
    def is_repository(self) -> bool:
        return bool(self.name) and self.is_valid


def read_name(text: str) -> Name:
    """Read `owner`, `owner/name`, or any URL at or below either. Any other text gives a name that is not valid."""
    return find_name(text) or unusable_name(text)


def find_name(text: str) -> Name | None:
    """Return the one valid name in the text, or None if there is none or it is in doubt."""
    if len(text) > _LONGEST_TEXT:
        return None
    if "](" in text:
        text = _with_links_as_urls(text)
    text = " ".join(text.split())
    if " " not in text:
        return _name_in_word(text)
    text = _BULLET.sub("", text)
    text = _SPACED_SLASH.sub(r"\1/", text)
    return _name_among_words(text.split())


def unusable_name(text: str) -> Name:
    """Return a name that is never valid, and that shows the text, without its secrets, in a message."""
    shown = without_secrets(text)
    owner, _, name = shown.partition("/")
    as_written = Name(owner, name)
    if as_written.is_valid:
        # The quotes make sure that the text is not taken for a usable name.
        return Name(f"'{shown}'")
    return as_written


def without_secrets(text: str) -> str:
    """Return the text as one short line, in which `***` replaces whatever could be a token or a password."""
    if len(text) > _LONGEST_TEXT:
        return f"a text of {len(text):,} characters"
    text = " ".join(text.split())
    for pattern in _POSSIBLE_SECRETS:
        text = pattern.sub("***", text)
    return one_line(text[:_LONGEST_SHOWN])


def as_typed(text: str, name: Name) -> str:
    """Return the text from which a valid name was read, or only the name if the rest of the text could be a secret."""
    if text == str(name) or not name.is_valid or len(text) > _LONGEST_TYPED or not text.isprintable():
        return str(name)
    if text == f"https://github.com/{name}":  # Most long lists are of these, and the search for secrets is slow.
        return text
    rest = _HARMLESS_IN_ADDRESS.sub("", text).replace(name.name, "").replace(name.owner, "")
    rest = " ".join(rest.split())
    return text if without_secrets(rest) == rest else str(name)


def safe_spelling(text: str) -> str:
    """Return a text that means the same name and holds no secret, so that it can be stored, as in a run's config."""
    if name := find_name(text):
        return f"https://{name.host}/{name}" if name.host else str(name)
    shown = without_secrets(text)
    # The text named nothing, so what is left of it must not come to name something.
    return "***" if find_name(shown) else shown


def _with_links_as_urls(markdown: str) -> str:
    """Drop the images of a Markdown text, and replace each link with its URL."""
    without_images = _MARKDOWN_IMAGE.sub(" ", markdown)
    return _MARKDOWN_LINK.sub(r" \1 ", without_images)


def _name_among_words(words: list[str]) -> Name | None:
    """Return the one repository that the words name, if the other words cannot be part of its name."""
    words = [word for word in words if word.strip(_WRAPPING)]
    if len(words) == 1:
        return _name_in_word(words[0])
    names = [_name_in_word(word) for word in words if "/" in word]
    repositories = [name for name in names if name and name.is_repository]
    if len(repositories) != 1:
        return None
    repository = repositories[0]
    # A URL ends at a space, so the words around it cannot belong to it.
    if repository.host:
        return repository
    first_word, *other_words = words
    if "/" in first_word and _VERSION_OR_REMARK.fullmatch(" ".join(other_words)):
        return repository
    return None


def _name_in_word(word: str) -> Name | None:
    if _HTML_TAG.fullmatch(word):
        return None
    host, path = _split_address(word.strip(_WRAPPING))
    without_parameters = path.partition("?")[0]
    without_fragment = without_parameters.partition("#")[0]
    owner, _, below_owner = without_fragment.partition("/")
    without_version = _PINNED_VERSION.sub("", below_owner)
    repository = without_version.partition("/")[0].removesuffix(".git")
    if below_owner and not repository:
        # A damaged name of one repository must not come to mean all of its owner's repositories.
        return None
    name = Name(owner, repository, host)
    if not name.is_valid or _holds_token(name):
        return None
    return name


def _holds_token(name: Name) -> bool:
    if _TOKEN_AS_OWNER.match(name.owner) or _TOKEN_AS_OWNER.match(name.host):
        return True
    return _TOKEN.search(f"{name.host}/{name}") is not None


def _split_address(word: str) -> tuple[str, str]:
    """Return the host, which is empty for a bare name, and the path from the owner on."""
    if _LOOKS_LIKE_ADDRESS.match(word):
        for form in _ADDRESS_FORMS:
            if address := form.fullmatch(word):
                return _normalize_host(address["host"]), _path_from_owner(address["path"])
    if word.startswith(("@", "/")):
        return "", word[1:]
    return "", word


def _normalize_host(written: str) -> str:
    host = written.lower().removeprefix("www.").removeprefix("api.")
    return "github.com" if host in _GITHUB_ALIASES else host


def _path_from_owner(path: str) -> str:
    """Remove what comes before the owner in the URL of an owner's page or of the REST API."""
    if path.startswith(("orgs/", "users/")):
        return path.split("/")[1]
    return path.removeprefix("api/v3/").removeprefix("repos/")
