"""The name of a repository or an owner, as people type or paste it.

A pasted address can carry a token. No `Name` holds one, so a `Name` is always safe to print and to store.
"""

import re
from dataclasses import dataclass, field

from ghcrawl_dagster.errors import one_line

_OWNER = re.compile(r"(?!-+$)[\w-]{1,100}", re.ASCII)
_REPOSITORY = re.compile(r"(?!\.+$)[\w.-]{1,100}", re.ASCII)
_LONGEST_TEXT = 2_000
_LONGEST_SHOWN = 120
_WRAPPING = " \"'`<>(),;\u2018\u2019\u201c\u201d\u200b\u200e\u200f\ufeff"

_DOMAIN = r"[\w-]+(?:\.[\w-]+)+"
_MARK_OF_ADDRESS = re.compile(r"[^/]*[.:@]")
# Each of these forms leaves the user and the password out of its groups.
_ADDRESSES = (
    re.compile(r"[\w+]+://(?:[^/]*@)?(?P<host>[\w.-]+)(?::\d+)?/(?P<path>.*)"),
    re.compile(rf"(?:[^/]+@)?(?P<host>{_DOMAIN})/(?P<path>.*)"),
    re.compile(r"git@(?P<host>[\w.-]+)[:/](?P<path>.*)"),
    re.compile(rf"(?:[^/]+@)?(?P<host>{_DOMAIN}):(?P<path>[\w-]+/[^@]*)"),
)
_GITHUB_ALIASES = ("raw.githubusercontent.com", "codeload.github.com")
_MARKDOWN_IMAGE = re.compile(r"!\[[^\]]*\]\([^)]*\)")
_MARKDOWN_LINK = re.compile(r"\[[^\[\]]*\]\(([^\s)]+)[^)]*\)")
_HTML_TAG = re.compile(r"</?\w+/?>")
_BULLET = re.compile(r"^(?:[-*+\u2022]|\d+[.)]) ")
_SPACED_SLASH = re.compile(r"^([\w-]+) ?/ ?")
_PIN = re.compile(r"@[^/:@]+$")
# What may follow a bare owner/name: a commit, a version or a remark. Another word may be part of a mistyped name.
_PIN_OR_REMARK = re.compile(r"[0-9a-f]{7,64}|v?\d+(?:\.\d+)+|[-\u2013\u2014] .*|\(.*\)")

_TOKEN_PREFIX = r"(?:gh[pousr]_|github_pat_|glpat-)"
_TOKEN = re.compile(rf"{_TOKEN_PREFIX}[\w-]*[A-Za-z0-9]{{20}}")
# No login has 40 characters, so 40 hexadecimal digits are a token of the old kind.
_TOKEN_AS_OWNER = re.compile(rf"{_TOKEN_PREFIX}|[0-9a-fA-F]{{40}}")
_POSSIBLE_SECRETS = (
    re.compile(r"^.+(?=@github\.com\b)|^.+@.*"),  # the user and password of an address
    re.compile(r"(?<=[:=?])(?!//).+"),  # a password, a header's value or a URL's parameters
    re.compile(r"(?i)(?:(?<=token )|(?<=bearer )|(?<=password )).+"),
    re.compile(rf"{_TOKEN_PREFIX}.*"),
    re.compile(r"[A-Za-z0-9+]{20,}"),
)


@dataclass(frozen=True, slots=True)
class Name:
    """Without `name`, it is an owner. `host` is that of a URL. One that is not valid holds text for a message."""

    owner: str
    name: str = ""
    host: str = field(default="", compare=False)

    def __str__(self) -> str:
        return f"{self.owner}/{self.name}" if self.name else self.owner

    @property
    def is_valid(self) -> bool:
        return bool(_OWNER.fullmatch(self.owner) and (not self.name or _REPOSITORY.fullmatch(self.name)))

    @property
    def is_repository(self) -> bool:
        return bool(self.name) and self.is_valid


def read_name(text: str) -> Name:
    """`owner`, `owner/name`, or any URL at or below either. Any other text gives a name that is not valid."""
    return find_name(text) or unusable_name(text)


def find_name(text: str) -> Name | None:
    """The one valid name in the text, or None."""
    if len(text) > _LONGEST_TEXT:
        return None
    if "](" in text:
        text = _MARKDOWN_LINK.sub(r" \1 ", _MARKDOWN_IMAGE.sub(" ", text))
    text = " ".join(text.split())
    if " " not in text:
        return _name_in_word(text)
    text = _SPACED_SLASH.sub(r"\1/", _BULLET.sub("", text))
    return _name_among_words(text.split())


def unusable_name(text: str) -> Name:
    """A name that is never valid, and that shows the text in a message."""
    shown = without_secrets(text)
    owner, _, name = shown.partition("/")
    return Name(f"'{shown}'") if Name(owner, name).is_valid else Name(owner, name)


def without_secrets(text: str) -> str:
    """One short line, in which `***` replaces whatever could be a token or a password."""
    if len(text) > _LONGEST_TEXT:
        return f"a text of {len(text):,} characters"
    text = " ".join(text.split())
    for pattern in _POSSIBLE_SECRETS:
        text = pattern.sub("***", text)
    return one_line(text[:_LONGEST_SHOWN])


def safe_spelling(text: str) -> str:
    """A text that means the same name and holds no secret, for a place that is stored, such as a run's config."""
    if name := find_name(text):
        return f"https://{name.host}/{name}" if name.host else str(name)
    shown = without_secrets(text)
    return "***" if find_name(shown) else shown


def _name_among_words(words: list[str]) -> Name | None:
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
    if "/" in words[0] and _PIN_OR_REMARK.fullmatch(" ".join(words[1:])):
        return repository
    return None


def _name_in_word(word: str) -> Name | None:
    if _HTML_TAG.fullmatch(word):
        return None
    host, path = _split_address(word.strip(_WRAPPING))
    owner, _, below_owner = path.partition("?")[0].partition("#")[0].partition("/")
    repository = _PIN.sub("", below_owner).partition("/")[0].removesuffix(".git")
    if below_owner and not repository:
        return None  # a damaged repository must not stand for all of its owner's
    name = Name(owner, repository, host)
    holds_token = _TOKEN_AS_OWNER.match(owner) or _TOKEN_AS_OWNER.match(host) or _TOKEN.search(f"{host}/{name}")
    return name if name.is_valid and not holds_token else None


def _split_address(word: str) -> tuple[str, str]:
    """The host, which is empty for a bare name, and the path from the owner on."""
    if _MARK_OF_ADDRESS.match(word):
        for form in _ADDRESSES:
            if address := form.fullmatch(word):
                return _host(address["host"]), _from_owner_on(address["path"])
    return "", word[1:] if word.startswith(("@", "/")) else word


def _host(written: str) -> str:
    host = written.lower().removeprefix("www.").removeprefix("api.")
    return "github.com" if host in _GITHUB_ALIASES else host


def _from_owner_on(path: str) -> str:
    if path.startswith(("orgs/", "users/")):
        return path.split("/")[1]
    return path.removeprefix("api/v3/").removeprefix("repos/")
