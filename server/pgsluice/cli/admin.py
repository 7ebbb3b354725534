"""`pgsluice migrate`, `status`, `precompile` and `uninstall`."""

from pathlib import Path
from typing import Annotated

import psycopg
import typer

from pgsluice.cli.common import Database, database_url, ready_connection
from pgsluice.database import connect, queries, schema
from pgsluice.errors import PgsluiceError, UsageError
from pgsluice.terminal import tables
from pgsluice.terminal.streams import say


def migrate(database: Database = None) -> None:
    """Create or upgrade the schemas sluice and sluice_internal."""
    changed = schema.migrate(database_url(database))
    say("The schemas are now up to date." if changed else "The schemas were already up to date.")


def status(
    max_age: Annotated[
        str | None,
        typer.Option(
            metavar="INTERVAL", help="Exit 1 if a job failed or went unchecked this long: '10 minutes'."
        ),
    ] = None,
    database: Database = None,
) -> None:
    """Show each job's freshness, its shards, and the live servers."""
    with ready_connection(database) as connection:
        try:
            found = connection.execute(queries("servers")["status"], [max_age])
        except psycopg.DataError:
            raise UsageError(f"--max-age must be an interval such as '10 minutes', not {max_age}") from None
        jobs = found.fetchall()
        tables.show(tables.names_of(found)[:-1], [job[:-1] for job in jobs])
        print()
        if shards := connection.execute(queries("servers")["shards"]).fetchall():
            rows = [
                (job, n, at or "none", size, f"{(used or 0) / 2**20:,.0f} MB")
                for job, n, at, size, used in shards
            ]
            tables.show(["job", "shard", "worker", "baskets", "memory of its process"], rows)
            print()
        if servers := connection.execute(queries("servers")["live"]).fetchall():
            tables.show(
                ["server", "started_at", "seen_at"],
                [(f"{host}, pid {pid}", *at) for host, pid, *at in servers],
            )
        else:
            print("No server is running.")
    if max_age is not None and (stale := [job[0] for job in jobs if job[-1]]):
        raise PgsluiceError(f"failed, or unchecked for {max_age}: {', '.join(stale)}")


def precompile(out: Annotated[Path | None, typer.Option(hidden=True)] = None) -> None:
    """Compile the mining code now, if this machine can't use what came with the package."""
    from pgsluice.precompile import compile_all

    if failures := compile_all(out):
        raise PgsluiceError("\n".join(["some of the mining code could not be compiled and kept:", *failures]))
    say("The mining code is compiled.")


def uninstall(
    yes: Annotated[bool, typer.Option("--yes", help="Don't ask.")] = False, database: Database = None
) -> None:
    """Remove every job, trigger and result, and both schemas. Your tables stay."""
    with connect(database_url(database)) as connection:
        if not yes:
            question = f"Remove all of pgsluice's jobs and results from database {connection.info.dbname}?"
            typer.confirm(question, abort=True, err=True)
        schema.uninstall(connection)
    say("Removed the triggers and the schemas sluice and sluice_internal.")
