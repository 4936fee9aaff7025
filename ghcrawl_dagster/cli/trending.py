"""`ghcrawl trending`."""

from dataclasses import asdict

import click

from ghcrawl_dagster.cli.common import (
    LIMIT,
    demo_option,
    json_option,
    print_json,
    print_table,
    query_option,
    say,
    settings_from,
)
from ghcrawl_dagster.errors import one_line
from ghcrawl_dagster.values.growth import Mover

_NEWCOMERS = 5


@click.command()
@click.option("--since", help="A span such as 7d, or a date.  [default: the crawl before]")
@click.option("--by", type=click.Choice(["stars", "percent"], case_sensitive=False), default="stars", show_default=True)
@click.option("--language", help="Only repositories of this primary language.")
@click.option("--limit", type=LIMIT, default=20, show_default=True, help="How many gainers.")
@query_option
@json_option
@demo_option
def trending(
    since: str | None, by: str, language: str | None, limit: int, query: str | None, as_json: bool, demo: bool
) -> None:
    """The largest gains in stars, and the newcomers to the set."""
    from ghcrawl_dagster.cli import which_crawl
    from ghcrawl_dagster.postgres.access import open_database
    from ghcrawl_dagster.postgres.comparison import Comparison
    from ghcrawl_dagster.postgres.crawls import CrawlStore

    settings, language = settings_from(demo, query=query), (language or "").strip() or None
    gainers: list[Mover] = []
    newcomers: list[Mover] = []
    with open_database(settings) as database:
        crawls = CrawlStore(database)
        now = which_crawl.latest(crawls, settings)
        if then := which_crawl.baseline(crawls, now, since):
            say(f"From crawl {then.id} ({then.day}) to crawl {now.id} ({now.day}):")
            comparison = Comparison(database, now, then)
            gainers = comparison.gainers(limit, by_percent=by == "percent", language=language)
            newcomers = comparison.newcomers(_NEWCOMERS, language)
            if not gainers:
                say(f"No {one_line(language) + ' ' if language else ''}repository gained a star.")
        else:
            say(f"There is one crawl so far ({now.day}). Come back after tomorrow's `ghcrawl crawl`.")
    if as_json:
        print_json([asdict(mover) for mover in [*gainers, *newcomers]])
        return
    if gainers:
        rows = [[*_cells(m), f"{m.gained:+,}", "" if m.percent is None else f"{m.percent:+.2f}%"] for m in gainers]
        print_table(["Rank", "Repository", "Language", "Stars", "Gained", "Percent"], rows, ["Repository", "Language"])
    if newcomers:
        click.echo("\nNewcomers, whose gain is not known:")
        print_table(["Rank", "Repository", "Language", "Stars"], map(_cells, newcomers), ["Repository", "Language"])


def _cells(mover: Mover) -> list[str]:
    return [f"{mover.rank:,}", f"{mover.owner}/{mover.name}", mover.language or "", f"{mover.star_count:,}"]


COMMANDS = (trending,)
