"""The job that `mine` is to make or change, for some files or a table."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from pgsluice import database
from pgsluice.database import Connection, value
from pgsluice.errors import PgsluiceError
from pgsluice.guessing import sample
from pgsluice.guessing.intake import Intake, is_made_by_mine, take_in
from pgsluice.guessing.naming import name_for
from pgsluice.guessing.roles import spelled, with_roles
from pgsluice.guessing.sample import Job
from pgsluice.loading import loader
from pgsluice.loading.loader import Outcome
from pgsluice.loading.options import Options
from pgsluice.loading.table import Table
from pgsluice_migrations.options import OPTIONS

_SQL = database.queries("mine")
# The options that say what a table's columns are for.
_ROLES = [o.name for o in OPTIONS if o.name.endswith("_column") or o.name in ("kind", "graph_format")]
_READ_COMMITTED = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED"


class Proposal(NamedTuple):
    name: str
    source: str
    is_new: bool
    """Whether there is no job of this name yet."""
    changes: dict[str, Any]
    """The job's options to set."""
    resets: list[str]
    chosen: dict[str, Any]
    """How the files are read and what the columns are for, whether given, guessed or kept from before."""
    loaded: Outcome | None


def for_table(connection: Connection, source: str, job: Job, name: str | None = None) -> Proposal:
    source, own_name = connection.execute(_SQL["source"], [source]).fetchall()[0]
    name = name or own_name
    return _proposal(connection, name, source, job, _roles_of(connection, name, source), None)


def for_files(
    connection: Connection,
    files: Sequence[Path],
    options: Options,
    job: Job,
    name: str | None = None,
    table: str | None = None,
    load: Callable[..., Outcome] = loader.load,
) -> Proposal:
    """Load the files. After a doubt none stays loaded, so that the next try may read them another way."""
    with database.transaction(connection, _READ_COMMITTED):
        name = name or _name_of(connection, files)
        table = table or _table_of(connection, name)
        earlier = _roles_of(connection, name, table)
        intake = take_in(connection, table, options, job, partial(load, connection, files, table, options))
        return _proposal(connection, name, table, job, earlier, intake)


def _proposal(
    connection: Connection,
    name: str,
    source: str,
    job: Job,
    earlier: Mapping[str, str] | None,
    intake: Intake | None,
) -> Proposal:
    columns = sample.of_table(connection, source)
    job, kept = spelled(columns, job), dict(earlier or {})
    # With another subject, the earlier key, label or kind may make no sense.
    is_recast = any(
        job.get(role, kept.get(role)) != kept.get(role) for role in ("item_column", "graph_column")
    )
    if earlier is None or is_recast or (intake and intake.is_new):
        job, kept = with_roles(columns, job, Options.of(intake.chosen) if intake else None), {}
    roles = {role: (kept | job)[role] for role in _ROLES if role in kept | job}
    return Proposal(
        name,
        source,
        is_new=earlier is None,
        changes={option: text for option, text in job.items() if (earlier or {}).get(option) != text},
        resets=[role for role in earlier or () if role not in roles],
        chosen={**(intake.chosen if intake else {}), **roles},
        loaded=intake.outcome if intake else None,
    )


def _name_of(connection: Connection, files: Sequence[Path]) -> str:
    # A first file by itself may have given its job a longer name.
    names = [name_for(files), *(name_for([path]) for path in files)]
    return value(connection, _SQL["first_job"], [names]) or names[0]


def _table_of(connection: Connection, name: str) -> str:
    """Only --table lets files into a table that `mine` did not make."""
    table: str = value(connection, _SQL["table"], {"job": name})
    if (found := Table(connection, table)).exists and not is_made_by_mine(found):
        raise PgsluiceError(
            f"there is a table {table} already: give another --name, "
            f"or to add the files to it, --table {shlex.quote(table)}"
        )
    return table


def _roles_of(connection: Connection, name: str, source: str) -> dict[str, str] | None:
    """What the job of this name does with its columns, if there is one."""
    found = connection.execute(_SQL["job"], [source, name]).fetchone()
    if found is None:
        return None
    reads_source, options = found
    if not reads_source:
        raise PgsluiceError(f"the job {name} mines {options['source']}, not {source}: give another --name")
    return {role: options[role] for role in _ROLES if options.get(role)}
