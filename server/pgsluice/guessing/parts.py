"""Which files, sheets and arrays go into one table, and which of those tables has the lines."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from pgsluice.errors import PgsluiceError
from pgsluice.guessing.advisers import Parts
from pgsluice.guessing.containers import arrays_in, with_format
from pgsluice.guessing.doubt import Doubt, doubts_as_flags
from pgsluice.guessing.first_look import sampled
from pgsluice.guessing.graphs import wants_graphs
from pgsluice.guessing.naming import stem_of
from pgsluice.guessing.roles import lines_in
from pgsluice.guessing.sample import Given, roles_in
from pgsluice.guessing.shapes import with_shape
from pgsluice.loading.files import named_format
from pgsluice.loading.forms import DATE_LIKE, is_typed
from pgsluice.loading.loader import blaming, readers
from pgsluice.loading.options import GRAPH_FORMATS, Format, Options, Say
from pgsluice.loading.reading import Reader, quietly
from pgsluice.loading.sheet import column_names, folded
from pgsluice_miners.guessing import names
from pgsluice_miners.guessing.items import is_item_named
from pgsluice_miners.guessing.side_by_side import count_numbered

_FIRST_ROWS = 20
# These formats hold one table.
_PLAIN = (Format.CSV, Format.PARQUET, Format.ARFF, Format.BASKETS)


class Header(NamedTuple):
    """What tells one table from another."""

    stem: str
    """The name of the file, sheet or array."""
    columns: dict[str, str]
    """For each, `date`, `number` or `words` if all its first values are such. Baskets have none."""
    firsts: list[str]
    """The first values of its first column."""

    def agrees(self, other: "Header") -> bool:
        return all(len({sort, other.columns.get(name, "")} - {""}) < 2 for name, sort in self.columns.items())

    def is_like(self, other: "Header") -> bool:
        # Brands and categories may both be the same ids, and a name.
        are_twins = (
            len(self.columns) <= 3 and self.stem != other.stem and set(self.firsts) & set(other.firsts)
        )
        return self.columns.keys() == other.columns.keys() and self.agrees(other) and not are_twins

    @property
    def is_numbered(self) -> bool:
        """Whether its headings are such as `c1, c2`, which any other table could have too."""
        return 0 < count_numbered(list(self.columns)) == len(self.columns)

    def extends(self, other: "Header") -> bool:
        return self.stem == other.stem and self.columns.keys() >= other.columns.keys()


@dataclass
class Group:
    """The parts of one table."""

    header: Header
    parts: dict[Path, list[dict[str, Any]]] = field(default_factory=lambda: defaultdict(list))
    rank: tuple[int, ...] = ()
    """If it has lines: how much its names say so, and its rows."""
    lines: set[str] = field(default_factory=set)
    """The columns of their key and item."""
    keys: list[str] = field(default_factory=list)
    """The columns that other tables could refer to."""

    def goes_with(self, main: "Group") -> bool:
        """Whether it has more of the same lines, perhaps with a column more or less."""
        own, mains = self.header.columns.keys(), main.header.columns.keys()
        if self.header.is_numbered:
            is_same = self.lines == main.lines or not (self.lines or self.keys)
            return own == mains and self.header.agrees(main.header) and is_same
        fits = self.header.agrees(main.header) and own >= (main.lines or mains)
        return 2 * len(own & mains) >= max(len(own), len(mains)) and bool(self.rank or fits)


def arrange(
    files: Sequence[Path], options: Options, job: Given, known: Sequence[Header], say: Say
) -> tuple[Parts | None, list[Group]]:
    """The parts that have the lines, or None for all files as they are; and those of other tables."""
    is_one_table = len(files) == 1 and named_format(files[0]) in _PLAIN and not known
    are_graphs = wants_graphs(job) or options.format in GRAPH_FORMATS
    # A pipe can be read only once.
    if is_one_table or are_graphs or not all(map(Path.is_file, files)):
        return None, []
    sides, groups = [Group(header) for header in known], list[Group]()
    seen: dict[str, Header] = {}
    for reader, held, part in _parts(files, options):
        # A folder of daily exports has one header, which is worked out once.
        line = reader.first_bytes.decode(errors="ignore").partition("\n")[0]
        header = seen.get(line) or _header(reader, held, part)
        words = list(map(folded, re.split(r"[,;|\t]", line)))
        if len(words) > 3 and words == list(header.columns) and not count_numbered(words):
            seen[line] = header
        alike = [side for side in sides if header.extends(side.header)]
        near = (group for group in groups if not header.is_numbered or group.header.stem == header.stem)
        if not (alike := alike or [group for group in (*sides, *near) if header.is_like(group.header)]):
            groups += (alike := [Group(header)])
            with suppress(PgsluiceError), doubts_as_flags():
                _judge(alike[0], reader, held, job)
        alike[0].parts[reader.path].append(part)
    sides = [side for side in sides if side.parts]
    if not groups:
        return {}, sides
    if not (main := max(groups, key=lambda group: group.rank)).rank and groups[1:]:
        _refuse_unlike(groups)
        return {path: [{}] for group in groups for path in group.parts}, sides
    lines: dict[Path, list[dict[str, Any]]] = defaultdict(list)
    for group in groups:
        path, (part, *_) = next(iter(group.parts.items()))
        # Reading will say what is wrong with a whole file.
        if group is main or group.goes_with(main) or not (group.header.columns or part):
            for path, parts in group.parts.items():
                lines[path] += parts
        elif group.keys:
            sides.append(group)
        else:
            say(f"{path}: left out {group.header.stem}, which has neither these lines nor a key of its own")
    return lines, sides


def _refuse_unlike(groups: Sequence[Group]) -> None:
    """Under true headings, loading itself refuses a file with other columns."""
    first, *others = groups
    for other in others:
        if other.header.is_numbered and not other.header.agrees(first.header):
            one, another = (next(iter(group.parts)) for group in (first, other))
            raise PgsluiceError(
                f"{another}: its headings are only numbered, and its columns hold other things than those of "
                f"{one}: mine each by itself, or give the columns their names"
            )


def holding(parts: Parts, files: Sequence[Path]) -> list[Path]:
    """The files, or zips, that these parts are in."""
    places = {place for path in parts for place in (path, *path.parents)}
    return [file for file in files if file in places]


def _parts(files: Sequence[Path], options: Options) -> Iterator[tuple[Reader, Options, dict[str, Any]]]:
    """Each with the options that read it, and those of them that pick it."""
    for reader in (reader for path in files for reader in readers(path, quietly)):
        with blaming(reader.path):
            held = with_format(reader, options, wants_graphs=False)
            sheets = options.sheet or reader.workbook.tables if reader.format(held) is Format.XLSX else ()
            parts: list[dict[str, Any]] = [{"unwrap": path} for path in arrays_in(reader, held)]
            parts += [{"sheet": [name]} for name in sheets if options.sheet or sheets[1:]]
        yield from ((reader, replace(held, **part), part) for part in parts or [{}])


def _header(reader: Reader, options: Options, part: dict[str, Any]) -> Header:
    """Without columns for baskets and graphs, and for what reading will refuse."""
    (name,) = part.get("sheet") or [part.get("unwrap") or stem_of(reader.path)]
    stem, columns, rows = re.sub(r"(_?\d)+$", "", column_names([name])[0]) or "table", {}, []
    with suppress(PgsluiceError):
        if not reader.holds_baskets(options) and reader.format(options) not in GRAPH_FORMATS:
            sheet = reader.table(options)
            rows = [cells for _, cells in islice(sheet.rows(), _FIRST_ROWS)]
            for at, name in enumerate(sheet.names):
                sorts = {_sort(cells[at]) for cells in rows if cells[at]}
                columns[folded(name)] = sorts.pop() if len(sorts) == 1 else ""
    return Header(stem, columns, [cells[0] for cells in rows])


def _sort(cell: str) -> str:
    if re.match(DATE_LIKE, cell):
        return "date"
    return "number" if is_typed(cell) else "" if any(map(str.isdigit, cell)) else "words"


def _judge(group: Group, reader: Reader, options: Options, job: Given) -> None:
    if not group.header.columns or not (sample := sampled(reader, options, {})[1]):
        return
    rows, roles = len(sample[0].values), roles_in(sample, job)
    group.keys = [c.name for c in sample if c.is_discrete and c.is_unique and c.filled > 0.9 * rows][:3]
    signs = len(roles.keys() & {"basket_column", "item_column"})
    with suppress(Doubt), doubts_as_flags():
        shaped = with_shape(reader, options, roles, may_be_baskets=True)
        if shaped.one_hot or shaped.number_rows or shaped.format in (Format.BASKETS, Format.JSON):
            return
        if shaped.list_column:
            signs += 2 * names.says(shaped.list_column, names.MAIN_LIST)
        elif lines := lines_in(sample, roles):
            signs += lines[0].named(names.ORDER) + is_item_named(lines[1])
            group.lines = {folded(column.name) for column in lines}
    group.rank = (signs, rows)
