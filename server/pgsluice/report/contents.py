"""What a report holds, read from the public views in one snapshot."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from psycopg.rows import dict_row

from pgsluice import database
from pgsluice.database import Connection, schema
from pgsluice.errors import PgsluiceError, UsageError
from pgsluice.report import news, packing
from pgsluice.report.packing import ColumnLists
from pgsluice_migrations.sentences import noun_of
from pgsluice_miners.options.kinds import KINDS

Row = dict[str, Any]
_SQL = database.queries("report")

MOST_BYTES = 19_000_000  # of packed data, so that a page stays under 20 MB
WIDTH = 1000  # characters of a text


class Limits(NamedTuple):
    """The most rows of each sort. All shrink together if long names would take the page past its size."""

    items: int = 100_000
    partnered: int = 20_000  # items whose partners are held
    patterns: int = 100_000
    rules: int = 200_000
    clusters: int = 30_000
    findings: int = 1000  # of each list
    timelines: int = 5000
    segment_items: int = 100_000
    segment_rules: int = 10_000


@dataclass(frozen=True)
class Contents:
    job: Row
    tables: dict[str, ColumnLists]
    packed: str  # all of it, as the page's code reads it


def read(
    connection: Connection,
    name: str,
    examples: bool = False,
    example_column: str | None = None,
    since: str | None = None,
) -> Contents:
    """Only with `examples`, or a column to take them from, is anything read from the job's source."""
    examples = examples or example_column is not None
    schema.require_current(connection)
    asked: Row = {"job": name, "width": WIDTH}
    with connection.transaction():
        connection.execute(_SQL["settings"])
        connection.execute(_SQL["zone"], asked)
        rows = connection.cursor(row_factory=dict_row)
        if not (found := rows.execute(_SQL["job"], asked).fetchall()):
            raise PgsluiceError(f"there is no job {name!r}")
        kind = KINDS[found[0]["kind"]]
        job: Row = found[0] | {"graph": kind.graph, "fuzzy": kind.fuzzy}
        job["noun"] = noun_of(kind.graph, job["graph_format"], job["item_column"])
        if examples and not kind.graph:
            raise UsageError(f"examples are for graph jobs, and {name} is of kind {kind.name}")
        job["examples"] = examples
        asked["noticed_from"], job["news_from"] = news.starts(connection, job, since)
        asked |= {"news_from": job["news_from"], "graph": kind.graph}
        asked["separator"] = ", " if job["graph_format"] in (None, "document") else "; "
        totals = rows.execute(_SQL["totals"], asked).fetchall()[0]
        # Concepts have no pages of their own.
        limits = Limits(items=0, partnered=0) if kind.graph else Limits()
        while True:
            tables = _tables(connection, asked | limits._asdict(), totals["rules"] > limits.rules)
            if examples:
                # Imported here, as it loads the miners.
                from pgsluice.report.examples import add_examples

                add_examples(connection, job, tables, example_column)
            about = {"job": job, "totals": totals, "limits": limits._asdict()}
            packed = packing.pack(about, tables, kind.graph)
            if len(packed) <= MOST_BYTES:
                return Contents(job, tables, packed)
            if not any(limits):
                raise PgsluiceError(f"the options and segments of {name} alone are too long for a report")
            # A limit far above the job's rows must come down to them before it removes anything.
            wanted = limits._asdict() | totals
            held = (min(most, wanted[sort]) for sort, most in limits._asdict().items())
            limits = Limits(*(int(0.8 * most * MOST_BYTES / len(packed)) for most in held))


def _tables(connection: Connection, asked: Row, too_many_rules: bool) -> dict[str, ColumnLists]:
    def table(query: str, **more: object) -> ColumnLists:
        return packing.table_of(connection.execute(_SQL[query], asked | more, binary=True))

    # Subjects are numbered as they come, so with the patterns first the commonest get the shortest numbers.
    tables = {
        "patterns": table("patterns"),
        "rules": table("rules", chosen=table("best_rules")["rule_id"] if too_many_rules else None),
        "trends": table("changes", rising=True),
        "declines": table("changes", rising=False),
    }
    tables |= {name: table(name) for name in ("insights", "bundles", "follow_ups", "themes", "news")}
    tables |= {name: table(name) for name in ("partners", "substitutes", "clusters", "phrases")}
    tables |= {name: table(name) for name in ("segments", "differences", "segment_items", "segment_rules")}
    tables["timelines"] = table("timelines", only=None if asked["items"] else packing.mentioned_items(tables))
    tables["periods"] = table("periods", timeline=next(iter(tables["timelines"]["subject"]), None))
    return tables | {"items": table("items", mentioned=packing.mentioned_items(tables))}
