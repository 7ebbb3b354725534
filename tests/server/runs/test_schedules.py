from datetime import UTC, datetime

import pytest

from pgsluice.runs.schedules import next_match


def matches(line, start, count, zone="UTC"):
    moment, found = datetime.fromisoformat(start).replace(tzinfo=UTC), []
    for _ in range(count):
        moment = next_match(line, zone, moment)
        found.append(f"{moment:%m-%d %H:%M}")
    return found


@pytest.mark.parametrize("sunday", ["0", "7", "sun"])
def test_sunday(sunday):
    assert matches(f"0 3 * * {sunday}", "2026-01-01", 1) == ["01-04 03:00"]


def test_two_day_fields_are_alternatives():
    assert matches("0 0 13 * 5", "2026-01-03", 3) == ["01-09 00:00", "01-13 00:00", "01-16 00:00"]


def test_daylight_saving_neither_skips_nor_repeats_a_daily_run():
    assert matches("30 2 * * *", "2026-03-28 12:00", 2, "Europe/Berlin") == ["03-29 01:00", "03-30 00:30"]
    assert matches("30 2 * * *", "2026-10-24 12:00", 2, "Europe/Berlin") == ["10-25 00:30", "10-26 01:30"]
    assert matches("30 2 * * *", "2026-10-25 01:10", 1, "Europe/Berlin") == ["10-26 01:30"]


def test_an_hourly_line_runs_in_both_of_the_repeated_hours():
    assert matches("0 * * * *", "2026-10-24 23:30", 3, "Europe/Berlin") == [
        "10-25 00:00",
        "10-25 01:00",
        "10-25 02:00",
    ]
