"""Generates the reference pages from the code. `make docs` runs this module.

It writes all of `docs/commands.md`. In `docs/schema.md` it fills each pair of marker comments with the columns of the
tables and views that the first marker names.
"""

import re
from collections.abc import Iterator
from pathlib import Path

import click
from sqlalchemy import Column, Table
from sqlalchemy.dialects import postgresql

from ghcrawl_dagster.cli.main import ghcrawl
from ghcrawl_dagster.postgres.tables import metadata
from ghcrawl_dagster.postgres.views.declarations import views

DOCS = Path(__file__).parents[1] / "docs"
TABLES_AND_VIEWS = {**metadata.tables, **views.tables}
GENERATED_BLOCK = re.compile(r"(?P<start><!-- make docs: (?P<names>[\w ]+) -->).*?(?P<end><!-- end -->)", re.DOTALL)
PUBLIC_NAMES = {
    name
    for block in GENERATED_BLOCK.finditer((DOCS / "schema.md").read_text(encoding="utf-8"))
    for name in block["names"].split()
}

# The width is fixed, so that the page does not depend on the terminal.
_HELP_WIDTH = 100
_COMMANDS_HEAD = """\
# Commands

<!-- `make docs` generates this page from the commands' help texts. -->

This page shows what `--help` prints for each command. [Usage](usage.md) has examples, and [Settings](settings.md)
explains the variables."""


def listed_commands(parent: click.Context | None = None) -> Iterator[click.Context]:
    """Yields a context for `ghcrawl` and for each command under it that `--help` lists."""
    context = parent or click.Context(ghcrawl, None, "ghcrawl", terminal_width=_HELP_WIDTH, **ghcrawl.context_settings)
    yield context
    if isinstance(context.command, click.Group):
        for name, command in sorted(context.command.commands.items()):
            if not command.hidden:
                yield from listed_commands(click.Context(command, context, name, **command.context_settings))


def commands_page() -> str:
    sections = [f"## {context.command_path}\n\n```text\n{context.get_help()}\n```" for context in listed_commands()]
    return "\n\n".join([_COMMANDS_HEAD, *sections]) + "\n"


def schema_page() -> str:
    return GENERATED_BLOCK.sub(_filled_block, (DOCS / "schema.md").read_text(encoding="utf-8"))


def is_internal(declared: Table | Column) -> bool:
    return str(declared.comment).startswith("Internal")


def _filled_block(block: re.Match[str]) -> str:
    sections = [_table_section(TABLES_AND_VIEWS[name]) for name in block["names"].split()]
    return "\n\n".join([block["start"], *sections, block["end"]])


def _table_section(table: Table) -> str:
    sentences = [str(table.comment)]
    if table.name in views.tables:
        sentences.append("It is a view.")
    key = table.primary_key.columns
    if key and not any(is_internal(column) for column in key):
        key_names = ", ".join(f"`{column.name}`" for column in key)
        sentences.append(f"Its key is {key_names}.")

    lines = [f"### `{table.name}`", "", " ".join(sentences), "", "| Column | Type | Meaning |", "|---|---|---|"]
    for column in table.columns:
        if not is_internal(column):
            meaning = str(column.comment).replace("|", r"\|")
            lines.append(f"| `{column.name}` | `{_type_name(column)}` | {meaning} |")
    return "\n".join(lines)


def _type_name(column: Column) -> str:
    name = column.type.compile(postgresql.dialect()).lower()
    return name.replace("timestamp with time zone", "timestamptz")


GENERATORS = {"commands.md": commands_page, "schema.md": schema_page}

if __name__ == "__main__":
    for file_name, generate in GENERATORS.items():
        (DOCS / file_name).write_text(generate(), encoding="utf-8")
