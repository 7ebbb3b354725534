"""`pgsluice run` and `pgsluice verify`."""

import gc
import time
from typing import Annotated

import typer

from pgsluice import jobs
from pgsluice.cli.common import Dask, Database, JobName, cluster, ready_url
from pgsluice.database import Pool, value
from pgsluice.errors import PgsluiceError, many
from pgsluice.terminal.progress import run_showing_progress
from pgsluice.terminal.streams import printable, say
from pgsluice_miners.options.kinds import Algorithm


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
                columns = "baskets, patterns, rules, ignored_lines, ignored_for, notice"
                found = connection.execute(f"SELECT {columns} FROM sluice.jobs WHERE job = %s", [job.name])
                for baskets, patterns, rules, ignored, causes, notice in found:
                    totals = f"{many(patterns, 'pattern')} and {many(rules, 'rule')}"
                    # A rebuild also reads the baskets that are too large or too old.
                    if outcome.mode == "rebuild" and baskets != outcome.changed_baskets:
                        totals += f" in the {baskets:,} that count"
                    print(printable(f"{job.name}: {outcome} in {time.monotonic() - started:.1f} s; {totals}"))
                    if ignored:
                        lines = "line is" if ignored == 1 else "lines are"
                        say(f"{ignored:,} {lines} ignored, for a missing or excluded value in {causes}.")
                    if notice:
                        say(f"Notice: {notice}")
    if failed:
        raise typer.Exit(1)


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
