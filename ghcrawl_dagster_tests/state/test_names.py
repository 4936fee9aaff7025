from datetime import UTC, datetime, timedelta

from ghcrawl_dagster.state.names import StateName, parse_name, superseded

START = datetime(2026, 1, 1, 4, tzinfo=UTC)


def state(number, as_of, history=1):
    return StateName(history, number, as_of, "0123456789abcdef")


def kept_after(times):
    kept = set()
    for number, as_of in enumerate(times):
        saved = state(number, as_of)
        kept = (kept - superseded(kept, saved)) | {saved}
    return [name.as_of for name in sorted(kept)]


def test_a_year_leaves_seven_days_and_the_ends_of_five_earlier_months():
    kept = kept_after(START + timedelta(days=day) for day in range(365))
    month_ends = ["07-31", "08-31", "09-30", "10-31", "11-30"]
    assert [f"{time:%m-%d}" for time in kept] == month_ends + [f"12-{day}" for day in range(25, 32)]


def test_neither_many_runs_in_a_day_nor_a_long_pause_push_out_earlier_days():
    days = [START + timedelta(days=day) for day in range(6)]
    much_later = [START + timedelta(days=900, minutes=minute) for minute in range(50)]
    assert kept_after(days + much_later) == days + much_later[-3:]


def test_the_counters_decide_the_order_and_not_the_time_or_the_spelling():
    in_order = [state(99_999, START), state(100_000, START - timedelta(days=1)), state(1, START, history=100)]
    assert sorted(parse_name(str(name)) for name in reversed(in_order)) == in_order


def test_other_files_are_not_states():
    name = str(state(1, START))
    for other in ("ghcrawl.dump", f"{name}.bak", f"../{name}", name.replace("20260101", "20261301")):
        assert parse_name(other) is None
