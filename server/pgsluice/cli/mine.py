"""`pgsluice mine`."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from pgsluice.cli.common import Dask, Database, ready_connection
from pgsluice.cli.job import configure, parsed, with_option_flags
from pgsluice.cli.load import take_reading_options, tell, with_reading_flags
from pgsluice.cli.report import report as write_report
from pgsluice.cli.run import run
from pgsluice.errors import UsageError
from pgsluice.guessing.doubt import Doubt
from pgsluice.loading.options import Options, flag, flags, listed
from pgsluice.terminal.findings import print_findings
from pgsluice.terminal.streams import printable, say

_NEEDED = ("kind", "basket_column", "graph_column", "graph_format")


def _confirm(question: str) -> bool:
    return sys.stdin.isatty() and typer.confirm(printable(question), err=True)


def _ask(doubt: Doubt) -> Mapping[str, Any]:
    """The options of the reading that the user picks, if there is one to ask."""
    if not sys.stdin.isatty():
        raise doubt
    readings = dict(enumerate(doubt.readings.items(), 1))
    say("There is more than one way to read this:")
    for number, (meaning, options) in readings.items():
        say(f"  {number}. {meaning} ({flags(options)})")
    while (number := typer.prompt("Which is right?", type=int, err=True)) not in readings:
        say(f"Give a number from 1 to {len(readings)}.")
    return readings[number][1]


@with_option_flags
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
    dask: Dask = None,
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
    # These would else show only after a long load.
    if report and not report.absolute().parent.is_dir():
        raise UsageError(f"--report: there is no folder {report.parent}")
    job = {option: parsed(option, text) for option, text in job.items()}
    if empty := [option for option in _NEEDED if job.get(option) == ""]:
        raise UsageError(f"{flag(empty[0])} needs a value")

    from pgsluice.guessing import proposal

    with ready_connection(database) as connection, ready_connection(database) as waiting:
        name = name or proposal.name_of(connection, files or [], source)
        with proposal.turn(waiting, name):
            while True:
                try:
                    if files:
                        found = proposal.for_files(connection, files, options, job, name, table, _confirm)
                    else:
                        found = proposal.for_table(connection, source, job, name, _confirm)
                    break
                except Doubt as doubt:
                    reading = _ask(doubt)
                    options = Options.of({o: v for o, v in reading.items() if o in vars(options)}, options)
                    job |= {o: value for o, value in reading.items() if o not in vars(options)}
            for loaded, outcome in found.loaded.items():
                tell(outcome, loaded)
            for note in found.notes:
                say(note)
            say(f"Job {name}, as if given: {flags(found.chosen)}")
            changes = {
                o: [listed(value)] if isinstance(value, list) else value for o, value in found.changes.items()
            }
            if found.is_new:
                configure(database, "create_job", name, changes | {"source": found.source})
            elif changes or found.resets:
                configure(database, "alter_job", name, changes, reset=found.resets)
            proposal.remember(connection, found)
            run([name], database=database, dask=dask)
            print_findings(connection, name, " --database URL" * bool(database))
    if report:
        write_report(name, report, database)
