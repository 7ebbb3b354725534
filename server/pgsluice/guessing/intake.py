"""Files into the table of a job that `mine` makes. The table's comment remembers how they were read."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from pgsluice.database import Connection
from pgsluice.errors import PgsluiceError, many
from pgsluice.guessing import names
from pgsluice.guessing.advisers import Guesser, shape_of
from pgsluice.guessing.doubt import Doubt
from pgsluice.guessing.sample import Job, Sample, named_in
from pgsluice.loading import overlaps
from pgsluice.loading.held import HeldFiles, place_of
from pgsluice.loading.loader import Outcome
from pgsluice.loading.options import GRAPH_FORMATS, Options, flags
from pgsluice.loading.reshaping import BASKET, ROW_NUMBER
from pgsluice.loading.sheet import FILE_COLUMN
from pgsluice.loading.table import Table

_COMMENT = "Made by pgsluice mine, which reads files into it with these options: "
_MOST_SAID = 3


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


def count_once(
    connection: Connection,
    name: str,
    intake: Intake,
    sample: Sample,
    job: Job,
    is_rekeyed: bool,
    is_key_guessed: bool,
) -> list[str]:
    """Leave one version of each basket that two files hold, and return what to say of it."""
    table, read_with = Table(connection, name), Options.of(intake.chosen)
    held = HeldFiles(connection, table)
    key, item, quantity, time = (
        named_in(sample, job.get(f"{role}_column")) for role in ("basket", "item", "quantity", "time")
    )
    is_reshaped = shape_of(intake.chosen).keys() & {"format", "one_hot", "list_column", "number_rows"}
    counters = ("id",) if read_with.format in GRAPH_FORMATS else (BASKET, ROW_NUMBER)
    is_counted = is_reshaped and key[0].name.startswith(counters)
    if (changed := intake.outcome.changed) and (is_counted or not held.are_numbered()):
        raise PgsluiceError(
            f"{changed[0]} has changed, and {name} does not show which of its rows are from that file: "
            "mine all the files under another --name, without --table"
        )
    notes = [
        f"{path}: has changed, and {name} does not show which rows it had, so baskets that it has lost stay"
        for path in changed
    ]
    files = {file.number: file.name for file in held.all() if file.number is not None}
    fresh = list(files) if is_rekeyed else intake.outcome.numbers
    if not fresh or is_counted:
        return notes
    # A case has no item, so all of its row counts.
    compared = item or [column for column in sample if column.name != FILE_COLUMN]
    recurs = not any(c.named(names.ORDER) for c in key) and any(
        c.named(names.PERSON, names.VISIT) for c in key
    )
    key_names, items, quantities, times = ([c.name for c in each] for each in (key, compared, quantity, time))
    lines = overlaps.Lines(key_names, items, quantities, times, recurs and bool(item))
    found = overlaps.resolve(held, table, lines, fresh)
    apart = {"basket_column": f"{job['basket_column']}, {FILE_COLUMN}"}
    if is_key_guessed and not recurs and any(overlap.starts_again for overlap in found):
        whole = f"each {job['basket_column']} is one basket, whatever its file"
        raise Doubt(
            {whole: {"basket_column": job["basket_column"]}, "the keys start again in each file": apart}
        )
    told = []
    for overlap in (overlap for overlap in found if overlap.is_fresh):
        earlier, later = (files.get(number, "earlier files") for number in (overlap.file, overlap.later_file))
        if overlap.superseded:
            told.append(
                f"{earlier} and {later} both hold {many(overlap.superseded, 'basket')} "
                f"({many(overlap.superseded_lines, 'line')}): each counts once, as {later} has it."
            )
        if overlap.together and not recurs:
            told.append(
                f"{earlier} and {later} have different lines of {many(overlap.together, 'basket')}: "
                f"all count. If those are different baskets, give {flags(apart)}"
            )
    if (more := len(told) - _MOST_SAID) > 0:
        total = many(sum(overlap.superseded for overlap in found), "basket")
        told[_MOST_SAID:] = [f"Likewise {more:,} more. In all, later files have superseded {total}."]
    return notes + told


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
