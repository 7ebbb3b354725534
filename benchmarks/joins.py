"""A job on lines, orders and products, beside one on the same rows in a flat table.

Run as `uv run python -m benchmarks.joins`.
"""

import random
import sys
from collections import defaultdict
from functools import partial
from statistics import median

from benchmarks import common, workload
from benchmarks.workload import Workload
from pgsluice import database
from pgsluice.database import Connection
from tests.shop import call

_JOINED = """
    SELECT lines.*, at, status, name
    FROM lines JOIN orders ON orders.id = basket JOIN products ON products.id = item
"""
_TABLES = f"""
    CREATE TABLE orders (id integer PRIMARY KEY, at timestamptz, status text DEFAULT 'paid');
    CREATE TABLE products (id text PRIMARY KEY, name text);
    INSERT INTO orders SELECT n, to_timestamp(1.6e9 + 60 * n) FROM generate_series(1, {{baskets}}) n;
    INSERT INTO products SELECT n, 'Product ' || n FROM generate_series(0, 17000) n;
    ALTER TABLE lines ADD FOREIGN KEY (basket) REFERENCES orders, ADD FOREIGN KEY (item) REFERENCES products;
    CREATE TABLE flat AS {_JOINED} ORDER BY basket;
    CREATE INDEX ON flat (basket)
"""
_JOBS = {
    "flat": {"source": "flat", "label_column": "name", "time_column": "at", "filter": "status = 'paid'"},
    "joined": {
        "label_column": "products.name",
        "time_column": "orders.at",
        "filter": "orders.status = 'paid'",
    },
}
_WRITES = {
    "INSERT": "INSERT INTO {table} VALUES (n, n, 1)",
    "UPDATE": "UPDATE {table} SET number = 2 WHERE id = n",
}


def change(db: Connection, load: Workload, rng: random.Random) -> None:
    """100 new orders, 10 cancelled and 10 edited, in both forms."""
    old, new = rng.sample(range(1, load.baskets), 20), [load.baskets + 1 + n for n in range(100)]
    with db.transaction():
        db.execute("INSERT INTO orders SELECT n, to_timestamp(1.6e9 + 60 * n) FROM unnest(%s) n", [new])
        for _ in new:
            load.add_basket()
        db.execute("UPDATE orders SET status = 'cancelled' WHERE id = ANY (%s)", [old[:10]])
        db.execute("DELETE FROM lines WHERE basket = ANY (%s) AND quantity = 1", [old[10:]])
        db.execute("DELETE FROM flat WHERE basket = ANY (%s)", [old])
        db.execute(f"INSERT INTO flat {_JOINED} WHERE basket = ANY (%s)", [old + new])


def runs(url: str, db: Connection, load: Workload, kind: str, rounds: int) -> dict[str, float]:
    """Median seconds."""
    rng, took = random.Random(0), defaultdict[str, list[float]](list)

    def update(what: str, job: str = "joined") -> None:
        seconds, mode = common.refresh(db, job, poll=0.002)
        if mode != "update":
            sys.exit(f"{what} was a {mode}")
        took[what].append(seconds)

    db.execute(_TABLES.format(baskets=load.baskets))
    db.execute("VACUUM ANALYZE")
    with common.server(url):
        for job, options in _JOBS.items():
            call(db, "create_job", job, **workload.JOBS[kind] | options)
            common.refresh(db, job)
        for job in _JOBS:
            took[f"rebuild, {job}"].append(common.refresh(db, job, rebuild=True)[0])
        sold = "SELECT item FROM sluice.items WHERE job = 'joined' ORDER BY count DESC"
        items = [item for (item,) in db.execute(sold)]
        for number in range(rounds):
            change(db, load, rng)
            for job in list(_JOBS)[:: -1 if number % 2 else 1]:
                update(f"refresh, {job}", job)
            for job in _JOBS:
                update(f"idle, {job}", job)
        figures = "SELECT count(DISTINCT (baskets, patterns, rules)) FROM sluice.jobs"
        if database.value(db, figures) != 1:
            sys.exit("the two jobs differ")
        renamed = {
            "any product": items,
            "one of the 500 best sellers": items[:500],
            "the best seller": items[:1],
        }
        for what, among in renamed.items():
            for _ in range(rounds):
                db.execute("UPDATE products SET name = name || '!' WHERE id = %s", [rng.choice(among)])
                update(f"renaming {what}")
                update("idle, joined")
    return {what: median(each) for what, each in took.items()}


def writes(db: Connection, rounds: int, rows: int = 3000) -> dict[tuple[str, str], float]:
    """The seconds that a job adds to a transaction of one write, for two like tables."""
    took = defaultdict[tuple[str, str, bool], list[float]](list)
    db.execute("SELECT sluice.drop_job(job) FROM sluice.jobs; SET synchronous_commit = off")
    for has_job in [False, True] * rounds:
        for table in ("source", "joined"):
            db.execute(f"CREATE TABLE {table} (id integer PRIMARY KEY, other integer, number integer)")
        if has_job:
            options = {"basket_column": "other", "item_column": "number", "time_column": "joined.number"}
            call(
                db, "create_job", "job", kind="frequent", source="source", joins='{"joined": "id"}', **options
            )
        for verb, statement in _WRITES.items():
            for table in ("source", "joined"):
                loop = f"FOR n IN 1..{rows} LOOP {statement.format(table=table)}; COMMIT; END LOOP"
                seconds = common.seconds(partial(db.execute, f"DO 'BEGIN {loop}; END'"))
                took[verb, table, has_job].append(seconds / rows)
        db.execute("SELECT sluice.drop_job(job) FROM sluice.jobs")
        db.execute("DROP TABLE source, joined; TRUNCATE sluice_internal.inbox")
    return {
        (verb, table): min(took[verb, table, True]) - min(took[verb, table, False]) for verb, table, _ in took
    }


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--copies", type=int, default=1, help="of FIMI retail: 10 give 8 million lines")
    parser.add_argument("--kind", default="up_to_date", choices=workload.JOBS)
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    with common.own_cluster() as (_, url), database.connect(url) as db:
        load = Workload(db, options.data, options.copies)
        took, added = runs(url, db, load, options.kind, options.rounds), writes(db, options.rounds)
    rows = [[what, f"{1000 * seconds:,.0f} ms"] for what, seconds in took.items()]
    rows += [
        [f"added to an {verb}, {table}", f"{1e6 * seconds:.0f} µs"]
        for (verb, table), seconds in added.items()
    ]
    common.print_table([f"{load.lines:,} lines", "Takes"], rows)
    ratios = {
        "A refresh, joined to flat": took["refresh, joined"] / took["refresh, flat"],
        "Renaming any product, to an idle run": took["renaming any product"] / took["idle, joined"],
        # The same trigger serves both, so only noise tells them apart.
        **{f"An {verb}, joined to source": added[verb, "joined"] / added[verb, "source"] for verb in _WRITES},
    }
    common.print_table(["Measure", "Ratio"], [[what, f"{ratio:.2f}×"] for what, ratio in ratios.items()])


if __name__ == "__main__":
    main()
