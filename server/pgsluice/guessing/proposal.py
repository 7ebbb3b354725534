"""The job that `mine` is to make or change, for some files or a table."""

import json
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from pgsluice import database
from pgsluice.database import Connection, value
from pgsluice.errors import PgsluiceError
from pgsluice.guessing.choices import GUESSED, OMISSIONS, ROLES, Choices, choose
from pgsluice.guessing.intake import Intake, is_made_by_mine, take_in
from pgsluice.guessing.links import direct_joins
from pgsluice.guessing.naming import name_for
from pgsluice.guessing.overlapping import count_once
from pgsluice.guessing.roles import with_exact_names
from pgsluice.guessing.sample import SQL, Given, Source
from pgsluice.loading.loader import Outcome
from pgsluice.loading.options import Options, flags
from pgsluice.loading.table import TargetTable, take_turn
from pgsluice_migrations.options import OPTIONS
from pgsluice_miners.options.kinds import KINDS

_NAMES = [option.name for option in OPTIONS if option.name != "source"]
# What a second job on a table takes from the first: how to read it, but no thresholds or schedule.
_SHARED = {*GUESSED, "watch", "joins", "timezone", "hierarchy", "language", "content_words"}
_MAY_BE_NONE = {*OMISSIONS, "quantity_column", "time_column", "value_column", "customer_column"}
_READ_COMMITTED = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED"

Confirm = Callable[[str], bool]


class Proposal(NamedTuple):
    name: str
    source: str
    is_new: bool
    """Whether there is no job of this name yet."""
    changes: dict[str, Any]
    """The job's options to set."""
    resets: list[str]
    chosen: dict[str, Any]
    """How the files are read and the job's options, whether given, guessed or kept from before."""
    guessed: dict[str, Any]
    loaded: dict[str, Outcome]
    """By table."""
    notes: list[str]


def name_of(connection: Connection, files: Sequence[Path], source: str | None) -> str:
    if source:
        return str(connection.execute(SQL["source"], [source]).fetchall()[0][1])
    # A first file by itself may have given its job a longer name.
    names = [name_for(files), *(name_for([path]) for path in files)]
    return value(connection, SQL["first_job"], [names]) or names[0]


@contextmanager
def turn(connection: Connection, name: str) -> Iterator[None]:
    """Keep other commands for this job waiting. It holds a transaction, as poolers lose a session's locks."""
    with database.transaction(connection, _READ_COMMITTED):
        take_turn(connection, f"mine {name}", f"another `pgsluice mine` of {name}")
        yield


def for_table(
    connection: Connection, source: str, job: Given, name: str, confirm: Confirm = lambda question: False
) -> Proposal:
    source = connection.execute(SQL["source"], [source]).fetchall()[0][0]
    return _proposal(connection, name, source, job, _own_choices(connection, name, source), None, confirm)


def for_files(
    connection: Connection,
    files: Sequence[Path],
    options: Options,
    job: Given,
    name: str,
    table: str | None = None,
    confirm: Confirm = lambda question: False,
) -> Proposal:
    """Load the files. After a doubt none stays loaded, so that the next try may read them another way."""
    with database.transaction(connection, _READ_COMMITTED):
        table = table or _table_of(connection, name)
        own = _own_choices(connection, name, table)
        intake = take_in(connection, table, files, options, job)
        return _proposal(connection, name, table, job, own, intake, confirm)


def remember(connection: Connection, proposal: Proposal) -> None:
    """Once the job has the options, note which of them were guessed."""
    connection.execute(SQL["remember"], [proposal.name, json.dumps(proposal.guessed)])


