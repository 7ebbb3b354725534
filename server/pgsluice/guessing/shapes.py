"""A file's shape, as the options of `load` that read it. The rules are tried in turn."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from pgsluice.errors import PgsluiceError
from pgsluice.guessing import lists
from pgsluice.guessing.doubt import Doubt
from pgsluice.guessing.first_look import sampled, with_time
from pgsluice.guessing.graphs import format_of, wants_graphs
from pgsluice.guessing.roles import lines_in, refuse_broken_lines
from pgsluice.guessing.sample import Given, find, roles_in, taken_by
from pgsluice.guessing.wide import WideRows
from pgsluice.loading.files import named_format
from pgsluice.loading.lists import likeliest_separator
from pgsluice.loading.options import GRAPH_FORMATS, Format, Options
from pgsluice.loading.reading import Reader
from pgsluice.loading.sheet import column_names, repeated
from pgsluice_miners.guessing import names, one_hot
from pgsluice_miners.guessing.details import counted_as, find_time
from pgsluice_miners.guessing.profile import Sample, Series, is_partial
from pgsluice_miners.guessing.side_by_side import Places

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
    if may_guess and (baskets := _as_baskets(reader, options)):
        return baskets
    options, sample = sampled(reader, options, job)
    if not sample or not sample[0].values:
        raise PgsluiceError("it has no rows")
    is_json = reader.format(options) is Format.RECORDS and options.unwrap is None
    taken = _taken(sample, options, job)
    found: Flags | None = None
    if options.one_hot:
        found = {"keep_columns": one_hot.other_columns(sample, taken)}
    elif listed := find(sample, options.list_column or ""):
        found = {"list_quantities": _list_flags(listed, options)["list_quantities"]}
    elif is_open and is_json and "concepts" in (column.name for column in sample):
        found = {"format": Format.JSON}
    elif is_open:
        found = _as_repeated(sample, reader.table(options).headings, taken) if may_guess else None
        found = found or _table_flags(sample, options, job, is_json, may_be_baskets)
    options = replace(options, **found or {})
    return with_time(options, _time(sample, options, job))


def _taken(sample: Sample, options: Options, job: Given) -> set[str]:
    """The columns that a flag gives a role."""
    kept = filter(None, (find(sample, name) for name in options.keep_columns))
    return {column.name for column in (*taken_by(sample, job), *kept)}


def _time(sample: Sample, options: Options, job: Given) -> Sample:
    """Of the file's columns, those that will be the job's time."""
    columns = [c for c in sample if not options.one_hot or c.name in options.keep_columns]
    if options.format is Format.JSON or not any(map(counted_as, columns)):
        return []
    is_reshaped = options.one_hot or options.list_column or options.number_rows or options.fill_down
    lines = None if is_reshaped or wants_graphs(job) else lines_in(sample, roles_in(sample, job))
    time = find_time(columns, *lines or ())
    return time if "time_column" not in job or time == [find(sample, job["time_column"])] else []


def with_basket_flags(reader: Reader, options: Options) -> Options:
    rows = WideRows(reader.grid(options), options)
    if rows.baskets.are_marks() and not options.columns:
        raise PgsluiceError(
            "its cells say yes or no, and name no items: if each column is an item, give --one-hot "
            "in place of --format baskets"
        )
    if rows.are_a_table() and not (options.columns or options.keep_columns or options.skip_columns):
        raise PgsluiceError(
            "it is a table of lines or lists: leave out --format baskets, and `pgsluice mine` will find its "
            "shape; or to take every cell for an item, give --columns items"
        )
    rows.refuse_non_items()
    return replace(options, **rows.flags)


def _as_baskets(reader: Reader, options: Options) -> Options | None:
    try:
        rows = WideRows(grid := reader.grid(options), options)
    except PgsluiceError:
        return None  # Reading it as a table will say what is wrong with it, if anything is.
    if not rows.are_baskets():
        return None
    is_text = reader.format(options) is Format.CSV and named_format(reader.path) is not Format.CSV
    separator = grid.layout.separator if is_text else options.separator
    return replace(options, format=Format.BASKETS, separator=separator, **rows.flags)


def _as_repeated(sample: Sample, headings: Sequence[str], taken: set[str]) -> Flags | None:
    """Columns under one heading may be a list, as in the exports of issue trackers."""
    found = {}
    for places in repeated(headings):
        own = [column_names(headings)[at] for at in places]
        columns = [column for column in sample if column.name in own and column.name not in taken]
        if len(columns) > 1 and _are_one_list(columns):
            found[f"{own[0]} lists the items"] = {"list_column": own[0]}
    if not found or (lists.describes_lines([], sample) and lines_in(sample, {})):
        return None
    if len(found) > 1:
        raise Doubt(found)
    return found.popitem()[1]


def _are_one_list(columns: Sample) -> bool:
    """Whether they fill from the left, or have the same words in different places."""
    rows = Places([list(filter(None, row)) for row in zip(*(c.values for c in columns), strict=True)])
    share_words = all(column.type == "text" for column in columns) and rows.are_plainly_baskets(least=0)
    return (columns[0].filled > columns[-1].filled or share_words) and not columns[0].is_text


def _table_flags(sample: Sample, options: Options, job: Given, is_json: bool, may_split: bool) -> Flags:
    known, taken = roles_in(sample, job), _taken(sample, options, job)
    as_cases = {"number_rows": "basket_column" not in job}
    if wants_graphs(job) or job.get("item_column") == "":
        return as_cases
    if job.get("attribute_column") == "*" and "item_column" not in job:
        found = _as_lines(sample, known)
        return as_cases if found is None else found
    if "item_column" in known:
        item = find(sample, known["item_column"])
        if item and may_split and lists.is_list(item):
            return _list_flags(item, options)
        return _as_lines(sample, known) or {}
    found = (
        _as_lists(sample, options, taken, is_json) or _as_one_hot(sample, taken) or _as_lines(sample, known)
    )
    if (
        found is None
        and (found := _as_last_resort(sample, options)) is None
        and "attribute_column" not in job
    ):
        refuse_broken_lines(sample)
    return as_cases if found is None else found


def _as_lists(sample: Sample, options: Options, taken: set[str], is_json: bool) -> Flags | None:
    listed = [column for column in lists.list_columns(sample) if column.name not in taken]
    if not listed or lists.describes_lines(listed, sample):
        return None
    texts = [column for column in sample if column.is_text and column.name not in ("title", "name")]
    if len(listed) == 1 and (not texts or listed[0].named(names.LIST, names.ITEM)):
        return _list_flags(listed[0], options)
    if is_json:
        return {"format": Format.JSON}
    readings = {f"{column.name} lists the items": {"list_column": column.name} for column in listed}
    raise Doubt(readings | {f"{text.name} is a text to mine": {"graph_column": text.name} for text in texts})


def _as_one_hot(sample: Sample, taken: set[str]) -> Flags | None:
    found = {"one_hot": True, "keep_columns": one_hot.other_columns(sample, taken)}
    return found if one_hot.is_one_hot(sample, taken) else None


def _as_lines(sample: Sample, job: Given) -> Flags | None:
    """Lines need no flag, unless an order's fields stand only on its first."""
    if key := _blank_key(sample):
        above = None
        filled = replace(key, values=[above := own or above for own in key.values])
        lines = lines_in([filled if column is key else column for column in sample], job)
        if lines and lines[1] is not filled:
            return {"fill_down": key.name}
    if not (lines := lines_in(sample, job)):
        return None
    key = lines[0]
    later = [at for at, (above, own) in enumerate(pairwise(key.values), 1) if own == above]
    # A field such as the time of a cancellation may have its first value past the sample.
    fields = (c for c in sample if (c.filled or is_partial(sample)) and not any(c.values[at] for at in later))
    return (
        {"fill_down": key.name}
        if key in sample and key.is_in_runs and key.share_filled == 1 and any(fields)
        else {}
    )


def _blank_key(sample: Sample) -> Series | None:
    """A key that is given once, and is blank on its order's other lines."""
    keys = [
        column
        for column in sample
        if column.values[0] and column.share_filled < 0.95 and column.is_discrete
        if column.distinct > 0.9 * column.filled and column.distinct > 1
        if column is sample[0] or column.named(names.ORDER, names.VISIT, names.ANY_KEY)
    ]
    # Beside a key that every line has, as in Shopify's exports, it is just one of the order's fields.
    if any(
        c.share_filled == 1 and c.is_in_runs and all(k.distinct <= c.distinct for k in keys) for c in sample
    ):
        return None
    return min(keys, key=lambda column: not column.named(names.ORDER), default=None)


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
    counted = options.list_quantities or lists.has_quantities(column, separator)
    return {"list_column": column.name, "list_separator": separator, "list_quantities": counted}
