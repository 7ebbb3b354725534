"""Fitting the files' columns to the table's, which is made or widened where `load` may do so."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from pgsluice.errors import PgsluiceError, UsageError
from pgsluice.loading import spelling
from pgsluice.loading.forms import Form, widest_of
from pgsluice.loading.options import NUMBERS, TYPES, Options, Say, widest
from pgsluice.loading.sheet import FILE_COLUMN, as_written, folded
from pgsluice.loading.spelling import Spelling
from pgsluice.loading.staging import StagedFile
from pgsluice.loading.table import Column, Table


class Field(NamedTuple):
    """A column of one file."""

    file: StagedFile
    name: str
    target: str
    """The table's name for it."""
    spelling: Spelling | None
    """None where the format fixes the type."""

    def type(self) -> str | None:
        if self.spelling is None:
            return self.file.sheet.types[self.name]
        type = self.spelling.type()
        declared = self.file.sheet.declared.get(self.file.headings[self.name])
        if declared == "text":
            return "text" if type in (*NUMBERS, "boolean") else type
        return declared or type


def match_columns(files: Sequence[StagedFile], table: Table, options: Options, say: Say) -> list[list[Field]]:
    """Each file's fields. What one column leaves in doubt, its file may settle, or else its other files."""
    columns = [column for column in table.columns() if column.name != FILE_COLUMN]
    known = [column.name for column in columns]
    optional = {column.name for column in columns if column.has_default}
    targets = [_targets(file, known, optional, table, say) for file in files]
    in_column: dict[str, set[Form]] = defaultdict(set)
    for file, names in zip(files, targets, strict=True):
        for name, profile in file.profiles.items():
            in_column[names[name]].update(profile.counts)

    def fields(file: StagedFile, names: Mapping[str, str]) -> Iterator[Field]:
        sheet = file.sheet
        in_file = {form for each in file.profiles.values() if each.type() != "text" for form in each.counts}
        for name, target in names.items():
            written = None
            if profile := file.profiles.get(name):
                circles = [set(profile.counts), in_file, in_column[target]]
                decimal = sheet.decimal or options.decimal or spelling.decimal_mark(circles, sheet.has_floats)
                order = options.date_order or spelling.date_order(circles)
                written = Spelling(target, profile, decimal, sheet.usual_decimal, order)
            yield Field(file, name, target, written)

    return [list(fields(file, names)) for file, names in zip(files, targets, strict=True)]


def _targets(
    file: StagedFile, known: list[str], optional: set[str], table: Table, say: Say
) -> dict[str, str]:
    """The table's name for each of the file's columns. New names are added to `known`."""
    targets: dict[str, str] = {}
    free = list(known)
    # Exact names go first, so that a loose match can't take another column's place.
    for spell in (lambda name: file.headings[name], str):
        for name in file.headings:
            if name not in targets and spell(name) in free:
                targets[name] = free.pop(free.index(spell(name)))
    for name in file.headings:
        if name not in targets and (alike := [other for other in free if folded(other) == folded(name)]):
            targets[name] = free.pop(free.index(alike[0]))

    new = [name for name in file.headings if name not in targets]
    missing = [name for name in free if name not in optional and name not in map(as_written, known)]
    # With both new and missing columns, it is the wrong file or a renamed column, not a longer export.
    if set(new) - set(file.strays.values()) and (missing or not table.is_ours or (known and not targets)):
        raise PgsluiceError(
            f"{file.path}: {table.name} has no column {', '.join(new)} (it has {', '.join(known)}): "
            "rename with --header N --columns a,b,c, leave out with --skip-column, or give another --table"
        )
    if missing:
        say(f"{file.path}: has no column {', '.join(missing)}, so that is NULL in its rows")
    known += new
    return {name: targets.get(name, name) for name in file.headings}


def fit_table(table: Table, fields: Sequence[Field], options: Options, say: Say) -> None:
    """Make the table, or change it to fit the fields. With `replace`, empty it too."""
    sources: dict[str, list[Field]] = defaultdict(list)
    for field in fields:
        sources[field.target].append(field)
    chosen = _chosen_types(sources, options)
    needs = {name: chosen.get(name) or widest_of(map(Field.type, group)) for name, group in sources.items()}

    if not table.exists:
        table.create(needs)
        listed = ", ".join(f"{column.name} {column.type}" for column in table.columns())
        say(f"Made {table.name} ({listed})")
        for name in (name for name in needs if name not in chosen):
            _explain(sources[name], say)
        return

    columns = {column.name: column for column in table.columns()}
    undecided = {name for name, column in columns.items() if column.undecided and needs.get(name)}
    empty = {name for name in undecided if columns[name].type == "text" and not table.has_values(name)}
    if options.replace:
        table.empty()
    changes: dict[str, str] = {}
    for name, need in needs.items():
        if name not in columns:
            table.add(name, need)
            say(f"Added the column {name} {need or 'text'} to {table.name}")
        elif need:
            old = columns[name]
            free = name in empty or (name in chosen and options.replace)
            new = _new_type(table, old, need, free)
            if name in chosen and new != need:
                raise PgsluiceError(
                    f"{name} is {old.type} in {table.name}: to make it {need}, alter it in SQL"
                )
            if new != old.type:
                changes[name] = new
                say(f"Changed {name} from {old.type} to {new} in {table.name}")
        if name not in chosen and (name in changes or name not in columns):
            _explain(sources[name], say)
    if changes:
        table.retype(changes)
    for name in undecided:
        table.decide(name)


def _new_type(table: Table, column: Column, need: str, free: bool) -> str:
    # A type that `load` never chooses was somebody's decision.
    if not table.is_ours or column.type not in TYPES or need not in TYPES:
        return column.type
    return need if free else widest(column.type, need)


def _chosen_types(sources: Mapping[str, Sequence[Field]], options: Options) -> dict[str, str]:
    names = {folded(name): name for name in sources}
    for name in options.types:
        if folded(name) not in names:
            raise UsageError(f"--type names {name}, but the columns are {', '.join(sources)}")
    return {name if name in sources else names[folded(name)]: type for name, type in options.types.items()}


def _explain(fields: Sequence[Field], say: Say) -> None:
    for field in fields:
        if (
            field.spelling
            and field.type() == field.spelling.type()
            and (surprise := field.spelling.surprise())
        ):
            say(f"{field.file.path}: {surprise}")
            return
