"""Each command against the least that its work could cost, on Northwind and on Complete Journey.

Both have their products in a table of their own, and customers. A time is the least of a few rounds.
Run as `uv run python -m benchmarks.speed --parts commands`.
"""

import gzip
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks import common
from pgsluice.database import Connection, connect, value
from tests.shop import call
from tests.support import COMMAND, environment

_BARE = "import psycopg, sys; print(psycopg.connect(sys.argv[1]).execute('SELECT 1').fetchall())"
_REPORTED = ("items", "patterns", "rules", "partners", "substitutes", "insights", "findings", "timelines")


class Shop(NamedTuple):
    folder: str
    lines: str  # the file
    basket: str
    time: str  # as SQL on the lines and their orders
    orders: str = ""


SHOPS = {
    "small": Shop(
        "northwind", "order_details", "order_id", "order_date", "JOIN small_tables.orders USING (order_id)"
    ),
    "large": Shop("complete-journey", "transactions", "basket_id", "transaction_timestamp"),
}
# What a user does, its seconds, what it is set against, and that one's seconds.
Timing = tuple[str, float, str, float]


class Desk(NamedTuple):
    url: str
    db: Connection
    psql: Path
    folder: Path

    def run(self, *words: object, rounds: int = 1) -> float:
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        work = partial(subprocess.check_call, list(map(str, words)), env=environment(self.url), **quiet)
        return _least(work, rounds)

    def command(self, *words: object, rounds: int = 1) -> float:
        return self.run(*COMMAND, *words, rounds=rounds)

    def by_psql(self, *statements: str) -> float:
        return self.run(self.psql, "-X", self.url, *(f"--command={each}" for each in statements))


def _least(work: Callable[[], object], rounds: int) -> float:
    return min(common.seconds(work) for _ in range(rounds))


def _from_files(desk: Desk, job: str, shop: Shop, data: Path) -> Iterator[Timing]:
    file = desk.folder / "lines.csv"
    file.write_bytes(gzip.decompress((data / shop.folder / f"{shop.lines}.csv.gz").read_bytes()))
    load = desk.command("load", file, "--table", "loaded")
    copy = desk.by_psql("CREATE TABLE copied (LIKE loaded)", f"\\copy copied FROM '{file}' CSV HEADER")
    assert not value(desk.db, "SELECT EXISTS (TABLE copied EXCEPT ALL TABLE loaded)"), "the tables differ"
    desk.db.execute("DROP TABLE loaded, copied")
    yield "`load`", load, "psql's COPY", copy
    mine = desk.command("mine", *(data / shop.folder).iterdir(), "--name", job)
    rebuild = desk.command("run", job, "--rebuild")
    yield "`mine`", mine, "COPY and a rebuild", copy + rebuild
    yield "`verify`", desk.command("verify", job), "a rebuild", rebuild


def _reading(desk: Desk, job: str) -> Iterator[Timing]:
    bare = desk.run(sys.executable, "-c", _BARE, desk.url, rounds=5)
    for words in (["--help"], ["job", "list"], ["rules", job], ["news", job]):
        name = " ".join(word for word in words if word != job)
        yield f"`{name}`", desk.command(*words, rounds=5), "one query from bare Python", bare
    views = desk.by_psql(
        *(f"COPY (SELECT * FROM sluice.{v} WHERE job = '{job}') TO STDOUT" for v in _REPORTED)
    )
    report = desk.command("report", job, "--out", desk.folder / "report.html")
    yield "`report`", report, "bare Python and a dump of its views", bare + views


