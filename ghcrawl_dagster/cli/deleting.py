"""What `ghcrawl forget` and `ghcrawl prune` have in common: they show what would go, and delete it only with --yes."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

import click

from ghcrawl_dagster.cli.common import print_table, say

if TYPE_CHECKING:
    from ghcrawl_dagster.postgres.connection import Database

yes_option = click.option("--yes", is_flag=True, help="Delete for good. Without it, nothing is changed.")

OLDER_COPIES = "Backups, the workflow's states, exports, sites and deposits that were made before."


def show_and_delete(
    database: "Database", row_counts: Mapping[str, int], staying: Sequence[str], delete: Callable[[], None], yes: bool
) -> None:
    affected = {table: count for table, count in row_counts.items() if count}
    if affected:
        print_table(["Table", "Rows"], [(table, f"{count:,}") for table, count in affected.items()], left=["Table"])
    click.echo("\nWhat stays:")
    for sentence in staying:
        click.echo(f"- {sentence}")
    if not yes:
        say("\nNothing was changed. Add --yes to do this, which cannot be undone.")
        return
    delete()
    say("\nDone.")
    database.vacuum(affected)
