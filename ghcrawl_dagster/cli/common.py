"""Options and output that commands share. Data goes to stdout, and messages to stderr."""

import json
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

import click

from ghcrawl_dagster.clock import Clock, iso
from ghcrawl_dagster.settings.environment import Settings

if TYPE_CHECKING:
    from ghcrawl_dagster.report.basis import Basis

LIMIT = click.IntRange(1, 10**9)
query_option = click.option("--query", help="A GitHub search that narrows the population.  [env: GHCRAWL_QUERY]")
target_option = click.option(
    "--target", help="How many repositories, such as 5000, 100k or all.  [env: GHCRAWL_TARGET]"
)
concurrency_option = click.option("--concurrency", help="Requests in flight.  [env: GHCRAWL_CONCURRENCY]")
details_option = click.option(
    "--details",
    flag_value="true",
    default=None,
    help="Also read each repository's description, licence, topics and counts.  [env: GHCRAWL_DETAILS]",
)
filter_option = click.option(
    "--filter",
    "filters",
    multiple=True,
    metavar="SEARCH",
    help="Only the stored rows that match, such as 'language:rust stars:>1k license:mit'.",
)
watched_option = click.option(
    "--watched", is_flag=True, help="The watch list in place of the top N: the configured one, or else the last synced."
)
watch_option = click.option("--watch", metavar="LIST", help="Like --watched, for this list.  [env: GHCRAWL_WATCH]")
since_option = click.option(
    "--since", help="A span such as 7d, 2w, 3mo or 1y, or a date.  [default: the day before; 7d for a watch list]"
)
exact_option = click.option(
    "--exact", is_flag=True, help="In a CSV, put no ' before text that a spreadsheet would run as a formula."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")
demo_option = click.option("--demo", is_flag=True, help="Use the made-up data that `ghcrawl demo` left.")


def settings_from(demo: bool = False, **flags: str | None) -> Settings:
    """A flag such as --target overrides its variable, GHCRAWL_TARGET."""
    settings = Settings().for_demo() if demo else Settings()
    return settings.with_flags(**{f"GHCRAWL_{name.upper()}": value for name, value in flags.items()})


def clock() -> Clock:
    """A test gives its own, as the command's `obj`."""
    return click.get_current_context().find_object(Clock) or Clock()


def say(message: str) -> None:
    click.echo(message, err=True)


def say_basis(basis: "Basis") -> None:
    for line in (basis.headline, *basis.warnings):
        say(line)


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2, default=lambda time: iso(time) if isinstance(time, datetime) else str(time)))


def print_labelled(lines: dict[str, str]) -> None:
    width = max(map(len, lines)) + 2
    for label, text in lines.items():
        click.echo(f"{click.style(f'{label}:'.ljust(width), bold=True)}{text}")


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], left: Sequence[str] = ()) -> None:
    """Columns are aligned right, but for those named in `left`."""
    from rich.console import Console
    from rich.table import Column, Table

    columns = [Column(name, justify="left" if name in left else "right", overflow="fold") for name in header]
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 1000  # so that a pipe gets one line a row
    with console.capture() as captured:
        console.print(table)
    click.echo("\n".join(line.rstrip() for line in captured.get().splitlines()))
