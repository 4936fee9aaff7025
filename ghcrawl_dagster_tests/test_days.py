from datetime import date

import pytest

from ghcrawl_dagster.values.days import months_before, parse_day


@pytest.mark.parametrize("text", ["2026-01-05", "2026-1-5", "2026/01/05", "2026/1/5", "20260105"])
def test_a_date_that_starts_with_the_year_is_read(text):
    assert parse_day(text) == date(2026, 1, 5)


@pytest.mark.parametrize("text", ["01/02/2026", "26-01-05", "2026111", "2026-01", "2026-02-30", ""])
def test_an_ambiguous_or_impossible_date_is_refused(text):
    with pytest.raises(ValueError, match=r"Invalid isoformat|day"):
        parse_day(text)


def test_the_largest_number_of_months_stops_at_the_first_year():
    assert months_before(date(2026, 3, 1), 10**9) == date.min
