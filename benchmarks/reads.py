"""Reading results in SQL: the top rules of large and small jobs, and what analysts and the dashboard ask.

uv run python -m benchmarks.reads
"""

import json
import runpy
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import yaml

from benchmarks.common import RETAIL, load_retail, own_cluster, parser, print_table, seconds
from benchmarks.workload import JOBS, Workload
from pgsluice import database
from pgsluice.database import Connection
from tests.reader import reader_of
from tests.shop import Shop, call
from tests.support import CHECKOUT

Roles = tuple[Connection, Connection]  # the owner's, and a reader's

TOP = "SELECT antecedent, consequent, confidence, lift FROM {} WHERE job = '{}' ORDER BY lift DESC LIMIT 50"
SMALL = {"small": "0.01", "medium": "0.0015"}  # their supports, for about 100 and 2,500 rules
# Each has about 200,000 rules.
LARGE = {
    "frequent": {"min_support": "0.00009"},
    "up_to_date": {"min_support": "0.0001", "min_count": 8},
    "fuzzy": {"min_support": "0.000045"},
    "fuzzy_up_to_date": {"min_support": "0.00005", "min_count": 4},
}
SHOP = RETAIL | {"kind": "up_to_date", "label_column": "description", "segment_column": "country"}
SHOP |= {"value_column": "quantity, unit_price", "customer_column": "customer_id"}
QUESTIONS = """
SELECT type, headline FROM sluice.findings WHERE job = 'shop' AND rank <= 3 ORDER BY type, rank;
SELECT label, confidence, lift FROM sluice.recommend('shop', '{22699,22423}', 3);
SELECT label, partner_label, lift FROM sluice.partners
WHERE job = 'shop' AND rank <= 3 AND lift > 1.2 AND on_offer;
SELECT partner_label, lift FROM sluice.partners WHERE job = 'shop' AND item = '22699' ORDER BY rank;
SELECT antecedent, confidence, lift FROM sluice.rules
WHERE job = 'shop' AND consequent_items @> '{22699}' ORDER BY lift DESC LIMIT 10;
SELECT antecedent, consequent, lift FROM sluice.rules
WHERE job = 'shop' AND antecedent_items = '{22699}' ORDER BY lift DESC LIMIT 10;
SELECT antecedent, consequent, lift FROM sluice.rules JOIN sluice.rule_items USING (job, rule_id)
WHERE job = 'shop' AND item = '22699' AND side = 'consequent' ORDER BY lift DESC LIMIT 10;
SELECT antecedent, consequent, lift, since FROM sluice.rules WHERE job = 'shop' AND rule_id IN (
SELECT rule_id FROM sluice.rule_events
WHERE job = 'shop' AND event = 'appeared' AND happened_at > now() - interval '7 days');
SELECT pattern, onset, support_after FROM sluice.trends
WHERE job = 'shop' AND onset > '2011-11-01' ORDER BY rank;
SELECT pattern, onset, support_now FROM sluice.declines WHERE job = 'shop' ORDER BY rank;
SELECT period_start, support FROM sluice.timelines WHERE job = 'shop' AND items = '{22699}' ORDER BY 1;
SELECT segment, confidence, lift FROM sluice.segment_rules
WHERE job = 'shop' AND antecedent_items = '{22699}' AND consequent_items = '{22697}' ORDER BY 1;
SELECT segment, pattern, support, rest_support FROM sluice.differences WHERE job = 'shop' ORDER BY rank;
SELECT i.label, i.last_seen, s.substitute_label FROM sluice.items i
LEFT JOIN sluice.substitutes s ON (s.job, s.item, s.rank) = (i.job, i.item, 1)
WHERE i.job = 'shop' AND NOT i.on_offer;
SELECT pattern, count, extra_value FROM sluice.bundles WHERE job = 'shop' ORDER BY rank;
SELECT follower_label, confidence FROM sluice.follow_ups WHERE job = 'shop' AND item = '22699' ORDER BY rank;
SELECT antecedent, consequent, value FROM sluice.insights WHERE job = 'shop' ORDER BY value DESC;
SELECT pattern, count FROM sluice.patterns
WHERE job = 'shop' AND is_maximal AND length > 1 ORDER BY count DESC;
SELECT label, probability, due_at FROM sluice.next_items('shop', '17841');
SELECT label, repeat_share FROM sluice.items WHERE job = 'shop' ORDER BY repeat_share DESC LIMIT 10
"""


def took(connection: Connection, query: str, rounds: int) -> float:
    """The median seconds, with planning and fetching."""
    return median(seconds(lambda: connection.execute(query.encode()).fetchall()) for _ in range(rounds))


