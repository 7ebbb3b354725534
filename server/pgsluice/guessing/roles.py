"""The options of a job on a table: its kind, and what each column is for."""

import re
from typing import Any

from pgsluice.errors import PgsluiceError
from pgsluice.guessing import cases, graphs, lists
from pgsluice.guessing.doubt import Doubt
from pgsluice.guessing.sample import Given, find, named_in, taken_by
from pgsluice.loading.options import GRAPH_FORMATS, Format, Options
from pgsluice_miners.guessing import details, names, one_hot
from pgsluice_miners.guessing.items import find_item, find_label, is_item_named
from pgsluice_miners.guessing.lines import KeyAndItem, could_be_key, find_lines
from pgsluice_miners.guessing.profile import Sample, Series, apart_from, joined, names_of, own_columns
from pgsluice_miners.options.kinds import CRISP_KINDS

Roles = dict[str, Any]
_SHARED_ROLES = ("basket", "item", "time", "label", "value", "customer")
_OR_AS_CASES = "or to take its values as they are, give --attribute-column '*'"


def with_exact_names(sample: Sample, job: Given) -> Roles:
    """The options, with columns as the table has them: a user may well type the file's `InvoiceNo`."""
    named = (option for option in job if option.endswith("_column") and job[option] != "*")
    return {**job, **{option: names_of(named_in(sample, job[option])) for option in named}}


def with_roles(sample: Sample, job: Given, read_with: Options | None) -> Roles:
    """The job's options, and those that they leave open. `read_with` read the table's files, if any."""
    if not sample or not sample[0].values:
        raise PgsluiceError("there are no rows to mine")
    roles = _subject(sample, job, read_with) | dict(job)
    key = joined(named_in(sample, roles["basket_column"]))
    item = next(iter(named_in(sample, roles.get("item_column"))), None)
    time = details.find_time(sample, key, item) if item else details.find_time(own_columns(sample))
    found: dict[str, Sample] = {"time_column": time}
    if item and int(job.get("shards", 1)) == 1:
        # A key that the user gave may well be the customer.
        people = [column for column in sample if column is not key or "basket_column" in job]
        if customer := details.find_customer(people, key, item):
            found["customer_column"] = [customer]
    if item:
        found["category_column"] = details.find_categories(sample, item, find_label(sample, item))
    roles = {option: names_of(columns) for option, columns in found.items() if columns} | roles
    kind = "graph" if "graph_column" in roles else "up_to_date" if roles.get("time_column") else "frequent"
    return with_details(sample, {o: v for o, v in ({"kind": kind} | roles).items() if v or o in job})


def with_details(sample: Sample, job: Given) -> Roles:
    """With the roles that follow from the others, where those are open."""
    found: Roles = {}
    for graph in named_in(sample, job.get("graph_column")):
        found |= graphs.roles(graph, job)
    for item in (column for column in named_in(sample, job.get("item_column")) if column.type != "array"):
        key = joined(named_in(sample, job["basket_column"]))
        label = find_label(apart_from(sample, key), item)
        found["label_column"] = label and label.name
        if job["kind"] in CRISP_KINDS:
            # A price is for one of the units that were sold, whatever the job is told to count.
            counted = named_in(sample, job.get("quantity_column"))
            named = [column for column in counted if column.named(names.QUANTITY)]
            sold = (*named, details.find_quantity(sample, key, item), *counted)
            quantity = next((column for column in sold if column and column.type == "number"), None)
            found["value_column"] = names_of(details.find_value(sample, key, item, quantity))
    return {option: value for option, value in found.items() if value} | dict(job)


def lines_in(sample: Sample, job: Given) -> KeyAndItem | None:
    """The key and the item, as given or found. None if the rows are no lines."""
    if job.get("item_column") == "":
        return None
    key, item = named_in(sample, job.get("basket_column")), named_in(sample, job.get("item_column"))
    # A key may well be the time or the customer too, and a product's name its label.
    taken = taken_by(sample, job, but=[f"{role}_column" for role in _SHARED_ROLES])
    free = [
        column
        for column in sample
        if column not in taken or column.named(names.ORDER, names.VISIT, names.PERSON)
    ]
    if job.get("attribute_column") == "*" and not item:
        has_orders = any(c.named(names.ORDER, names.VISIT) and not c.is_unique for c in key or free)
        if not (has_orders and any(map(is_item_named, free))):
            return None
    return find_lines(free, joined(key) if key else None, item[0] if item else None)


