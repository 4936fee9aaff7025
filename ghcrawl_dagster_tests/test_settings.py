from decimal import Decimal

import pytest

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.settings.environment import Settings


@pytest.mark.parametrize("typed", ["100000", "100,000", "100_000", "100 000", "100k", " 100K\n", "0.1m", ""])
def test_a_target_as_people_type_it(typed):
    assert Settings({"GHCRAWL_TARGET": typed}).crawl.target == 100_000


@pytest.mark.parametrize(
    ("name", "typed"),
    [
        *(("GHCRAWL_TARGET", text) for text in ("0", "-5", "lots", "1.5", "100.000", "1,00", "1000000001", "9" * 5000)),
        ("GHCRAWL_CONCURRENCY", "101"),
        ("GHCRAWL_OUTAGE_S", "nan"),
        ("GHCRAWL_GAP_PERCENT", "-1"),
        ("GHCRAWL_STALE_HOURS", "soon"),
        ("GITHUB_TOKEN", ""),
        ("GITHUB_TOKEN", "two secret words"),
        ("GITHUB_GRAPHQL_URL", "http://github.example/graphql"),
        ("GITHUB_GRAPHQL_URL", "http://127.0.0.1.example/graphql"),
        ("GITHUB_GRAPHQL_URL", "https://me:secret@github.example/graphql"),
        ("GITHUB_GRAPHQL_URL", "github.example"),
        ("DATABASE_URL", "mysql://me:secret@host/db"),
        ("DATABASE_URL", "postgres://me:secret@host:port/db"),
        ("DB_PORT", "abc"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_setting_is_named_and_no_secret_is(name, typed):
    with pytest.raises(GhcrawlError, match=name) as raised:
        Settings({"GITHUB_TOKEN": "t", name: typed}).check_for_crawl()
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    "variables",
    [
        {"DATABASE_URL": "postgres://me:p%40ss%3Aw%2Frd%251@db.example:6543/stars"},
        {"DATABASE_URL": "postgresql://me:p@ss:w/rd%1@db.example:6543/stars\n", "DB_HOST": "ignored"},
        {"DATABASE_URL": "postgresql+psycopg://db.example:6543/stars?user=me&password=p%40ss:w/rd%251"},
        {"DB_HOST": "db.example", "DB_PORT": "6543", "DB_NAME": "stars", "DB_USER": "me", "DB_PASSWORD": "p@ss:w/rd%1"},
    ],
)
def test_a_database_however_it_is_written(variables):
    settings = Settings(variables)
    found = settings.database
    assert found.host == "db.example"
    assert found.port == 6543
    assert found.name == "stars"
    assert found.user == "me"
    assert found.password == "p@ss:w/rd%1"
    assert "rd%" not in repr(vars(settings)) + repr(found)


def test_empty_variables_count_as_unset():
    settings = Settings({"DATABASE_URL": "", "DB_HOST": " ", "GITHUB_TOKEN": "", "GH_TOKEN": "ghp_x\r\n"})
    assert settings.database is None
    assert settings.github.token == "ghp_x"


def test_a_share_may_carry_its_sign():
    assert Settings({"GHCRAWL_GAP_PERCENT": "0.5 %"}).crawl.gap_percent == Decimal("0.5")


def test_the_demo_sees_no_real_setting():
    demo = Settings({"DATABASE_URL": "postgres://x/y", "GHCRAWL_OUTPUT": "real.csv", "GHCRAWL_HOME": "/h"}).for_demo()
    assert demo.database is None
    assert str(demo.output) == "demo-repositories.csv"
    assert str(demo.home) == "/h"
