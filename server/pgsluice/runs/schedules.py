"""When a job runs next: after an interval, or at a cron line's next match."""

from datetime import datetime

from pgsluice import database
from pgsluice.database import Connection
from pgsluice.jobs import Job


def next_times(
    connection: Connection, job: Job, schedule: datetime, rebuild_schedule: datetime
) -> tuple[datetime, ...]:
    """The times that the two options give next, after a moment for each."""
    options, zone = job.options, job.options.timezone
    asked = [options.schedule, zone, schedule, options.rebuild_schedule, zone, rebuild_schedule]
    return connection.execute(database.queries("runs")["next_times"], asked).fetchall()[0]
