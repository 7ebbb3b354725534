"""When a job runs next: after an interval, or at a cron line's next match."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from cronsim import CronSim

from pgsluice import database
from pgsluice.database import Connection
from pgsluice.jobs import Job


def next_match(line: str, zone: str, after: datetime) -> datetime:
    """The first match after a moment, by cron's own rules, which APScheduler's reading departs from.

    Sunday is 0 or 7; two restricted day fields are alternatives; a fixed time that daylight saving skips
    runs right after the change, and one that it repeats runs once.
    """
    matches = (match.astimezone(UTC) for match in CronSim(line, after.astimezone(ZoneInfo(zone))))
    return next(match for match in matches if match > after)


def next_time(connection: Connection, job: Job, option: str, after: datetime) -> datetime:
    """The time after `after` that `schedule` or `rebuild_schedule` gives."""
    schedule = getattr(job.options, option)
    if getattr(job.options, f"{option}_is_cron"):
        return next_match(schedule, job.options.timezone, after)
    moment: datetime = database.value(connection, "SELECT %s + %s::interval", [after, schedule])
    return moment
