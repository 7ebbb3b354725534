"""What a user can say about the files to load."""

import codecs
import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

from pgsluice.errors import UsageError

Say = Callable[[str], None]


class Format(StrEnum):
    CSV = "csv"
    XLSX = "xlsx"
    PARQUET = "parquet"
    RECORDS = "records"
    ARFF = "arff"
    BASKETS = "baskets"
    PENMAN = "penman"
    CONLLU = "conllu"
    CGIF = "cgif"
    JSON = "json"


GRAPH_FORMATS = (Format.PENMAN, Format.CONLLU, Format.CGIF, Format.JSON)


class DateOrder(StrEnum):
    DMY = "dmy"
    MDY = "mdy"
    YMD = "ymd"


# Each list runs from narrow to wide. Any type also widens to text.
NUMBERS = ("integer", "bigint", "numeric")
MOMENTS = ("date", "timestamp", "timestamptz")
TYPES = (*NUMBERS, *MOMENTS, "time", "boolean", "text")


def widest(first: str, second: str) -> str:
    """The narrowest type that holds the values of both."""
    for family in (NUMBERS, MOMENTS):
        if first in family and second in family:
            return max(first, second, key=family.index)
    return first if first == second else "text"


@dataclass(frozen=True)
class Options:
    """The flags of `pgsluice load`, under the same names."""

    format: Format | None = None
    replace: bool = False
    again: bool = False
    encoding: str = "utf-8"
    separator: str | None = None
    no_quotes: bool = False
    sheet: Sequence[str] = ()
    header: int | None = None
    columns: Sequence[str] = ()
    skip_lines: Sequence[int] = ()
    skip_columns: Sequence[str] = ()
    nulls: Sequence[str] = ()
    decimal: str | None = None
    date_order: DateOrder | None = None
    types: Mapping[str, str] = field(default_factory=dict)
    unwrap: str | None = None
    one_hot: bool = False
    list_column: str | None = None
    list_separator: str | None = None
    list_quantities: bool = False
    keep_columns: Sequence[str] = ()
    fill_down: str | None = None
    number_rows: bool = False

    @classmethod
    def of(cls, given: Mapping[str, Any], base: "Options | None" = None) -> "Options":
        """From what `given` returns, also after a trip through JSON."""
        enums = {"format": Format, "date_order": DateOrder}
        values: dict[str, Any] = {name: enums[name](given[name]) for name in enums if name in given}
        return replace(base or cls(), **{**given, **values})

    def given(self) -> dict[str, Any]:
        """Those that say how to read a file, and are not at their default."""
        unset = {"replace": self.replace, "again": self.again, "encoding": Options.encoding}
        return {name: value for name, value in vars(self).items() if value and value != unset.get(name)}

    def __post_init__(self) -> None:
        if isinstance(self.sheet, str):  # as the comment of a table from an earlier release has it
            object.__setattr__(self, "sheet", [self.sheet])
        try:
            "".encode(self.encoding)  # Unlike a look-up, this refuses codecs such as zip.
            codecs.getincrementaldecoder(self.encoding)
        except (LookupError, UnicodeError):
            raise UsageError(f"--encoding {self.encoding} is unknown: try utf-8 or windows-1252") from None
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise UsageError("--separator takes one character, such as , or ; or the word tab")
        if self.list_separator is not None and (len(self.list_separator) != 1 or self.list_separator == '"'):
            raise UsageError("--list-separator takes one character, such as , or |")
        shapes = {
            name: value
            for name in ("one_hot", "list_column", "number_rows")
            if (value := getattr(self, name))
        }
        if len(shapes) > 1:
            raise UsageError(f"a file has one shape, so give only one of {flags(shapes)}")
        if self.decimal not in (None, ".", ","):
            raise UsageError("--decimal takes . or ,")
        if self.header is not None and self.header < 1:
            raise UsageError(
                "--header takes a line number, from 1; for a file with no header, give --columns"
            )
        if any(kind not in TYPES for kind in self.types.values()):
            raise UsageError(f"--type takes COLUMN=TYPE, where TYPE is one of {', '.join(TYPES)}")

    def applicable(self, format: Format, holds_baskets: bool) -> set[str]:
        """The options that mean something for a file of this format, in the shape that the others give it."""
        names = {"format", "types", "skip_columns"}
        if format not in (Format.XLSX, Format.PARQUET):
            names.add("encoding")
        if format in GRAPH_FORMATS:
            return names
        names |= {"nulls", *_OWN_OPTIONS.get(format, ())}
        if holds_baskets:
            names |= {"keep_columns", "list_separator", "columns"}
            return names | {"date_order", "decimal"} if self.keep_columns else names - {"decimal"}
        names |= {"date_order", "one_hot", "list_column", "fill_down", "number_rows"}
        if self.list_column:
            return names | {"list_separator", "list_quantities"}
        return names | {"keep_columns"} if self.one_hot else names


_GRID_OPTIONS = ("header", "columns", "skip_lines", "decimal")
_OWN_OPTIONS = {
    Format.CSV: (*_GRID_OPTIONS, "separator", "no_quotes"),
    Format.BASKETS: (*_GRID_OPTIONS, "separator", "no_quotes"),
    Format.XLSX: (*_GRID_OPTIONS, "sheet"),
    Format.PARQUET: ("skip_lines",),
    Format.RECORDS: ("unwrap",),
}
_REPEATED = ("sheet", "skip_lines", "skip_columns", "keep_columns", "nulls", "types")
NAMED_CHARACTERS = {"tab": "\t", "newline": "\n"}


def flag(name: str) -> str:
    """An option's flag. One that is repeated is in the singular."""
    return "--" + (name.removesuffix("s") if name in _REPEATED else name).replace("_", "-")


def flags(options: Mapping[str, Any]) -> str:
    """Options of `load` or of a job, as they would be typed in a shell."""
    names = {character: name for name, character in NAMED_CHARACTERS.items()}
    words: list[str] = []
    for name, value in options.items():
        values: Iterable[object] = [] if value is None else [value]
        if isinstance(value, Mapping):
            values = map("=".join, value.items())
        elif isinstance(value, list | tuple):
            values = value if name in _REPEATED else [",".join(value) if name == "columns" else listed(value)]
        for each in values:
            if isinstance(each, bool):
                words.append(flag(name if each else f"no_{name}"))
            else:
                words += [flag(name), names.get(str(each), str(each))]
    return " ".join(map(_quoted, words))


def listed(entries: Iterable[object]) -> str:
    """A list as a job's flag takes it.

    >>> print(listed(["BANK CHARGES", "post, 1st class", " tax"]))
    BANK CHARGES,"post, 1st class"," tax"
    """
    texts = map(str, entries)
    return ",".join(
        '"' + text.replace('"', '""') + '"' if re.search(r'[,"{}\r\n]|^ |^$', text) else text
        for text in texts
    )


def _quoted(word: str) -> str:
    """SQL's quotes read better within double ones, where nothing else in the word would be expanded."""
    return f'"{word}"' if "'" in word and not re.search(r'["$`\\!]', word) else shlex.quote(word)
