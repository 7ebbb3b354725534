"""A job's stored model, for the commands that look into it."""

from pgsluice.database import Connection
from pgsluice.errors import PgsluiceError
from pgsluice.jobs import Job
from pgsluice.kinds.base import Model
from pgsluice.runs.held import resume
from pgsluice.runs.run import signature
from pgsluice.shards.site import Site


def stored_model(connection: Connection, job: Job) -> Model:
    """Call it in a REPEATABLE READ transaction, or a run may replace the snapshot meanwhile."""
    state = "SELECT signature, snapshot_head FROM sluice_internal.job_state WHERE job_id = %s"
    built_for, head = connection.execute(state, [job.id]).fetchall()[0]
    if built_for != signature(job):
        raise PgsluiceError(f"{job.name} has no tree for its present options yet: use `pgsluice run` first")
    return resume(Site(connection, job), None, head).model
