"""The texts of the two files."""

from pathlib import Path

import jinja2

from ghcrawl_dagster.starter.source import Source

WORKFLOW_PATH = Path(".github/workflows/ghcrawl.yml")
WATCH_LIST_PATH = Path("watchlist.txt")

WATCH_LIST = """\
# Write one repository on each line, as owner/name or as its URL. An owner alone stands for all of its repositories.
dagster-io/dagster
postgres/postgres
"""


def workflow_text(source: Source, publish: str | None, skip_crawl: bool) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
        # Actions' own expressions use double braces.
        variable_start_string="<<",
        variable_end_string=">>",
    )
    return environment.get_template("ghcrawl.yml.jinja").render(source=source, publish=publish, skip_crawl=skip_crawl)
