"""The counts whose growth ghcrawl follows."""

from ghcrawl_dagster.values import readings

STARS = "stars"
FORKS = "forks"
COMMITS = "commits"
CONTRIBUTORS = "contributors"
DOWNLOADS = "downloads"
RELEASES = "releases"

# Stars are read by every crawl and sync. Each other metric is recorded whenever its part is read to the end.
PART_BY_METRIC = {
    FORKS: readings.DETAILS,
    COMMITS: readings.DETAILS,
    CONTRIBUTORS: readings.CONTRIBUTORS,
    DOWNLOADS: readings.RELEASES,
    RELEASES: readings.RELEASES,
}
METRICS = [STARS, *PART_BY_METRIC]
