"""Commands that write a stored crawl to a file."""

import sys
from pathlib import Path

import click

from ghcrawl_dagster.cli.common import demo_option, query_option, say, settings_from

_as_of_option = click.option("--as-of", help="A UTC date, or a crawl's number.  [default: the latest finished crawl]")


@click.command()
@_as_of_option
@click.option("--output", help="A .csv, .csv.gz, .jsonl or .xlsx file, or - for CSV on stdout.  [env: GHCRAWL_OUTPUT]")
@query_option
@demo_option
def export(as_of: str | None, output: str | None, query: str | None, demo: bool) -> None:
    """Write a finished crawl's top N, with a manifest."""
    from ghcrawl_dagster.cli import which_crawl
    from ghcrawl_dagster.postgres.access import open_database
    from ghcrawl_dagster.postgres.crawls import CrawlStore
    from ghcrawl_dagster.postgres.rankings import EXPORT_HEADER, RankingStore
    from ghcrawl_dagster.report.export import export, manifest_path
    from ghcrawl_dagster.report.formats import write_csv

    settings = settings_from(demo, query=query, output=output)
    with open_database(settings) as database:
        crawl, rankings = which_crawl.as_of(CrawlStore(database), settings, as_of), RankingStore(database)
        if not as_of:
            which_crawl.warn(CrawlStore(database), crawl)
        if str(settings.output) == "-":
            write_csv(EXPORT_HEADER, rankings.rows(crawl), sys.stdout.buffer)
            return
        export(rankings, crawl, settings.output, demo)
    say(f"Wrote {crawl.rows:,} rows of crawl {crawl.id} to {settings.output}, and {manifest_path(settings.output)}.")


@click.command()
@_as_of_option
@click.option("--output", type=click.Path(path_type=Path), help="The file to write.  [default: report.html]")
@query_option
@demo_option
def report(as_of: str | None, output: Path | None, query: str | None, demo: bool) -> None:
    """Write one HTML file about a crawl, which works offline."""
    from ghcrawl_dagster.cli import which_crawl
    from ghcrawl_dagster.files import replacing, usable_path
    from ghcrawl_dagster.postgres.access import open_database
    from ghcrawl_dagster.postgres.crawls import CrawlStore
    from ghcrawl_dagster.report.page import render_report

    settings = settings_from(demo, query=query)
    path = usable_path(output or ("demo-report.html" if demo else "report.html"), "--output")
    with replacing(path, "--output") as draft, open_database(settings) as database:
        crawl = which_crawl.as_of(CrawlStore(database), settings, as_of)
        notices = [] if as_of else which_crawl.warn(CrawlStore(database), crawl)
        draft.write_text(render_report(database, crawl, demo, notices), encoding="utf-8")
    say(f"Wrote the report to {path}.")


COMMANDS = (export, report)
