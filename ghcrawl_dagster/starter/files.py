"""The texts of the two files."""

from pathlib import Path

from ghcrawl_dagster.starter.source import Source
from ghcrawl_dagster.templates import templates_of

WORKFLOW_PATH = Path(".github/workflows/ghcrawl.yml")
WATCH_LIST_PATH = Path("watchlist.txt")

WATCH_LIST = """\
# Write one repository on each line, as owner/name or as its URL. An owner alone stands for all of its repositories.
dagster-io/dagster
postgres/postgres
"""


def workflow_text(source: Source, publish: str | None, skip_crawl: bool) -> str:
    template = templates_of(__package__).get_template("ghcrawl.yml.jinja")
    return template.render(source=source, publish=publish, skip_crawl=skip_crawl)
