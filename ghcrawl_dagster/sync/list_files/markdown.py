"""Reads a Markdown page, such as an "awesome" list, whose entries are its links to repositories.

Words such as CI/CD look like an owner/name. So a bare name is watched only on a page with no such link, and is reported
on any other.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from ghcrawl_dagster.names import Name, find_name, unusable_name
from ghcrawl_dagster.sync.list_files.cells import Row, certain_name
from ghcrawl_dagster.sync.list_files.entry import Entry, UnusableList
from ghcrawl_dagster.sync.list_files.links import BARE_URL, LINK_MARK, Links
from ghcrawl_dagster.sync.list_files.tables import Table
from ghcrawl_dagster.sync.list_files.text import Text

# The parser drops whatever is nested more deeply. Each level of a list counts twice.
_DEEPEST_NESTING = 100
_BULLET = re.compile(r"\s*(?:[-*+]|\d+[.)])\s+")
# A check box or an emoji may stand before the name.
_LEADING_NAME = re.compile(r"(?:\[[xX]\]|:\w+:|[^\w./])*+(?P<name>[\w-]+/[\w.-]*[\w-])(?![\w/-])(?P<rest>.*)")
_REMARK = re.compile(r"\.?$|@\S+$|:|\s+[-\u2013\u2014(#]")
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_IMAGE_TAG = re.compile(r"<img\b[^<>]*>", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class _Line:
    """The text of a line, or of a table's cell."""

    number: int
    text: str
    is_item: bool  # whether it begins an item of a list or is a cell, and so is not running text


def markdown_entries(text: Text, host: str) -> Iterator[Entry]:
    page = _Page(text, host)
    entries = page.links + _unlinked_names(page, host) if page.links else _bare_entries(page, host)
    if not any(entry.name.is_valid for entry in entries) and not page.links:
        raise UnusableList("it has no link to a repository, and no list of owner/name")
    once_each = {(entry.line, entry.key): entry for entry in entries + page.indented_items}
    return iter(sorted(once_each.values(), key=lambda entry: entry.line))


class _Page:
    """The links, the lines of text and the tables of a page."""

    def __init__(self, text: Text, host: str) -> None:
        self.lines: list[_Line] = []
        self.tables: list[list[Row]] = []
        self.indented_items: list[Entry] = []
        self._parser = MarkdownIt("commonmark", {"maxNesting": _DEEPEST_NESTING}).enable("table")
        self._references: dict[str, Any] = {}
        self._reader = Links(host)
        self.links = self._reader.entries
        self._source = list(text)
        self._read_blocks()

    def _read_blocks(self) -> None:
        parent = ""
        item_line = 0
        cells: list[str] = []
        for token in self._parser.parse("".join(self._source), self._references):
            line = token.map[0] + 1 if token.map else 0
            _refuse_hidden_lines(token, line)
            match token.type:
                case "list_item_open":
                    item_line = line
                case "table_open":
                    self.tables.append([])
                case "tr_open":
                    row_line = line
                    cells = []
                case "tr_close":
                    self._add_row(cells, row_line)
                case "html_block":
                    self._read_html_block(token.content, line)
                case "code_block":
                    self._report_indented_items(token.content, line)
                case "inline":
                    texts = self._read(token.children or [], line)
                    self._reader.close_tags()
                    if parent == "paragraph_open":
                        self._add_lines(texts, item_line)
                    elif parent in ("th_open", "td_open"):
                        cells.append(texts.get(line, ""))
            parent = token.type

    def _read(self, tokens: list[Token], line: int) -> dict[int, str]:
        """Collects the links, and gives the text of each line."""
        self._reader.texts.clear()
        self._reader.read_inline(tokens, line)
        return dict(self._reader.texts)

    def _read_source(self, source: str, line: int) -> dict[int, str]:
        (inline,) = self._parser.parseInline(source, self._references)
        return self._read(inline.children or [], line)

    def _add_lines(self, texts: dict[int, str], item_line: int = 0) -> None:
        for number, text in texts.items():
            # One line of HTML can hold several items.
            for piece in text.split("\n"):
                bullet = _BULLET.match(piece)
                content = piece[bullet.end() :] if bullet else piece
                if content.strip():
                    self.lines.append(_Line(number, content.strip(), bool(bullet) or number == item_line))

    def _add_row(self, cells: list[str], line: int) -> None:
        self.tables[-1].append(Row.of(line, cells))
        # The parser drops the cells that have no heading, so a row that may have some is read again as a whole.
        source = self._source[line - 1].strip().strip("|")
        if source.count("|") >= len(cells):
            self._read_source(source, line)
            self._reader.close_tags()

    def _read_html_block(self, html: str, line: int) -> None:
        """People write Markdown directly under a tag such as <summary>, so the block is read as a mix of both."""
        without_comments = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), html)
        # The parser takes a tag with a slip in it for text, in which an image's address would count as a link.
        source = _IMAGE_TAG.sub(lambda tag: "<img>" + "\n" * tag[0].count("\n"), without_comments)
        first_new_line = len(self.lines)
        self._add_lines(self._read_source(source, line))
        # The rest of the block's text is titles and captions.
        self.lines[first_new_line:] = [each for each in self.lines[first_new_line:] if each.is_item]

    def _report_indented_items(self, code: str, first_line: int) -> None:
        """A list that is indented by four spaces is code to the parser, but was hardly meant as code."""
        for line, text in enumerate(code.split("\n"), first_line):
            name = find_name(text) if _BULLET.match(text) else None
            if name and name.is_repository:
                self.indented_items.append(Entry(unusable_name(f"{name} (indented as code)"), line))


