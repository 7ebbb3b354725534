"""A job's baskets in plain SQL, which `sluice.baskets` and `sluice.history` run as their caller."""

from pgsluice.capture.source import Source, is_usable
from pgsluice.kinds.baskets.lines import LineSql, TimeColumn


def basket_query(source: Source) -> str:
    """A row for each basket: its key, time and size, and whether it holds the distinct items `$1`."""
    job, line, time_column = source.job, LineSql(source), TimeColumn(source.job)
    columns = job.columns("basket")
    keys = ", ".join(f"key_{n}" for n in range(len(columns)))
    selected = [
        *(f"{column.sql} AS key_{n}" for n, column in enumerate(columns)),
        f'{source.key_text} COLLATE "C" AS key',
        f"{line.item} AS item",
        f"({line.quantity or 1})::numeric AS quantity",
        f"{line.time or 'NULL::float8'} AS time",
    ]
    stamp, number = ("min(time)", "NULL") if time_column.type == "timestamptz" else ("NULL", "min(time)")
    # An empty item stands for a line that gets its basket rejected.
    return f"""
        SELECT min(key) AS basket, {stamp}::timestamptz AS time,
            count(*) FILTER (WHERE is_held)::integer AS size, {number}::float8 AS time_number,
            count(*) FILTER (WHERE is_held AND item = ANY ($1)) = cardinality($1) AS holds
        FROM (
            SELECT {keys}, item, min(key) AS key, min(time) AS time, sum(quantity) > 0 AS is_held
            FROM (SELECT {", ".join(selected)} FROM {source.rows()}
                  WHERE {" AND ".join(map(is_usable, columns))} AND {line.is_wanted}) lines
            WHERE item IS NOT NULL GROUP BY {keys}, item
        ) entries
        GROUP BY {keys} HAVING bool_or(is_held) AND bool_and(item <> '')
    """
