"""Files into the table of a job that `mine` makes. The table's comment remembers how they were read."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from pgsluice.database import Connection
from pgsluice.errors import PgsluiceError
from pgsluice.guessing.advisers import Guesser, shape_of
from pgsluice.loading.held import HeldFiles, place_of
from pgsluice.loading.loader import Outcome
from pgsluice.loading.options import Options, flags
from pgsluice.loading.table import Table

_COMMENT = "Made by pgsluice mine, which reads files into it with these options: "


class Intake(NamedTuple):
    outcome: Outcome
    chosen: Mapping[str, Any]
    """The options of `load` that read the files."""
    is_new: bool
    """Whether the table was made now, so that no earlier choice of columns holds."""


def is_made_by_mine(table: Table) -> bool:
    return (table.description() or "").startswith(_COMMENT)


def take_in(
    connection: Connection,
    name: str,
    files: Sequence[Path],
    options: Options,
    job: Mapping[str, Any],
    load: Callable[..., Outcome],
) -> Intake:
    """Call `load` with an adviser, within the caller's transaction."""
    table, given = Table(connection, name), json.loads(json.dumps(options.given()))
    if not is_made_by_mine(table):
        return _afresh(connection, name, given, job, load)
    earlier = json.loads(str(table.description()).removeprefix(_COMMENT))
    standing = {option: value for option, value in earlier["given"].items() if option != "skip_lines"}
    if options.replace:
        # The table stays, with its indexes and grants, if the new files fit it.
        with suppress(PgsluiceError), connection.transaction():
            intake = _afresh(connection, name, given, job, load, standing)
            if shape_of(intake.chosen) != shape_of(earlier["chosen"]):
                raise PgsluiceError("the shape has changed")
            return intake
        table.drop()
        return _afresh(connection, name, given, job, load)

    new = {option: value for option, value in given.items() if earlier["chosen"].get(option) != value}
    is_reshaped = shape_of(new).keys() - {"nulls", "columns", "skip_columns"}
    outcome = None if is_reshaped else load(advise=Guesser(job, standing, earlier["chosen"]))
    # With no new file, a new flag would have no effect.
    if outcome is None or (new and not outcome.files):
        held = HeldFiles(connection, table)
        are_all = {file.path for file in held.all()} <= set(map(place_of, files)) - {None}
        is_safe = are_all and held.are_numbered() and not held.run("has_other_rows").fetchall()[0][0]
        advice = "add --replace to read them anew" if is_safe else "mine them all under another --name"
        raise PgsluiceError(f"the files in {name} were read without {flags(new)}: {advice}")
    return Intake(outcome, earlier["chosen"], is_new=False)


def _afresh(
    connection: Connection,
    name: str,
    given: Mapping[str, Any],
    job: Mapping[str, Any],
    load: Callable[..., Outcome],
    standing: Mapping[str, Any] | None = None,
) -> Intake:
    is_new = not Table(connection, name).exists
    guesser = Guesser(job, standing or {}, None)
    outcome = load(advise=guesser)
    chosen = json.loads(json.dumps(guesser.chosen))
    if is_new or standing is not None:
        memory = {"given": {**(standing or {}), **given}, "chosen": chosen}
        Table(connection, name).describe(_COMMENT + json.dumps(memory))
    return Intake(outcome, chosen, is_new)
