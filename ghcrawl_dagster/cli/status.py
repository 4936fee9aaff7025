"""`ghcrawl status`."""

import click

from ghcrawl_dagster.cli.common import (
    LIMIT,
    demo_option,
    json_option,
    print_json,
    print_labelled,
    print_table,
    say,
    settings_from,
)


@click.command()
@click.option("--limit", type=LIMIT, default=10, show_default=True, help="How many crawls.")
@json_option
@demo_option
def status(limit: int, as_json: bool, demo: bool) -> None:
    """The latest crawls, with their proof, progress and cost."""
    from ghcrawl_dagster.postgres.access import open_database
    from ghcrawl_dagster.postgres.crawls import CrawlStore
    from ghcrawl_dagster.report.summary import duration, state_of, status_record, summary

    with open_database(settings_from(demo)) as database:
        crawls = CrawlStore(database).latest(limit)
    if as_json:
        print_json([status_record(crawl) for crawl in crawls])
    elif not crawls:
        say("There is no crawl yet. Run `ghcrawl crawl`.")
    else:
        header = ["Crawl", "Started (UTC)", "State", "Target", "Read", "Points", "Time", "Query"]
        rows = [
            [
                str(crawl.id),
                f"{crawl.started_at:%Y-%m-%d %H:%M}",
                crawl.verdict if crawl.state == "finished" else state_of(crawl),
                *(f"{number:,}" for number in (crawl.target, crawl.read, crawl.total("points"))),
                duration(crawl.seconds),
                crawl.query,
            ]
            for crawl in crawls
        ]
        print_table(header, rows, ["Started (UTC)", "State", "Query"])
        click.echo()
        print_labelled(summary(crawls[0]))


COMMANDS = (status,)
