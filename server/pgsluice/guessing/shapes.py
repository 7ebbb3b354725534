"""A file's shape, as the options of `load` that read it. The rules are tried in turn."""

from dataclasses import replace
from typing import Any

from pgsluice.errors import PgsluiceError
from pgsluice.guessing import continued, lists, names, one_hot, wide
from pgsluice.guessing.doubt import Doubt
from pgsluice.guessing.graphs import format_of, is_text, wants_graphs
from pgsluice.guessing.lines import find_lines
from pgsluice.guessing.sample import Given, Sample, Series, find, names_in, taken_by
from pgsluice.guessing.tables import sampled
from pgsluice.loading.files import named_format
from pgsluice.loading.lists import likeliest_separator
from pgsluice.loading.options import GRAPH_FORMATS, Format, Options
from pgsluice.loading.reading import Reader

Flags = dict[str, Any]


def with_shape(reader: Reader, options: Options, job: Given, may_be_baskets: bool) -> Options:
    """The options, and what they leave open."""
    if reader.format(options) in GRAPH_FORMATS:
        return options
    if reader.format(options) is Format.RECORDS and reader.holds_arrays(options):
        options = replace(options, format=Format.BASKETS)
    if reader.holds_baskets(options):
        return with_basket_flags(reader, options)
    is_open = not (options.one_hot or options.list_column or options.number_rows or options.fill_down)
    wants_table = job.get("attribute_column") == "*" or job.get("item_column", "item") != "item"
    may_guess = is_open and may_be_baskets and not (wants_graphs(job) or wants_table)
    if may_guess and (found := _as_baskets(reader, options)):
        return found
    options, sample = sampled(reader, options, job)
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
    rows = wide.first_rows(reader.grid(options), options)
    if wide.are_marks(rows) and not options.columns:
        raise PgsluiceError(
            "its cells say yes or no, and name no items: if each column is an item, give --one-hot "
            "in place of --format baskets"
        )
    if wide.are_a_table(rows) and not (options.columns or options.keep_columns or options.skip_columns):
        raise PgsluiceError(
            "it is a table of lines or lists: leave out --format baskets, and `pgsluice mine` will find its "
            "shape; or to take every cell for an item, give --columns items"
        )
    wide.refuse_non_items(rows, options)
    return replace(options, **rows.flags)


def _as_baskets(reader: Reader, options: Options) -> Options | None:
    try:
        grid = reader.grid(options)
        if wide.is_prose(grid):
            return None
        rows = wide.first_rows(reader.grid(options), options)
    except PgsluiceError:
        return None  # Reading it as a table will say what is wrong with it, if anything is.
    wide.refuse_non_items(rows, options)
    if not wide.are_baskets(rows):
        return None
    is_text = reader.format(options) is Format.CSV and named_format(reader.path) is not Format.CSV
    separator = grid.layout.separator if is_text else options.separator
    return replace(options, format=Format.BASKETS, separator=separator, **rows.flags)


def _is_json(reader: Reader, options: Options) -> bool:
    return reader.format(options) is Format.RECORDS and options.unwrap is None


def _taken(sample: Sample, options: Options, job: Given) -> set[str]:
    """The columns that a flag gives a role."""
    kept = filter(None, (find(sample, name) for name in options.keep_columns))
    return {column.name for column in (*taken_by(sample, job), *kept)}


def _table_flags(sample: Sample, options: Options, job: Given, is_json: bool, may_split: bool) -> Flags:
    as_cases = {"number_rows": "basket_column" not in job}
    if wants_graphs(job) or job.get("item_column") == "":
        return as_cases
    # The job may name columns that only reshaping will make.
    known = {o: job[o] for o, own in names_in(job).items() if all(find(sample, name) for name in own)}
    if job.get("attribute_column") == "*" and "item_column" not in job:
        found = _as_lines(sample, known | {"attribute_column": "*"})
        return as_cases if found is None else found
    if "item_column" in known:
        item = find(sample, known["item_column"])
        if item and may_split and lists.is_list(item):
            return _list_flags(item, options)
        return _as_lines(sample, known) or {}
    taken = _taken(sample, options, job)
    found = (
        _as_lists(sample, options, taken, is_json) or _as_one_hot(sample, taken) or _as_lines(sample, known)
    )
    return (_as_last_resort(sample, options) or as_cases) if found is None else found


def _as_lists(sample: Sample, options: Options, taken: set[str], is_json: bool) -> Flags | None:
    listed = [column for column in lists.list_columns(sample) if column.name not in taken]
    if not listed or lists.describes_lines(listed, sample):
        return None
    texts = [column for column in sample if is_text(column) and column.name not in ("title", "name")]
    if len(listed) == 1 and (not texts or listed[0].named(names.LIST, names.ITEM)):
        return _list_flags(listed[0], options)
    if is_json:
        return {"format": Format.JSON}
    readings = {f"{column.name} lists the items": {"list_column": column.name} for column in listed}
    raise Doubt(readings | {f"{text.name} is a text to mine": {"graph_column": text.name} for text in texts})


def _as_one_hot(sample: Sample, taken: set[str]) -> Flags | None:
    has_lines = any(column.is_in_runs and column.distinct > 4 for column in sample)
    return one_hot.flags(sample, taken) if one_hot.is_one_hot(sample, taken, has_lines) else None


def _as_lines(sample: Sample, job: Given) -> Flags | None:
    """Lines need no flag, unless an order's fields stand only on its first."""
    key = continued.blank_key(sample)
    if key and (lines := find_lines(continued.filled_down(sample, key), job)) and lines[1].name != key.name:
        return {"fill_down": key.name}
    if not (lines := find_lines(sample, job)):
        return None
    key = lines[0]
    is_export = key in sample and key.is_in_runs and key.share_filled == 1
    return {"fill_down": key.name} if is_export and continued.has_first_line_fields(sample, key) else {}


def _as_last_resort(sample: Sample, options: Options) -> Flags | None:
    """Items may never change their place. Beside a key or a date, one column of parts can only be a list."""
    others = [
        c for c in sample if not (c.is_moment or (c.is_unique and c.is_discrete and c.named(*names.KEYS)))
    ]
    if len(others) == 1 < len(sample) and others[0].type == "text" and not format_of(others[0]):
        separator = options.list_separator or likeliest_separator(others[0].counts)
        return {"list_column": others[0].name, "list_separator": separator} if separator else None
    return None


def _list_flags(column: Series, options: Options) -> Flags:
    separator = options.list_separator or lists.separator_of(column)
    return {"list_column": column.name, "list_separator": separator}
