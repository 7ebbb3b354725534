"""When a job runs next: after an interval, or at a cron line's next match."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from cronsim import CronSim

from pgsluice.database import Connection
from pgsluice.jobs import Job


def next_match(line: str, zone: str, after: datetime) -> datetime:
    """The first match after a moment, by cron's own rules, which APScheduler's reading departs from.

    Sunday is 0 or 7; two restricted day fields are alternatives; a fixed time that daylight saving skips
    runs right after the change, and one that it repeats runs once.
    """
    matches = (match.astimezone(UTC) for match in CronSim(line, after.astimezone(ZoneInfo(zone))))
    return next(match for match in matches if match > after)


def next_times(connection: Connection, job: Job, **after: datetime) -> list[datetime]:
    """The time that `schedule` or `rebuild_schedule` gives next, after a moment for each."""
    spans: list[object] = []
    for option, moment in after.items():
        schedule, is_cron = getattr(job.options, option), getattr(job.options, f"{option}_is_cron")
        spans += [next_match(schedule, job.options.timezone, moment), "0"] if is_cron else [moment, schedule]
    return list(
        connection.execute(f"SELECT {', '.join(['%s + %s::interval'] * len(after))}", spans).fetchall()[0]
    )
