"""A job's result views as tables."""

from difflib import get_close_matches
from typing import NamedTuple

from pgsluice.database import Connection, queries, value
from pgsluice.errors import PgsluiceError, UsageError
from pgsluice.terminal import tables
from pgsluice.terminal.streams import say
from pgsluice.terminal.tables import Format
from pgsluice_miners.options.kinds import KINDS, Kind


class View(NamedTuple):
    columns: str  # those that a table shows
    order: str  # among rows that the sort finds equal
    text: str  # its readable text
    items: tuple[str, ...]  # the arrays that hold its items
    sort: str = "rank"  # unless another is asked for


_RULE = "antecedent, consequent, count, support, confidence, lift, value, since, since_number::numeric::text"
_FORMAT = "SELECT graph_format FROM sluice.jobs WHERE job = %s"
_CUSTOMERS = "SELECT customer_column FROM sluice.jobs WHERE job = %s"
_ITEM = "SELECT true FROM sluice.items WHERE job = %s AND item = %s"
_SIDES = ("antecedent_items", "consequent_items")
_CHANGE = View(
    "rank, pattern, onset, onset_number::numeric::text, support_before, support_after, support_now, nature",
    "rank",
    "pattern",
    ("items",),
)
_VIEWS = {
    "rules": View(
        _RULE,
        "confidence DESC, count DESC, antecedent, consequent",
        "antecedent || consequent",
        _SIDES,
        "lift",
    ),
    "patterns": View(
        "pattern, count, baskets, support, value, since, since_number::numeric::text",
        "pattern",
        "pattern",
        ("items",),
        "support",
    ),
    "insights": View(f"rank, {_RULE.replace(' support,', '')}", "rank", "antecedent || consequent", _SIDES),
    "trends": _CHANGE,
    "declines": _CHANGE,
    "differences": View(
        "rank, segment, pattern, count, baskets, support, rest_support", "rank", "pattern", ("items",)
    ),
    "themes": View(
        "rank, theme_id, theme, size, share, array_to_string(phrases, '; ') AS phrases",
        "rank",
        "theme || array_to_string(phrases, '; ')",
        ("items",),
    ),
    "bundles": View(
        "rank, pattern, count, expected_count, value, extra_value", "rank", "pattern", ("items",)
    ),
    "follow_ups": View(
        "rank, label, follower_label, customers, confidence, lift, median_days", "rank", "label", ("items",)
    ),
    "partners": View(
        "label, rank, partner_label, count, confidence, lift",
        "rank, count DESC, item",
        "label",
        ("ARRAY[item]",),
    ),
    "substitutes": View(
        "label, rank, substitute_label, score", "score DESC, item", "label", ("ARRAY[item]",)
    ),
    "items": View(
        "label, count, value, customers, repeat_share, repeat_days, last_seen, "
        "last_seen_number::numeric::text, on_offer",
        "count DESC, item",
        "label",
        ("ARRAY[item]",),
        "count",
    ),
}


def print_view(
    connection: Connection,
    name: str,
    job: str,
    limit: int,
    item: str | None = None,
    sort: str | None = None,
    format: Format = Format.table,
    side: str | None = None,
    min_lift: float | None = None,
    min_confidence: float | None = None,
    segment: str | None = None,
) -> None:
    """Print the top rows with the `item`, on that `side` of a rule, and with at least those measures."""
    if side and item is None:
        raise UsageError("--side needs --item")
    side = side and {"left": "antecedent", "right": "consequent"}.get(side, side)
    kind, has_time = remark_on(connection, job)
    view = _VIEWS[name]
    if segment is not None or name == "differences":
        _require_segment(connection, job, segment)
    if sort == "value" and not value(
        connection, "SELECT value_column FROM sluice.jobs WHERE job = %s", [job]
    ):
        raise UsageError(f"{job} has no values: give it some with `pgsluice job set {job} --value-column`")
    least = {"lift": min_lift, "confidence": min_confidence}
    parameters: dict[str, object] = {measure: bound for measure, bound in least.items() if bound is not None}
    tests = ["job = %(job)s", *(f"{measure} >= %({measure})s" for measure in parameters)]
    if name == "rules" and sort is None and kind.graph:
        # The highest lifts are those of a few graphs that happen to share much.
        order = "array_position(%(leading)s::bigint[], rule_id), leverage DESC NULLS LAST"
        parameters["leading"] = value(connection, queries("graphs")["leading"], [job])
    else:
        order = _order(sort or view.sort)
    if segment is not None:
        tests.append("segment = %(segment)s")
        name, parameters["segment"] = name if name == "differences" else f"segment_{name}", segment
    if item is not None and kind.graph:
        tests.append(f"strpos({side or view.text}, %(item)s) > 0")
    elif item is not None:
        arrays = [f"{side}_items"] if side else view.items
        tests.append(f"({' OR '.join(f'{array} && %(items)s::text[]' for array in arrays)})")
        parameters["items"] = find_items(connection, job, item)
    query = (
        f"SELECT {view.columns if format is Format.table else '*'} FROM sluice.{name} v "
        f"WHERE {' AND '.join(tests)} ORDER BY {order}, {view.order} LIMIT %(limit)s"
    )
    with connection.transaction(), connection.cursor("pgsluice_results") as cursor:
        connection.execute("SET LOCAL TimeZone = 'UTC'")
        cursor.itersize = 5000
        cursor.execute(query, parameters | {"job": job, "item": item, "limit": limit or None})
        tables.show(tables.names_of(cursor), cursor, format)
    title = name.capitalize().replace("_", "-")
    if kind.graph and name in ("partners", "substitutes", "bundles", "follow_ups"):
        say(f"{title} are for the basket kinds, and {job} is of kind {kind.name}.")
    elif name == "themes" and value(connection, _FORMAT, [job]) != "text":
        say(f"Themes are for jobs on raw text, and {job} has none: see --graph-format.")
    elif name == "follow_ups" and not value(connection, _CUSTOMERS, [job]):
        say(f"{title} need customers: give {job} some with `pgsluice job set {job} --customer-column`.")
    elif (view is _CHANGE or name == "follow_ups") and not has_time:
        say(f"{title} need a time: give {job} one with `pgsluice job set {job} --time-column`.")