def _subject(sample: Sample, job: Given, read_with: Options | None) -> Roles:
    options, own = read_with or Options(), own_columns(sample)
    if options.format in GRAPH_FORMATS:
        is_json = options.format is Format.JSON
        format = (graphs.format_of(sample[1]) or "document") if is_json else str(options.format)
        return {"basket_column": "id", "graph_column": "graph", "graph_format": format}
    if options.format is Format.BASKETS or options.one_hot or options.list_column:
        return _of_reshaped(own, job, options)
    if options.number_rows or graphs.wants_graphs(job):
        return _of_cases(sample, job)
    if "item_column" not in job:
        if roles := _of_arrays(own, job):
            return roles
        if read_with is None and "attribute_column" not in job and (advice := _unshaped(own)):
            raise PgsluiceError(f"{advice}; {_OR_AS_CASES}")
    if lines := lines_in(sample, job):
        return _of_lines(sample, job, *lines)
    if not job.keys() & {"attribute_column", "item_column"}:
        refuse_broken_lines(own)
    return _of_cases(sample, job)


def _unshaped(sample: Sample) -> str | None:
    """Advice for a table in a shape that no job reads. As it is, it would give rules such as 0 ⇒ 1."""
    if any(column.named(names.ITEM, names.ITEM_CODE) and not lists.is_list(column) for column in sample):
        return None
    if listed := [c.name for c in lists.list_columns(sample) if c.named(names.LIST, names.ITEM)]:
        return f"{listed[0]} holds lists as text: mine a view that makes them arrays, with string_to_array"
    numbered = [
        c.name for c in sample if names.says(re.sub(r"\d+$", "", c.name), names.ITEM, names.ITEM_CODE)
    ]
    if len(numbered) > 1:
        return f"its items are side by side: mine a view that has them in one ARRAY[{numbered[0]}, …]"
    if sum(column.type == "boolean" for column in sample) < 2 and one_hot.is_one_hot(sample):
        return "it has a column for each item: mine a view that makes them booleans, such as tea > 0 AS tea"
    return None


def refuse_broken_lines(sample: Sample) -> None:
    """Lines that have lost their key or their item are no cases."""
    keys = [c for c in sample if could_be_key(c) and c.is_in_runs and c.is_coded and c.distinct > 4]
    keys = [c for c in keys if 1.3 < c.filled / c.distinct < 30 and not c.named(names.PERSON, names.TIME)]
    if any(column.is_text for column in sample):
        return
    if rounded := [c for c in sample if c.is_rounded and not c.is_unique]:
        raise PgsluiceError(f"{about_rounding(rounded[0])}: export it again as text; {_OR_AS_CASES}")
    if keys:
        empty = ", ".join(column.name for column in sample if not column.filled)
        cause = f"{empty} has no values" if empty else "no column seems to hold items"
        raise PgsluiceError(
            f"its rows are lines that share {keys[0].name}, but {cause}: give --item-column; {_OR_AS_CASES}"
        )


def about_rounding(column: Series) -> str:
    return f"a spreadsheet has rounded {column.name}, as in {max(column.counts, key=len)}"


def _of_lines(sample: Sample, job: Given, basket: Series, item: Series) -> Roles:
    quantity = None if item.type == "array" else details.find_quantity(sample, basket, item)
    if quantity and quantity.type != "number" and "quantity_column" not in job:
        # Without it, returned and cancelled lines would count as sales.
        raise PgsluiceError(
            f"{quantity.name} should hold quantities, but some of its values are no numbers: "
            "name those with --null, or to count each line as 1, give --quantity-column ''"
        )
    return {
        "basket_column": basket.name,
        "item_column": item.name,
        "quantity_column": quantity and quantity.name,
    }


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
    people = [column for column in keys if column.named(names.PERSON) and not details.find_time(others)]
    return (*orders, *people, number)[0]


def _of_cases(sample: Sample, job: Given) -> Roles:
    key = cases.find_key(own_columns(sample), job)
    roles: Roles = {"basket_column": key}
    if job.get("item_column"):
        return roles
    taken = [*taken_by(sample, job, but=["value_column"]), *named_in(sample, key)]
    free = [column for column in own_columns(sample) if column not in taken]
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
            f"can't tell what the baskets and items are in {names_of(free)}: give --basket-column and "
            "--item-column, or if each row is a case, --attribute-column; for other shapes, see --help"
        )
    return roles | {"attribute_column": names_of(attributes)}
