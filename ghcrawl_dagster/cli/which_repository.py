"""Which stored repository a user means."""

from collections.abc import Sequence

from ghcrawl_dagster.cli.common import say
from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.names import Name, read_name
from ghcrawl_dagster.postgres.questions.histories import HistoryStore
from ghcrawl_dagster.suggestions import did_you_mean


def named(store: HistoryStore, typed: str) -> int:
    """Its numeric id. A name means whoever has it now, or else who had it last."""
    wanted = read_name(one_line(typed))
    if not (found := store.ever_named(wanted.owner, wanted.name)):
        raise _unknown(wanted, store.best_known_names())
    meant, *others = found
    for other in others:
        say(f"Another repository has had this name too; its last known name is {found[other]}.")
    return meant


def _unknown(wanted: Name, names: Sequence[str]) -> GhcrawlError:
    def comparable(name: str) -> str:
        return name.lower() if wanted.name else name.lower().rpartition("/")[2]

    near = did_you_mean(str(wanted), names, limit=3, compare_by=comparable)
    fetch = f" `ghcrawl sync {wanted}` fetches it, with its past stars." if wanted.name and wanted.is_valid else ""
    return GhcrawlError(f"No crawl or sync has seen {wanted}.{near}{fetch}")
