"""`pgsluice job`: the job functions of schema `sluice`, as commands."""

import csv
import io
import json
from decimal import Decimal, InvalidOperation
from typing import Annotated, Any

import typer
from psycopg.errors import LockNotAvailable

from pgsluice.cli.common import Database, JobName, ready_connection, with_flags
from pgsluice.cli.results import Output
from pgsluice.database import transaction
from pgsluice.errors import PgsluiceError, UsageError
from pgsluice.terminal import tables
from pgsluice.terminal.streams import say
from pgsluice.terminal.tables import Format
from pgsluice_migrations.options import OPTIONS, describe
from pgsluice_miners.options.declared import Option
from pgsluice_miners.options.kinds import FUZZY_KINDS, GRAPH_KINDS

app = typer.Typer(help="Make and manage jobs.", no_args_is_help=True)

_TYPES = {option.name: option.type for option in OPTIONS}
_LIST_HELP = ' Separate several with commas, and put "quotes" round one that holds a comma.'
_PANELS = {FUZZY_KINDS: "Fuzzy kinds", GRAPH_KINDS: "Kind graph"}


def _flag(option: Option) -> Any:
    """The annotation that makes a flag of an option. Numbers stay text, so that no float rounds them."""
    is_list = option.type.endswith("[]")
    python_type = list[str] if is_list else bool if option.type == "boolean" else str
    metavar = (
        "LIST" if is_list else {"text": "TEXT", "jsonb": "JSON", "boolean": None}.get(option.type, "NUMBER")
    )
    help = describe(option) + _LIST_HELP * (option.name == "exclude_items")
    panel = _PANELS.get(option.kinds, "Job options")
    return Annotated[python_type | None, typer.Option(help=help, metavar=metavar, rich_help_panel=panel)]


with_option_flags = with_flags({option.name: _flag(option) for option in OPTIONS})


def _split(values: list[str]) -> list[str]:
    """Entries from flags such as `a,b`, or `{a,b}` as SQL writes them."""
    bare = (value[1:-1] if value.startswith("{") and value.endswith("}") else value for value in values)
    rows = (row for value in bare for row in csv.reader(io.StringIO(value), skipinitialspace=True))
    return [entry for row in rows for entry in row]


def parsed(name: str, value: Any) -> Any:
    type_ = _TYPES[name]
    try:
        if type_.endswith("[]"):
            return [str(Decimal(entry)) if type_ == "numeric[]" else entry for entry in _split(value)]
        if type_ == "jsonb":
            return json.dumps(json.loads(value))
        if type_ in ("integer", "bigint"):
            if abs(int(value)) >= 2**31:
                raise UsageError(f"{name} must be at most 2,000,000,000, not {value}")
            return int(value)
        return Decimal(value) if type_ == "numeric" else value
    except (ValueError, InvalidOperation):
        wanted = {
            "jsonb": 'JSON, such as {"orders": "id"}',
            "numeric": "a number such as 0.02",
            "numeric[]": "numbers",
        }
        raise UsageError(f"{name} must be {wanted.get(type_, 'a whole number')}, not {value}") from None


def configure(
    database: str | None, function: str, name: str, options: dict[str, Any], **more: list[str]
) -> None:
    given = {option: parsed(option, value) for option, value in options.items() if value is not None} | more
    arguments = "".join(f", {option} => %s::{_TYPES.get(option, 'text[]')}" for option in given)
    with ready_connection(database) as connection:
        with transaction(connection, ""):
            connection.execute(f"SELECT sluice.{function}(%s{arguments})", [name, *given.values()])
        for (reason,) in connection.execute(
            "SELECT reread_reason FROM sluice.jobs WHERE job = %s AND capture = 'reread'", [name]
        ):
            say(f"Every run of {name} will read its whole source, as {reason}.")


