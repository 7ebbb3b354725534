"""`pgsluice mine`."""

import shlex
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from pgsluice import database as db
from pgsluice.cli.common import Database, ready_connection
from pgsluice.cli.job import _configure, _with_option_flags
from pgsluice.cli.load import load_showing_progress, take_reading_options, tell, with_reading_flags
from pgsluice.cli.report import report as write_report
from pgsluice.cli.run import run
from pgsluice.errors import PgsluiceError, UsageError
from pgsluice.loading.options import Options, flag, flags
from pgsluice.terminal.findings import print_findings
from pgsluice.terminal.streams import say
from pgsluice_migrations.options import OPTIONS

_SQL = db.queries("mine")
# The options that say what a table's columns are for.
_ROLES = [o.name for o in OPTIONS if o.name.endswith("_column") or o.name in ("kind", "graph_format")]


@_with_option_flags
@with_reading_flags
def mine(
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="[FILE...]", help="Files of any shape. Or give --source.")
    ] = None,
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="The job. Default: from the file or table.")
    ] = None,
    table: Annotated[
        str | None, typer.Option(metavar="NAME", help="Where files go. Default: the job's name.")
    ] = None,
    report: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write an HTML report.")] = None,
    database: Database = None,
    **given: Any,
) -> None:
    """From files or a table to findings: work out the shape and the columns, make a job, and run it."""
    options = take_reading_options(given)
    job = {option: text for option, text in given.items() if text is not None}
    source = job.pop("source", None)
    if bool(files) == bool(source):
        raise UsageError("give either files, or a table with --source")
    for_files = options.given() | {"replace": options.replace, "again": options.again, "table": table}
    if source and (idle := [option for option, text in for_files.items() if text]):
        raise UsageError(f"{flag(idle[0])} is for files, and does not apply to --source")
    if report and not report.absolute().parent.is_dir():
        raise UsageError(f"--report: there is no folder {report.parent}")

    from pgsluice.guessing import roles, sample
    from pgsluice.guessing.intake import take_in

    with ready_connection(database) as connection:
        # After a doubt nothing stays loaded, so that the next try is free to read the files another way.
        with db.transaction(connection, "SET TRANSACTION ISOLATION LEVEL READ COMMITTED"):
            if files:
                name, source = _place_for(connection, files, name, table)
            else:
                source, own_name = connection.execute(_SQL["source"], [source]).fetchall()[0]
                name = name or own_name
            earlier = _roles_of(connection, name, source)
            intake = None
            if files:
                load = partial(load_showing_progress, connection, files, source, options)
                intake = take_in(connection, source, options, job, load)
            columns = sample.of_table(connection, source)
            if earlier is None or (intake and intake.is_new):
                job = roles.with_roles(columns, job, intake and Options.of(intake.chosen))
                stale = [role for role in earlier or () if role not in job]
                chosen = job
            else:
                job = roles.spelled(columns, job)
                is_new_item = job.get("item_column") not in (None, earlier.get("item_column"))
                stale = ["label_column"] if is_new_item and "label_column" not in job else []
                chosen = {role: text for role, text in earlier.items() if role not in stale} | job
        if intake:
            tell(intake.outcome, source)
        if earlier is None:
            _configure(database, "create_job", name, job | {"source": source})
        elif stale or any(earlier.get(option) != text for option, text in job.items()):
            _configure(database, "alter_job", name, job, reset=stale)
        choices = {**(intake.chosen if intake else {}), **{r: chosen[r] for r in _ROLES if r in chosen}}
        say(f"Job {name}, as if given: {flags(choices)}")
        run([name], database=database)
        print_findings(connection, name, " --database URL" * bool(database))
    if report:
        write_report(name, report, database)


def _place_for(
    connection: db.Connection, files: Sequence[Path], name: str | None, table: str | None
) -> tuple[str, str]:
    """The job and the table for these files. Only --table lets them into a table that `mine` did not make."""
    from pgsluice.guessing.intake import is_made_by_mine
    from pgsluice.guessing.naming import name_for
    from pgsluice.loading.table import Table

    if name is None:
        name = name_for(files)
        if len(files) > 1:
            # A first file by itself may have given its job a longer name.
            alone = [name_for([path]) for path in files]
            name = db.value(connection, _SQL["first_job"], [[name, *alone]]) or name
    if table is None:
        table = db.value(connection, _SQL["table"], {"job": name})
        if (found := Table(connection, table)).exists and not is_made_by_mine(found):
            raise PgsluiceError(
                f"there is a table {table} already: give another --name, "
                f"or to add the files to it, --table {shlex.quote(table)}"
            )
    return name, table


def _roles_of(connection: db.Connection, name: str, source: str) -> dict[str, str] | None:
    """What the job of this name does with its columns, if there is one."""
    found = connection.execute(_SQL["job"], [source, name]).fetchone()
    if found is None:
        return None
    reads_source, options = found
    if not reads_source:
        raise PgsluiceError(f"the job {name} mines {options['source']}, not {source}: give another --name")
    return {role: options[role] for role in _ROLES if options.get(role)}
