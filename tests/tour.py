"""A tour of the product, which notes each kernel that Python calls, and with what types.

    uv run python -m tests.tour

writes them to the list that a build compiles. Run it when a test says that the list is out of date. A kernel
that the tour doesn't reach needs another stop here.
"""

import io
import sys
import tempfile
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import pandas as pd
from numba.core.registry import CPUDispatcher

from pgsluice import cli, database, jobs
from pgsluice.demo import shop
from pgsluice.embedded import Instance
from pgsluice.precompile import CALLS
from pgsluice.runs import Request, Runner
from pgsluice_miners import Miner, mine, mine_frame
from pgsluice_miners.core.signatures import spelled

KINDS = ("frequent", "up_to_date", "fuzzy", "fuzzy_up_to_date")
COLUMNS = ["order_id", "product", "quantity", "ordered_at", "store", "department", "price"]
JOBS = """
ALTER TABLE sluice_demo.order_lines ADD customer integer GENERATED ALWAYS AS (order_id % 300) STORED;
ALTER TABLE sluice_demo.order_lines ADD name text GENERATED ALWAYS AS (product || order_id % 2) STORED;
SELECT sluice.create_job(kind || suffix, kind => kind, source => 'sluice_demo.order_lines',
    basket_column => 'order_id', item_column => 'product', label_column => 'name',
    quantity_column => 'quantity', time_column => 'ordered_at')
FROM (VALUES ('frequent', ''), ('up_to_date', '_shaped'), ('fuzzy', '_shaped'), ('fuzzy_up_to_date', ''))
    job (kind, suffix);
SELECT sluice.alter_job(job, segment_column => 'store', category_column => 'department',
    customer_column => 'customer', max_consequent => 2, min_support => 0.01, max_age => '60 days')
FROM sluice.jobs WHERE job LIKE '%shaped';
SELECT sluice.alter_job('fuzzy_up_to_date', shards => 2);
SELECT sluice.create_job('texts', kind => 'graph', source => 'sluice_demo.headlines',
    basket_column => 'id', graph_column => 'text', graph_format => 'text')
"""
CHANGES = """
DELETE FROM sluice_demo.order_lines WHERE order_id % 900 = {n};
UPDATE sluice_demo.order_lines SET quantity = quantity + 1 WHERE order_id % 900 = 9 + {n};
DELETE FROM sluice_demo.headlines WHERE id = {n};
INSERT INTO sluice_demo.headlines SELECT -id, text, graph FROM sluice_demo.headlines WHERE id = 9 + {n}
"""


def library(lines):
    baskets = lines.groupby("order_id")["product"].agg(list).tolist()
    shaped = {"segment_column": "store", "customer_column": "customer"}
    for mined in (
        mine(baskets),
        mine(baskets, min_support=0.01, algorithm="tree"),
        mine(baskets, min_support=0.01, targets=["salsa"]),
        mine(pd.crosstab(lines["order_id"], lines["product"]) > 0, min_support=0.01),
        mine(np.random.default_rng(0).random((200, 8)) < 0.7, min_support=0.2),
        *(mine_frame(lines, *COLUMNS[:4], kind, **shaped) for kind in KINDS),
    ):
        for records in (mined.patterns, mined.rules, mined.insights, mined.trends, mined.items):
            records.to_frame()
        mined.recommend(["bread"])
    mined.substitutes("bread")
    mined.next_items(1)
    # Numbers take 32 bits from 65,536 items on.
    rare = lines.sample(66_000, replace=True, random_state=0).assign(product=range(66_000))
    wide = pd.concat([lines, rare]).astype({"product": str})
    for kind in ("frequent", "fuzzy"):
        mine_frame(wide, *COLUMNS[:4], kind, **shaped).substitutes("bread")
    miner = Miner(min_support=0.01)
    for some in (baskets[:-9], baskets[-9:]):
        miner.remove(miner.add(some)[:1])
        miner.news()


def server(lines, url, folder):
    def command(*words):
        assert not cli.app([*map(str, words), "--database", url], standalone_mode=False)

    command("migrate")
    command("demo")
    lines.to_csv(folder / "lines.csv", index=False)
    command("mine", folder / "lines.csv")
    with database.Pool(url) as pool, pool.connection() as db:
        db.execute(JOBS)
        # As a server does, it keeps its models from run to run.
        runner = Runner(pool)
        for n in (1, 2, 3):
            for name in database.value(db, "SELECT array_agg(job) FROM sluice.jobs"):
                assert not runner.run(jobs.named(db, name).id, Request()).error
            db.execute(CHANGES.format(n=n))
    command("run")
    for name in ("frequent", "fuzzy_up_to_date", "demo_headlines"):
        command("tree", name)
        command("verify", name, *["--algorithm", "tree"] * (name in KINDS))
        command("report", name, "--out", folder / "report.html")
    command("explain", "demo", "oat milk", "granola")


def note_calls():
    """A set that from now on gets the list's line for each call."""
    calls, call = set(), CPUDispatcher.__call__

    def noted(kernel, *arguments):
        calls.add(f"{kernel.__module__}:{kernel.__name__} {spelled(map(kernel.typeof_pyval, arguments))}\n")
        return call(kernel, *arguments)

    CPUDispatcher.__call__ = noted
    return calls


def main(out=CALLS):
    calls = note_calls()
    lines = pd.DataFrame([line for day in shop.days() for line in day], columns=COLUMNS)
    lines["customer"] = lines["order_id"] % 300
    library(lines)
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(io.StringIO()):
        cluster = Instance(Path(folder), {"fsync": "off"})
        try:
            server(lines, cluster.start(), Path(folder))
        finally:
            cluster.destroy()
    Path(out).write_text("".join(sorted(calls)))


if __name__ == "__main__":
    main(*sys.argv[1:])
