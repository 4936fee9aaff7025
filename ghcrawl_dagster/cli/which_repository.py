"""Finds the stored repository that a user means by a name or a URL."""

from collections.abc import Sequence

from ghcrawl_dagster.cli.common import say
from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.names import Name, read_name
from ghcrawl_dagster.postgres.questions.histories import HistoryStore
from ghcrawl_dagster.suggestions import did_you_mean


def find_database_id(store: HistoryStore, typed: str) -> int:
    """The numeric id of the repository that has this name now, or else of the one that had it last."""
    wanted = read_name(one_line(typed))
    latest_names = store.ever_named(wanted.owner, wanted.name)
    if not latest_names:
        raise _unknown(wanted, store.best_known_names())
    database_id, *other_ids = latest_names
    for other_id in other_ids:
        say(f"Another repository has had this name too; its last known name is {latest_names[other_id]}.")
    return database_id


def _unknown(wanted: Name, names: Sequence[str]) -> GhcrawlError:
    def comparable(name: str) -> str:
        return name.lower() if wanted.name else name.lower().rpartition("/")[2]

    near = did_you_mean(str(wanted), names, limit=3, compare_by=comparable)
    fetch = f" `ghcrawl sync {wanted}` fetches it, with its past stars." if wanted.name and wanted.is_valid else ""
    return GhcrawlError(f"No crawl or sync has seen {wanted}.{near}{fetch}")
