"""A refusal does not repeat the credentials of an argument."""

import pytest

SECRET = "ghp_" + "a1b2c3d4e5" * 3


@pytest.mark.parametrize(
    "words",
    [
        ("sync", "--watch", f"https://{SECRET}@raw.example/me/list.txt"),
        ("sync", "--watch", f"https://raw.example/me/list.txt?token={SECRET}"),
        ("export", "--filter", f"org:https://me:{SECRET[4:]}@github.com/a"),
        ("restore", f"postgresql://me:{SECRET[4:]}@db.example/stars"),
    ],
)
def test_an_address_is_shown_without_its_credentials(rig, words):
    rig.crawl(GHCRAWL_TARGET=5)
    result = rig.cli(*words)
    assert result.exit_code == 1
    assert "***" in result.output
    assert SECRET[4:] not in result.output
