from datetime import date

from ghcrawl_dagster.values.days import months_before


def test_the_largest_number_of_months_stops_at_the_first_year():
    assert months_before(date(2026, 3, 1), 10**9) == date.min