def _proposal(
    connection: Connection,
    name: str,
    source: str,
    given: Given,
    own: Choices | None,
    intake: Intake | None,
    confirm: Confirm,
) -> Proposal:
    relation = connection.execute(SQL["source"], [source]).fetchall()[0][0]
    earlier = own or _choices_of_first(connection, name, relation)
    if intake and intake.is_new and earlier:
        # The table has other columns now.
        kept = earlier.of_user().items()
        given = {o: value for o, value in kept if o == "kind" or o not in (*GUESSED, "joins")} | dict(given)
        earlier = None
    if not earlier and (joins := intake.joins if intake else direct_joins(connection, relation)):
        given = {"joins": json.dumps(joins), **given}
    table = Source(connection, relation, (earlier.options if earlier else {}) | dict(given))
    given, notes = with_exact_names(table.sample, given), list(intake.notes if intake else ())
    read_with = Options.of(intake.chosen) if intake else None
    job, guessed = choose(table, given, earlier, read_with, notes.append)
    before = own.options if own else {}
    if own and job["kind"] in KINDS.keys() - {before["kind"]}:
        _confirm_kind(name, relation, before["kind"], job["kind"], confirm)
    if intake:
        notes += count_once(connection, source, intake, table.sample, job, "basket_column" in guessed)
    # An option that the user wants none of is said too, as it might else be guessed.
    nones = {o for o in job.keys() & GUESSED if o in given or o in _MAY_BE_NONE - guessed.keys()}
    said = [o for o in dict.fromkeys([*ROLES, *OMISSIONS, *_NAMES]) if _is_set(job.get(o)) or o in nones]
    return Proposal(
        name,
        source,
        is_new=own is None,
        changes={
            option: value for option, value in job.items() if _is_set(value) and before.get(option) != value
        },
        resets=[option for option in before if not _is_set(job.get(option))],
        chosen={**(intake.chosen if intake else {}), **{option: job[option] for option in said}},
        guessed=guessed,
        loaded={source: intake.outcome, **intake.beside} if intake else {},
        notes=notes,
    )


def _is_set(value: object) -> bool:
    return value is not False and value not in (None, "", [])


def _confirm_kind(name: str, source: str, old: str, new: str, confirm: Confirm) -> None:
    if not confirm(f"Change the job {name} from {old} to {new}, and replace its results?"):
        raise PgsluiceError(
            f"the job {name} is of kind {old}, and as {new} it would lose its results: for a second job, run "
            f"`pgsluice mine {flags({'source': source, 'name': f'{name}_{new}', 'kind': new})}`"
        )


def _table_of(connection: Connection, name: str) -> str:
    """Only --table lets files into a table that `mine` did not make."""
    table: str = value(connection, SQL["table"], {"job": name})
    if (found := TargetTable(connection, table)).exists and not is_made_by_mine(found):
        raise PgsluiceError(
            f"there is a table {table} already: give another --name, "
            f"or to mine that table, --source {shlex.quote(table)} in place of the files"
        )
    return table


def _own_choices(connection: Connection, name: str, source: str) -> Choices | None:
    """Those of the job of this name, if there is one."""
    found = connection.execute(SQL["job"], [source, name]).fetchone()
    if found is None:
        return None
    reads_source, own_source, text, guessed = found
    if not reads_source:
        raise PgsluiceError(f"the job {name} mines {own_source}, not {source}: give another --name")
    stored = json.loads(text, parse_float=str)
    options = {option: stored[option] for option in _NAMES if _is_set(stored[option])}
    options |= {option: json.dumps(options[option]) for option in ("watch", "joins") if option in options}
    if guessed is None:
        # In a job that `mine` has not seen, all is as the user wants it, unless the table is its own.
        is_mines = value(connection, SQL["is_table"], [own_source]) and is_made_by_mine(
            TargetTable(connection, own_source)
        )
        guessed = {option: None for option in [*OMISSIONS, "value_column"] if is_mines}
        guessed |= {option: options.get(option) for option in ("label_column", "graph_format")}
        guessed |= {role: None for role in ROLES if role not in options and role != "value_column"}
    return Choices(options, guessed)


def _choices_of_first(connection: Connection, name: str, source: str) -> Choices | None:
    """For a new job, those of another on its table."""
    first = value(connection, SQL["first_on_table"], {"job": name, "source": source})
    found = _own_choices(connection, first, source) if first else None
    return found and found._replace(options={o: value for o, value in found.options.items() if o in _SHARED})
