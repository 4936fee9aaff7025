"""`ghcrawl trending`."""

import difflib
from collections.abc import Sequence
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
from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.query.spelling import language_key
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
    from ghcrawl_dagster.postgres.rankings import RankingStore
    from ghcrawl_dagster.report.notices import coverage

    settings = settings_from(demo, query=query)
    gainers: list[Mover] = []
    newcomers: list[Mover] = []
    with open_database(settings) as database:
        crawls = CrawlStore(database)
        now = which_crawl.latest(crawls, settings)
        languages = _meant(language, RankingStore(database).stored_languages()) if language and language.strip() else []
        which_crawl.warn(crawls, now)
        if then := which_crawl.baseline(crawls, now, since):
            say(f"From crawl {then.id} ({then.day}) to crawl {now.id} ({now.day}):")
            for notice in coverage(now, then):
                say(notice)
            comparison = Comparison(database, now, then)
            gainers = comparison.gainers(limit, by_percent=by == "percent", languages=languages)
            newcomers = comparison.newcomers(_NEWCOMERS, languages)
            if not gainers:
                say(f"No {languages[0] + ' ' if languages else ''}repository gained a star.")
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


def _meant(typed: str, stored: Sequence[str]) -> list[str]:
    by_key = {language_key(name): name for name in stored}
    if language_key(typed) not in by_key:
        near = [by_key[key] for key in difflib.get_close_matches(language_key(typed), by_key, 3)]
        hint = f" Did you mean {' or '.join(near)}?" if near else ""
        raise GhcrawlError(f"--language: no stored repository is written in '{one_line(typed)}'.{hint}")
    return [name for name in stored if language_key(name) == language_key(typed)]


def _cells(mover: Mover) -> list[str]:
    return [f"{mover.rank:,}", f"{mover.owner}/{mover.name}", mover.language or "", f"{mover.star_count:,}"]


COMMANDS = (trending,)
