"""The options and the output functions that several commands share.

Data goes to stdout, so that it can be piped. Messages for the user go to stderr, through `say`.
"""

import json
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

import click

from ghcrawl_dagster.clock import Clock, iso
from ghcrawl_dagster.settings.environment import Settings
from ghcrawl_dagster.values.metrics import METRICS, STARS

if TYPE_CHECKING:
    from ghcrawl_dagster.report.basis import Basis

_PIPE_WIDTH = 1000  # A table that is piped gets this many columns of text, so that no row wraps.

LIMIT = click.IntRange(1, 10**9)

query_option = click.option(
    "--query",
    help="Use the repositories that match this GitHub search, such as language:rust.  [env: GHCRAWL_QUERY]",
)
target_option = click.option(
    "--target", help="Crawl this many repositories, such as 5000, 100k or all.  [env: GHCRAWL_TARGET]"
)
concurrency_option = click.option(
    "--concurrency",
    help="Keep this many requests in flight, and never more.  [env: GHCRAWL_CONCURRENCY; default: learnt]",
)
# The flag's value is text for its variable. Without the flag it is None, which leaves the variable as it is.
details_option = click.option(
    "--details",
    flag_value="true",
    default=None,
    help="Also read each repository's description, licence, topics and counts.  [env: GHCRAWL_DETAILS]",
)
as_of_option = click.option(
    "--as-of", help="Use the crawl of this UTC date, or with this number.  [default: the latest finished crawl]"
)
filter_option = click.option(
    "--filter",
    "filters",
    multiple=True,
    metavar="SEARCH",
    help="Use only the stored rows that match this search, such as 'language:rust stars:>1k license:mit'.",
)
watched_option = click.option(
    "--watched",
    is_flag=True,
    help="Use the watch list instead of the top N. This is the configured list, or else the one that was synced last.",
)
watch_option = click.option(
    "--watch", metavar="LIST", help="Use this watch list instead of the top N.  [env: GHCRAWL_WATCH]"
)
since_option = click.option(
    "--since",
    help="Look back to this date, or by a span such as 7d, 2w, 3mo or 1y.  "
    "[default: the day before; 7d for a watch list or another metric]",
)
metric_option = click.option(
    "--metric",
    type=click.Choice(METRICS, case_sensitive=False),
    default=STARS,
    show_default=True,
    help="Follow this count.",
)
exact_option = click.option(
    "--exact",
    is_flag=True,
    help="Write CSV text exactly as stored. Otherwise text that a spreadsheet would run as a formula gets a leading '.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of text.")
demo_option = click.option("--demo", is_flag=True, help="Use the made-up data that `ghcrawl demo` stored.")
file_argument = click.argument("file", default="ghcrawl.dump")


def settings_from(demo: bool = False, **flags: str | None) -> Settings:
    """Returns the settings from the environment, with a command's flags applied.

    Each flag overrides the variable of the same name. For example, `target` overrides GHCRAWL_TARGET.
    """
    settings = Settings().for_demo() if demo else Settings()
    variables = {f"GHCRAWL_{flag.upper()}": value for flag, value in flags.items()}
    return settings.with_flags(**variables)


def wants_watch_list(watched: bool, watch: str | None, query: str | None) -> bool:
    """Whether `--watched` or `--watch` asks for a watch list instead of a crawl. Neither goes with `--query`."""
    if not watched and not watch:
        return False
    if query:
        raise click.UsageError("--query chooses among crawls. To narrow a watch list or its groups, use --filter.")
    return True


def clock() -> Clock:
    """Returns the real clock, unless a test has passed another as click's `obj`."""
    return click.get_current_context().find_object(Clock) or Clock()


def say(message: str) -> None:
    click.echo(message, err=True)


def say_basis(basis: "Basis") -> None:
    """Tells the user which data an answer is based on, and warns of anything that is stale or incomplete."""
    for line in (basis.headline, *basis.warnings):
        say(line)


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2, default=_as_json_text))


def _as_json_text(value: object) -> str:
    return iso(value) if isinstance(value, datetime) else str(value)


def print_labelled(lines: dict[str, str]) -> None:
    """Prints a line of "Label: text" for each item, with the texts aligned."""
    longest_label = max(len(label) for label in lines)
    width = longest_label + len(": ")
    for label, text in lines.items():
        padded_label = f"{label}:".ljust(width)
        click.echo(click.style(padded_label, bold=True) + text)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], left: Sequence[str] = ()) -> None:
    """Prints a table. The columns that `left` names are aligned to the left, and the others to the right."""
    from rich.console import Console
    from rich.table import Column, Table

    columns = [Column(name, justify="left" if name in left else "right", overflow="fold") for name in header]
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = _PIPE_WIDTH
    # The output is captured so that the spaces with which rich pads each line can be removed.
    with console.capture() as captured:
        console.print(table)
    click.echo("\n".join(line.rstrip() for line in captured.get().splitlines()))
