"""What `mine` and `load` make of each file, before it is read."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from pgsluice.errors import PgsluiceError
from pgsluice.guessing.containers import with_container
from pgsluice.guessing.doubt import doubts_as_flags
from pgsluice.guessing.graphs import wants_graphs
from pgsluice.guessing.shapes import with_basket_flags, with_shape
from pgsluice.loading.loader import each_sheet
from pgsluice.loading.options import GRAPH_FORMATS, Format, Options, Say, flags
from pgsluice.loading.reading import Reader

# All the files of a table share these. The others may differ from file to file.
_SHAPE = (
    "one_hot",
    "list_column",
    "list_separator",
    "list_quantities",
    "keep_columns",
    "skip_columns",
    "fill_down",
    "number_rows",
    "nulls",
    "columns",
    "types",
)
_SHAPED_FORMATS = (Format.BASKETS, *GRAPH_FORMATS)

Parts = Mapping[Path, Sequence[Mapping[str, Any]]]
"""By file, the options that pick each of its sheets or arrays that go into a table."""


def shape_of(chosen: Mapping[str, Any]) -> dict[str, Any]:
    is_shape = chosen.get("format") in _SHAPED_FORMATS
    return {
        name: value for name, value in chosen.items() if name in _SHAPE or (name == "format" and is_shape)
    }


class Guesser:
    """For `mine`. The first file decides the shape, unless the table's earlier files have."""

    def __init__(
        self,
        job: Mapping[str, Any],
        standing: Mapping[str, Any],
        chosen: Mapping[str, Any] | None,
        parts: Parts | None,
    ) -> None:
        self._job, self._standing, self._parts = job, standing, parts
        self.chosen = chosen
        """The options that the first file was read with."""

    @doubts_as_flags()
    def __call__(self, reader: Reader, options: Options, say: Say) -> list[Options]:
        if self._parts is None:
            return [self._read(reader, each, {}) for each in each_sheet(reader, options, say)]
        return [self._read(reader, options, part) for part in self._parts.get(reader.path, ())]

    def _read(self, reader: Reader, given: Options, part: Mapping[str, Any]) -> Options:
        options = Options.of(
            {**shape_of(self.chosen or {}), **self._standing, **given.given(), **part}, given
        )
        options = with_container(reader, options, wants_graphs(self._job))
        if self.chosen is None:
            options = with_shape(reader, options, self._job, may_be_baskets=given.format is not Format.CSV)
            format = Format.BASKETS if reader.holds_baskets(options) else reader.format(options)
            chosen = replace(options, format=format) if format in _SHAPED_FORMATS else options
            # One sheet or array of several is not what was chosen.
            is_one = sum(map(len, (self._parts or {}).values())) < 2 and not given.sheet[1:]
            self.chosen = (
                chosen if is_one else replace(chosen, sheet=given.sheet, unwrap=given.unwrap)
            ).given()
        elif reader.holds_baskets(options):
            options = with_basket_flags(reader, options)
        elif options.one_hot and self.chosen.get("header") and not options.header:
            options = replace(options, header=self.chosen["header"])
        return options


class Checker:
    """For `load`. It stops at baskets that would be misread, and tells of the flags for other shapes."""

    def __init__(self) -> None:
        self._has_looked = False

    def __call__(self, reader: Reader, options: Options, say: Say) -> Sequence[Options]:
        for each in (sheets := each_sheet(reader, options, say)):
            self._check(reader, each, say)
        return sheets

    def _check(self, reader: Reader, options: Options, say: Say) -> None:
        if reader.holds_baskets(options):
            lacking = {} if options.columns else _added(options, with_basket_flags(reader, options))
            if options.header or lacking.keys() & {"header", "nulls"}:
                _refuse(lacking)
            elif lacking:
                # With no header, a first cell that counts up may well be an item.
                say(
                    "took every cell for an item; if the first are keys or counts, "
                    f"load it into another table with {flags(lacking)}"
                )
        elif not self._has_looked and not (options.one_hot or options.list_column or options.fill_down):
            self._has_looked = True
            with suppress(PgsluiceError), doubts_as_flags():
                shape = _shape_for(reader, options)
                if shape.keys() & {"one_hot", "list_column", "fill_down", "unwrap", "format"}:
                    advice = f"load it into another table with {flags(shape)}"
                    say(f"read as it is; for a job on its baskets, {advice}")


def _refuse(lacking: Mapping[str, Any]) -> None:
    if lacking:
        raise PgsluiceError(
            f"not all of its cells are items: add {flags(lacking)}, "
            "or to take every cell for an item, --columns items"
        )


def _shape_for(reader: Reader, options: Options) -> dict[str, Any]:
    """The flags that `mine` would add, unless it would take the rows for cases or documents."""
    is_json = options.format is None and reader.format(options) is Format.JSON
    held = with_container(reader, options, wants_graphs=False) if is_json else options
    shaped = with_shape(reader, held, {}, may_be_baskets=options.format is None)
    return {} if shaped.number_rows or shaped.format is Format.JSON else _added(options, shaped)


def _added(given: Options, guessed: Options) -> dict[str, Any]:
    return {name: value for name, value in guessed.given().items() if value != getattr(given, name)}
