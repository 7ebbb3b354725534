"""A job's baskets in plain SQL, which `sluice.baskets`, `history` and `next_items` run as their caller.

A line's parts are the same SQL that a run reads. Only the adding up is said again, as `baskets/reader.py`
does it in a process that such a caller doesn't have. `tests/acceptance/test_library.py` holds the two equal.
"""

from pgsluice.capture.source import Source
from pgsluice.jobs import Job
from pgsluice.kinds.attributes import Attributes
from pgsluice.kinds.baskets.lines import LineSql
from pgsluice.kinds.times import TimeColumn


def basket_query(source: Source, attributes: Attributes) -> str:
    """For each basket that may hold the distinct members `$1`: its key, time and size, and whether it does.

    `$2` has the item that each other spelling is folded into.
    """
    job, line = source.job, LineSql(source, attributes)
    has_equality = all(column.canonical for column in job.columns("basket"))
    keys, others = _keys(job), []
    lines = _lines(source, line, f"EXISTS ({_with_first_member(source, line)})" if has_equality else "true")
    asked = f"m WHERE m = ANY ($1) AND m <> ALL ({line.excluded})"
    if line.categories:
        # An item whose quantities cancel puts no category in its basket.
        lines = f"(SELECT *, sum(quantity) OVER (PARTITION BY {keys}, item) > 0 AS stays FROM {lines}) lines"
        others.append(f"SELECT m, false, quantity FROM unnest(categories) {asked} AND stays")
    if attributes.columns:
        others.append(f"SELECT m, false, 1 FROM unnest(attributes) {asked}")
    every = _added_up(job, _lines(source, line, "true"), [])
    return (
        f"SELECT * FROM ({every}) b WHERE cardinality($1) = 0 "
        f"UNION ALL SELECT * FROM ({_added_up(job, lines, others)}) b WHERE cardinality($1) > 0"
    )


def _with_first_member(source: Source, line: LineSql) -> str:
    """The lines of the basket of `r` that name the member `$1[1]`. Only such baskets need adding up."""
    job = source.job
    items = [_as_folded(job, f'{column.sql}::text COLLATE "C"') for column in job.columns("item")]
    tests = [f"$1[1] = {member}" for member in (*items, *line.categories, f"ANY ({line.attributes})")]
    keys = list(enumerate(job.columns("basket")))
    naming = f"SELECT {', '.join(c.sql for _, c in keys)} FROM {source.rows()} WHERE {' OR '.join(tests)}"
    same = " AND ".join(f"{c.sql}::{c.type} {c.equals} key_{n}::{c.type}" for n, c in keys)
    return f"SELECT FROM ({naming}) naming({_keys(job)}) WHERE {same}"


def _added_up(job: Job, lines: str, others: list[str]) -> str:
    """`others` select a line's members beside its item."""
    keys, members = _keys(job), " UNION ALL ".join(["SELECT item, true, quantity", *others])
    is_real = "is_held" if job.columns("item") else "is_held AND NOT is_item"
    stamp, number = ("min(time)", "NULL") if TimeColumn(job).type == "timestamptz" else ("NULL", "min(time)")
    # An empty item stands for a line that gets its basket rejected.
    return f"""
        SELECT min(key) AS basket, {stamp}::timestamptz AS time,
            count(*) FILTER (WHERE {is_real} AND is_item)::integer AS size, {number}::float8 AS time_number,
            count(*) FILTER (WHERE {is_real} AND member = ANY ($1)) = cardinality($1) AS holds
        FROM (
            SELECT {keys}, member, is_item, min(key) AS key, min(time) AS time, sum(amount) > 0 AS is_held
            FROM {lines}, LATERAL ({members}) u(member, is_item, amount)
            GROUP BY {keys}, member, is_item
        ) entries
        GROUP BY {keys} HAVING bool_or(is_held AND is_item) AND bool_and(member <> '')
    """


def _keys(job: Job) -> str:
    return ", ".join(f"key_{n}" for n in range(len(job.columns("basket"))))


def customer_query(source: Source, attributes: Attributes) -> str | None:
    """A row for each basket in the lines of the customer `$1`: its items, time and day. `$2` is as above."""
    job, time_column = source.job, TimeColumn(source.job)
    if not job.columns("customer"):
        return None
    (column,) = job.columns("customer")
    # The column's cast only strips a domain, so an index serves.
    is_theirs = (
        f"{column.sql}::{column.type} {column.equals} $1::{column.type}"
        if column.canonical
        else f"{column.sql}::text = $1"
    )
    keys, stamp, day = _keys(job), "NULL", "coalesce(min(time), 0)"
    if time_column.type == "timestamptz":
        stamp, day = "min(time)", f"(min(time) AT TIME ZONE {time_column.zone})::date - DATE '2000-01-01'"
    return f"""
        SELECT array_agg(item) FILTER (WHERE is_held) AS items,
            {stamp}::timestamptz AS time, ({day})::float8 AS day
        FROM (
            SELECT {keys}, item, min(time) AS time, sum(quantity) > 0 AS is_held
            FROM {_lines(source, LineSql(source, attributes), is_theirs)} GROUP BY {keys}, item
        ) entries
        GROUP BY {keys} HAVING bool_or(is_held) AND bool_and(item <> '')
    """


def _lines(source: Source, line: LineSql, test: str) -> str:
    """To go after FROM: the lines that count, of the rows that pass the test."""
    job, counts = source.job, "spelled IS NOT NULL"
    quantity = line.others.get("quantities", "1")
    if not job.columns("item"):
        # All rows then have one made-up item. It makes a basket of those that have a member.
        quantity = f"((array_remove({line.attributes}, NULL) <@ {line.excluded}) IS FALSE)::integer"
    if job.options.fold_items:
        # A job keeps no spellings of what it excludes.
        is_unicode = source.connection.info.parameter_status("server_encoding") == "UTF8"
        folded = f'lower(btrim({"normalize({}, NFKC)" if is_unicode else "{}"}) COLLATE "default")'
        excluded = f"SELECT {folded.format('e')} FROM unnest({line.excluded}) e"
        counts += f" AND {folded.format('spelled')} NOT IN ({excluded})"
    selected = [
        *(f"{column.sql} AS key_{n}" for n, column in enumerate(job.columns("basket"))),
        f'{source.key_text} COLLATE "C" AS key',
        f"{line.item} AS spelled",
        f"({quantity})::numeric AS quantity",
        f"{line.others.get('times', 'NULL::float8')} AS time",
        f"ARRAY[{', '.join(line.categories)}]::text[] AS categories",
        f"{line.attributes} AS attributes",
    ]
    wanted = f"{source.has_key} AND {line.is_wanted} AND {test}"
    # Without OFFSET, the long expression for an item would be planned and worked out at each of its uses.
    rows = f"SELECT {', '.join(selected)} FROM {source.rows()} WHERE {wanted} OFFSET 0"
    return f"(SELECT *, {_as_folded(job, 'spelled')} AS item FROM ({rows}) r WHERE {counts}) lines"


def _as_folded(job: Job, item: str) -> str:
    return f"coalesce($2 ->> ({item}), {item})" if job.options.fold_items else item