def _order(sort: str) -> str:
    if sort in ("since", "last_seen"):
        return f"v.{sort} DESC NULLS LAST, v.{sort}_number DESC NULLS LAST"
    # A rule without conviction is never wrong, which is the most that there is.
    return {"rank": "rank", "conviction": "conviction DESC NULLS FIRST"}.get(sort, f"{sort} DESC NULLS LAST")


def _require_segment(connection: Connection, job: str, segment: str | None) -> None:
    if not value(connection, "SELECT segment_column FROM sluice.jobs WHERE job = %s", [job]):
        raise UsageError(
            f"{job} has no segments: give it some with `pgsluice job set {job} --segment-column`"
        )
    query = "SELECT ARRAY(SELECT segment FROM sluice.segments WHERE job = %s ORDER BY baskets DESC, segment)"
    if segment is not None and segment not in (known := value(connection, query, [job])):
        near = get_close_matches(segment, known, n=5) or known[:5]
        say(f"{job} has no segment {segment}." + (f" Did you mean: {'; '.join(near)}?" if near else ""))


def find_items(connection: Connection, job: str, given: str) -> list[str]:
    """The item with this code, or else those with this label. If there is none, say what comes close."""
    # That saves reading all items. A database's encoding may lack other characters.
    if given.isascii() and value(connection, _ITEM, [job, given]):
        return [given]
    rows = connection.execute(
        "SELECT item, label FROM sluice.items WHERE job = %s ORDER BY count DESC, item", [job]
    )
    # A label that several items share has the code added.
    names = {item: (item, label, label.removesuffix(f" ({item})")) for item, label in rows}

    def loosely(text: str) -> str:
        return " ".join(text.casefold().split())

    for read in (str, loosely):
        for place in range(3):
            if found := [item for item, own in names.items() if read(own[place]) == read(given)]:
                return found
    spellings = {loosely(name): item for item, own in reversed(names.items()) for name in own}
    near = [
        item
        for item, own in names.items()
        if all(word in loosely(" ".join(own)) for word in loosely(given).split())
    ]
    near += [spellings[name] for name in get_close_matches(loosely(given), spellings, n=5)]
    shown = [item if names[item][1] == item else f"{names[item][2]} ({item})" for item in dict.fromkeys(near)]
    say(f"No basket of {job} holds {given}." + (f" Did you mean: {'; '.join(shown[:5])}?" if shown else ""))
    return []


def remark_on(connection: Connection, job: str) -> tuple[Kind, bool]:
    """Say what a reader of a job's results should know. Returns its kind, and whether it has a time."""
    query = "SELECT kind, time_column, checked_at, error, notice FROM sluice.jobs WHERE job = %s"
    if (found := connection.execute(query, [job]).fetchone()) is None:
        raise PgsluiceError(f"there is no job {job!r}")
    kind, time_column, checked_at, error, notice = found
    if error:
        say(f"The last run of {job} failed, so its results may be out of date: {error}")
    elif checked_at is None:
        say(f"{job} has not run yet: use `pgsluice run` or `pgsluice serve`.")
    if notice:
        say(f"Notice: {notice}")
    return KINDS[kind], KINDS[kind].timed or time_column is not None
