"""Builds SQL for the values that a repository had at an earlier commit.

The query around it must have the table `repositories` under the alias `repo`. Each `commit` is an SQL expression.
"""

from ghcrawl_dagster.postgres.tables.repositories import VERSIONED_NAMES


def join_former_values(commit: str) -> str:
    """Returns the join that `value_at` needs for a versioned column. It finds no row if nothing was replaced since."""
    return f"""
        left join former_details former
            on former.database_id = repo.database_id
            and former.held_in <= {commit}
            and {commit} < former.replaced_in
    """


def value_at(name: str, commit: str) -> str:
    """Returns an expression for the value that a column of `repositories` had at the commit."""
    if name in VERSIONED_NAMES:
        return f"case when former.database_id is null then repo.{name} else former.{name} end"
    if name == "star_count":
        return _star_count_at(commit)
    if name == "updated_at":
        return _updated_at(commit)
    return f"repo.{name}"  # The other columns never change.


def _star_count_at(commit: str) -> str:
    """The current count holds if the row has not changed since. Otherwise the last count up to the commit does."""
    return f"""
        case when repo.changed_in <= {commit} then repo.star_count else (
            select star_count
            from star_history
            where database_id = repo.database_id and observed_in <= {commit}
            order by observed_in desc
            limit 1
        ) end
    """


def _updated_at(commit: str) -> str:
    """If the row has changed since, the time comes from the last change up to the commit in either history table."""
    return f"""
        case when repo.changed_in <= {commit} then repo.updated_at else (
            select changed_at
            from (
                select observed_in, observed_at from star_history where database_id = repo.database_id
                union all
                select replaced_in, replaced_at from former_details where database_id = repo.database_id
            ) changes (recorded_in, changed_at)
            where recorded_in <= {commit}
            order by recorded_in desc
            limit 1
        ) end
    """