@app.command()
@with_option_flags
def add(name: JobName, database: Database = None, **options: Any) -> None:
    """Make a job. It needs --kind, --source, --basket-column, and --item-column or --graph-column."""
    configure(database, "create_job", name, options)
    say(f"Added job {name}. `pgsluice run` mines it once, and `pgsluice serve` keeps it current.")


@app.command("set")
@with_option_flags
def set_options(
    name: JobName,
    reset: Annotated[
        list[str] | None, typer.Option(metavar="OPTION", help="Restore its default. Repeatable.")
    ] = None,
    database: Database = None,
    **options: Any,
) -> None:
    """Change the options given. The others stay."""
    if not reset and all(value is None for value in options.values()):
        raise UsageError("name an option to change, such as --min-support 0.02, or --reset one")
    configure(database, "alter_job", name, options, reset=[o.replace("-", "_") for o in _split(reset or [])])
    say(f"Changed job {name}.")


@app.command()
def terms(
    name: JobName,
    item: Annotated[str, typer.Argument(metavar="ITEM", help="The item whose terms to fix.")],
    terms: Annotated[list[str] | None, typer.Option(metavar="LIST", help="Such as Few,Many.")] = None,
    peaks: Annotated[list[str] | None, typer.Option(metavar="LIST", help="Such as 1,12.")] = None,
    reset: Annotated[bool, typer.Option("--reset", help="Give the item the job's terms again.")] = False,
    database: Database = None,
) -> None:
    """Fix one item's terms in a fuzzy job."""
    if reset == bool(terms or peaks):
        raise UsageError("give either --terms and --peaks, or --reset")
    lists = [value and parsed(option, value) for option, value in (("terms", terms), ("peaks", peaks))]
    with ready_connection(database) as connection:
        connection.execute("SELECT sluice.set_terms(%s, %s, %s::text[], %s::numeric[])", [name, item, *lists])
    say(f"The next run of {name} will use the new terms for {item}.")


@app.command("list")
def list_jobs(format: Output = Format.table, database: Database = None) -> None:
    """List the jobs."""
    columns = (
        "job, kind, source, state, baskets, patterns, rules, checked_at" if format is Format.table else "*"
    )
    with ready_connection(database) as connection:
        rows = connection.execute(f"SELECT {columns} FROM sluice.jobs ORDER BY job")
        tables.show(tables.names_of(rows), rows, format)


@app.command()
def show(name: JobName, format: Output = Format.table, database: Database = None) -> None:
    """Show a job's options in force, and its state."""
    with ready_connection(database) as connection:
        found = connection.execute("SELECT * FROM sluice.jobs WHERE job = %s", [name])
        names, row = tables.names_of(found), found.fetchone()
    if row is None:
        raise PgsluiceError(f"there is no job {name!r}")
    if format is Format.table:
        shown = (f"{value:.15g}" if isinstance(value, float) else value for value in row)
        tables.show(
            ["field", "value"], [pair for pair in zip(names, shown, strict=True) if pair[1] is not None]
        )
    else:
        tables.show(names, [row], format)


def _calling(action: str, done: str, help: str) -> None:
    @app.command(action, help=help)
    def command(name: JobName, database: Database = None) -> None:
        with ready_connection(database) as connection:
            connection.execute(f"SELECT sluice.{action}_job(%s)", [name])
        say(f"{done} job {name}.")


_calling("pause", "Paused", "Stop running a job. Its results stay, and changes are still noted.")
_calling("resume", "Resumed", "Run a paused job again.")


@app.command()
def drop(name: JobName, database: Database = None) -> None:
    """Remove a job, with its triggers and results. Its source stays."""
    from pgsluice.capture import triggers

    with ready_connection(database) as connection:
        with transaction(connection, ""):
            connection.execute("SELECT sluice.drop_job(%s)", [name])
        say(f"Dropped job {name}.")
        try:
            triggers.sweep(connection)
        except LockNotAvailable:
            say("Some tables are locked. A server or `pgsluice run` will remove their triggers.")
