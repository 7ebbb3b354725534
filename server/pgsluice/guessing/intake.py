"""Files into the tables of a job that `mine` makes. A table's comment remembers how they were read."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from pgsluice.database import Connection
from pgsluice.errors import PgsluiceError
from pgsluice.guessing.advisers import Guesser, Parts, shape_of
from pgsluice.guessing.other_tables import OtherTables
from pgsluice.guessing.parts import arrange, holding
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
    """Whether a table was made now, so that no earlier choice of columns holds."""
    joins: Mapping[str, str]
    beside: Mapping[str, Outcome]
    """The tables that the lines may refer to."""
    notes: Sequence[str]


def is_made_by_mine(table: TargetTable) -> bool:
    return (table.description() or "").startswith(_COMMENT)


def take_in(connection: Connection, name: str, files: Sequence[Path], options: Options, job: Given) -> Intake:
    """Load the files, within the caller's transaction."""
    table, notes = TargetTable(connection, name), list[str]()
    is_mines = is_made_by_mine(table)
    memory = json.loads(str(table.description()).removeprefix(_COMMENT)) if is_mines else {"given": {}}
    standing = {option: value for option, value in memory["given"].items() if option != "skip_lines"}
    reading = {o: value for o, value in standing.items() if o == "nulls" or o not in shape_of(standing)}
    in_force, others = Options.of({**reading, **options.given()}, options), OtherTables(table, memory)
    parts, groups = arrange(files, in_force, job, others.headers(), notes.append)
    outcome, chosen, is_new = _lines(table, files, options, job, parts, standing, memory.get("chosen"))
    if is_new or options.replace:
        memory["given"] = options.given() if is_new else standing | options.given()
    beside = dict(others.load(group, files, in_force) for group in groups)
    if is_new or others.has_grown:
        memory["joins"] = others.joins(notes.append)
    if is_new or is_mines:
        text = json.dumps(memory | {"chosen": chosen, "beside": others.known})
        table.run("COMMENT ON TABLE {table} IS {text}", text=_COMMENT + text)
    return Intake(outcome, chosen, is_new or others.has_grown, memory.get("joins", {}), beside, notes)


def _lines(
    table: TargetTable,
    files: Sequence[Path],
    options: Options,
    job: Given,
    parts: Parts | None,
    standing: Mapping[str, Any],
    earlier: Mapping[str, Any] | None,
) -> tuple[Outcome, Mapping[str, Any], bool]:
    """Load the lines. It also returns how they were read, and whether the table is new."""

    def read(
        standing: Mapping[str, Any], chosen: Mapping[str, Any] | None
    ) -> tuple[Outcome, Mapping[str, Any]]:
        guesser = Guesser(job, standing, chosen, parts)
        paths = files if parts is None else holding(parts, files)
        outcome = load(table.connection, paths, table.name, options, progress(), guesser, by_file=True)
        return outcome, guesser.chosen or {}

    if earlier is None:
        return *read({}, None), not table.exists
    if parts == {}:
        return Outcome(), earlier, False
    if options.replace:
        # The table stays, with its indexes and grants, if the new files fit it.
        with suppress(PgsluiceError), table.connection.transaction():
            outcome, chosen = read(standing, None)
            if shape_of(chosen) != shape_of(earlier):
                raise PgsluiceError("the shape has changed")
            return outcome, chosen, False
        table.run("DROP TABLE {table}")
        return *read({}, None), True

    before = Options.of(earlier)
    new = {option: value for option, value in options.given().items() if getattr(before, option) != value}
    if not shape_of(new).keys() - {"nulls", "columns", "skip_columns", "types"}:
        outcome, _ = read(standing, earlier)
        # With no new file, a new flag would have no effect.
        if outcome.files or not new:
            return outcome, earlier, False
    are_all = {file.path for file in files_in(table)} <= set(map(place_of, files)) - {None}
    is_safe = are_all and table.numbers_files() and not table.ask(_HAS_OTHER_ROWS)
    advice = "add --replace to read them anew" if is_safe else "mine them all under another --name"
    raise PgsluiceError(f"the files in {table.name} were read without {flags(new)}: {advice}")
