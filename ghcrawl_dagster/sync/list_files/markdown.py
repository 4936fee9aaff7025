"""Reads a Markdown page, such as an "awesome" list, whose entries are its links to repositories.

Words such as CI/CD look like an owner/name. So a bare name is watched only on a page with no such link, and is reported
on any other.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from html import unescape
from itertools import groupby
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from ghcrawl_dagster.names import Name, find_name, unusable_name
from ghcrawl_dagster.sync.list_files.cells import Row, group_columns, unambiguous_name
from ghcrawl_dagster.sync.list_files.entry import Entry, UnusableList
from ghcrawl_dagster.sync.list_files.groups import Heading, Outline
from ghcrawl_dagster.sync.list_files.links import LINK_MARK, LinkCollector
from ghcrawl_dagster.sync.list_files.tables import Table, groups_in_row
from ghcrawl_dagster.sync.list_files.text import Text

# The parser drops whatever is nested more deeply. Each level of a list counts twice.
_DEEPEST_NESTING = 100
# This matches the marker that begins an item of a list, such as "- ", "* " or "12. ".
_BULLET = re.compile(r"\s*(?:[-*+]|\d+[.)])\s+")
# This splits a text such as "[x] pallets/flask - a framework" into the owner/name and the rest.
_LEADING_NAME = re.compile(
    r"""
    (?:\[[xX]\] | :\w+: | [^\w./])*+    # A check box, an emoji or punctuation may stand before the name.
    (?P<name>[\w-]+/[\w.-]*[\w-])       # The name does not end in a dot, which would be the sentence's.
    (?![\w/-])                          # The name is not just the start of a longer path.
    (?P<rest>.*)
    """,
    re.VERBOSE,
)
# This matches what may follow a name in a list, as opposed to the rest of a sentence.
_AFTER_LISTED_NAME = re.compile(
    r"""
    \.?$                        # Nothing follows, or only a full stop.
    | @\S+$                     # A version follows, as in actions/checkout@v4.
    | :                         # A remark follows a colon.
    | \s+[-\u2013\u2014(\#]     # A remark follows a dash, a parenthesis or a number sign.
    """,
    re.VERBOSE,
)
_HTML_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_HTML_HEADING = re.compile(r"<h(?P<level>[1-6])\b[^<>]*>(?P<content>.{0,1000}?)</h[1-6]>", re.IGNORECASE | re.DOTALL)
_HTML_TAG = re.compile(r"<[^<>]*>")
_IMAGE_TAG = re.compile(r"<img\b[^<>]*>", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class _Line:
    """The text of a line, or of a table's cell."""

    number: int
    text: str
    is_item: bool  # This is set for a cell and for the first line of a list's item, and not for running text.


def markdown_entries(text: Text, host: str) -> Iterator[Entry]:
    page = _Page(text, host)
    if page.links:
        entries = page.links + _unlinked_names(page, host)
    else:
        entries = _bare_entries(page, host)
        if not any(entry.name.is_valid for entry in entries):
            raise UnusableList("it has no link to a repository, and no list of owner/name")
    # A line can link to one repository twice, and a table's row may have been read twice.
    unique_entries = {(entry.line, entry.key): entry for entry in entries + page.indented_items}
    in_order = sorted(unique_entries.values(), key=lambda entry: entry.line)
    return _with_groups(_with_mentions(in_order, page), page)


def _with_mentions(entries: list[Entry], page: "_Page") -> Iterator[Entry]:
    """Marks all but the first entry of each item, row or line, such as the "a" in "- b, a fork of a"."""
    for _, entries_of_item in groupby(entries, lambda entry: page.item_line_by_line.get(entry.line, entry.line)):
        first, *others = entries_of_item
        yield first
        yield from (replace(entry, is_mention=True) for entry in others)


def _with_groups(entries: Iterable[Entry], page: "_Page") -> Iterator[Entry]:
    """Puts each entry into the groups of the headings above it, and into those that its table's row names."""
    outline = Outline(page.headings)
    groups_by_row: dict[int, tuple[str, ...]] = {}
    for headings, *rows in page.tables:
        columns = group_columns(headings)
        groups_by_row |= {row.line: groups_in_row(row, columns) for row in rows}
    for entry in entries:
        yield replace(entry, groups=(*outline.groups_of(entry.line), *groups_by_row.get(entry.line, ())))


class _Page:
    """Parses a page into its links, its lines of text and its tables."""

    def __init__(self, text: Text, host: str) -> None:
        self.lines: list[_Line] = []
        self.tables: list[list[Row]] = []  # The first row of each table holds its headings.
        self.headings: list[Heading] = []
        self.indented_items: list[Entry] = []
        self.item_line_by_line: dict[int, int] = {}  # This has the first line of each item that is wrapped.
        self._parser = MarkdownIt("commonmark", {"maxNesting": _DEEPEST_NESTING}).enable("table")
        self._references: dict[str, Any] = {}  # The parser keeps definitions such as `[name]: url` here.
        self._collector = LinkCollector(host)
        self.links = self._collector.entries
        self._source_lines = list(text)
        self._read_blocks()

    def _read_blocks(self) -> None:
        """Goes through the parser's flat list of tokens, in which a block's text follows the token that opens it."""
        previous_type = ""
        heading_level = 0
        item_line = 0
        row_line = 0
        cells: list[str] = []
        for token in self._parser.parse("".join(self._source_lines), self._references):
            # `map` holds the token's first line and the line after its last, both counted from 0.
            line = token.map[0] + 1 if token.map else 0
            _refuse_hidden_lines(token, line)
            match token.type:
                case "heading_open":
                    heading_level = int(token.tag.removeprefix("h"))
                case "list_item_open":
                    item_line = line
                case "paragraph_open" if token.map and line == item_line:
                    self.item_line_by_line |= dict.fromkeys(range(line + 1, token.map[1] + 1), item_line)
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
                    texts_by_line = self._read_tokens(token.children or [], line)
                    self._collector.close_tags()
                    if previous_type == "paragraph_open":
                        self.lines += _split_into_lines(texts_by_line, item_line)
                    elif previous_type in ("th_open", "td_open"):
                        cells.append(texts_by_line.get(line, ""))
                    elif previous_type == "heading_open":
                        self._add_heading(line, heading_level, _heading_text(token, texts_by_line))
            previous_type = token.type

    def _add_heading(self, line: int, level: int, text: str) -> None:
        is_entry = bool(self.links) and self.links[-1].line == line
        self.headings.append(Heading(line, level, "" if is_entry else text))

    def _read_tokens(self, tokens: list[Token], line: int) -> dict[int, str]:
        """Collects the links among the tokens, and returns the text of each line."""
        self._collector.texts_by_line.clear()
        self._collector.read_inline(tokens, line)
        return dict(self._collector.texts_by_line)

    def _read_source(self, source: str, line: int) -> dict[int, str]:
        """Parses a piece of the page as inline Markdown, collects its links, and returns the text of each line."""
        (inline,) = self._parser.parseInline(source, self._references)
        return self._read_tokens(inline.children or [], line)

    def _add_row(self, cells: list[str], line: int) -> None:
        self.tables[-1].append(Row.from_texts(line, cells))
        # The parser drops the cells that have no heading. A row that may have such cells is read again for their links.
        source = self._source_lines[line - 1].strip().strip("|")
        cells_in_source = source.count("|") + 1
        if cells_in_source > len(cells):
            self._read_source(source, line)
            self._collector.close_tags()

    def _read_html_block(self, html: str, first_line: int) -> None:
        """Reads the block as a mix of HTML and Markdown, since people write Markdown directly under <summary>."""
        without_comments = _HTML_COMMENT.sub(_only_line_breaks, html)
        for heading in _HTML_HEADING.finditer(without_comments):
            line = first_line + without_comments.count("\n", 0, heading.start())
            text = unescape(_HTML_TAG.sub("", heading["content"]))
            self.headings.append(Heading(line, int(heading["level"]), text))
        # The parser takes a mistyped tag for text, in which an image's URL would be a link. So images are emptied.
        source = _IMAGE_TAG.sub(lambda tag: "<img>" + _only_line_breaks(tag), without_comments)
        lines = _split_into_lines(self._read_source(source, first_line))
        # Only the items are kept, because the rest of the block's text is titles and captions.
        self.lines += [line for line in lines if line.is_item]

    def _report_indented_items(self, code: str, first_line: int) -> None:
        """Reports the repositories in a list that is indented by four spaces, which Markdown treats as code."""
        for line, text in enumerate(code.split("\n"), first_line):
            if not _BULLET.match(text):
                continue
            name = find_name(text)
            if name and name.is_repository:
                self.indented_items.append(Entry(unusable_name(f"{name} (indented as code)"), line))


def _heading_text(inline: Token, texts_by_line: dict[int, str]) -> str:
    """Returns a heading's words without those of its links, such as "back to top", unless it is all one link."""
    outside_links = " ".join(texts_by_line.values()).replace(LINK_MARK, "")
    if any(character.isalnum() for character in outside_links):
        return outside_links
    return "".join(token.content for token in inline.children or [] if token.type in ("text", "code_inline"))


def _only_line_breaks(match: re.Match[str]) -> str:
    """Returns the line breaks of a text that is being removed, so that the lines after it keep their numbers."""
    return "\n" * match[0].count("\n")


def _split_into_lines(texts_by_line: dict[int, str], item_line: int = 0) -> list[_Line]:
    """Returns the texts without their bullets. `item_line` is where the parser saw the latest item of a list begin."""
    lines = []
    for number, text in texts_by_line.items():
        # One line of HTML can hold several items, which the collector has separated with line breaks.
        for piece in text.split("\n"):
            bullet = _BULLET.match(piece)
            content = piece[bullet.end() :] if bullet else piece
            content = content.strip()
            if content:
                is_item = bullet is not None or number == item_line
                lines.append(_Line(number, content, is_item))
    return lines


def _refuse_hidden_lines(token: Token, line: int) -> None:
    """Refuses a page with a mistake that would make the parser skip the rest of it."""
    if token.map and token.level >= _DEEPEST_NESTING - 1:
        raise UnusableList(f"line {line} is nested too deeply")
    if token.map and token.type == "fence":
        start, end = token.map
        lines_after_opening = end - start - 1
        lines_of_code = len(token.content.removesuffix("\n").split("\n"))
        # A closed block has one more line than its code, which is the closing fence.
        is_closed = lines_of_code < lines_after_opening
        may_hide_entries = "/" in token.content
        if not is_closed and may_hide_entries:
            raise UnusableList(f"a code block opens on line {line} and is not closed")
    if token.type == "html_block":
        ends_inside_comment = token.content.rfind("<!--") > token.content.rfind("-->")
        if ends_inside_comment:
            raise UnusableList(f"a comment opens on line {line} and is not closed")


def _unlinked_names(page: _Page, host: str) -> list[Entry]:
    """Returns an unusable entry for each bare name on a page that has links, so that the name is reported."""
    linked_names = {(entry.line, entry.key) for entry in page.links}
    lines_with_repository_links = {entry.line for entry in page.links}
    lines = list(page.lines)
    for rows in page.tables:
        for row in rows[1:]:
            if row.line not in lines_with_repository_links:
                lines += _cells_up_to_first_link(row)

    entries = []
    for line in lines:
        name = _leading_name(line, host)
        if name and (line.number, str(name).lower()) not in linked_names:
            entries.append(Entry(unusable_name(f"{name} (not a link)"), line.number))
    return entries


def _cells_up_to_first_link(row: Row) -> list[_Line]:
    """Returns the cells that may hold a name. Those after a link only describe its target, as "Linux/macOS" does."""
    cells = []
    for text in row.cells.values():
        cells.append(_Line(row.line, text, is_item=True))
        if LINK_MARK in text:  # This is a link to another site, or its row would not be looked at.
            break
    return cells


def _bare_entries(page: _Page, host: str) -> list[Entry]:
    """Returns the entries of a page that has no link to a repository."""
    entries: list[Entry] = []
    lines = list(page.lines)
    for rows in page.tables:
        table = Table(rows, host)
        if table.columns and table.headings_line:
            entries += table.entries()
        else:
            # Without a known heading, each row is read as an item of a list.
            lines += [_Line(row.line, str(row), is_item=True) for row in rows[1:] if row.cells]
    for line in lines:
        if name := _listed_name(line.text, host):
            entries.append(Entry(name, line.number))
        elif _may_be_meant_as_entry(line):
            entries.append(Entry(unusable_name(line.text), line.number))
    return entries


def _may_be_meant_as_entry(line: _Line) -> bool:
    """Returns whether a line that gave no repository should be reported, and not skipped as prose."""
    if line.text == LINK_MARK:
        return False
    if line.is_item or find_name(line.text):
        return True
    first_word = line.text.split()[0]
    return first_word.count("/") == 1


def _listed_name(text: str, host: str) -> Name | None:
    """Returns the owner/name of a line that has nothing else, or only a remark or a version that is set apart."""
    match = _LEADING_NAME.match(text)
    is_struck_out_or_comment = text.startswith(("~~", "#"))
    if not match or is_struck_out_or_comment:
        return None
    if _AFTER_LISTED_NAME.match(match["rest"]):
        return unambiguous_name(match["name"], host)
    # What follows the name may still be part of it, such as a pinned version. Prose gives no name here.
    return unambiguous_name(text, host)


def _leading_name(line: _Line, host: str) -> Name | None:
    """Returns the owner/name that begins a line. In running text, the name must be set apart from what follows."""
    match = _LEADING_NAME.match(line.text)
    if match and line.is_item:
        return unambiguous_name(match["name"], host)
    return _listed_name(line.text, host)
