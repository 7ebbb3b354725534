"""What `mine` and `load` make of each file, before it is read."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pgsluice.errors import PgsluiceError
from pgsluice.guessing.containers import with_container
from pgsluice.guessing.graphs import wants_graphs
from pgsluice.guessing.shapes import with_basket_flags, with_shape
from pgsluice.loading.options import GRAPH_FORMATS, Format, Options, Say, flags
from pgsluice.loading.reading import Reader

# All the files of a table share these. The others may differ from file to file.
_SHAPE = (
    "one_hot",
    "list_column",
    "list_separator",
    "keep_columns",
    "skip_columns",
    "fill_down",
    "number_rows",
    "nulls",
    "columns",
)
_SHAPED_FORMATS = (Format.BASKETS, *GRAPH_FORMATS)


def shape_of(chosen: Mapping[str, Any]) -> dict[str, Any]:
    is_shape = chosen.get("format") in _SHAPED_FORMATS
    return {
        name: value for name, value in chosen.items() if name in _SHAPE or (name == "format" and is_shape)
    }


class Guesser:
    """For `mine`. The first file decides the shape, unless the table's earlier files have."""

    def __init__(
        self, job: Mapping[str, Any], standing: Mapping[str, Any], chosen: Mapping[str, Any] | None
    ) -> None:
        self._job, self._standing = job, standing
        self.chosen = chosen
        """The options that the first file was read with."""

    def __call__(self, reader: Reader, options: Options, say: Say) -> Options:
        may_be_baskets = options.format is not Format.CSV
        options = Options.of({**shape_of(self.chosen or {}), **self._standing, **options.given()}, options)
        options = with_container(reader, options, wants_graphs(self._job))
        if self.chosen is None:
            options = with_shape(reader, options, self._job, may_be_baskets)
            format = Format.BASKETS if reader.holds_baskets(options) else reader.format(options)
            self.chosen = (replace(options, format=format) if format in _SHAPED_FORMATS else options).given()
        elif reader.holds_baskets(options):
            options = with_basket_flags(reader, options)
        elif options.one_hot and self.chosen.get("header") and not options.header:
            options = replace(options, header=self.chosen["header"])
        return options


class Checker:
    """For `load`. It stops at baskets that would be misread, and tells of the flags for other shapes."""

    def __init__(self) -> None:
        self._has_looked = False

    def __call__(self, reader: Reader, options: Options, say: Say) -> Options:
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
            with suppress(PgsluiceError):
                shape = _shape_for(reader, options)
                if shape.keys() & {"one_hot", "list_column", "fill_down", "unwrap", "format"}:
                    advice = f"load it into another table with {flags(shape)}"
                    say(f"read as it is; for a job on its baskets, {advice}")
        return options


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
