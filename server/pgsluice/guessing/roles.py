"""The options of a job on a table: its kind, and what each column is for."""

import re
from collections.abc import Mapping
from typing import Any

from pgsluice.errors import PgsluiceError
from pgsluice.guessing import lists, names, one_hot
from pgsluice.guessing.doubt import Doubt
from pgsluice.guessing.lines import find_item, find_label, find_lines
from pgsluice.guessing.sample import Column, Sample, find, named_in
from pgsluice.guessing.times import find_time
from pgsluice.loading.options import GRAPH_FORMATS, NUMBERS, Format, Options
from pgsluice.loading.reshaping import ROW_NUMBER
from pgsluice_miners.options.kinds import GRAPH_KINDS

Job = Mapping[str, Any]
MOST_CATEGORIES = 1_000
_GRAPHS = {
    "conllu": re.compile(r"(#.*\n)*1(-\d+)?(\t.*){9}"),
    "penman": re.compile(r"(#.*\n|\s)*\(\s*\w+\s*/"),
    "json": re.compile(r'\{.*"concepts"\s*:\s*\[.*"type"', re.DOTALL),
    "document": re.compile(r'\{\s*"[^"]*"\s*:'),
    "cgif": re.compile(r"(?=.*\[)(\[[^]]*\]\s*)*(\(\w+\s*[\[?]|\[\w+[^]]*\*\w)", re.DOTALL),
}


def wants_graphs(job: Job) -> bool:
    return job.get("kind") in GRAPH_KINDS or "graph_column" in job or "graph_format" in job


def graph_format_of(text: str) -> str | None:
    return next((format for format, pattern in _GRAPHS.items() if pattern.match(text)), None)


def spelled(sample: Sample, job: Job) -> dict[str, Any]:
    """The options, with columns as the table has them: a user may well type the file's `InvoiceNo`."""
    return {
        option: _names(named_in(sample, text)) if option.endswith("_column") and text != "*" else text
        for option, text in job.items()
    }


def with_roles(sample: Sample, job: Job, read_with: Options | None) -> dict[str, Any]:
    """The job's options, and those that they leave open. `read_with` is how files filled the table, if they did."""
    if not sample or not sample[0].values:
        raise PgsluiceError("there are no rows to mine")
    job = spelled(sample, job)
    roles = _subject(sample, job, read_with)
    taken = named_in(sample, (roles | job).get("item_column"))
    if "time_column" not in job:
        roles["time_column"] = _names(find_time([column for column in sample if column not in taken]))
    if "graph_column" in roles:
        kind = "graph"
    else:
        kind = "up_to_date" if (roles | job).get("time_column") else "frequent"
    return {option: value for option, value in ({"kind": kind} | roles | job).items() if value}


def _subject(sample: Sample, job: Job, read_with: Options | None) -> dict[str, Any]:
    options = read_with or Options()
    if options.format in GRAPH_FORMATS:
        is_json = options.format is Format.JSON
        format = (_graph_format(sample[1]) or "document") if is_json else str(options.format)
        return {"basket_column": "id", "graph_column": "graph", "graph_format": format}
    if options.format is Format.BASKETS or options.one_hot or options.list_column:
        return _reshaped(sample, job, options)
    if (
        not options.number_rows
        and not wants_graphs(job)
        and ("item_column" in job or "attribute_column" not in job)
    ):
        arrays = [column for column in lists.list_columns(sample) if column.type == "array"]
        if read_with is None and "item_column" not in job and not arrays:
            _refuse_unshaped(sample, job)
        if lines := find_lines(sample, job):
            if not arrays or "item_column" in job or not arrays[0].named(names.LIST):
                return _lines(sample, job, *lines)
        if "item_column" in job or arrays:
            if len(arrays) > 1 and "item_column" not in job:
                raise Doubt({f"{c.name} lists the items": {"item_column": c.name} for c in arrays})
            return {
                "basket_column": _row_key(sample, job),
                "item_column": job.get("item_column") or arrays[0].name,
            }
    return _cases(sample, job)


def _lines(sample: Sample, job: Job, basket: Column, item: Column) -> dict[str, Any]:
    others = [
        column for column in sample if column is not item and column.name not in basket.name.split(", ")
    ]
    label = find_label(others, item)
    quantities = [c for c in others if c.named(names.QUANTITY) and c.filled and c.share_filled > 0.5]
    quantity = min(quantities, key=lambda column: column.type not in NUMBERS, default=None)
    if quantity and quantity.type not in NUMBERS and "quantity_column" not in job:
        # Without it, returned and cancelled lines would count as sales.
        raise PgsluiceError(
            f"{quantity.name} should hold quantities, but some of its values are no numbers: "
            f"name those with --null, or leave it out with --skip-column {quantity.name}"
        )
    return {
        "basket_column": basket.name,
        "item_column": item.name,
        "label_column": label and label.name,
        "quantity_column": quantity and quantity.name,
    }


