"""Commands for the history that the workflow keeps on GitHub."""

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
    """Get or replace the history that the workflow keeps on GitHub."""


@state.command()
@_repository_argument
@click.option("--file", "wanted", metavar="NAME", help="An older file of the release in place of the newest.")
@click.option("--force", is_flag=True, help="Replace the crawls that the database already holds.")
@click.option("--download-only", is_flag=True, help="Leave the database alone.")
@click.pass_context
def pull(context: click.Context, repository: str, wanted: str | None, force: bool, download_only: bool) -> None:
    """Download a repository's newest state to this folder, and restore it.

    The token must have write access to the repository, or GitHub hides the draft release.
    """
    from ghcrawl_dagster.state import transfer

    with _api_of(repository) as api:
        path = transfer.pull(api, wanted)
    say(f"Downloaded {path} ({path.stat().st_size / 1e6:.1f} MB).")
    if not download_only:
        context.invoke(restore_backup, file=path, force=force)


@state.command()
@_repository_argument
@click.option("--force", is_flag=True, help="Go on from this database even if it lacks data of the newest state.")
def push(repository: str, force: bool) -> None:
    """Make this database the state that the next run goes on from.

    The states that are there already are kept.
    """
    from ghcrawl_dagster.postgres.access import open_database
    from ghcrawl_dagster.state import transfer

    with _api_of(repository) as api, open_database(settings_from()) as database:
        name = transfer.push(database, api, force, warn=say)
    say(f"Stored {name}; the next run goes on from it.")


@state.command(hidden=True)
def restore() -> None:
    """The workflow's step before the crawl."""
    with _steps() as steps:
        _report("State", steps.restore())


@state.command(hidden=True)
def store() -> None:
    """The workflow's step after the crawl."""
    with _steps() as steps:
        _report("State", steps.store())


@state.command("retire-artifacts", hidden=True)
def retire_artifacts() -> None:
    """The workflow's step that copies the newest old artifact, and names those that may then be deleted."""
    from ghcrawl_dagster.state.artifacts import retire_old_states

    with _reporting_errors():
        run = read_actions_run(settings_from().variables)
        with _api_of(run.repository) as api:
            artifact_ids = retire_old_states(api, run)
    with run.output_file.open("a", encoding="utf-8") as output:
        output.write(f"ids={' '.join(map(str, artifact_ids))}\n")


@contextmanager
def _api_of(typed: str) -> Iterator["RepositoryApi"]:
    from ghcrawl_dagster.state.rest import RepositoryApi

    with closing(RepositoryApi(settings_from(), _repository_name(typed), clock(), say)) as api:
        yield api


def _repository_name(typed: str) -> str:
    name = read_name(typed)
    if not (name.name and name.is_valid):
        raise GhcrawlError("Give the repository that runs the workflow as OWNER/NAME, or as its address.")
    return str(name)


@contextmanager
def _steps() -> Iterator["StateSteps"]:
    from ghcrawl_dagster.postgres.access import open_database
    from ghcrawl_dagster.state.steps import StateSteps

    with _reporting_errors():
        settings = settings_from()
        run = read_actions_run(settings.variables)
        with _api_of(run.repository) as api, open_database(settings, clock()) as database:
            yield StateSteps(run, api, database, _warn)


@contextmanager
def _reporting_errors() -> Iterator[None]:
    try:
        yield
    except GhcrawlError as error:
        _summarize("Error", str(error))
        raise


def _report(label: str, text: str) -> None:
    say(text)
    _summarize(label, text)


def _warn(text: str) -> None:
    click.echo(f"::warning::{text.replace('%', '%25')}")  # Actions shows such a line at the top of the run's page.
    _summarize("Warning", text)


def _summarize(label: str, text: str) -> None:
    from ghcrawl_dagster.report.summary import append_markdown

    if path := settings_from().step_summary:
        with suppress(OSError):  # The summary must not cost a state.
            append_markdown(path, {label: text})


COMMANDS = (state,)
