"""The files of other miners: Weka's ARFF, SPMF's and Orange's."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice, zip_longest
from statistics import median_low
from typing import TextIO

import arff

from pgsluice.errors import PgsluiceError, shown
from pgsluice.loading.grid import MOST_TITLE_ROWS, SAMPLE_ROWS, Grid, Row
from pgsluice.loading.options import Say
from pgsluice.loading.sheet import Sheet, batched

_SPMF_HEADER = re.compile(r"@CONVERTED_FROM_|@ITEM=")
_SPMF_OTHERS = {
    "utility": re.compile(r"\d+( \d+)*:-?[\d.]+:-?[\d.]+( -?[\d.]+)*(:\d+)?"),
    "sequence": re.compile(r".* -1 -2"),
}
_ORANGE_TYPE = re.compile(r"[cdst]?|continuous|discrete|string|text|time|basket|\S+( \S+)+")
_ORANGE_ROLE = re.compile(r"(([cimw]|class|ignore|meta|weight|\S+=\S*)( +|$))*")
_ORANGE_WORDS = {"class", "meta", "discrete", "continuous"}
_ORANGE_QUANTITY = re.compile(r".+=\s*[0-9.]+\s*")


def read_arff(text: TextIO) -> Sheet:
    def rows() -> Iterator[tuple[int, list[str | None]]]:
        with _reading_arff():
            for number, values in enumerate(content["data"], 1):
                yield (
                    number,
                    [
                        None if value is None else str(value).removesuffix(end)
                        for value, end in zip(values, ends, strict=True)
                    ],
                )

    with _reading_arff():
        content = arff.load(text, return_type=arff.DENSE_GEN)
    names = [name for name, _ in content["attributes"]]
    ends = [".0" if type in ("NUMERIC", "REAL") else "" for _, type in content["attributes"]]
    return Sheet(names, batched(rows(), len(names)), "instance", decimal=".")


@contextmanager
def _reading_arff() -> Iterator[None]:
    try:
        yield
    except (arff.ArffException, ValueError, IndexError, OverflowError) as error:
        # The library counts no lines once it is past the header, and puts a value's % into its format.
        problem = getattr(error, "message", str(error)).replace("%d", str(getattr(error, "line", "")))
        problem = re.sub(r",? (at|in) line -1", "", problem).rstrip(".")
        hint = "; dates and relational attributes are not read" * isinstance(error, arff.BadAttributeType)
        raise PgsluiceError(f"it can't be read as ARFF ({problem}{hint})") from None


def is_spmf(sample: Sequence[str]) -> bool:
    """Whether these first lines are SPMF's. Its formats that hold more than baskets are refused."""
    data = [line.strip() for line in sample if line.strip() and line[0] not in "@#%"]
    for name, pattern in _SPMF_OTHERS.items():
        if any(" " in line for line in data) and all(map(pattern.fullmatch, data)):
            raise PgsluiceError(
                f"it is in SPMF's {name} format, which is not read: of SPMF's files, only baskets are"
            )
    return any(map(_SPMF_HEADER.match, sample))


def spmf_rows(text: TextIO) -> Iterator[Row]:
    """Baskets of numbers, as the names that the header gives them."""
    names: dict[str, str] = {}
    for line, content in enumerate(text, 1):
        if content.startswith("@ITEM="):
            number, _, name = content.removeprefix("@ITEM=").partition("=")
            names[number] = name.strip()
        elif content[0] not in "@#%":
            numbers = content.split()
            if not all(map(str.isdigit, numbers)):
                raise PgsluiceError(f"line {line} has {shown(content.strip())}, which is no basket of SPMF's")
            yield line, [names.get(number, number) for number in numbers]


def without_orange_quantities(rows: Iterator[Row]) -> Iterator[Row]:
    for line, cells in rows:
        if found := next(filter(_ORANGE_QUANTITY.fullmatch, cells), None):
            raise PgsluiceError(
                f"line {line} has {shown(found)}: Orange's basket format is not read with quantities; "
                "save it from Orange as CSV"
            )
        yield line, cells


def without_orange_header(grid: Grid, say: Say) -> Grid:
    """Orange puts a line of types and a line of roles under the names, and writes ? for no value.

    No row is blank. Titles above the names are left out too.
    """
    top = list(islice(grid.rows, SAMPLE_ROWS))
    widths = [sum(bool(cell.strip()) for cell in cells) for _, cells in top]
    for at, width in enumerate(widths[:MOST_TITLE_ROWS]):
        if added := _oranges_lines(top[at + 1 :], grid.layout.separator):
            lines = " and ".join(str(line) for line, _ in top[at + 1 : at + 1 + added])
            say(f"left out Orange's types and roles, on line{'s' * (added > 1)} {lines}")
            if at:
                say(f"took line {top[at][0]} for the header, and left out what is above it")
            rows = (
                (line, ["" if cell in ("?", "~") else cell for cell in cells])
                for line, cells in chain([top[at]], top[at + 1 + added :], grid.rows)
            )
            return Grid(rows, grid.layout)
        if width >= median_low(widths):
            break
    return grid._replace(rows=chain(top, grid.rows))


def _oranges_lines(rows: Sequence[Row], separator: str) -> int:
    """How many of these rows are Orange's types and roles. A line of roles may be blank, and so missing."""
    if len(rows) < 2:
        return 0
    types, roles = ([cell.strip() for cell in cells] for _, cells in rows[:2])
    if rows[1][0] > rows[0][0] + 1 and _ORANGE_WORDS.isdisjoint(roles):
        roles = []
    fits = [
        bool(_ORANGE_TYPE.fullmatch(type) and _ORANGE_ROLE.fullmatch(role))
        for type, role in zip_longest(types, roles, fillvalue="")
    ]
    if _ORANGE_WORDS.isdisjoint(types + roles):
        # Orange's own files have tabs. In others, single letters are likelier to be data.
        is_oranges = separator == "\t" and all(fits)
    else:
        # Another program may have added a column, with values on these lines too.
        is_oranges = sum(fits) * 2 > len(fits)
    has_type = any(fit and type and " " not in type for fit, type in zip(fits, types, strict=False))
    recurs = any(cells == types for _, cells in rows[1:])
    return 1 + bool(roles) if is_oranges and has_type and not recurs else 0
