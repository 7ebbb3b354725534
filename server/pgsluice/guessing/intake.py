"""Files into the table of a job that `mine` makes. The table's comment remembers how they were read."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from pgsluice.database import Connection
from pgsluice.errors import PgsluiceError
from pgsluice.guessing.advisers import Guesser, shape_of
from pgsluice.guessing.sample import Given
from pgsluice.loading.loaded import files_in, place_of
from pgsluice.loading.loader import Outcome, load
from pgsluice.loading.options import Options, flags
from pgsluice.loading.table import TargetTable
from pgsluice.terminal.progress import progress

_COMMENT = "Made by pgsluice mine, which reads files into it with these options: "
_HAS_OTHER_ROWS = "SELECT EXISTS (SELECT FROM {table} WHERE {file} IS NULL)"


class Intake(NamedTuple):
    outcome: Outcome
    chosen: Mapping[str, Any]
    """The options of `load` that read the files."""
    is_new: bool
    """Whether the table was made now, so that no earlier choice of columns holds."""


def is_made_by_mine(table: TargetTable) -> bool:
    return (table.description() or "").startswith(_COMMENT)


def take_in(connection: Connection, name: str, files: Sequence[Path], options: Options, job: Given) -> Intake:
    """Load the files, within the caller's transaction."""
    table, given = TargetTable(connection, name), json.loads(json.dumps(options.given()))

    def read(guesser: Guesser) -> Outcome:
        return load(connection, files, name, options, progress(), guesser, by_file=True)

    def afresh(is_new: bool, standing: Mapping[str, Any] | None = None) -> Intake:
        outcome = read(guesser := Guesser(job, standing or {}, None))
        chosen = json.loads(json.dumps(guesser.chosen))
        if is_new or standing is not None:
            memory = json.dumps({"given": {**(standing or {}), **given}, "chosen": chosen})
            table.run("COMMENT ON TABLE {table} IS {text}", text=_COMMENT + memory)
        return Intake(outcome, chosen, is_new)

    if not is_made_by_mine(table):
        return afresh(is_new=not table.exists)
    earlier = json.loads(str(table.description()).removeprefix(_COMMENT))
    standing = {option: value for option, value in earlier["given"].items() if option != "skip_lines"}
    if options.replace:
        # The table stays, with its indexes and grants, if the new files fit it.
        with suppress(PgsluiceError), connection.transaction():
            intake = afresh(is_new=False, standing=standing)
            if shape_of(intake.chosen) != shape_of(earlier["chosen"]):
                raise PgsluiceError("the shape has changed")
            return intake
        table.run("DROP TABLE {table}")
        return afresh(is_new=True)

    new = {option: value for option, value in given.items() if earlier["chosen"].get(option) != value}
    is_reshaped = shape_of(new).keys() - {"nulls", "columns", "skip_columns"}
    outcome = None if is_reshaped else read(Guesser(job, standing, earlier["chosen"]))
    # With no new file, a new flag would have no effect.
    if outcome is None or (new and not outcome.files):
        are_all = {file.path for file in files_in(table)} <= set(map(place_of, files)) - {None}
        is_safe = are_all and table.numbers_files() and not table.ask(_HAS_OTHER_ROWS)
        advice = "add --replace to read them anew" if is_safe else "mine them all under another --name"
        raise PgsluiceError(f"the files in {name} were read without {flags(new)}: {advice}")
    return Intake(outcome, earlier["chosen"], is_new=False)