@contextmanager
def small_jobs(data: Path) -> Iterator[tuple[Shop, Connection]]:
    """A new server that has those, and the connection of a role that is given each job by name."""
    with (
        own_cluster() as (_, url),
        database.connect(url) as db,
        database.Pool(url) as pool,
        reader_of(url) as reader_url,
        database.connect(reader_url) as reader,
    ):
        Workload(db, data, 1)
        call(db, "revoke_read", reader.info.user)
        shop = Shop(db, pool)
        for job, support in SMALL.items():
            mine(shop, reader, job, JOBS["frequent"] | {"min_support": support})
        yield shop, reader


def mine(shop: Shop, reader: Connection, job: str, options: dict[str, object]) -> None:
    """And copy its rules to a plain table of its name."""
    call(shop.db, "create_job", job, **options)
    call(shop.db, "grant_read", reader.info.user, job=job)
    shop.run(job)
    shop.db.execute(f"CREATE TABLE {job} AS SELECT * FROM sluice.rules WHERE job = '{job}'".encode())
    shop.db.execute(f"GRANT SELECT ON {job} TO {reader.info.user}".encode())
    shop.db.execute("VACUUM ANALYZE")


def slower(job: str, roles: Roles, base_roles: Roles, base_table: str, rounds: int) -> str:
    """The job's top rules in `sluice.rules`, in turns with those in another table or on another server."""
    ratios, queries = [], [TOP.format(table, job) for table in ("sluice.rules", base_table)]
    for connections in zip(roles, base_roles, strict=True):
        asked = list(zip(connections, queries, strict=True))
        own, base = ([lift for *_, lift in each.execute(query.encode())] for each, query in asked)
        assert own == base != [], job
        times = [[took(*each, rounds=1) for each in asked] for _ in range(rounds)]
        own_time, base_time = map(median, zip(*times, strict=True))
        ratios.append(own_time / base_time)
    return f"{max(ratios):.1f}× as long"


def doors(data: Path) -> list[tuple[str, str]]:
    """Each ratio is the worse of the owner's and the reader's."""
    with small_jobs(data) as (shop, reader), small_jobs(data) as (quiet_shop, quiet_reader):
        roles, alone, large, small = (shop.db, reader), (quiet_shop.db, quiet_reader), [], []
        for number, (kind, options) in enumerate(LARGE.items(), 1):
            mine(shop, reader, kind, JOBS[kind] | options)
            what = f"The top 50 of {shop.job(kind).rules:,} `{kind}` rules by lift, against a plain table"
            large.append((what, slower(kind, roles, roles, kind, 5)))
            for job in SMALL if number in (1, len(LARGE)) else ():
                what = f"The same of {shop.job(job).rules:,} rules beside {number} of those, against alone"
                small.append((what, slower(job, roles, alone, "sluice.rules", 41)))
    return large + small


def charts(job: str) -> Iterator[tuple[str, str]]:
    """The name of each chart of the dashboard, and about the query that Superset makes for it."""
    folder = CHECKOUT / "deploy" / "superset"
    design = yaml.safe_load((folder / "dashboard.yaml").read_text("utf-8"))
    files = runpy.run_path(str(folder / "import_dashboard.py"))["bundle"](design, "")
    for chart in (chart for row in design["rows"] for chart in row["charts"]):
        name, params = chart["dataset"], files[f"charts/{chart['name']}.yaml"]["params"]
        dataset = files[f"datasets/{name}.yaml"]["sql"] or f"TABLE sluice.{name}"
        rows = f"FROM ({dataset}) d WHERE job IN ('{job}')"
        if columns := ", ".join(params.get("all_columns", ())):
            order = [f"{json.loads(each)[0]} DESC" for each in params.get("order_by_cols", ())] or ["1"]
            query = f"SELECT {columns} {rows} ORDER BY {', '.join(order)}"
        else:
            groups = ", ".join(filter(None, [params.get("x_axis"), *params.get("groupby", ())]))
            metric = (params.get("timeseries_limit_metric") or params["metrics"][0])["sqlExpression"]
            query = f"SELECT {metric}, {groups} {rows} GROUP BY {groups} ORDER BY 1"
        yield chart["name"], f"{query} LIMIT {params['row_limit']}"


def questions(data: Path) -> list[tuple[str, str]]:
    """On Online Retail, by country and customer. The slowest come first."""
    queries = [(f"`{each}`", each) for each in " ".join(QUESTIONS.split()).split("; ")]
    with own_cluster() as (_, url), database.connect(url) as db, database.Pool(url) as pool:
        load_retail(url, data)
        db.execute("CREATE INDEX ON retail (customer_id)")
        call(db, "create_job", "shop", **SHOP)
        Shop(db, pool).run()
        db.execute("VACUUM ANALYZE")
        times = [(took(db, query, 3), name) for name, query in (*queries, *charts("shop"))]
    return [(name, f"{1000 * spent:,.0f}") for spent, name in sorted(times, reverse=True)]


if __name__ == "__main__":
    folder = parser(__doc__).parse_args().data
    print_table(["What a user does", "Ratio"], doors(folder))
    print_table(["Query or chart", "Milliseconds"], questions(folder))
