"""`ghcrawl export`."""

import sys
from collections.abc import Sequence

import click

from ghcrawl_dagster.cli.common import (
    clock,
    demo_option,
    exact_option,
    filter_option,
    query_option,
    say,
    say_basis,
    settings_from,
    watch_option,
    watched_option,
)
from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.query.counts import parse_count

as_of_option = click.option("--as-of", help="A UTC date, or a crawl's number.  [default: the latest finished crawl]")


@click.command()
@as_of_option
@click.option("--output", help="A .csv, .csv.gz, .jsonl, .parquet or .xlsx file, or - for CSV.  [env: GHCRAWL_OUTPUT]")
@filter_option
@watched_option
@watch_option
@click.option("--details", is_flag=True, help="Append the details, with the time that they were read.")
@click.option("--sample", metavar="N", help="A uniform sample of so many rows.")
@click.option("--seed", type=int, help="The same seed draws the same sample.  [default: 0]")
@click.option(
    "--strata", type=click.Choice(["language", "stars"], case_sensitive=False), help="Sample each in proportion."
)
@exact_option
@query_option
@demo_option
def export(
    as_of: str | None,
    output: str | None,
    filters: Sequence[str],
    watched: bool,
    watch: str | None,
    details: bool,
    sample: str | None,
    seed: int | None,
    strata: str | None,
    exact: bool,
    query: str | None,
    demo: bool,
) -> None:
    """Write a finished crawl's top N or the watch list, with a manifest."""
    from ghcrawl_dagster.cli import which_rows
    from ghcrawl_dagster.cli.output import say_if_escaped
    from ghcrawl_dagster.postgres.access import open_for_question
    from ghcrawl_dagster.report import basis_of
    from ghcrawl_dagster.report.default_name import output_for
    from ghcrawl_dagster.report.export import export
    from ghcrawl_dagster.report.formats import write_csv
    from ghcrawl_dagster.report.manifests import manifest_path
    from ghcrawl_dagster.report.samples import draw

    if sample is None and (strata or seed is not None):
        raise GhcrawlError("--seed and --strata belong to a sample: add one, such as --sample 400.")
    size = None if sample is None else _sample_size(sample)
    watched = which_rows.wants_a_list(watched, watch, query)
    settings = settings_from(demo, query=query, output=output, watch=watch)
    with open_for_question(settings) as database:
        chosen = which_rows.chosen(database, settings, filters, watched, as_of, details=details)
        basis = basis_of.rows(chosen, demo, None if as_of else clock().utcnow(), details)
        drawn = draw(chosen, size, seed or 0, strata) if size else None
        say_basis(basis)
        if drawn:
            say(f"Drew {size:,} of the {chosen.size:,} rows of {basis.subject}, with seed {seed or 0}.")
        if str(settings.output) == "-":
            rows = chosen.rows(details=details, only=drawn.ids if drawn else None)
            say_if_escaped(write_csv(chosen.fields(details), rows, sys.stdout.buffer, exact))
            return
        path = output_for(settings, chosen, drawn, is_past=bool(as_of))
        manifest = export(chosen, path, basis, details, drawn, exact)
    source = f"crawl {chosen.crawl.id}" if chosen.crawl else basis.subject
    say(f"Wrote {manifest['rows']:,} rows of {source} to {path}, and {manifest_path(path)}.")
    say_if_escaped(manifest["escaped_formulas"])


def _sample_size(typed: str) -> int:
    try:
        if size := parse_count(typed):
            return size
    except ValueError:
        pass
    raise GhcrawlError(f"--sample takes a number of rows, such as 400, not '{one_line(typed)}'.")


COMMANDS = (export,)
