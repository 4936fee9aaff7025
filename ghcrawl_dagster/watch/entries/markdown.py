"""Reads a Markdown page, such as an "awesome" list, whose entries are its links to repositories."""

import re
from collections.abc import Iterator, Sequence
from html.parser import HTMLParser

from markdown_it import MarkdownIt
from markdown_it.token import Token

from ghcrawl_dagster.names import find_name, unusable_name
from ghcrawl_dagster.watch.entries.cells import certain_name, is_code_host
from ghcrawl_dagster.watch.entries.entry import Entry, UnusableList
from ghcrawl_dagster.watch.entries.text import Text, plain_entries

# The parser drops whatever is nested more deeply. Each level of a list counts twice.
_DEEPEST_NESTING = 100
_BARE_URL = re.compile(r"(?i)(?:https?://|(?<![\w./-])(?:www\.)?github\.com/)[^\s<>\"'|()\[\],;]+")
_CODE_TAGS = ("code", "pre", "script", "style")
# The first part of the address of a page of GitHub's own, which no owner can be called.
_GITHUB_PAGES = {
    *("about", "account", "advisories", "apps", "assets", "blog", "codespaces", "collections", "contact"),
    *("customer-stories", "education", "enterprise", "enterprises", "events", "explore", "features", "issues"),
    *("login", "marketplace", "new", "notifications", "organizations", "pricing", "pulls", "readme", "resources"),
    *("search", "security", "settings", "site", "solutions", "sponsors", "stars", "topics", "trending"),
    "user-attachments",
}


def markdown_entries(text: Text, host: str) -> Iterator[Entry]:
    parser = MarkdownIt("commonmark", {"maxNesting": _DEEPEST_NESTING}).enable("table")
    links = _Links(host)
    bare_names: list[Entry] = []
    has_names_in_tables = False
    parent = ""
    for token in parser.parse("".join(text)):
        line = token.map[0] + 1 if token.map else 0
        _refuse_hidden_lines(token, line)
        if token.type == "html_block":
            links.read_html(token.content, line)
        elif token.type == "inline":
            links.read_inline(token.children or [], line)
            if parent == "paragraph_open":
                bare_names += _bare_names(token.content, line, host)
            elif parent == "td_open" and _bare_names(token.content, line, host):
                has_names_in_tables = True
        parent = token.type
    if links.entries:
        return iter(sorted(links.entries + bare_names, key=lambda entry: entry.line))
    if bare_names or has_names_in_tables:
        return plain_entries(text, host)
    raise UnusableList("it has no link to a repository")


def _refuse_hidden_lines(token: Token, line: int) -> None:
    """Refuses the slips that would hide the rest of the page."""
    if token.level >= _DEEPEST_NESTING - 1 and token.map:
        raise UnusableList(f"line {line} is nested too deeply")
    if token.type == "fence" and token.map:
        lines_after_opening = token.map[1] - token.map[0] - 1
        is_closed = len(token.content.removesuffix("\n").split("\n")) < lines_after_opening
        if not is_closed and _BARE_URL.search(token.content):
            raise UnusableList(f"a code block opens on line {line} and is not closed")
    if token.type == "html_block" and token.content.rfind("<!--") > token.content.rfind("-->"):
        raise UnusableList(f"a comment opens on line {line} and is not closed")


def _bare_names(content: str, first_line: int, host: str) -> list[Entry]:
    """The lines that are just an owner/name."""
    entries = []
    for line, text in enumerate(content.split("\n"), first_line):
        is_one_word = re.fullmatch(r"[\w.-]+/[\w.-]+", text.strip())
        if is_one_word and (name := certain_name(text.strip(), host)) and not name.host:
            entries.append(Entry(name, line))
    return entries


class _Links(HTMLParser):
    """Collects the links to repositories. Markdown and HTML can be mixed, so both are read as HTML's events."""

    def __init__(self, host: str) -> None:
        super().__init__()
        self.entries: list[Entry] = []
        self._host = host
        self._first_line = 0  # of the piece that is being read
        self._is_in_code = False
        self._is_in_link = False
        self._link: Entry | None = None  # the open link, until it has been taken
        self._link_has_image = False

    def read_html(self, html: str, line: int) -> None:
        self._first_line = line
        self.feed(html)
        self.close()
        self.reset()

    def read_inline(self, tokens: Sequence[Token], line: int) -> None:
        for token in tokens:
            self._first_line = line
            match token.type:
                case "link_open":
                    self.handle_starttag("a", [("href", str(token.attrs["href"]))])
                case "link_close":
                    self.handle_endtag("a")
                case "image":
                    self.handle_starttag("img", [])
                case "text":
                    self.handle_data(token.content)
                case "code_inline":
                    self._take_link()
                case "html_inline":
                    self.read_html(token.content, line)
                    line += token.content.count("\n")
                case "softbreak" | "hardbreak":
                    line += 1
        # A tag that was left open, as in a sentence about <script>, must not hide the paragraphs after it.
        self.handle_endtag("a")
        self._is_in_code = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "a":
            self.handle_endtag("a")
            if address := dict(attrs).get("href"):
                self._is_in_link = True
                self._link = self._entry(address, self._line())
        elif tag == "img":
            self._link_has_image = True
        elif tag in _CODE_TAGS:
            self._is_in_code = True

    def handle_endtag(self, tag: str) -> None:
        if tag == "a":
            # A link that showed an image and no text is a badge.
            if not self._link_has_image:
                self._take_link()
            self._link = None
            self._is_in_link = False
            self._link_has_image = False
        elif tag in _CODE_TAGS:
            self._is_in_code = False

    def handle_data(self, data: str) -> None:
        if self._is_in_link:
            if data.strip():
                self._take_link()
        elif not self._is_in_code:
            for line, text in enumerate(data.split("\n"), self._line()):
                for url in _BARE_URL.findall(text):
                    if entry := self._entry(url.rstrip(".:!?*~"), line):
                        self.entries.append(entry)

    def _line(self) -> int:
        line_in_piece, _ = self.getpos()
        return self._first_line + line_in_piece - 1

    def _take_link(self) -> None:
        if self._link:
            self.entries.append(self._link)
            self._link = None

    def _entry(self, address: str, line: int) -> Entry | None:
        """None for a link to anything but a repository."""
        address = address.strip().removeprefix("//")
        name = find_name(address)
        if not name:
            is_mistyped = re.match(r"(?i)https?://(?:www\.)?github\.com/[^/?#]+/+[^/?#]", address)
            return Entry(unusable_name(address), line) if is_mistyped else None
        if name.is_repository and is_code_host(name.host, self._host) and name.owner.lower() not in _GITHUB_PAGES:
            return Entry(name, line)
        return None
