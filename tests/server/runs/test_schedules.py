import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import psycopg
import pytest
from cronsim import CronSim

from pgsluice import database

NEXT = "SELECT sluice_internal.next_time('schedule', %s, %s, %s)"


@pytest.fixture
def matches(db):
    def following(line, start, count, zone="UTC"):
        moment, found = datetime.fromisoformat(start).replace(tzinfo=UTC), []
        for _ in range(count):
            moment = database.value(db, NEXT, [line, zone, moment]).astimezone(UTC)
            found.append(f"{moment:%m-%d %H:%M}")
        return found

    return following


def by_library(line, zone, after):
    found = (match.astimezone(UTC) for match in CronSim(line, after.astimezone(ZoneInfo(zone))))
    return next(match for match in found if match > after)


@pytest.mark.parametrize("sunday", ["0", "7", "sun", "SUN-sun"])
def test_sunday(matches, sunday):
    assert matches(f"0 3 * * {sunday}", "2026-01-01", 1) == ["01-04 03:00"]


def test_two_day_fields_are_alternatives(matches):
    assert matches("0 0 13 * 5", "2026-01-03", 3) == ["01-09 00:00", "01-13 00:00", "01-16 00:00"]


def test_daylight_saving_neither_skips_nor_repeats_a_daily_run(matches):
    assert matches("30 2 * * *", "2026-03-28 12:00", 2, "Europe/Berlin") == ["03-29 01:00", "03-30 00:30"]
    assert matches("30 2 * * *", "2026-10-24 12:00", 2, "Europe/Berlin") == ["10-25 00:30", "10-26 01:30"]
    assert matches("30 2 * * *", "2026-10-25 01:10", 1, "Europe/Berlin") == ["10-26 01:30"]


def test_an_hourly_line_runs_in_both_of_the_repeated_hours(matches):
    assert matches("0 * * * *", "2026-10-24 23:30", 3, "Europe/Berlin") == [
        "10-25 00:00",
        "10-25 01:00",
        "10-25 02:00",
    ]


def test_a_job_follows_each_line_that_it_takes(shop):
    shop.table()
    shop.create()
    same = {"@daily": "0 0 * * *", "@HOURLY": "0 * * * *", "@weekly": "0 0 * * 0", "@yearly": "0 0 1 1 *"}
    same |= {"0 0 31 2 1": "0 0 * 2 1", "0 0 * * fri-sun": "0 0 * * 5-7"}
    for line in [*same, "*/15 8-18 * JAN,jul mon-fri", "5/20 0 29 2 *", " 0  0 1-31/10 */2 sun,6 "]:
        shop.alter(schedule=line, timezone="europe/berlin")
        shop.run()
        job = shop.job()
        assert job.next_run_at == by_library(same.get(line, line), "Europe/Berlin", job.checked_at)


def test_lines_that_cron_refuses_or_never_matches(matches):
    wrong = ["0 0 31 2 */2", "@reboot", "1,,2 * * * *", "5-1 * * * *", "* * 0 * *", "* * * mon *"]
    for line in [*wrong, "*-3 * * * *", "* * * * 8", "* * * * 1/", "* * * * 99999999999", "* * * * * *"]:
        with pytest.raises(psycopg.errors.InvalidParameterValue, match="schedule"):
            matches(line, "2026-01-01", 1)


def test_random_lines_around_changes_of_the_clock_match_as_in_another_library(db):
    rng = random.Random(0)
    changes = {
        "Europe/Berlin": ("2026-03-29 01:00", "2026-10-25 01:00"),
        "America/Santiago": ("2025-04-06 03:00", "2025-09-07 04:00"),  # at midnight
        "Asia/Kolkata": ("2028-02-28 18:30",),
    }

    def field(first, last):
        low, high = sorted(rng.choices(range(first, last + 1), k=2))
        return rng.choice(["*", "*", "*/2", str(low), f"{low}-{high}", f"{low}-{last}/2,{high}"])

    for _ in range(300):
        zone = rng.choice(list(changes))
        change = datetime.fromisoformat(rng.choice(changes[zone])).replace(tzinfo=UTC)
        after = change + timedelta(seconds=rng.randrange(-7200, 7200))
        dates = rng.choice(["* * *", f"{field(1, 29)} {field(1, 12)} {field(0, 7)}"])
        line = f"{field(0, 59)} {rng.choice([field(0, 3), '23'])} {dates}"
        found = database.value(db, NEXT, [line, zone, after])
        assert found == by_library(line, zone, after), (line, zone, after)
