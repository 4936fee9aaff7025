"""Stands in for python-dotenv in the processes of `ghcrawl ui`.

Each of them would let the folder's .env override the environment, and Dagster has no switch for that.
"""


def dotenv_values(*_: object, **__: object) -> dict[str, str]:
    return {}