def _reshaped(sample: Sample, job: Job, options: Options) -> dict[str, Any]:
    """Each of the file's rows has become several, with its number in the first column."""
    number, *others = sample
    given = named_in(sample, job.get("item_column"))
    if given or not options.list_column:
        item = given[0] if given else sample[-2 if options.one_hot else -1]
    elif not (item := find(others, options.list_column) or find_item(others, number)):  # type: ignore[assignment]
        raise PgsluiceError(
            f"can't tell which field of {options.list_column} is the item: give --item-column"
        )
    keys = [
        c for c in others if c is not item and c.share_filled == 1 and c.is_discrete and number.determines(c)
    ]
    # Numbers from 1 may start again in the next file.
    own = [c for c in keys if c.distinct == number.distinct and c.named(*names.KEYS)]
    orders = [c for c in keys if c not in own and c.named(names.ORDER, names.VISIT)]
    people = [c for c in keys if c.named(names.PERSON) and not own and not find_time(others)]
    lasting = [
        c
        for c in own
        if c.named(names.ORDER, names.ANY_KEY) and not re.fullmatch(r"\D*0*[01]", str(c.values[0]))
    ]
    basket = next(iter(lasting or ([] if own else orders) or people), number)
    roles = _lines(sample, job, basket, item)
    return roles | {"quantity_column": sample[-1].name} if options.one_hot else roles


def _cases(sample: Sample, job: Job) -> dict[str, Any]:
    """A row for each graph, text, person or event."""
    key = _row_key(sample, job)
    used = [
        c
        for option, text in job.items()
        if option.endswith("_column") and text != "*"
        for c in named_in(sample, text)
    ]
    free = [c for c in sample if c not in (*used, *named_in(sample, key))]
    graphs = named_in(sample, job.get("graph_column"))
    if not graphs and (wants_graphs(job) or "attribute_column" not in job):
        graphs = [column for column in free if _graph_format(column)]
    if not graphs:
        if wants_graphs(job):
            raise PgsluiceError("can't tell which column holds the graphs or texts: give --graph-column")
        attributes = list(filter(_is_attribute, free))
        if len(attributes) < 2 and "attribute_column" not in job:
            raise PgsluiceError(
                f"can't tell what the baskets and items are in {_names(sample)}: give --basket-column and "
                "--item-column, or if each row is a case, --attribute-column"
            )
        return {"basket_column": key, "attribute_column": _names(attributes)}
    # Beside a text, a title or a subject line is no rival.
    graphs.sort(key=lambda column: -sum(map(len, column.counts.elements())))
    graph = graphs[0]
    if rivals := [c for c in graphs[1:] if _graph_format(c) != "text" and _graph_format(graph) != "text"]:
        raise Doubt({f"{c.name} holds the graphs": {"graph_column": c.name} for c in (graph, *rivals)})
    format = job.get("graph_format") or _graph_format(graph) or "text"
    categories = [c for c in free if c is not graph and _is_attribute(c) and c.distinct * 5 <= c.filled]
    roles = {"basket_column": key, "graph_column": graph.name, "graph_format": format}
    return roles | {"attribute_column": _names(categories)} if format == "text" else roles


def _graph_format(column: Column) -> str | None:
    formats = [graph_format_of(text) for text in list(column.counts)[:50]]
    if formats and (commonest := max(formats, key=formats.count)):
        return commonest
    return "text" if column.is_prose and (column.distinct > 12 or not column.named(names.ITEM)) else None


def _is_attribute(column: Column) -> bool:
    if column.is_moment or column.type in ("time", "json") or column.is_prose or not column.filled:
        return False
    if column.distinct == 1 and column.share_filled == 1:
        return False
    if column.type in NUMBERS:
        is_code = (
            column.is_unique and column.filled > 50 and column.is_discrete and not column.named(names.MEASURE)
        )
        return not is_code and not column.named(*names.KEYS) and not column.name.endswith("_id")
    return column.type == "array" or column.distinct <= max(2, min(MOST_CATEGORIES, column.filled / 2))


def _row_key(sample: Sample, job: Job) -> str:
    if "basket_column" in job:
        return str(job["basket_column"])
    keys = [c for c in sample if c.is_unique and c.share_filled == 1 and c.is_discrete and not c.is_prose]
    keys = [
        c for c in keys if c.named(*names.KEYS) or c.name.endswith("_id") or c.name.startswith(ROW_NUMBER)
    ] or [c for c in keys if c.is_coded]
    if not keys:
        raise PgsluiceError(
            "no column tells the rows apart: give --basket-column, or add a key such as "
            "`id bigint GENERATED ALWAYS AS IDENTITY`"
        )
    return min(
        keys, key=lambda c: (not c.name.startswith(ROW_NUMBER), c.name != "id", not c.named(names.ORDER))
    ).name


def _refuse_unshaped(sample: Sample, job: Job) -> None:
    """A job reads a table as it is. For these shapes that would give rules such as 0 ⇒ 1."""
    if any(column.named(names.ITEM, names.ITEM_CODE) and not lists.is_list(column) for column in sample):
        return
    advice = None
    listed = [column for column in lists.list_columns(sample) if column.named(names.LIST, names.ITEM)]
    if listed:
        advice = f"{listed[0].name} holds lists as text: mine a view that makes them arrays, as string_to_array does"
    elif sum(column.type == "boolean" for column in sample) < 2 and one_hot.is_one_hot(
        sample, (), has_lines=False
    ):
        advice = "it has a column for each item: mine a view that makes them booleans, such as tea > 0 AS tea"
    if advice:
        raise PgsluiceError(f"{advice}; or to take its values as they are, give --attribute-column")


def _names(columns: Sample) -> str | None:
    return ", ".join(column.name for column in columns) or None
