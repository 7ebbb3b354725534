"""A file's shape, as the options of `load` that read it. The rules are tried in turn."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import islice
from typing import Any

from pgsluice.errors import PgsluiceError
from pgsluice.guessing import baskets, continued, lists, names, one_hot
from pgsluice.guessing.doubt import Doubt
from pgsluice.guessing.lines import find_lines, is_item_named
from pgsluice.guessing.roles import wants_graphs
from pgsluice.guessing.sample import Column, Sample, find, of_sheet
from pgsluice.loading.files import named_format
from pgsluice.loading.forms import is_typed
from pgsluice.loading.grid import SAMPLE_ROWS, NoHeader, filled_rows
from pgsluice.loading.options import GRAPH_FORMATS, Format, Options
from pgsluice.loading.reading import Reader

Job = Mapping[str, Any]


def with_shape(reader: Reader, options: Options, job: Job, may_be_baskets: bool) -> Options:
    """The options, and what they leave open. The `job` has those of a job's options that are given."""
    if reader.format(options) in GRAPH_FORMATS:
        return options
    if reader.format(options) is Format.RECORDS and reader.holds_arrays(options):
        options = replace(options, format=Format.BASKETS)
    if reader.holds_baskets(options):
        return with_basket_flags(reader, options)
    is_open = not (options.one_hot or options.list_column or options.number_rows or options.fill_down)
    if is_open and may_be_baskets and not (wants_graphs(job) or "attribute_column" in job):
        found = _as_baskets(reader, options)
        if found and job.get("item_column", "item") == "item":
            return found
    options, sample = _sampled(reader, options, job)
    if not sample or not sample[0].values:
        raise PgsluiceError("it has no rows")
    if options.one_hot:
        return replace(options, **one_hot.flags(sample, _taken(sample, options, job)))
    if not is_open:
        return options
    if "concepts" in (column.name for column in sample) and _is_json(reader, options):
        return replace(options, format=Format.JSON)
    return replace(options, **_table_flags(sample, options, job, _is_json(reader, options), may_be_baskets))


def with_basket_flags(reader: Reader, options: Options) -> Options:
    rows = baskets.Rows(reader.grid(options), options)
    if rows.are_marks() and not options.columns:
        raise PgsluiceError(
            "its cells say yes or no, and name no items: if each column is an item, give --one-hot "
            "in place of --format baskets"
        )
    return replace(options, **rows.flags())


def _as_baskets(reader: Reader, options: Options) -> Options | None:
    try:
        grid = reader.grid(options)
        if baskets.is_prose(grid):
            return None
        rows = baskets.Rows(reader.grid(options), options)
    except PgsluiceError:
        return None  # Reading it as a table will say what is wrong with it, if anything is.
    if not rows.are_baskets():
        return None
    is_text = reader.format(options) is Format.CSV and named_format(reader.path) is not Format.CSV
    separator = grid.layout.separator if is_text else options.separator
    return replace(options, format=Format.BASKETS, separator=separator, **rows.flags())


def _is_json(reader: Reader, options: Options) -> bool:
    return reader.format(options) is Format.RECORDS and options.unwrap is None


def _sampled(reader: Reader, options: Options, job: Job) -> tuple[Options, Sample]:
    """With the header, and the words for no value."""
    try:
        sample = of_sheet(reader.table(options), options)
    except NoHeader:
        if (found := _odd_header(reader, options, job)) is None:
            raise
        options = found
        sample = of_sheet(reader.table(options), options)
    words = {word for column in sample for word in _words_for_none(column)}
    if words:
        options = replace(options, nulls=[*options.nulls, *sorted(words)])
        sample = of_sheet(reader.table(options), options)
    return options, sample


def _words_for_none(column: Column) -> set[str]:
    found = column.counts.keys() & {*baskets.PADDING, "?"}
    others = column.counts.keys() - found
    if found and others and all(map(is_typed, others)):
        return found
    # NA is also Namibia and North America, and None is an answer.
    return set() if all(len(value) < 5 and value.isupper() for value in others) else found - {"None", "?"}


def _odd_header(reader: Reader, options: Options, job: Job) -> Options | None:
    """A one-hot table may have numbers for names, and lines may have no header at all."""
    rows = list(islice(filled_rows(reader.grid(options).rows, options), SAMPLE_ROWS))
    line, first = rows[0]
    if len({len(cells) for _, cells in rows}) > 1:
        return None
    headed = replace(options, header=line)
    if len(set(first)) == len(first) and sum(map(one_hot.is_mark, first)) * 2 <= len(first):
        if options.one_hot or one_hot.is_one_hot(of_sheet(reader.table(headed), headed), (), has_lines=False):
            return headed
    bare = replace(options, columns=[f"column_{number}" for number in range(1, len(first) + 1)])
    sample = of_sheet(reader.table(bare), bare)
    if len(first) == 2 and lists.is_list(sample[1]):
        return bare
    lines = find_lines(sample, job)
    return bare if lines and lines[0].is_in_runs and lines[0].counts[first[sample.index(lines[0])]] else None


def _taken(sample: Sample, options: Options, job: Job) -> set[str]:
    """The columns that a flag gives a role."""
    given = [name for option, text in job.items() if option.endswith("_column") for name in text.split(",")]
    return {column.name for name in (*given, *options.keep_columns) if (column := find(sample, name.strip()))}


def _table_flags(
    sample: Sample, options: Options, job: Job, is_json: bool, may_split: bool
) -> dict[str, Any]:
    numbered = {"number_rows": "basket_column" not in job}
    if wants_graphs(job) or ("attribute_column" in job and "item_column" not in job):
        return numbered
    # The job may name columns that only reshaping will make.
    known = {
        o: text
        for o, text in job.items()
        if o.endswith("_column") and all(find(sample, n) for n in text.split(","))
    }
    if item := "item_column" in known and find(sample, known["item_column"]):
        if may_split and lists.is_list(item):
            return _list_flags(item, options)
    else:
        listed = lists.list_columns(sample)
        if listed and not any(
            is_item_named(c) and c.is_discrete and not lists.is_list(c) and not c.is_unique for c in sample
        ):
            prose = [column for column in sample if column.is_prose]
            if len(listed) == 1 and (not prose or listed[0].named(names.LIST, names.ITEM)):
                return _list_flags(listed[0], options)
            if is_json:
                return {"format": Format.JSON}
            readings = {f"{c.name} lists the items": {"list_column": c.name} for c in listed}
            raise Doubt(readings | {f"{c.name} is a text to mine": {"graph_column": c.name} for c in prose})
        taken = _taken(sample, options, job)
        if one_hot.is_one_hot(sample, taken, has_lines=any(c.is_in_runs and c.distinct > 4 for c in sample)):
            return one_hot.flags(sample, taken)
    if (key := continued.blank_key(sample)) and (
        lines := find_lines(continued.filled_down(sample, key), known)
    ):
        if lines[1].name != key.name:
            return {"fill_down": key.name}
    if lines := find_lines(sample, known):
        is_export = lines[0] in sample and lines[0].is_in_runs and lines[0].share_filled == 1
        return (
            {"fill_down": lines[0].name}
            if is_export and continued.first_line_fields(sample, lines[0])
            else {}
        )
    return {} if item else numbered


def _list_flags(column: Column, options: Options) -> dict[str, Any]:
    return {
        "list_column": column.name,
        "list_separator": options.list_separator or lists.separator_of(column),
    }
