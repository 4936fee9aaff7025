"""`topic:a,b` means either topic."""

import pytest

from ghcrawl_dagster.crawl.membership import still_matches
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.github.objects.repositories import RepositoryWithTopics
from ghcrawl_dagster.query.parsing import read_query
from ghcrawl_dagster.search.vetting import require_known_values
from ghcrawl_dagster.simulator.api import Api
from ghcrawl_dagster.simulator.world import World
from ghcrawl_dagster_tests.github.test_responses import REPOSITORY
from ghcrawl_dagster_tests.offline import drive


@pytest.mark.parametrize(
    ("typed", "matches"),
    [
        ("topic:cli,games", True),
        ("topic:audio,games", False),
        ("topic:cli,games topic:audio", False),
        ("-topic:cli,games", False),
        ("-topic:audio,games", True),
    ],
)
def test_a_repository_with_either_topic_stays_in_the_population(typed, matches):
    now = RepositoryWithTopics.model_construct(**dict(REPOSITORY) | {"topics": ["cli", "web"], "license_key": None})
    assert still_matches(read_query(typed), now) is matches


def test_a_slip_in_one_of_the_topics_is_named(clock):
    api = Api(World(300, most_stars=2_000), clock)
    with pytest.raises(GhcrawlError, match=r"knows no topic gmaes\."):
        drive(require_known_values(read_query("topic:cli,gmaes")), api)
