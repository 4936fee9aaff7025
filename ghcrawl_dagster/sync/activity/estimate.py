"""Estimates what copying the activity will cost, in rate-limit points and in seconds of GitHub's response time.

The cost follows from the number of repositories and from GitHub's counts of their issues and pull requests. Each figure
is a range, since the number of comments and reviews is not known in advance.
"""

from ghcrawl_dagster.github.objects.items import ISSUES, PULL_REQUESTS, ItemType
from ghcrawl_dagster.values.costs import Between, Cost

# A probe shares its request with 49 others, unless the repository has many items to list.
PROBE_COST = Cost(points=Between(0.02, 0.1), response_s=Between(0.04, 0.4))
# These are the costs of one item in a full page, with its comments and reviews.
_ITEM_COSTS = {
    ISSUES: Cost(points=Between(0.017, 0.04), response_s=Between(0.025, 0.06)),
    PULL_REQUESTS: Cost(points=Between(0.04, 0.09), response_s=Between(0.05, 0.14)),
}
# A repository's last page is not full. It shares a request with a few others, and so do the threads of that page. On
# many small repositories this outweighs the cost of the items.
_LAST_PAGE_COSTS = {
    ISSUES: Cost(points=Between(0.1, 0.3), response_s=Between(0.03, 0.2)),
    PULL_REQUESTS: Cost(points=Between(0.15, 0.6), response_s=Between(0.05, 0.3)),
}


def full_read_cost(item_type: ItemType, item_count: int) -> Cost:
    """Returns the cost of reading all of one repository's issues, or all of its pull requests."""
    if not item_count:
        return Cost()
    return _ITEM_COSTS[item_type] * item_count + _LAST_PAGE_COSTS[item_type]


def changes_cost() -> Cost:
    """Returns the cost of updating a repository that was copied before, not counting its probe.

    The low end assumes that nothing has changed. The high end allows one partial page each of issues and pull requests.
    """
    worst = sum(_LAST_PAGE_COSTS.values(), Cost())
    return Cost(points=Between(0, worst.points.high), response_s=Between(0, worst.response_s.high))
