"""SQL for the values that a repository had at a commit. It expects the table `repositories` under the alias `r`."""

from ghcrawl_dagster.postgres.tables.repositories import KEPT

KEPT_NAMES = [column.name for column in KEPT]


def join_former_values(commit: str) -> str:
    """The join that `value_at` needs. `commit` is an SQL expression."""
    return f"""
        left join former_details f
            on f.database_id = r.database_id and f.held_in <= {commit} and {commit} < f.replaced_in
    """


def value_at(name: str, commit: str) -> str:
    """One column of `repositories`."""
    if name in KEPT_NAMES:
        return f"case when f.database_id is null then r.{name} else f.{name} end"
    if name == "star_count":
        return f"""case when r.updated_in <= {commit} then r.star_count else (
            select star_count from star_history
            where database_id = r.database_id and observed_in <= {commit} order by observed_in desc limit 1
        ) end"""
    if name == "updated_at":
        return f"""case when r.updated_in <= {commit} then r.updated_at else (
            select at from (
                select observed_in, observed_at from star_history where database_id = r.database_id
                union all select replaced_in, replaced_at from former_details where database_id = r.database_id
            ) changes (made_in, at) where made_in <= {commit} order by made_in desc limit 1
        ) end"""
    return f"r.{name}"
