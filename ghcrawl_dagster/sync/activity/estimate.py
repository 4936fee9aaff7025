"""What copying the activity costs, by the number of repositories and of their issues and pull requests."""

from ghcrawl_dagster.github.objects.items import ISSUES, PULL_REQUESTS, ItemType
from ghcrawl_dagster.values.costs import Between, Cost

# A probe shares its request with 49 others, unless the repository has many items to list.
PROBE_COST = Cost(points=Between(0.02, 0.1), response_s=Between(0.04, 0.4))
# These are for one item in a full page, with all that hangs under it.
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
    """The cost of reading all of one repository's issues, or all of its pull requests."""
    if not item_count:
        return Cost()
    return _ITEM_COSTS[item_type] * item_count + _LAST_PAGE_COSTS[item_type]


def changes_cost() -> Cost:
    """The cost of a repository that was copied before. At best nothing has changed, and at worst a page of each."""
    worst = sum(_LAST_PAGE_COSTS.values(), Cost())
    return Cost(points=Between(0, worst.points.high), response_s=Between(0, worst.response_s.high))
