import pytest

from ghcrawl_dagster.crawl.membership import still_matches
from ghcrawl_dagster.github.objects.repositories import RepositoryWithTopics
from ghcrawl_dagster.query.parsing import parse_query
from ghcrawl_dagster_tests.github.test_responses import REPOSITORY

THEN = {"owner": "acme", "star_count": 50, "language": "C++", "topics": ["cli", "web"], "license_key": "gpl-3.0"}


@pytest.mark.parametrize(
    ("typed", "change", "matches"),
    [
        ("", {"star_count": 0, "language": None}, True),
        ("", {"is_fork": True}, False),
        ("", {"is_private": True}, False),
        ("language:cpp", {"name": "other"}, True),
        ("language:cpp", {"language": "Go"}, None),
        ("language:cpp language:go", {"language": "Go"}, True),
        ("-language:go", {"language": "C"}, True),
        ("-language:golang", {"language": "Go"}, False),
        ("stars:40..60", {"star_count": 61}, False),
        ("archived:false", {"is_archived": True}, False),
        ("org:acme", {"owner": "ACME"}, True),
        ("org:acme", {"owner": "heirs"}, False),
        ("org:acme user:heirs", {"owner": "heirs"}, True),
        ("-org:heirs", {"owner": "heirs"}, False),
        ("topic:cli topic:web", {}, True),
        ("topic:cli topic:games", {}, False),
        ("-topic:web", {}, False),
        ("license:gpl-3.0 license:mit", {}, True),
        ("license:gpl", {}, True),
        ("license:gpl", {"license_key": "agpl-3.0"}, None),
        ("license:mit", {}, False),
        ("license:mit", {"license_key": None}, False),
        ("-license:gpl", {}, False),
        ("size:>5", {}, None),
        ("language", {}, None),
        ("size:>5 topic:games", {}, False),
    ],
)
def test_a_lookup_vouches_only_for_what_it_can_see(typed, change, matches):
    now = RepositoryWithTopics.model_construct(**dict(REPOSITORY) | THEN | change)
    assert still_matches(parse_query(typed), now) is matches
