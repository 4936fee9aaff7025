"""Finds the links to repositories in a piece of Markdown, and the text around them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from html.parser import HTMLParser

from markdown_it.token import Token

from ghcrawl_dagster.names import find_name, unusable_name
from ghcrawl_dagster.sync.list_files.cells import is_code_host
from ghcrawl_dagster.sync.list_files.entry import Entry

# This finds a URL in running text, such as https://example.com/a, github.com/owner/name or git@host:owner/name.
BARE_URL = re.compile(
    r"""
    (?:
        https?://
        | (?<![\w./-])                              # Without a scheme, the URL must begin a word.
          (?:(?:www\.)?github\.com/ | git@[\w.-]+:)
    )
    [^\s<>"'|()\[\],;]+                             # It ends at a space, a quote, a bracket or a separator.
    """,
    re.IGNORECASE | re.VERBOSE,
)
# This matches the start of a URL that is shaped like https://github.com/owner/name, even if that name is not valid.
_SHAPED_LIKE_REPOSITORY_URL = re.compile(r"https?://(?:www\.)?github\.com/[^/?#]+/+[^/?#]", re.IGNORECASE)
# These characters at the end of a bare URL belong to the sentence or to its formatting.
_TRAILING_PUNCTUATION = ".:!?*~"
# This mark replaces a link's text. That text is only a label, and must not be read as a name.
LINK_MARK = "[link]"
_CODE_TAGS = ("code", "pre", "script", "style")
# GitHub reserves these words for its own pages, as in github.com/topics/python, so none of them is an owner.
_GITHUB_PAGES = {
    *("about", "account", "advisories", "apps", "assets", "blog", "codespaces", "collections", "contact"),
    *("customer-stories", "education", "enterprise", "enterprises", "events", "explore", "features", "issues"),
    *("login", "marketplace", "new", "notifications", "organizations", "pricing", "pulls", "readme", "resources"),
    *("search", "security", "settings", "site", "solutions", "sponsors", "stars", "topics", "trending"),
    "user-attachments",
}


def _with_whole_urls(tokens: Sequence[Token]) -> list[Token]:
    """Puts back the underscores that the parser took for emphasis inside a bare URL, as in `/__init__`.

    Such underscores become text again, and adjacent texts are joined, so that each URL is in one token.
    """
    joined: list[Token] = []
    # This stack says, for each emphasis that is still open, whether it began inside a URL.
    opened_in_url = []
    for token in tokens:
        text_before = ""
        if joined and joined[-1].type == "text":
            text_before = joined[-1].content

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
            joined.append(Token(type="text", tag="", nesting=0, content=text_before + text))
        else:
            joined.append(token)
    return joined


class LinkCollector(HTMLParser):
    """Collects the links to repositories in `entries`, and the text of each line in `texts_by_line`.

    A page can mix Markdown and HTML. So `read_inline` turns Markdown's tokens into the calls that `HTMLParser` makes
    for the same tags, and the `handle_` methods deal with both.
    """

    def __init__(self, host: str) -> None:
        super().__init__()
        self.entries: list[Entry] = []
        self.texts_by_line: dict[int, str] = defaultdict(str)  # Formatting, images and comments are left out.
        self._host = host
        self._first_line = 0  # The token that is being read starts on this line of the page.
        self._is_in_code = False
        self._is_in_link = False
        self._pending_link: Entry | None = None  # The open link waits here until it is known not to be a badge.
        self._link_has_image = False

    def _read_html(self, html: str, line: int) -> None:
        self._first_line = line
        self.feed(html)
        self.close()
        self.reset()

    def read_inline(self, tokens: Sequence[Token], line: int) -> None:
        """Reads the tokens of one paragraph, heading or cell, which starts on `line`."""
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
                    # Directly under an HTML tag, the parser reports a fenced code block as inline code.
                    is_code_block = token.markup.startswith("```")
                    if not self._is_in_link and not is_code_block:
                        self.texts_by_line[line] += token.content
                    self._accept_pending_link()
                case "html_inline":
                    self._read_html(token.content, line)
                    line += token.content.count("\n")
                case "softbreak" | "hardbreak":
                    line += 1

    def close_tags(self) -> None:
        """Ends any open link or code tag, so that a sentence about <script> does not hide the paragraphs after it."""
        self.handle_endtag("a")
        self._is_in_code = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "a":
            self.handle_endtag("a")
            if address := dict(attrs).get("href"):
                self._is_in_link = True
                self._pending_link = self._entry_for(address, self._line())
        elif tag == "li":
            self._begin_item()
        elif tag == "td":
            # A cell after a link only describes what was linked to, so it does not count as an item.
            if LINK_MARK not in self.texts_by_line[self._line()]:
                self._begin_item()
        elif tag == "img":
            self._link_has_image = True
        elif tag in _CODE_TAGS:
            self._is_in_code = True

    def handle_endtag(self, tag: str) -> None:
        if tag == "a":
            # A link that showed an image and no text is a badge.
            if not self._link_has_image:
                self._accept_pending_link()
            self._pending_link = None
            self._is_in_link = False
            self._link_has_image = False
        elif tag in _CODE_TAGS:
            self._is_in_code = False

    def handle_data(self, data: str) -> None:
        if self._is_in_link:
            if data.strip():
                self.texts_by_line[self._line()] += LINK_MARK
                self._accept_pending_link()
        elif not self._is_in_code:
            for line, text in enumerate(data.split("\n"), self._line()):
                self.texts_by_line[line] += text
                for url in BARE_URL.findall(text):
                    if entry := self._entry_for(url.rstrip(_TRAILING_PUNCTUATION), line):
                        self.entries.append(entry)

    def _line(self) -> int:
        """Returns the line of the page that is being read."""
        line_in_token, _ = self.getpos()
        return self._first_line + line_in_token - 1

    def _begin_item(self) -> None:
        """Writes a Markdown bullet into the text, so that the text after it is read as an item of a list."""
        self.texts_by_line[self._line()] += "\n- "

    def _accept_pending_link(self) -> None:
        if self._pending_link:
            self.entries.append(self._pending_link)
            self._pending_link = None

    def _entry_for(self, address: str, line: int) -> Entry | None:
        """Returns the entry for a link to a repository, or None for a link to anything else."""
        address = address.strip().removeprefix("//")
        name = find_name(address)
        if not name:
            # A mistyped link to a repository becomes an unusable entry, so that it is reported.
            if _SHAPED_LIKE_REPOSITORY_URL.match(address):
                return Entry(unusable_name(address), line)
            return None
        if name.is_repository and is_code_host(name.host, self._host) and name.owner.lower() not in _GITHUB_PAGES:
            return Entry.from_text(address, name, line)
        return None
