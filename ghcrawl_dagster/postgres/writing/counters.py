"""Records what a crawl, a sync or a sample has cost, and the error that stopped it."""

import json

from ghcrawl_dagster.postgres.writing.batches import Statement
from ghcrawl_dagster.values.usage import Usage


def add_usage(table: str, row_id: int, usage: Usage, error: str | None = None) -> Statement:
    """Adds the usage to the counters of one row of `crawls`, `syncs` or `samples`."""
    # The subquery adds each new amount to the stored one. Then || merges those sums into the stored JSON object.
    sql = f"""
        update {table}
        set error = coalesce(:error, error),
            token_limit = coalesce(:limit, token_limit),
            counters = counters || (
                select coalesce(
                    jsonb_object_agg(key, value::numeric + coalesce((counters ->> key)::numeric, 0)),
                    '{{}}'
                )
                from jsonb_each_text(:amounts)
            )
        where id = :id
    """
    amounts = json.dumps({key: round(amount, 3) for key, amount in usage.counters.items()})
    return Statement(sql, {"id": row_id, "error": error, "limit": usage.token_limit, "amounts": amounts})
