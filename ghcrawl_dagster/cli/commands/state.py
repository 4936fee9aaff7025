"""`ghcrawl state`: commands for the history that the workflow keeps on GitHub.

A state is a backup of the database, stored as a file of a draft release. The hidden commands are the workflow's steps.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING

import click

from ghcrawl_dagster.cli.commands.restore import restore as restore_backup
from ghcrawl_dagster.cli.common import clock, say, settings_from
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.names import read_name
from ghcrawl_dagster.settings.actions import read_actions_run

if TYPE_CHECKING:
    from ghcrawl_dagster.state.rest import RepositoryApi
    from ghcrawl_dagster.state.steps import StateSteps

_repository_argument = click.argument("repository", metavar="OWNER/NAME")


@click.group()
def state() -> None:
    """Download or replace the workflow's history on GitHub."""


@state.command()
@_repository_argument
@click.option(
    "--file", "file_name", metavar="NAME", help="Download this file of the release instead of the newest one."
)
@click.option("--force", is_flag=True, help="Replace the crawls that the database already holds.")
@click.option("--download-only", is_flag=True, help="Download the file, but do not restore it.")
@click.pass_context
def pull(context: click.Context, repository: str, file_name: str | None, force: bool, download_only: bool) -> None:
    """Download the workflow's newest backup here, and restore it.

    The token must have write access to the repository, or GitHub hides the draft release.
    """
    from ghcrawl_dagster.state import transfer

    with _open_api(repository) as api:
        path = transfer.pull(api, file_name)
    megabytes = path.stat().st_size / 1e6
    say(f"Downloaded {path} ({megabytes:.1f} MB).")
    if not download_only:
        context.invoke(restore_backup, file=path, force=force)


@state.command()
@_repository_argument
@click.option("--force", is_flag=True, help="Upload this database even if it lacks data that the newest backup has.")
def push(repository: str, force: bool) -> None:
    """Upload this database for the workflow's next run to resume from.

    The backups that are already in the release are kept.
    """
    from ghcrawl_dagster.postgres.access import open_database
    from ghcrawl_dagster.state import transfer

    with _open_api(repository) as api, open_database(settings_from()) as database:
        name = transfer.push(database, api, force, warn=say)
    say(f"Stored {name}; the next run starts from it.")


@state.command(hidden=True)
def restore() -> None:
    """Restore the newest state. The workflow runs this before the crawl."""
    with _open_steps() as steps:
        _report_outcome(steps.restore())


@state.command(hidden=True)
def store() -> None:
    """Store the database as a new state. The workflow runs this after the crawl."""
    with _open_steps() as steps:
        _report_outcome(steps.store())


@state.command("retire-artifacts", hidden=True)
def retire_artifacts() -> None:
    """Copy the newest state artifact to the release, and list the artifacts that the workflow may then delete."""
    from ghcrawl_dagster.state.artifacts import retire_old_states

    with _adding_errors_to_summary():
        run = read_actions_run(settings_from().variables)
        with _open_api(run.repository) as api:
            artifact_ids = retire_old_states(api, run)
    # A later step of the workflow reads the ids from this step's outputs.
    ids = " ".join(str(artifact_id) for artifact_id in artifact_ids)
    with run.output_file.open("a", encoding="utf-8") as outputs:
        outputs.write(f"ids={ids}\n")


@contextmanager
def _open_api(repository: str) -> Iterator["RepositoryApi"]:
    from ghcrawl_dagster.state.rest import RepositoryApi

    with closing(RepositoryApi(settings_from(), _repository_name(repository), clock(), say)) as api:
        yield api


def _repository_name(repository: str) -> str:
    """Turn a name or an address into `owner/name`."""
    name = read_name(repository)
    if not (name.name and name.is_valid):
        raise GhcrawlError("Give the repository that runs the workflow as OWNER/NAME, or as its address.")
    return str(name)


@contextmanager
def _open_steps() -> Iterator["StateSteps"]:
    from ghcrawl_dagster.postgres.access import open_database
    from ghcrawl_dagster.state.steps import StateSteps

    with _adding_errors_to_summary():
        settings = settings_from()
        run = read_actions_run(settings.variables)
        with _open_api(run.repository) as api, open_database(settings, clock()) as database:
            yield StateSteps(run, api, database, _warn)


@contextmanager
def _adding_errors_to_summary() -> Iterator[None]:
    """Add an error to the summary of the workflow's run, and raise it again."""
    try:
        yield
    except GhcrawlError as error:
        _add_to_summary("Error", str(error))
        raise


def _report_outcome(text: str) -> None:
    say(text)
    _add_to_summary("State", text)


def _warn(text: str) -> None:
    # GitHub Actions shows a `::warning::` line at the top of the run's page. It reads `%` as the start of an escape.
    escaped_text = text.replace("%", "%25")
    click.echo(f"::warning::{escaped_text}")
    _add_to_summary("Warning", text)


def _add_to_summary(label: str, text: str) -> None:
    from ghcrawl_dagster.report.summary import append_markdown

    if path := settings_from().step_summary:
        with suppress(OSError):  # A summary that cannot be written must not stop a state from being stored.
            append_markdown(path, {label: text})
