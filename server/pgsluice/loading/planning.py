"""Fitting the files' columns to the table's, which is made or widened where `load` may do so."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from operator import eq
from typing import NamedTuple

from pgsluice.errors import PgsluiceError
from pgsluice.loading.forms import Profile, widest_of
from pgsluice.loading.notation import Notation, notations
from pgsluice.loading.options import NUMBERS, TYPES, Options, Say, widest
from pgsluice.loading.sheet import FILE_COLUMN, as_written, folded, positions
from pgsluice.loading.staging import StagedFile
from pgsluice.loading.table import TableColumn, TargetTable

Types = Mapping[str, str | None]


class Field(NamedTuple):
    """A column of one file."""

    file: StagedFile
    name: str
    target: str
    """The table's name for it."""
    notation: Notation | None
    """None where the format fixes the type."""

    def type(self) -> str | None:
        if self.notation is None:
            return self.file.sheet.types[self.name]
        type = self.notation.type()
        declared = self.file.sheet.declared.get(self.file.headings[self.name])
        if declared == "text":
            return "text" if type in (*NUMBERS, "boolean") else type
        return declared or type


def fit_table(table: TargetTable, files: Sequence[StagedFile], say: Say) -> list[list[Field]]:
    """Make the table or fit it to the files, and with `replace` empty it. Returns each file's fields."""
    options = files[0].options
    fields = _fields(files, table, options, say)
    sources: dict[str, list[Field]] = defaultdict(list)
    for field in chain(*fields):
        sources[field.target].append(field)
    typed = (list(sources)[at] for at in positions(list(sources), options.types, "--type"))
    chosen = dict(zip(typed, options.types.values(), strict=True))
    needs = {name: chosen.get(name) or widest_of(map(Field.type, group)) for name, group in sources.items()}
    if table.exists:
        new = _alter(table, needs, chosen, options.replace, say)
    else:
        table.add(new := needs)
        say(f"Made {table.name} ({', '.join(f'{column.name} {column.type}' for column in table.columns())})")
    for name in (name for name in new if name not in chosen):
        _explain(sources[name], say)
    return fields


def _fields(files: Sequence[StagedFile], table: TargetTable, options: Options, say: Say) -> list[list[Field]]:
    """Each file's fields."""
    columns = [column for column in table.columns() if column.name != FILE_COLUMN]
    known = [column.name for column in columns]
    optional = {column.name for column in columns if column.has_default}
    targets = [_targets(file, known, optional, table, say) for file in files]
    in_all: dict[str, Profile] = defaultdict(lambda: Profile(""))
    for file, names in zip(files, targets, strict=True):
        for name, profile in file.profiles.items():
            in_all[names[name]].counts += profile.counts
            in_all[names[name]].short_dates |= profile.short_dates
    fields = []
    for file, names in zip(files, targets, strict=True):
        written = notations(
            file.sheet, {names[n]: each for n, each in file.profiles.items()}, in_all, options
        )
        fields.append([Field(file, name, target, written.get(target)) for name, target in names.items()])
    return fields


def _targets(
    file: StagedFile, known: list[str], optional: set[str], table: TargetTable, say: Say
) -> dict[str, str]:
    """The table's name for each of the file's columns. New names are added to `known`."""
    targets: dict[str, str] = {}
    free = list(known)
    # Exact names go first, so that a loose match can't take another column's place.
    for is_match in (lambda a, b: file.headings[a] == b, eq, lambda a, b: folded(a) == folded(b)):
        for name in (name for name in file.headings if name not in targets):
            if alike := [other for other in free if is_match(name, other)]:
                targets[name] = free.pop(free.index(alike[0]))

    new = [name for name in file.headings if name not in targets]
    missing = [name for name in free if name not in optional and name not in map(as_written, known)]
    # With both new and missing columns, it is the wrong file or a renamed column, not a longer export.
    if set(new) - set(file.beside.values()) and (missing or not table.is_ours or (known and not targets)):
        raise PgsluiceError(
            f"{file.path}: {table.name} has no column {', '.join(new)} (it has {', '.join(known)}): "
            "rename with --header N --columns a,b,c, leave out with --skip-column, or give another --table"
        )
    if missing:
        say(f"{file.path}: has no column {', '.join(missing)}, so that is NULL in its rows")
    known += new
    return {name: targets.get(name, name) for name in file.headings}


def _alter(table: TargetTable, needs: Types, chosen: Collection[str], replace: bool, say: Say) -> Types:
    """Returns the columns that are new, or have another type."""
    columns = {column.name: column for column in table.columns()}
    undecided = {name for name, column in columns.items() if column.undecided and needs.get(name)}
    empty = {name for name in undecided if columns[name].type == "text" and not table.has_values(name)}
    if replace:
        # After a TRUNCATE, readers would wait, and those with an older snapshot would see no rows at all.
        table.run("DELETE FROM {table}")
    added, changes = {name: need for name, need in needs.items() if name not in columns}, {}
    for name, need in needs.items():
        if name in added:
            table.add({name: need})
            say(f"Added the column {name} {need or 'text'} to {table.name}")
        elif need:
            old = columns[name]
            new = _new_type(table, old, need, free=name in empty or (name in chosen and replace))
            if name in chosen and new != need:
                raise PgsluiceError(
                    f"{name} is {old.type} in {table.name}: to make it {need}, alter it in SQL"
                )
            if new != old.type:
                changes[name] = new
                say(f"Changed {name} from {old.type} to {new} in {table.name}")
    if changes:
        table.retype(changes)
    for name in undecided:
        table.comment_on(name, None)
    return added | changes


def _new_type(table: TargetTable, column: TableColumn, need: str, free: bool) -> str:
    # A type that `load` never chooses was somebody's decision.
    if not table.is_ours or column.type not in TYPES or need not in TYPES:
        return column.type
    return need if free else widest(column.type, need)


def _explain(fields: Sequence[Field], say: Say) -> None:
    for field in fields:
        if (
            field.notation
            and field.type() == field.notation.type()
            and (surprise := field.notation.surprise())
        ):
            say(f"{field.file.path}: {surprise}")
            return
