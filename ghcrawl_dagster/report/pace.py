"""The line of a summary that says what runs have learnt of GitHub's limit."""

from datetime import datetime

from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.token_state import learnt_paces


def pace_summary(database: Database, now: datetime, token_kind: str | None = None) -> dict[str, str]:
    """It covers one kind of token or all, and is empty if nothing has been learnt."""
    paces = [pace for pace in learnt_paces(database).values() if token_kind in (None, pace.token_kind)]
    return {"Pace": " ".join(pace.describe(now) for pace in paces)} if paces else {}
