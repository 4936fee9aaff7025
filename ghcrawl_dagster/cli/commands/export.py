"""`ghcrawl export`."""

from collections.abc import Sequence

import click

from ghcrawl_dagster.cli.common import (
    as_of_option,
    clock,
    demo_option,
    exact_option,
    filter_option,
    query_option,
    say,
    say_basis,
    settings_from,
    wants_watch_list,
    watch_option,
    watched_option,
)
from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.query.counts import parse_count


@click.command()
@as_of_option
@click.option(
    "--output",
    help="Write the rows to this .csv, .csv.gz, .jsonl, .parquet or .xlsx file. Use - for CSV on stdout.  "
    "[env: GHCRAWL_OUTPUT]",
)
@filter_option
@watched_option
@watch_option
@click.option("--details", is_flag=True, help="Add the columns of details, and the time at which they were read.")
@click.option("--sample", "sample_size", metavar="N", help="Write a uniform random sample of N rows.")
@click.option(
    "--seed", type=int, help="Draw the sample with this seed. The same seed gives the same rows.  [default: 0]"
)
@click.option(
    "--strata",
    type=click.Choice(["language", "stars"], case_sensitive=False),
    help="Sample each language, or each power of ten of stars, in proportion to its size.",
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
    sample_size: str | None,
    seed: int | None,
    strata: str | None,
    exact: bool,
    query: str | None,
    demo: bool,
) -> None:
    """Export a crawl's top N, or the watch list, with a manifest."""
    from ghcrawl_dagster.cli.output import say_if_escaped, write_csv_to_stdout
    from ghcrawl_dagster.postgres.access import open_for_question
    from ghcrawl_dagster.report import basis_of
    from ghcrawl_dagster.report.choice import which_rows
    from ghcrawl_dagster.report.exports.default_name import output_for
    from ghcrawl_dagster.report.exports.export import export as export_to_file
    from ghcrawl_dagster.report.exports.manifests import manifest_path
    from ghcrawl_dagster.report.exports.samples import draw_sample

    if sample_size is None and (strata or seed is not None):
        raise GhcrawlError("--seed and --strata belong to a sample: add one, such as --sample 400.")
    size = None if sample_size is None else _read_sample_size(sample_size)
    seed = seed or 0
    watched = wants_watch_list(watched, watch, query)
    settings = settings_from(demo, query=query, output=output, watch=watch)

    with open_for_question(settings, clock()) as database:
        selection = which_rows.select_rows(database, settings, filters, watched, as_of, details=details)
        # The basis of a past crawl leaves out its age, so that its manifest is the same on any day.
        now = None if as_of else clock().utcnow()
        basis = basis_of.rows(selection, demo, now, details)
        sample = draw_sample(selection, size, seed, strata) if size else None
        say_basis(basis)
        if sample:
            say(f"Drew {size:,} of the {selection.size:,} rows of {basis.subject}, with seed {seed}.")

        if str(settings.output) == "-":
            rows = selection.rows(details=details, only=sample.ids if sample else None)
            write_csv_to_stdout(selection.fields(details), rows, exact)
            return
        path = output_for(settings, selection, sample, is_past=bool(as_of))
        manifest = export_to_file(selection, path, basis, details, sample, exact)

    source = f"crawl {selection.crawl.id}" if selection.crawl else basis.subject
    say(f"Wrote {manifest['rows']:,} rows of {source} to {path}, and {manifest_path(path)}.")
    say_if_escaped(manifest["escaped_formulas"])


def _read_sample_size(text: str) -> int:
    try:
        size = parse_count(text)
    except ValueError:
        size = 0
    if not size:
        raise GhcrawlError(f"--sample takes a number of rows, such as 400, not '{one_line(text)}'.")
    return size
