"""Applies a filter to the rows of a crawl or a watch list, and counts those that it cannot judge."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.query.filters import Filter
from ghcrawl_dagster.values import readings

# The collation is "C" because, in a Turkish locale, the lower case of I is not i.
_LICENSE_ID = 'lower(license collate "C")'
# As on GitHub, a licence matches its SPDX id or its family, such as `gpl`, and NOASSERTION also matches `other`. Only
# these prefixes are families: MIT-0 does not match `mit`.
_LICENSE_NAMES = f"""array[
    replace({_LICENSE_ID}, 'noassertion', 'other'),
    {_LICENSE_ID},
    substring({_LICENSE_ID} from '^([al]?gpl|apache|bsd|cc)')
]"""
_COLUMN_BY_COUNT_KEY = {
    "stars": "star_count",
    "forks": "fork_count",
    "size": "size_kb",
    "commits": "commit_count",
    "issues": "issue_count",
    "open-issues": "open_issue_count",
    "pull-requests": "pull_request_count",
    "contributors": "contributors.count",
    "releases": "releases.count",
}
# This is the SQL for each key of a filter. `{values}` is an array of the accepted values, or of a lower and an upper
# bound. The operator && is true if two arrays have an element in common.
_TEST_BY_KEY = {
    "language": "language = any({values})",
    "owner": 'lower(owner collate "C") = any({values})',
    "archived": "is_archived::text = any({values})",
    "topic": "topics && {values}",
    "license": _LICENSE_NAMES + " && {values}",
    "created": "created_at between to_timestamp(({values})[1]) and to_timestamp(({values})[2])",
    "pushed": "pushed_at between to_timestamp(({values})[1]) and to_timestamp(({values})[2])",
    "group": """database_id in (
        select database_id from list_groups where list_name = :groups_of and group_name = any({values})
    )""",
    **{key: column + " between ({values})[1] and ({values})[2]" for key, column in _COLUMN_BY_COUNT_KEY.items()},
}
# Each of these days is null if the part was not read.
_DAY_READ_BY_PART = {
    readings.DETAILS: "details.details_read_at::date",
    readings.CONTRIBUTORS: "contributors.last_day",
    readings.RELEASES: "releases.last_day",
}


@dataclass(frozen=True)
class Matches:
    """The result of applying a filter. The *candidates* are the rows that meet its conditions which need no part."""

    ids: str  # The matching ids are an array literal, which is much faster to send back than a list.
    match_count: int
    candidate_count: int
    # These candidates lack a value that the filter needs, because it was not read or GitHub could not give it.
    unjudged_count: int
    unread_count_by_part: Mapping[str, int]
    oldest_days: Sequence[date | None]  # For each of the filter's parts, this is the oldest reading of a candidate.


@dataclass(frozen=True)
class FilterTests:
    """A filter as SQL tests of a row. Each part's values must be in scope under the part's name."""

    is_candidate: str  # The row meets the conditions that need no part.
    is_known: str  # It has every value that the other conditions need.
    is_match: str  # It has those values, and meets those conditions.
    parameters: Mapping[str, object]


def filter_tests(wanted: Filter) -> FilterTests:
    candidate_tests = ["true"]
    part_tests = ["true"]
    known_tests = ["true", *(f"{_DAY_READ_BY_PART[part]} is not null" for part in wanted.parts)]
    parameters: dict[str, object] = {"groups_of": wanted.groups_of}
    for number, condition in enumerate(wanted.conditions):
        parameter = f"value_{number}"
        parameters[parameter] = list(condition.values)
        test = _TEST_BY_KEY[condition.key].format(values=f":{parameter}")
        # A test of a null value is null, and `is not true` lets a row with no licence match a negated condition.
        expected = "is not true" if condition.negated else "is true"
        tests = part_tests if condition.part else candidate_tests
        tests.append(f"({test}) {expected}")
        if condition.key in _COLUMN_BY_COUNT_KEY:
            known_tests.append(f"{_COLUMN_BY_COUNT_KEY[condition.key]} is not null")
    return FilterTests(
        is_candidate=" and ".join(candidate_tests),
        is_known=" and ".join(known_tests),
        is_match=" and ".join(known_tests + part_tests),
        parameters=parameters,
    )


def find_matches(database: Database, wanted: Filter, rows_sql: str, sql_by_part: Mapping[str, str]) -> Matches:
    """`sql_by_part` has a subquery of the current values of each part that the filter needs.

    The conditions that need a part are applied in the aggregates, so that the same statement can count the rest.
    """
    tests = filter_tests(wanted)
    unread_counts = [f"'{part}', count(*) filter (where {_DAY_READ_BY_PART[part]} is null)" for part in wanted.parts]
    oldest_days = [f"min({_DAY_READ_BY_PART[part]})" for part in wanted.parts]
    joins = [f"left join {sql_by_part[part]} {part} using (database_id)" for part in wanted.parts]
    sql = f"""
        select
            coalesce(array_agg(database_id) filter (where {tests.is_match}), '{{}}')::text as ids,
            count(*) filter (where {tests.is_match}) as match_count,
            count(*) as candidate_count,
            count(*) filter (where not ({tests.is_known})) as unjudged_count,
            json_build_object({", ".join(unread_counts)}) as unread_count_by_part,
            array[{", ".join(oldest_days)}]::date[] as oldest_days
        from {rows_sql} all_rows
        {" ".join(joins)}
        where {tests.is_candidate}
    """
    (row,) = database.rows(sql, **tests.parameters)
    return Matches(**row._mapping)
