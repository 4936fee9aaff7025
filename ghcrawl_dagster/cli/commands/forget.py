"""`ghcrawl forget`."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from ghcrawl_dagster.cli.common import clock, demo_option, settings_from
from ghcrawl_dagster.cli.deleting import OLDER_COPIES, show_and_delete, yes_option
from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.names import read_name
from ghcrawl_dagster.values.lists import describe_list

if TYPE_CHECKING:
    from ghcrawl_dagster.postgres.connection import Database

_NUMERIC_ID = re.compile(r"[0-9]{1,18}")


@click.command()
@click.argument("repositories", nargs=-1, metavar="[OWNER/NAME]...")
@click.option(
    "--author",
    "authors",
    multiple=True,
    metavar="LOGIN",
    help="Remove this person's login and texts from the activity, now and in later syncs.",
)
@yes_option
@demo_option
def forget(repositories: Sequence[str], authors: Sequence[str], yes: bool, demo: bool) -> None:
    """Delete what syncs stored about a repository, or about a person.

    It prints what would go and what would stay, and changes nothing without --yes.
    """
    from ghcrawl_dagster.postgres.access import open_for_question

    if bool(repositories) == bool(authors):
        raise click.UsageError("Name either repositories, as OWNER/NAME, or a person, with --author.")
    logins = sorted({_read_login(author) for author in authors})
    with open_for_question(settings_from(demo), clock()) as database:
        if logins:
            _forget_authors(database, logins, yes)
        else:
            _forget_repositories(database, repositories, yes)


def _read_login(text: str) -> str:
    name = read_name(text.strip().lower().removeprefix("@").removesuffix("[bot]"))
    if name.name or not name.is_valid:
        raise GhcrawlError(f"--author takes one login, such as octocat, not '{name}'.")
    return name.owner


def _forget_authors(database: "Database", logins: Sequence[str], yes: bool) -> None:
    from ghcrawl_dagster.postgres.sync.forgotten_authors import (
        POST_TABLES,
        count_posts_by,
        counts_as_bot,
        forget_author,
    )
    from ghcrawl_dagster.postgres.writing.batches import commit

    for login in logins:
        if counts_as_bot(database, login):
            raise GhcrawlError(
                f"{login} counts as a bot, and its pseudonym would count as a person. If it is one, take it out of "
                "GHCRAWL_BOTS and run `ghcrawl sync --activity` first."
            )
    counts_by_login = {login: count_posts_by(database, login) for login in logins}
    for login, counts in counts_by_login.items():
        if post_count := sum(counts.values()):
            click.echo(f"The login, titles and bodies go from {post_count:,} of the stored posts, those by {login}.")
        else:
            click.echo(f"No stored post is by {login}. Check the spelling, and any login that they had before.")
    click.echo("Later syncs leave them out too.")
    staying = [
        "Each post's id, times, state and association, under a pseudonym, so that all counts stay the same.",
        "Mentions and quotations in other people's posts, and the names of the repositories that they own.",
        "Posts that are still stored under an earlier login of theirs. Forget that login too.",
        "A hash of the login, by which later syncs know it.",
        f"{OLDER_COPIES} After restoring one, forget them again.",
    ]
    row_counts = {table: sum(counts[table] for counts in counts_by_login.values()) for table in POST_TABLES}
    statements = [statement for login in logins for statement in forget_author(login)]
    show_and_delete(database, row_counts, staying, lambda: commit(database, statements), yes)


def _forget_repositories(database: "Database", typed_names: Sequence[str], yes: bool) -> None:
    from ghcrawl_dagster.cli.which_repository import split_at_commas
    from ghcrawl_dagster.postgres.admin.forgetting import Forgetting

    name_by_id = dict(_find(database, typed) for typed in split_at_commas(typed_names))
    forgetting = Forgetting(database, name_by_id.keys())
    click.echo(f"These rows of {', '.join(name_by_id.values())} go:")
    staying = [
        f"The names, star counts and ranks of {name_by_id[database_id]}, because crawls have read it."
        for database_id in sorted(forgetting.crawled_ids())
    ]
    staying += [
        f"Its entry in the file of {describe_list(name)}. Remove that, or the next sync reads it all again."
        for name in forgetting.list_names()
    ]
    staying += ["Its rows in samples, and its name in the warnings of past runs.", OLDER_COPIES]
    show_and_delete(database, forgetting.row_counts(), staying, forgetting.delete, yes)


def _find(database: "Database", typed: str) -> tuple[int, str]:
    """Returns the id and the present name. Nothing is guessed, so a name that two repositories have had is refused."""
    from ghcrawl_dagster.cli.which_repository import holders_of_name
    from ghcrawl_dagster.postgres.questions.histories import HistoryStore

    store = HistoryStore(database)
    if _NUMERIC_ID.fullmatch(typed) and (name := store.full_name(int(typed))):
        return int(typed), name
    (found, *others) = holders_of_name(store, typed).items()
    if others:
        choices = ", ".join(f"{database_id} (last called {name})" for database_id, name in [found, *others])
        raise GhcrawlError(f"Several repositories have had the name {one_line(typed)}. Give one by its id: {choices}.")
    return found
