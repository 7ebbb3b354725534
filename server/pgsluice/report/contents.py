"""What a report shows, read from the public views in one snapshot."""

import math
from dataclasses import dataclass
from typing import Any

from psycopg.rows import dict_row

from pgsluice import database
from pgsluice.database import Connection, schema
from pgsluice.errors import PgsluiceError

Row = dict[str, Any]
_SQL = database.queries("report")

# These keep the page's size the same, however large the job.
ALL_RULES = 5000  # up to this many, every rule is in the page
LIMITS = {
    "top": 1000,  # else this many rules by each measure
    "rows": 2000,  # patterns, clusters, and items with terms
    "bars": 20,  # on a time line
    "width": 1000,  # characters of a text
}


@dataclass(frozen=True)
class Contents:
    job: Row
    rules: list[Row]  # the insights first, by rank
    patterns: list[Row]
    trends: list[Row]
    lifetimes: list[Row]
    terms: list[Row]
    clusters: list[Row]


def read(connection: Connection, name: str) -> Contents:
    def rows(query: str, **parameters: object) -> list[Row]:
        cursor = connection.cursor(row_factory=dict_row)
        return cursor.execute(_SQL[query], {"job": name, **LIMITS, **parameters}).fetchall()

    if database.value(connection, "SELECT to_regclass('sluice.jobs')") is None:
        schema.require_current(connection)
    with connection.transaction():
        connection.execute(_SQL["settings"])
        if not (found := rows("job")):
            raise PgsluiceError(f"there is no job {name!r}")
        job = found[0]
        choice = rows("choice" if (job["rules"] or 0) > ALL_RULES else "all_rules")
        plotted = {row["rule_id"]: row["plotted"] for row in choice}
        ranks = {row["rule_id"]: row["rank"] for row in rows("ranks")}
        rules = rows("rules", ids=list(plotted))
        for rule in rules:
            rule_id = rule.pop("rule_id")
            rule |= {"rank": ranks.get(rule_id), "plotted": plotted[rule_id]}
        rules.sort(key=lambda rule: rule["rank"] or math.inf)
        return Contents(
            job, rules, *(rows(part) for part in ("patterns", "trends", "lifetimes", "terms", "clusters"))
        )
