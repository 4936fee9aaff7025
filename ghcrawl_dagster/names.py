"""The name of a repository or an owner, as people type or paste it."""

import re
from dataclasses import dataclass, field

_ADDRESS = re.compile(
    r"(?:[\w+]+://(?:[^/@]*@)?(?P<a>[^/:]+)(?::\d+)?/|git@(?P<b>[^:/]+)[:/]|(?P<c>[\w-]+(?:\.[\w-]+)+)/|[@/])?(?P<path>.*)"
)
_OWNER, _NAME = re.compile(r"[\w-]{1,100}", re.ASCII), re.compile(r"(?!\.+$)[\w.-]{1,100}", re.ASCII)
_WRAPPING = " \"'`<>,;\u2018\u2019\u201c\u201d\u200b\u200e\u200f\ufeff"


@dataclass(frozen=True)
class Name:
    """Without `name`, it is an owner. `host` is that of a URL."""

    owner: str
    name: str = ""
    host: str = field(default="", compare=False)

    def __str__(self) -> str:
        return f"{self.owner}/{self.name}".removesuffix("/")

    @property
    def is_valid(self) -> bool:
        return bool(_OWNER.fullmatch(self.owner) and (not self.name or _NAME.fullmatch(self.name)))


def read_name(text: str) -> Name:
    """`owner`, `owner/name`, or any URL at or below either."""
    text = " ".join(text.split())
    if link := re.search(r"\]\((\S+?)\)", text):  # Markdown's
        text = link[1]
    address = _ADDRESS.fullmatch(re.sub(r"^[-*\u2022] ", "", text).strip(_WRAPPING))
    assert address, "the pattern matches any line"
    host, path = (address["a"] or address["b"] or address["c"] or "").lower(), re.split(r"[?#]", address["path"])[0]
    if host:
        path = re.sub(r"^(?:orgs|users)/([^/]+).*|^(?:api/v3/)?repos/", r"\1", path)
    owner, name, *_ = [*(part.strip() for part in path.split("/")), ""]
    return Name(owner, name.removesuffix(".git"), re.sub(r"^(www|api)\.", "", host))