def _from_the_source(desk: Desk, job: str, shop: Shop) -> Iterator[Timing]:
    """For two best sellers, against SQL that knows these tables and checks nothing."""
    products = (
        "SELECT item FROM sluice.items WHERE job = %s AND item ~ '^[0-9]+$' ORDER BY count DESC LIMIT 2"
    )
    items = [item for (item,) in desk.db.execute(products, [job])]
    pair = f"'{{{','.join(items)}}}'"
    sold = f"""
        SELECT min({shop.time}) AS time, count(DISTINCT product_id) AS size,
            array_agg(product_id) @> {pair} AS holds
        FROM {job} {shop.orders} WHERE quantity > 0"""
    some = f"{shop.basket} IN (SELECT {shop.basket} FROM {job} WHERE product_id = {items[0]})"
    queries = {
        "baskets": (
            f"SELECT count(*), sum(size) FROM sluice.baskets('{job}', {pair})",
            f"SELECT count(*), sum(size) FROM ({sold} AND {some} GROUP BY {shop.basket}) b WHERE holds",
        ),
        "history": (
            f"SELECT count, baskets FROM sluice.history('{job}', {pair})",
            f"SELECT count(*) FILTER (WHERE holds), count(*) FROM ({sold} GROUP BY {shop.basket}) b "
            "GROUP BY date_trunc('month', time) ORDER BY date_trunc('month', time)",
        ),
    }
    both = desk.run(sys.executable, "-c", _BARE, desk.url, rounds=3)
    for name, (ours, plain) in queries.items():
        assert desk.db.execute(ours).fetchall() == desk.db.execute(plain).fetchall(), f"{name} differs"
        took, least = (_least(partial(desk.db.execute, query), 2) for query in (ours, plain))
        both += least
        yield f"`sluice.{name}`", took, "plain SQL", least
    yield "`explain`", desk.command("explain", job, *items), "bare Python and both of those", both


def _options(desk: Desk, job: str, shop: Shop) -> Iterator[Timing]:
    """Rebuilds of jobs that each differ from a plain one in one way."""
    label = value(desk.db, "SELECT label_column FROM sluice.jobs WHERE job = %s", [job]).partition(".")[2]
    customer = value(desk.db, "SELECT customer_column FROM sluice.jobs WHERE job = %s", [job]).split(".")[-1]
    products, source = f"{job}_tables.products", f"{job}_flat"
    desk.db.execute(
        f"CREATE TABLE {source} AS SELECT {shop.basket}, product_id, {shop.time}, {customer}, {label} "
        f"FROM {job} {shop.orders} LEFT JOIN {products} USING (product_id) ORDER BY 1; ANALYZE {source}"
    )
    plain = {"kind": "frequent", "source": source, "basket_column": shop.basket, "item_column": "product_id"}
    plain |= {"time_column": shop.time, "label_column": label}
    joined = {"joins": f'{{"{products}": "product_id"}}', "label_column": f"products.{label}"}
    took = []
    for number, options in enumerate(({}, joined, {"customer_column": customer})):
        call(desk.db, "create_job", f"{source}_{number}", **plain | options)
        took.append(desk.command("run", f"{source}_{number}"))
    figures = "SELECT count(DISTINCT (baskets, patterns, rules)) FROM sluice.jobs WHERE starts_with(job, %s)"
    assert value(desk.db, figures, [source]) == 1, "the jobs differ"
    yield "A first run with a join", took[1], "one on a flat table", took[0]
    yield "A first run with customers", took[2], "one without", took[0]


def doors(data: Path) -> list[tuple[str, str]]:
    sizes = []
    with common.own_cluster() as (cluster, url), connect(url) as db, tempfile.TemporaryDirectory() as folder:
        desk = Desk(url, db, cluster.binaries() / "psql", Path(folder))
        desk.command("mine", *(data / "northwind").iterdir(), "--name", "first")  # It may compile kernels.
        for job, shop in SHOPS.items():
            parts = _from_files(desk, job, shop, data), _reading(desk, job), _from_the_source(desk, job, shop)
            sizes.append([timing for part in (*parts, _options(desk, job, shop)) for timing in part])
    pairs = list(zip(*sizes, strict=True))
    common.print_table(
        ["Command", "Against", "2,155 lines", "742,567 lines"],
        [[*pair[0][::2], *(f"{ours:.3f} s, {other:.3f} s" for _, ours, _, other in pair)] for pair in pairs],
    )
    return [
        (
            f"{what}, against {against}",
            f"{ours / other:.1f}× as long on a small shop, and {large[1] / large[3]:.1f}× on a large one",
        )
        for (what, ours, against, other), large in pairs
    ]
