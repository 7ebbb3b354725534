"""`pgsluice run` and `pgsluice verify`."""

import gc
import time
from typing import TYPE_CHECKING, Annotated, Any

import typer
from psycopg import Cursor
from psycopg.rows import namedtuple_row

from pgsluice import jobs
from pgsluice.cli.common import Dask, Database, JobName, cluster, ready_url
from pgsluice.database import Connection, Pool, value
from pgsluice.errors import PgsluiceError, many
from pgsluice.terminal.progress import run_showing_progress
from pgsluice.terminal.streams import printable, say
from pgsluice_miners.options.kinds import Algorithm

if TYPE_CHECKING:
    from pgsluice.runs import Outcome


def run(
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME...]", help="Default: all jobs.")] = None,
    rebuild: Annotated[bool, typer.Option("--rebuild", help="Read the whole source again.")] = False,
    database: Database = None,
    dask: Dask = None,
) -> None:
    """Bring jobs up to date once, with no server. Paused jobs are left as they are."""
    from pgsluice.runs import Runner

    # Each job first frees the model before it. That search can pass over all that was imported.
    gc.freeze()
    failed = False
    with Pool(url := ready_url(database)) as pool, cluster(dask, url) as workers:
        with pool.connection() as connection:
            names = names or value(connection, "SELECT ARRAY(SELECT job FROM sluice.jobs ORDER BY job)")
            chosen = [jobs.named(connection, name) for name in names]
        if not chosen:
            say("There are no jobs yet: make one with `pgsluice job add`.")
        for job in chosen:
            if job.paused:
                say(f"{job.name}: paused; `pgsluice job resume` lets it run.")
                continue
            started = time.monotonic()
            outcome = run_showing_progress(Runner(pool, workers), job, rebuild=rebuild, is_last=True)
            if outcome.error:
                failed = True
                say(f"Error: {job.name}: {outcome.error}")
                continue
            with pool.connection() as connection:
                _tell(connection, job.name, outcome, time.monotonic() - started)
    if failed:
        raise typer.Exit(1)


def _tell(connection: Connection, name: str, outcome: "Outcome", seconds: float) -> None:
    """What the run did, and what a count over the source must leave out to give the same figures."""
    cursor: Cursor[Any] = connection.cursor(row_factory=namedtuple_row)
    for job in cursor.execute("SELECT * FROM sluice.jobs WHERE job = %s", [name]):
        totals = f"{many(job.patterns, 'pattern')} and {many(job.rules, 'rule')}"
        # A rebuild also reads the baskets that are too large or too old.
        if outcome.mode == "rebuild" and job.baskets != outcome.changed_baskets:
            totals += f" in the {job.baskets:,} that count"
        print(printable(f"{name}: {outcome} in {seconds:.1f} s; {totals}"))
        if job.ignored_lines:
            lines = "1 line is" if job.ignored_lines == 1 else f"{job.ignored_lines:,} lines are"
            say(f"{lines} ignored, for a missing or excluded value in {job.ignored_for}.")
        if job.return_baskets:
            baskets = "1 basket is" if job.return_baskets == 1 else f"{job.return_baskets:,} baskets are"
            say(f"{baskets} not counted, for holding only returns.")
        if job.notice:
            say(f"Notice: {job.notice}")


def verify(
    name: JobName,
    algorithm: Annotated[
        Algorithm | None,
        typer.Option("--algorithm", help="For baskets. Jobs use eclat, so tree is an independent check."),
    ] = None,
    database: Database = None,
    dask: Dask = None,
) -> None:
    """Apply pending changes, mine the source afresh in the same snapshot, and compare."""
    from pgsluice.runs import Runner

    with Pool(url := ready_url(database)) as pool, cluster(dask, url) as workers:
        with pool.connection() as connection:
            job = jobs.named(connection, name)
        if algorithm and job.kind.graph:
            raise PgsluiceError(f"--algorithm is for the basket kinds, and {name} is of kind {job.kind.name}")
        runner = Runner(pool, workers)
        outcome = run_showing_progress(runner, job, verify=True, algorithm=algorithm, is_last=True)
    if outcome.error:
        raise PgsluiceError(f"{name}: {outcome.error}")
    if not outcome.differences:
        print(printable(f"{name}: no difference between the published results and a fresh mining"))
        return
    words = {"added": "missing", "updated": "wrong", "removed": "too many"}
    for (table, change), rows in sorted(outcome.differences.items()):
        print(printable(f"{name}: {table} rows {words[change]}: {rows:,}"))
    raise PgsluiceError(f"{name} differs from its source; `pgsluice run --rebuild` will mend it")
