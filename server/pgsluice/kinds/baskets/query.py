"""A job's baskets in plain SQL, which `sluice.baskets` and `sluice.history` run as their caller."""

from pgsluice.capture.source import Source
from pgsluice.kinds.attributes import Attributes
from pgsluice.kinds.baskets.lines import LineSql
from pgsluice.kinds.times import TimeColumn

# A bit for each of the members `$1`: whether it is among these.
_AMONG = """(
    SELECT string_agg((is_there IS TRUE)::integer::text, '' ORDER BY n)::varbit
    FROM unnest($1) WITH ORDINALITY u(m, n),
        LATERAL (SELECT m = ANY ({members}) AND m <> ALL ({excluded})) t(is_there))"""


def basket_query(source: Source, attributes: Attributes) -> str:
    """A row for each basket: its key, time and size, and whether it holds the distinct members `$1`.

    `$2` has the item that each other spelling is folded into.
    """
    job, line, time_column = source.job, LineSql(source, attributes), TimeColumn(source.job)
    columns, item, wanted = job.columns("basket"), line.item, line.is_wanted
    if job.options.fold_items:
        item = f"coalesce($2 ->> ({item}), {item})"
        folded = 'lower(btrim({}) COLLATE "default")'
        wanted += (
            f" AND {folded.format(item)} NOT IN (SELECT {folded.format('e')} FROM unnest({line.excluded}) e)"
        )
    keys = ", ".join(f"key_{n}" for n in range(len(columns)))
    selected = [
        *(f"{column.sql} AS key_{n}" for n, column in enumerate(columns)),
        f'{source.key_text} COLLATE "C" AS key',
        f"{item} AS item",
        f"({line.others.get('quantities', 1)})::numeric AS quantity",
        f"{line.others.get('times', 'NULL::float8')} AS time",
    ]
    # An entry is an item in a basket. Its lines' attributes count even if it is not held.
    found = ["count(*) FILTER (WHERE is_held AND item = ANY ($1))"] if job.columns("item") else []
    selected += [f"{category} AS category_{n}" for n, category in enumerate(line.categories)]
    members = ["categories"] if line.categories else []
    if attributes.columns:
        selected.append(f"{line.attributes} AS attributes")
        members.append("attributes")
    found += [f"coalesce(bit_count(bit_or({name})), 0)" for name in members]
    gathered = "".join(
        f", bit_or({_AMONG.format(members=name, excluded=line.excluded)}) AS {name}" for name in members
    )
    size = "count(*) FILTER (WHERE is_held)" if job.columns("item") else "0"
    is_basket = "bool_or(is_held)" if job.columns("item") else "bool_or(has_members)"
    if not job.columns("item"):
        selected.append(f"(array_remove({line.attributes}, NULL) <@ {line.excluded}) IS FALSE AS has_members")
        gathered += ", bool_or(has_members) AS has_members"
    stamp, number = ("min(time)", "NULL") if time_column.type == "timestamptz" else ("NULL", "min(time)")
    lines = f"SELECT {', '.join(selected)} FROM {source.rows()} WHERE {source.has_key} AND {wanted}"
    if line.categories:
        lines = _with_categories(lines, keys, len(line.categories))
    # An empty item stands for a line that gets its basket rejected.
    return f"""
        SELECT min(key) AS basket, {stamp}::timestamptz AS time, {size}::integer AS size,
            {number}::float8 AS time_number, {" + ".join(found)} = cardinality($1) AS holds
        FROM (
            SELECT {keys}, item, min(key) AS key, min(time) AS time, sum(quantity) > 0 AS is_held{gathered}
            FROM ({lines}) lines
            WHERE item IS NOT NULL GROUP BY {keys}, item
        ) entries
        GROUP BY {keys} HAVING {is_basket} AND bool_and(item <> '')
    """


def _with_categories(lines: str, keys: str, count: int) -> str:
    """With those of each line's categories that its basket holds: their held items add up to more than 0."""
    held = ", ".join(
        f"CASE WHEN sum(quantity) FILTER (WHERE stays) OVER (PARTITION BY {keys}, category_{n}) > 0 "
        f"THEN category_{n} END"
        for n in range(count)
    )
    return f"""
        SELECT *, ARRAY[{held}] AS categories FROM (
            SELECT *, sum(quantity) OVER (PARTITION BY {keys}, item) > 0 AS stays
            FROM ({lines}) lines WHERE item IS NOT NULL
        ) lines
    """
