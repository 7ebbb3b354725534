"""What holds the rows, where a file's name doesn't say all: plain text, and JSON."""

import re
from dataclasses import replace
from itertools import islice

from pgsluice.errors import PgsluiceError
from pgsluice.formats.files import EACH_FIELD, MOST_LISTS, wrapped_lists
from pgsluice.guessing import graphs
from pgsluice.guessing.doubt import Doubt
from pgsluice.loading import lists
from pgsluice.loading.delimited import basket_separator
from pgsluice.loading.files import named_format
from pgsluice.loading.grid import SAMPLE_ROWS
from pgsluice.loading.options import Format, Options
from pgsluice.loading.reading import Reader
from pgsluice.loading.records import records
from pgsluice.loading.values import DECODER
from pgsluice_miners.guessing import names
from pgsluice_miners.guessing.profile import Series


def with_container(reader: Reader, options: Options, wants_graphs: bool) -> Options:
    options = with_format(reader, options, wants_graphs)
    paths = arrays_in(reader, options)
    paths = [path for path in paths if names.says(path.rpartition(".")[2], names.ORDER)] or paths
    if len(paths) > 1:
        raise Doubt({f"the rows are in {path}": {"unwrap": path} for path in paths})
    return replace(options, unwrap=paths[0]) if paths else options


def with_format(reader: Reader, options: Options, wants_graphs: bool) -> Options:
    named = named_format(reader.path)
    if named is None and options.format is None:
        options = _by_content(reader, options)
    elif named in (None, Format.BASKETS) and reader.holds_baskets(options) and options.separator is None:
        options = replace(options, separator=_separator(_first_lines(reader, options)))
    if named is Format.JSON and options.format is None and not wants_graphs:
        options = replace(options, format=Format.RECORDS)
    return options


def _first_lines(reader: Reader, options: Options) -> list[str]:
    return [line for line in islice(reader.text(options), SAMPLE_ROWS) if line.strip()]


def _separator(lines: list[str]) -> str | None:
    """None for spaces, and for lists in brackets."""
    separator = basket_separator(lines)
    if not separator or any(map(lists.is_bracketed, lines)) or any(line.startswith("@") for line in lines):
        return None
    if separator == "\t" and not any(character.isalpha() for line in lines for character in line):
        return None
    return separator if sum(separator in line for line in lines) * 10 > len(lines) else None


def _by_content(reader: Reader, options: Options) -> Options:
    lines = _first_lines(reader, options)
    text = "".join(lines).lstrip()
    if any(line.lower().startswith("@relation") for line in lines):
        return replace(options, format=Format.ARFF)
    if text.startswith(('{"', "{\n", "[\n", "[{", "[[")):
        return replace(options, format=Format.RECORDS)
    if (format := graphs.format_of_text(text)) in (Format.PENMAN, Format.CONLLU):
        return replace(options, format=Format(format))
    if _are_prose(lines) and not options.separator and "\t" not in text:
        if _are_prose(lines[:1]):
            return replace(options, format=Format.CSV, separator="\t", no_quotes=True, columns=["text"])
        return replace(options, format=Format.CSV)
    separator = options.separator or _separator_of_fields(lines) or _separator(lines)
    return replace(options, format=Format.CSV if separator else Format.BASKETS, separator=separator)


def _separator_of_fields(lines: list[str]) -> str | None:
    """Of `T1: tea, jam`, or of lines that all have the same few fields, such as `1 tea` and `1 jam`."""
    if lines and all(re.match(r"[\w#-]+: [^:]*$", line) for line in lines):
        return ":"
    few = (mark for mark in "\t " if {line.strip().count(mark) for line in lines} in ({1}, {2}, {3}, {4}))
    return next(few, None) if len(lines) > 4 and not _separator(lines) else None


def _are_prose(lines: list[str]) -> bool:
    return Series("", "text", [line.strip() for line in lines]).is_prose


def _is_one_order(reader: Reader, options: Options, path: str) -> bool:
    """Whether the file's one list holds the lines of one order, rather than orders or the lines of many."""
    first = next(records(reader.text(options), path))
    return (
        names.says(path, names.LIST)
        and not names.says(path, names.ORDER)
        and isinstance(first, dict)
        and not any(isinstance(value, list) for value in first.values())
        and not any(names.says(field, names.ORDER, names.VISIT, names.PERSON) for field in first)
    )


def arrays_in(reader: Reader, options: Options) -> list[str]:
    """What --unwrap could name, if the file is one JSON object and that flag is not given."""
    if reader.format(options) is not Format.RECORDS or options.unwrap:
        return []
    found = wrapped_lists(reader.text(options), DECODER)
    if (len(found) > 3 and all(any(map(str.isdigit, path)) for path in found)) or len(found) >= MOST_LISTS:
        return [EACH_FIELD]
    paths = [path for path, holds_records in found.items() if holds_records]
    if not (found or reader.holds_arrays(options)):
        first_two = list(islice(records(reader.text(options), None), 2))
        values = first_two[0].values() if len(first_two) == 1 and isinstance(first_two[0], dict) else [None]
        if all(isinstance(value, dict) for value in values):
            raise PgsluiceError("it is one JSON object, with no list of records: save a record for each row")
    return [] if len(paths) == 1 and _is_one_order(reader, options, paths[0]) else paths
