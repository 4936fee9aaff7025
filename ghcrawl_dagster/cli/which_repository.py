"""Finds the stored repository that a user means by a name or a URL."""

from collections.abc import Sequence

from ghcrawl_dagster.cli.common import say
from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.names import Name, read_name
from ghcrawl_dagster.postgres.questions.histories import HistoryStore
from ghcrawl_dagster.suggestions import did_you_mean


def split_at_commas(arguments: Sequence[str]) -> Sequence[str]:
    names: list[str] = []
    for argument in arguments:
        names += [name for name in argument.split(",") if name.strip()]
    # Arguments that hold no name at all are kept, so that looking them up gives the usual error.
    return names or arguments


def find_database_ids(store: HistoryStore, names: Sequence[str], limit: int) -> list[int]:
    """The numeric id of each repository, once, in the order of the names."""
    database_ids = list(dict.fromkeys(find_database_id(store, name) for name in names))
    if len(database_ids) > limit:
        raise GhcrawlError(f"This shows at most {limit} repositories, not {len(database_ids):,}.")
    return database_ids


def find_database_id(store: HistoryStore, typed: str) -> int:
    """The numeric id of the repository that has this name now, or else of the one that had it last."""
    latest_names = holders_of_name(store, typed)
    database_id, *other_ids = latest_names
    for other_id in other_ids:
        say(f"Another repository has had this name too; its last known name is {latest_names[other_id]}.")
    return database_id


def holders_of_name(store: HistoryStore, typed: str) -> dict[int, str]:
    """The present name of each repository that has had this one, by its id. It raises if there is none."""
    wanted = read_name(one_line(typed))
    latest_names = store.ever_named(wanted.owner, wanted.name)
    if not latest_names:
        raise _unknown(wanted, store.best_known_names())
    return latest_names


def _unknown(wanted: Name, names: Sequence[str]) -> GhcrawlError:
    def comparable(name: str) -> str:
        return name.lower() if wanted.name else name.lower().rpartition("/")[2]

    near = did_you_mean(str(wanted), names, limit=3, compare_by=comparable)
    fetch = f" `ghcrawl sync {wanted}` fetches it, with its past stars." if wanted.name and wanted.is_valid else ""
    return GhcrawlError(f"No crawl or sync has seen {wanted}.{near}{fetch}")
