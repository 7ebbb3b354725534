"""The options of a job on a table: its kind, and what each column is for."""

import re
from typing import Any

from pgsluice.errors import PgsluiceError
from pgsluice.guessing import cases, graphs, lists, names
from pgsluice.guessing.doubt import Doubt
from pgsluice.guessing.items import find_item, find_label
from pgsluice.guessing.lines import find_lines
from pgsluice.guessing.sample import Given, Sample, Series, find, joined, named_in, taken_by
from pgsluice.guessing.times import find_time
from pgsluice.guessing.unshaped import refuse_unshaped
from pgsluice.guessing.values import find_value
from pgsluice.loading.options import GRAPH_FORMATS, NUMBERS, Format, Options
from pgsluice_miners.options.kinds import CRISP_KINDS

Roles = dict[str, Any]


def with_exact_names(sample: Sample, job: Given) -> Roles:
    """The options, with columns as the table has them: a user may well type the file's `InvoiceNo`."""
    return {
        option: _names(named_in(sample, text))
        if option.endswith("_column") and text not in ("*", "")
        else text
        for option, text in job.items()
    }


def with_roles(sample: Sample, job: Given, read_with: Options | None) -> Roles:
    """The job's options, and those that they leave open. `read_with` read the table's files, if any."""
    if not sample or not sample[0].values:
        raise PgsluiceError("there are no rows to mine")
    roles = _subject(sample, job, read_with) | dict(job)
    if "time_column" not in roles:
        item = named_in(sample, roles.get("item_column"))
        roles["time_column"] = _names(find_time([column for column in sample if column not in item]))
    kind = "graph" if "graph_column" in roles else "up_to_date" if roles["time_column"] else "frequent"
    return with_details(
        sample, {o: value for o, value in ({"kind": kind} | roles).items() if value is not None}
    )


def with_details(sample: Sample, job: Given) -> Roles:
    """With the roles that follow from the others, where those are open."""
    found: Roles = {}
    for graph in named_in(sample, job.get("graph_column")):
        found |= graphs.roles(graph, job)
    for item in named_in(sample, job.get("item_column")):
        if item.type == "array":
            continue
        key = named_in(sample, job["basket_column"])
        others = [column for column in sample if column not in key]
        label = find_label(others, item)
        found["label_column"] = label and label.name
        if job["kind"] in CRISP_KINDS:
            # A price is for one of the units that were sold, whatever the job is told to count.
            counted = named_in(sample, job.get("quantity_column"))
            quantities = [c for c in (*_quantities([*counted, *others]), *counted) if c.type in NUMBERS]
            found["value_column"] = _names(
                find_value(others, joined(key), item, next(iter(quantities), None))
            )
    return {option: value for option, value in found.items() if value} | dict(job)


def _subject(sample: Sample, job: Given, read_with: Options | None) -> Roles:
    options = read_with or Options()
    if options.format in GRAPH_FORMATS:
        is_json = options.format is Format.JSON
        format = (graphs.format_of(sample[1]) or "document") if is_json else str(options.format)
        return {"basket_column": "id", "graph_column": "graph", "graph_format": format}
    if options.format is Format.BASKETS or options.one_hot or options.list_column:
        return _of_reshaped(sample, job, options)
    if options.number_rows or graphs.wants_graphs(job):
        return _of_cases(sample, job)
    if "item_column" not in job:
        if roles := _of_arrays(sample, job):
            return roles
        if read_with is None and "attribute_column" not in job:
            refuse_unshaped(sample)
    if lines := find_lines(sample, job):
        return _of_lines(sample, job, *lines)
    return _of_cases(sample, job)


