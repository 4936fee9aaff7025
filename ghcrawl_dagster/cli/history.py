"""`ghcrawl history`."""

import re
from collections.abc import Sequence
from dataclasses import asdict

import click

from ghcrawl_dagster.cli.common import (
    demo_option,
    json_option,
    print_json,
    print_labelled,
    print_table,
    query_option,
    say,
    settings_from,
)
from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.values.growth import RepositoryHistory

_BARS = "▁▂▃▄▅▆▇█"


@click.command()
@click.argument("repository", metavar="OWNER/NAME")
@query_option
@json_option
@demo_option
def history(repository: str, query: str | None, as_json: bool, demo: bool) -> None:
    """One repository's stars and rank over time.

    It takes a name in any case, an earlier name, or a URL.
    """
    from ghcrawl_dagster.postgres.access import open_database
    from ghcrawl_dagster.postgres.crawls import CrawlStore
    from ghcrawl_dagster.postgres.histories import HistoryStore

    settings = settings_from(demo, query=query)
    path = re.sub(
        r"^(\w+://[^/]+/(repos/)?|git@[^:]+:|(www\.)?github\.com/|[@/])", "", one_line(repository), flags=re.I
    )
    owner, name, *_ = [*(part.strip() for part in re.split(r"[/?#]", path)), ""]
    name = name.removesuffix(".git")
    with open_database(settings) as database:
        store = HistoryStore(database)
        if not (named := store.ever_named(owner, name)):
            raise _unknown(f"{owner}/{name}".rstrip("/"), store.best_known_names())
        meant, *others = named
        found = store.history(meant, CrawlStore(database).population_of(settings.query_text))
        if not any(seen.rank for seen in found.history):
            elsewhere = " or ".join(f"--query '{query}'" for query in store.populations_ranking(meant)[:3])
            say(
                "No finished crawl of this query has ranked it." + (f" Those of {elsewhere} have." if elsewhere else "")
            )
    for other in others:
        say(f"Another repository has had this name too; its last known name is {named[other]}.")
    if as_json:
        print_json(asdict(found) | {"gone": found.gone_at is not None})
    else:
        _print_history(found)


def _unknown(wanted: str, names: Sequence[str]) -> GhcrawlError:
    from rapidfuzz import fuzz, process

    def comparable(name: str) -> str:
        return name.lower() if "/" in wanted else name.lower().rpartition("/")[2]

    near = [
        name
        for name, _, _ in process.extract(
            wanted, names, scorer=fuzz.ratio, processor=comparable, limit=3, score_cutoff=60
        )
    ]
    return GhcrawlError(f"No crawl has seen {wanted}." + (f" Did you mean {' or '.join(near)}?" if near else ""))


def _print_history(found: RepositoryHistory) -> None:
    lines = {"Repository": f"{found.owner}/{found.name}", "Stars": f"{found.star_count:,}"}
    if line := _sparkline([seen.observed_star_count for seen in found.history[-60:]]):
        lines["Trend"] = line
    if found.former_names:
        lines["Formerly"] = ", ".join(f"{n.owner}/{n.name} (until {n.until:%Y-%m-%d})" for n in found.former_names)
    if found.gone_at:
        lines["Gone"] = f"since {found.gone_at:%Y-%m-%d}: deleted or made private"
    print_labelled(lines)
    if all(seen.observed_star_count is None for seen in found.history):
        return
    rows = [
        [
            str(seen.crawl),
            f"{seen.finished_at:%Y-%m-%d %H:%M}",
            "-" if seen.observed_star_count is None else f"{seen.observed_star_count:,}",
            f"{seen.rank:,}" if seen.rank else "not in the top N",
        ]
        for seen in found.history
    ]
    click.echo()
    print_table(["Crawl", "Finished (UTC)", "Stars", "Rank"], rows, ["Finished (UTC)"])


def _sparkline(counts: Sequence[int | None]) -> str:
    if not (known := [count for count in counts if count is not None]):
        return ""
    low, spread = min(known), max(known) - min(known) or 1
    return "".join("·" if count is None else _BARS[(count - low) * (len(_BARS) - 1) // spread] for count in counts)


COMMANDS = (history,)
