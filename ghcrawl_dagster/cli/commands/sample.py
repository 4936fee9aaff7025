"""`ghcrawl sample`: draws a uniform sample through its Dagster asset, or writes a stored one again."""

from collections.abc import Sequence

import click

from ghcrawl_dagster.cli.common import (
    LIMIT,
    clock,
    concurrency_option,
    details_option,
    exact_option,
    print_labelled,
    query_option,
    say,
    settings_from,
)
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.settings.environment import Settings


@click.command()
@click.option("--size", metavar="N", help="Draw this many repositories, up to 100,000.  [env: GHCRAWL_SAMPLE_SIZE]")
@click.option("--seed", metavar="NUMBER", help="Draw with this seed.  [env: GHCRAWL_SAMPLE_SEED; default: 0]")
@query_option
@click.option(
    "--filter",
    "filters",
    multiple=True,
    metavar="SEARCH",
    help="Keep only the draws that match this, such as 'commits:>=100 contributors:>1'.  [env: GHCRAWL_SAMPLE_FILTER]",
)
@click.option(
    "--max-draws",
    metavar="N",
    help="With --filter, stop after this many draws.  "
    "[env: GHCRAWL_SAMPLE_MAX_DRAWS; default: 20 times the size, or at least 1,000]",
)
@details_option
@click.option(
    "--output",
    metavar="FILE",
    help="Write the sample to this .csv, .csv.gz, .jsonl, .parquet or .xlsx file.  "
    "[env: GHCRAWL_SAMPLE_OUTPUT; default: sample.csv]",
)
@click.option("--stored", type=LIMIT, metavar="NUMBER", help="Write this earlier sample again, and draw nothing.")
@exact_option
@concurrency_option
def sample(
    size: str | None,
    seed: str | None,
    query: str | None,
    filters: Sequence[str],
    max_draws: str | None,
    details: str | None,
    output: str | None,
    stored: int | None,
    exact: bool,
    concurrency: str | None,
) -> None:
    """Draw a uniform random sample of all that a search matches.

    It needs no crawl. The same seed gives the same rows only as long as GitHub does not change, so keep the file.
    """
    from ghcrawl_dagster.cli.output import say_if_escaped
    from ghcrawl_dagster.postgres.access import open_database, open_for_question
    from ghcrawl_dagster.postgres.samples import SampleStore
    from ghcrawl_dagster.report.exports.drawn_samples import export_sample, sample_summary
    from ghcrawl_dagster.report.exports.manifests import manifest_path, require_exportable, require_no_handmade_list
    from ghcrawl_dagster.settings.sample import read_sample, sample_output

    if stored and any([size, seed, query, filters, max_draws, details]):
        raise click.UsageError("--stored writes a sample as it was drawn, so it takes only --output and --exact.")
    settings = settings_from(
        sample_size=size,
        sample_seed=seed,
        sample_filter=" ".join(filters) or None,
        sample_max_draws=max_draws,
        sample_output=output,
        query=query,
        details=details,
        concurrency=concurrency,
    )
    if not stored:
        if not settings.variables.given("GHCRAWL_SAMPLE_SIZE"):
            raise click.UsageError("Say how many to draw, as in: ghcrawl sample --size 1000 --query 'stars:>=1'")
        # The settings are checked first, so that a bad one does not start the private server for nothing.
        read_sample(settings, clock().today())
        settings.validate("stale_after", "github")
    path = sample_output(settings)
    require_exportable(path)
    require_no_handmade_list(path, settings)
    if path.exists() and not settings.variables.given("GHCRAWL_SAMPLE_OUTPUT"):  # It is the record of an earlier draw.
        raise GhcrawlError(f"{path} exists. Name another file with --output, or name that one to replace it.")

    with open_for_question(settings) if stored else open_database(settings) as database:
        store = SampleStore(database)
        drawn = store.get(stored or _draw(settings))
        # The asset has written a new sample already, but not with --exact.
        manifest = export_sample(store, drawn, path, exact)

    print_labelled(sample_summary(drawn) | {"File": f"{path}, and {manifest_path(path)}"})
    for sentence in (*manifest["basis"]["missing"], *manifest["basis"]["notices"]):
        say(sentence)
    say_if_escaped(manifest["escaped_formulas"])


def _draw(settings: Settings) -> int:
    from ghcrawl_dagster.cli.job import run_sample

    return run_sample(settings, clock())