def _of_lines(sample: Sample, job: Given, basket: Series, item: Series) -> Roles:
    roles: Roles = {"basket_column": basket.name, "item_column": item.name}
    if item.type == "array":
        return roles
    others = [c for c in sample if c is not item and c.name not in basket.name.split(", ")]
    quantity = min(_quantities(others), key=lambda column: column.type not in NUMBERS, default=None)
    if quantity and quantity.type not in NUMBERS and "quantity_column" not in job:
        # Without it, returned and cancelled lines would count as sales.
        raise PgsluiceError(
            f"{quantity.name} should hold quantities, but some of its values are no numbers: "
            "name those with --null, or to count each line as 1, give --quantity-column ''"
        )
    return roles | {"quantity_column": quantity and quantity.name}


def _quantities(columns: Sample) -> list[Series]:
    return [column for column in columns if column.named(names.QUANTITY) and column.share_filled > 0.5]


def _of_arrays(sample: Sample, job: Given) -> Roles | None:
    arrays = [c for c in lists.list_columns(sample) if c.type == "array" and c not in taken_by(sample, job)]
    if not arrays or lists.describes_lines(arrays, sample):
        return None
    if len(arrays) > 1:
        raise Doubt({f"{column.name} lists the items": {"item_column": column.name} for column in arrays})
    return {"basket_column": cases.find_key(sample, job), "item_column": arrays[0].name}


def _of_reshaped(sample: Sample, job: Given, options: Options) -> Roles:
    """Each of the file's rows has become several, with its number in the first column."""
    number, *others = sample
    item = next(iter(named_in(sample, job.get("item_column"))), None)
    if options.list_column:
        item = item or find(others, options.list_column) or find_item(others, number)
        if item is None:
            field = f"which field of {options.list_column}"
            raise PgsluiceError(f"can't tell {field} is the item: give --item-column")
    item = item or sample[-2 if options.one_hot else -1]
    roles = _of_lines(sample, job, _key_of_reshaped(number, [c for c in others if c is not item]), item)
    return roles | {"quantity_column": sample[-1].name} if options.one_hot else roles


def _key_of_reshaped(number: Series, others: Sample) -> Series:
    keys = [c for c in others if c.share_filled == 1 and c.is_discrete and number.determines(c)]
    if own := [c for c in keys if c.distinct == number.distinct and c.named(*names.KEYS)]:
        # Keys that count from 0 or 1 may start again in the next file.
        lasting = [c for c in own if not re.fullmatch(r"\D*0*[01]", str(c.values[0]))]
        return next((column for column in lasting if column.named(names.ORDER, names.ANY_KEY)), number)
    orders = [column for column in keys if column.named(names.ORDER, names.VISIT)]
    people = [column for column in keys if column.named(names.PERSON) and not find_time(others)]
    return (*orders, *people, number)[0]


def _of_cases(sample: Sample, job: Given) -> Roles:
    key = cases.find_key(sample, job)
    roles: Roles = {"basket_column": key}
    if job.get("item_column"):
        return roles
    taken = [*taken_by(sample, job, but=["value_column"]), *named_in(sample, key)]
    free = [column for column in sample if column not in taken]
    graph = next(iter(named_in(sample, job.get("graph_column"))), None)
    if graph is None and (
        graphs.wants_graphs(job) or not (job.get("attribute_column") == "*" or "kind" in job)
    ):
        graph = graphs.find_graphs(free)
    if graph:
        roles |= graphs.roles(graph, job)
        if roles["graph_format"] != "text":
            return roles
    elif graphs.wants_graphs(job):
        raise PgsluiceError("can't tell which column holds the graphs or texts: give --graph-column")
    attributes = cases.find_attributes([column for column in free if column is not graph])
    if not graph and len(attributes) < 2 and "attribute_column" not in job:
        raise PgsluiceError(
            f"can't tell what the baskets and items are in {_names(free)}: give --basket-column and "
            "--item-column, or if each row is a case, --attribute-column; for other shapes, see --help"
        )
    return roles | {"attribute_column": _names(attributes)}


def _names(columns: Sample) -> str | None:
    return ", ".join(column.name for column in columns) or None