def _refuse_hidden_lines(token: Token, line: int) -> None:
    """Refuses the slips that would hide the rest of the page."""
    if token.level >= _DEEPEST_NESTING - 1 and token.map:
        raise UnusableList(f"line {line} is nested too deeply")
    if token.type == "fence" and token.map:
        lines_after_opening = token.map[1] - token.map[0] - 1
        is_closed = len(token.content.removesuffix("\n").split("\n")) < lines_after_opening
        if not is_closed and BARE_URL.search(token.content):
            raise UnusableList(f"a code block opens on line {line} and is not closed")
    if token.type == "html_block" and token.content.rfind("<!--") > token.content.rfind("-->"):
        raise UnusableList(f"a comment opens on line {line} and is not closed")


def _unlinked_names(page: _Page, host: str) -> list[Entry]:
    """Reports the bare names of a page that has links."""
    links = {(entry.line, entry.key) for entry in page.links}
    lines_with_links = {entry.line for entry in page.links}
    rows = [row for table in page.tables for row in table[1:] if row.line not in lines_with_links]
    return [
        Entry(unusable_name(f"{name} (not a link)"), line.number)
        for line in page.lines + _cells_before_links(rows)
        if (name := _leading_name(line, host)) and (line.number, str(name).lower()) not in links
    ]


def _cells_before_links(rows: list[Row]) -> list[_Line]:
    """The cells after a link describe what it links to, as in "Linux/macOS"."""
    cells = []
    for row in rows:
        for text in row.cells.values():
            cells.append(_Line(row.line, text, is_item=True))
            if LINK_MARK in text:
                break
    return cells


def _bare_entries(page: _Page, host: str) -> list[Entry]:
    """The entries of a page that has no link to a repository."""
    entries: list[Entry] = []
    lines = list(page.lines)
    for rows in page.tables:
        table = Table(rows, host)
        if table.columns and table.headings_line:
            entries += table.entries()
        else:
            lines += [_Line(row.line, str(row), is_item=True) for row in rows[1:] if row.cells]
    for line in lines:
        if name := _listed_name(line.text, host):
            entries.append(Entry(name, line.number))
        elif line.text != LINK_MARK and (line.is_item or find_name(line.text) or line.text.split()[0].count("/") == 1):
            entries.append(Entry(unusable_name(line.text), line.number))
    return entries


def _listed_name(text: str, host: str) -> Name | None:
    """The owner/name of a line that has nothing else, or only a remark or a version that is set apart from it."""
    start = _LEADING_NAME.match(text)
    is_struck_out = text.startswith(("~~", "#"))
    if not start or is_struck_out:
        return None
    return certain_name(start["name"] if _REMARK.match(start["rest"]) else text, host)


def _leading_name(line: _Line, host: str) -> Name | None:
    """The owner/name that begins an item. Running text counts only if the name is set apart from it."""
    start = _LEADING_NAME.match(line.text)
    return certain_name(start["name"], host) if start and line.is_item else _listed_name(line.text, host)
