"""`ghcrawl init`."""

from pathlib import Path

import click

from ghcrawl_dagster.cli.common import say
from ghcrawl_dagster.files import make_folder, replacing

_STEP_BY_PUBLISH = {
    "pages": "Under Settings > Pages, set the source to GitHub Actions. Each run then replaces this repository's whole "
    "Pages site, which is public even if the repository is private.",
    "branch": "Link to the branch ghcrawl-site, or copy it into your own site. Each run replaces that branch.",
    None: "Find the CSV and the site among each run's artifacts. Nothing is published; `ghcrawl init --publish` is for "
    "that.",
}


@click.command()
@click.option(
    "--from",
    "typed",
    metavar="OWNER/REPO",
    help="Call the workflow of this copy of ghcrawl. Add @REF for a tag or a commit.  [default: the installed one]",
)
@click.option(
    "--publish",
    type=click.Choice(["pages", "branch"], case_sensitive=False),
    help="Publish the site on GitHub Pages, in place of any site there, or on the branch ghcrawl-site.",
)
@click.option("--skip-crawl", is_flag=True, help="Follow only the watch list.")
def init(typed: str | None, publish: str | None, skip_crawl: bool) -> None:
    """Set up a daily run in this Git repository, with one workflow file.

    It also writes a first watch list, and it overwrites nothing.
    """
    from ghcrawl_dagster.starter import files
    from ghcrawl_dagster.starter.source import PLACEHOLDER, installed_source, top_level, typed_source

    source = typed_source(typed) if typed is not None else installed_source() or PLACEHOLDER
    root = top_level(Path.cwd()) or Path.cwd()  # GitHub reads workflows only at the root.
    workflow = files.workflow_text(source, publish, skip_crawl)
    is_new_workflow = _write_unless_present(root / files.WORKFLOW_PATH, workflow)
    _write_unless_present(root / files.WATCH_LIST_PATH, files.WATCH_LIST)

    steps = []
    if not is_new_workflow:
        click.echo(workflow, nl=False)
        steps.append(f"Copy what you want of the workflow above into {files.WORKFLOW_PATH}.")
    if source == PLACEHOLDER:
        steps.append(
            f"Replace the placeholder {PLACEHOLDER.repository} in the workflow by the repository of ghcrawl. This copy "
            "was not installed from GitHub, so that is not known."
        )
    steps += [
        f"Put your own repositories into {files.WATCH_LIST_PATH}.",
        "To get a weekly digest, run `gh secret set GHCRAWL_NOTIFY` and give it a Slack, Discord or mail address.",
        f"Commit both files and push them. To start the first run now: `gh workflow run {files.WORKFLOW_PATH.name}`.",
        _STEP_BY_PUBLISH[publish],
    ]
    say("\nLeft to do:")
    for number, step in enumerate(steps, 1):
        say(f"{number}. {step}")


def _write_unless_present(path: Path, text: str) -> bool:
    if path.exists() or path.is_symlink():
        say(f"Kept {path}, which exists.")
        return False
    make_folder(path.parent, "init")
    with replacing(path, "init") as draft:
        draft.write_text(text, encoding="utf-8")
    say(f"Wrote {path}.")
    return True
