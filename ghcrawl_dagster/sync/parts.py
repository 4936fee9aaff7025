"""The list of parts. The Dagster assets, their config, the flags, the variables and the estimates all follow from it.

To add a part, write its `PartReader`, declare it here, and put it in `PARTS`.
"""

import re
from datetime import UTC, datetime, time, timedelta

from ghcrawl_dagster.names import Name
from ghcrawl_dagster.settings.variables import Variables, parse_amount, parse_switch
from ghcrawl_dagster.sync.declarations import Check, Option, Part, Switch
from ghcrawl_dagster.values import readings
from ghcrawl_dagster.values.days import parse_day

LIST_ASSET = "watched_repositories"
_MOST_DAYS = 3_650


def _parse_days(text: str) -> timedelta:
    return timedelta(days=float(parse_amount(text, _MOST_DAYS, unit="d")))


def _parse_start_of_day(text: str) -> datetime | None:
    return datetime.combine(parse_day(text), time(), UTC) if text else None


def _parse_logins(text: str) -> list[str]:
    """Returns them in lower case and in order, without an @ before or [bot] after."""
    words = re.findall(r"[^\s,;]+", text.lower())
    logins = {word.removeprefix("@").removesuffix("[bot]") for word in words}
    if not all(Name(login).is_valid for login in logins):
        raise ValueError
    return sorted(logins)


DETAILS_DAYS = Option(
    field="details_days",
    variable="GHCRAWL_DETAILS_DAYS",
    help="For how many days the details of the top N are not read again.",
    parse=_parse_days,
    expected=f"a number from 0 to {_MOST_DAYS:,}",
    default="7",
)
DETAILS = Part(
    name=readings.DETAILS,
    description="Each repository's description, licence, topics and counts.",
    tables={"repository_details": []},
    reader_path="ghcrawl_dagster.sync.details:DetailsReader",
    options=[DETAILS_DAYS],
)

PAST_STARS = Part(
    name=readings.PAST_STARS,
    description="Today's stargazers by the day that they starred, back to each repository's creation.",
    tables={"star_arrivals": [LIST_ASSET]},
    reader_path="ghcrawl_dagster.sync.past_stars:PastStarsReader",
    switch=Switch("Read past stars, at a REST request for every 30 weeks of each repository.", is_on_by_default=True),
)

ACTIVITY_SINCE = Option(
    field="since",
    variable="GHCRAWL_ACTIVITY_SINCE",
    help="Copy only the issues and pull requests that were updated from this UTC date on.",
    parse=_parse_start_of_day,
    expected="a date such as 2026-01-31",
    flag="--since",
    metavar="DATE",
)
FULL_DAYS = Option(
    field="full_days",
    variable="GHCRAWL_FULL_DAYS",
    help="After how many days a repository's activity is read in full again.",
    parse=_parse_days,
    expected=f"a number from 0 to {_MOST_DAYS:,}",
    default="30",
)
BOTS = Option(
    field="bots",
    variable="GHCRAWL_BOTS",
    help="The logins of ordinary accounts to count as bots, with commas between them.",
    parse=_parse_logins,
    expected="logins with commas between them",
    flag="--bots",
    metavar="LOGINS",
)
BODIES = Option(
    field="bodies",
    variable="GHCRAWL_BODIES",
    help="Whether the bodies of issues, pull requests and comments are fetched and stored.",
    parse=parse_switch,
    expected="true or false",
    default="true",
)
ACTIVITY = Part(
    name=readings.ACTIVITY,
    description="An exact copy of each repository's issues, pull requests, comments and reviews.",
    tables={
        "issues": [LIST_ASSET],
        "pull_requests": [LIST_ASSET],
        "comments": ["issues", "pull_requests"],
        "reviews": ["pull_requests"],
        "review_comments": ["pull_requests"],
    },
    reader_path="ghcrawl_dagster.sync.activity.reader:ActivityReader",
    switch=Switch("Copy issues, pull requests, comments and reviews.", is_on_by_default=False),
    options=[ACTIVITY_SINCE, FULL_DAYS, BOTS, BODIES],
    check=Check("counts_agree", "The rows of each repository, or under each parent, are as many as GitHub counts."),
)

RELEASES = Part(
    name=readings.RELEASES,
    description="An exact copy of each repository's releases and their files, with each change of a download count.",
    tables={"releases": [LIST_ASSET], "release_assets": ["releases"], "download_history": ["release_assets"]},
    reader_path="ghcrawl_dagster.sync.releases.reader:ReleasesReader",
    switch=Switch("Copy releases and their files, and record the download counts.", is_on_by_default=False),
)

CONTRIBUTORS = Part(
    name=readings.CONTRIBUTORS,
    description="The number of each repository's contributors.",
    tables={"contributor_counts": [LIST_ASSET]},
    reader_path="ghcrawl_dagster.sync.contributors:ContributorsReader",
    switch=Switch("Count contributors, at a REST request for each repository after a push.", is_on_by_default=False),
)

# A sync reads its parts in this order. The activity comes last, because its first read can take hours.
PARTS = [DETAILS, PAST_STARS, RELEASES, CONTRIBUTORS, ACTIVITY]


def parts_that_are_on(variables: Variables) -> list[Part]:
    """Also refuses a bad option of any of them."""
    parts = [part for part in PARTS if part.is_on(variables)]
    for part in parts:
        part.check_options(variables)
    return parts
