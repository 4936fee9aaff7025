"""Finds the links to repositories in a piece of Markdown, and the text around them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from html.parser import HTMLParser

from markdown_it.token import Token

from ghcrawl_dagster.names import find_name, unusable_name
from ghcrawl_dagster.sync.list_files.cells import is_code_host
from ghcrawl_dagster.sync.list_files.entry import Entry

BARE_URL = re.compile(r"(?i)(?:https?://|(?<![\w./-])(?:(?:www\.)?github\.com/|git@[\w.-]+:))[^\s<>\"'|()\[\],;]+")
# It stands for a link's text, which is a label and not a name.
LINK_MARK = "[link]"
_CODE_TAGS = ("code", "pre", "script", "style")
# The first part of the address of a page of GitHub's own, which no owner can be called.
_GITHUB_PAGES = {
    *("about", "account", "advisories", "apps", "assets", "blog", "codespaces", "collections", "contact"),
    *("customer-stories", "education", "enterprise", "enterprises", "events", "explore", "features", "issues"),
    *("login", "marketplace", "new", "notifications", "organizations", "pricing", "pulls", "readme", "resources"),
    *("search", "security", "settings", "site", "solutions", "sponsors", "stars", "topics", "trending"),
    "user-attachments",
}


def _with_whole_urls(tokens: Sequence[Token]) -> list[Token]:
    """Puts back the underscores that the parser took for emphasis inside a bare URL, as in `/__init__`."""
    joined: list[Token] = []
    opened_in_url = []
    for token in tokens:
        text_before = joined[-1].content if joined and joined[-1].type == "text" else ""
        is_part_of_url = False
        if token.type in ("em_open", "strong_open"):
            last_word = text_before.rpartition(" ")[2]
            is_part_of_url = "_" in token.markup and bool(BARE_URL.search(last_word))
            opened_in_url.append(is_part_of_url)
        elif token.type in ("em_close", "strong_close"):
            is_part_of_url = opened_in_url.pop()
        if token.type == "text" or is_part_of_url:
            if text_before:
                joined.pop()
            text = token.markup if is_part_of_url else token.content
            joined.append(Token("text", "", 0, content=text_before + text))
        else:
            joined.append(token)
    return joined


class Links(HTMLParser):
    """Collects the links to repositories. Markdown and HTML can be mixed, so both are read as HTML's events."""

    def __init__(self, host: str) -> None:
        super().__init__()
        self.entries: list[Entry] = []
        self.texts: dict[int, str] = defaultdict(str)  # by line, without formatting, images and comments
        self._host = host
        self._first_line = 0  # of the piece that is being read
        self._is_in_code = False
        self._is_in_link = False
        self._link: Entry | None = None  # the open link, until it has been taken
        self._link_has_image = False

    def _read_html(self, html: str, line: int) -> None:
        self._first_line = line
        self.feed(html)
        self.close()
        self.reset()

    def read_inline(self, tokens: Sequence[Token], line: int) -> None:
        for token in _with_whole_urls(tokens):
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
                    # Three backticks are a code block, which looks like this directly under a tag.
                    if not self._is_in_link and len(token.markup) < 3:
                        self.texts[line] += token.content
                    self._take_link()
                case "html_inline":
                    self._read_html(token.content, line)
                    line += token.content.count("\n")
                case "softbreak" | "hardbreak":
                    line += 1

    def close_tags(self) -> None:
        """A tag that was left open, as in a sentence about <script>, must not hide the paragraphs after it."""
        self.handle_endtag("a")
        self._is_in_code = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "a":
            self.handle_endtag("a")
            if address := dict(attrs).get("href"):
                self._is_in_link = True
                self._link = self._entry(address, self._line())
        elif tag == "li" or (tag == "td" and LINK_MARK not in self.texts[self._line()]):
            # A cell after a link describes what it links to, so it is not marked as an item.
            self.texts[self._line()] += "\n- "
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
                self.texts[self._line()] += LINK_MARK
                self._take_link()
        elif not self._is_in_code:
            for line, text in enumerate(data.split("\n"), self._line()):
                self.texts[line] += text
                for url in BARE_URL.findall(text):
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
