"""A job's result views as tables."""

from pgsluice.database import Connection
from pgsluice.terminal import tables
from pgsluice.terminal.streams import say
from pgsluice.terminal.tables import Format
from pgsluice_miners.options.kinds import KINDS, Kind

# For each view: the columns that a table shows, those that settle ties, and its readable text.
_RULE = "antecedent, consequent, count, support, confidence, lift, since, since_number::numeric::text"
_VIEWS = {
    "rules": (_RULE, "confidence DESC, count DESC, antecedent, consequent", "antecedent || consequent"),
    "patterns": (
        "pattern, count, baskets, support, since, since_number::numeric::text",
        "pattern",
        "pattern",
    ),
    "insights": (f"rank, {_RULE.replace(' support,', '')}", "rank", "antecedent || consequent"),
    "trends": (
        "rank, pattern, onset, onset_number::numeric::text, support_before, support_after",
        "rank",
        "pattern",
    ),
}


def print_view(
    connection: Connection,
    view: str,
    job: str,
    limit: int,
    item: str | None = None,
    sort: str | None = None,
    format: Format = Format.table,
) -> None:
    kind = remark_on(connection, job)
    columns, order, text = _VIEWS[view]
    if sort in ("since", "last_seen"):
        order = f"v.{sort} DESC NULLS LAST, v.{sort}_number DESC NULLS LAST, {order}"
    elif sort:
        # A rule without conviction is never wrong, which is the most that there is.
        order = f"{sort} DESC NULLS {'FIRST' if sort == 'conviction' else 'LAST'}, {order}"
    holds = "true"
    if item is not None and kind.graph:
        holds = f"strpos({text}, %(item)s) > 0"
    elif item is not None:
        holds = (
            "pattern_id IN (SELECT pattern_id FROM sluice.pattern_items "
            "WHERE job = %(job)s AND %(item)s IN (item, label))"
        )
    query = (
        f"SELECT {columns if format is Format.table else '*'} FROM sluice.{view} v "
        f"WHERE job = %(job)s AND {holds} ORDER BY {order} LIMIT %(limit)s"
    )
    with connection.transaction(), connection.cursor("pgsluice_results") as cursor:
        connection.execute("SET LOCAL TimeZone = 'UTC'")
        cursor.itersize = 5000
        cursor.execute(query, {"job": job, "item": item, "limit": limit or None})
        tables.show(tables.names_of(cursor), cursor, format)
    if view == "trends" and not kind.timed:
        say(f"Trends need an up-to-date kind, and {job} is of kind {kind.name}.")
    elif view == "insights" and kind.graph:
        say(f"Insights are for the basket kinds, and {job} is of kind graph.")


def remark_on(connection: Connection, job: str) -> Kind:
    """Say what a reader of a job's results should know. Returns its kind."""
    connection.execute("SELECT sluice_internal.job_id(%s)", [job])
    found = connection.execute(
        "SELECT kind, checked_at, error, notice FROM sluice.jobs WHERE job = %s", [job]
    )
    kind, checked_at, error, notice = found.fetchall()[0]
    if error:
        say(f"The last run of {job} failed, so its results may be out of date: {error}")
    elif checked_at is None:
        say(f"{job} has not run yet: use `pgsluice run` or `pgsluice serve`.")
    if notice:
        say(f"Notice: {notice}")
    return KINDS[kind]
