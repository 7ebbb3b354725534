"""What customers bring, on two public shops: next items against TIFU-KNN, substitutes, and what it all costs.

Run as `uv run python -m benchmarks.customers`, or with the names of some parts. Answers come from the
library, which a test holds equal to the SQL functions. Exits with 1 if a target is missed.
"""

import random
import time
import tracemalloc
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from benchmarks import common, shops
from pgsluice import database, jobs
from pgsluice.database import Connection
from pgsluice.runs import Request, Runner
from pgsluice_miners import mine_frame
from pgsluice_miners.api import mine_lines
from pgsluice_miners.baskets.days import Clock
from pgsluice_miners.baskets.lines import Lines
from pgsluice_miners.core import Array, Strings
from pgsluice_miners.incremental.offers import offers_in
from pgsluice_miners.options.shape import Shape
from tests.shop import call

Targets = Iterator[common.Target]

OFFERS, TIMED_CALLS, UPDATES = 10, 300, 5
# TIFU-KNN's parameters: the first of each is where tuning starts.
GROUPS = 7
GRID = {
    "own_share": (0.7, 0.3, 0.5, 0.9),
    "neighbours": (300, 100, 900),
    "group_decay": (0.8, 0.6, 1),
    "decay": (0.9, 1),
}


class Trial(NamedTuple):
    """The customers who come back after a cut. A day's baskets are one."""

    past: pl.DataFrame  # customer, day and item, of all customers
    bought: dict[int, set[str]]  # on their first day back

    @classmethod
    def of(cls, lines: pl.DataFrame, cut: date) -> "Trial":
        visits = lines.drop_nulls("customer").select("customer", "item", day=pl.col("at").dt.date()).unique()
        past, later = visits.filter(pl.col("day") < cut), visits.filter(pl.col("day") >= cut)
        first = later.filter(pl.col("day") == pl.col("day").min().over("customer")).join(
            past, "customer", "semi"
        )
        return cls(
            past, {customer: set(items) for customer, items in first.group_by("customer").agg("item").rows()}
        )

    def recall(self, offers: list[list[str]]) -> float:
        return float(
            np.mean(
                [
                    len(own & set(some)) / len(own)
                    for own, some in zip(self.bought.values(), offers, strict=True)
                ]
            )
        )


def tifu(trial: Trial, own_share: float, neighbours: int, group_decay: float, decay: float) -> float:
    """The recall of TIFU-KNN (Hu and others, 2020): a customer's decayed baskets, and the nearest's."""
    back = pl.col("day").rank("dense", descending=True).over("customer").cast(int) - 1
    past = trial.past.with_columns(back=back).with_columns(visits=pl.col("back").max().over("customer") + 1)
    (customers, rows), (items, columns) = (
        np.unique(past[name].to_numpy().astype(kind), return_inverse=True)
        for name, kind in (("customer", int), ("item", str))
    )
    groups = np.minimum(past["visits"].to_numpy(), GROUPS)
    size = past["visits"].to_numpy() / groups
    group, within = np.divmod(past["back"].to_numpy(), size)
    weights = group_decay**group / groups * decay ** np.floor(within) / size
    vectors = csr_array((weights.astype(np.float32), (rows, columns))).toarray()
    own = vectors[places := customers.searchsorted(list(trial.bought))]
    distances = (vectors**2).sum(axis=1) - 2 * own @ vectors.T
    distances[np.arange(len(own)), places] = np.inf
    nearest = np.zeros_like(distances)
    np.put_along_axis(nearest, np.argpartition(distances, neighbours)[:, :neighbours], 1 / neighbours, axis=1)
    scores = own_share * own + (1 - own_share) * (nearest @ vectors)
    return trial.recall(items[np.argpartition(-scores, OFFERS)[:, :OFFERS]].tolist())


def tuned(trial: Trial) -> dict[str, float]:
    """One parameter after another."""
    best = {name: values[0] for name, values in GRID.items()}
    most = tifu(trial, **best)
    for name, values in GRID.items():
        for value in values[1:]:
            if (recall := tifu(trial, **best | {name: value})) > most:
                best[name], most = value, recall
    return best


def next_items(data: Path) -> Targets:
    recalls, shares = [], []
    for name, lines, cut, target in (
        ("Complete Journey", shops.journey(data), date(2017, 11, 1), 0.180 / 0.175),
        ("Online Retail, both years", shops.retail(data, both_years=True), date(2011, 9, 1), 0.172 / 0.162),
    ):
        past, trial = lines.filter(pl.col("at") < cut), Trial.of(lines, cut)
        mined = mine_frame(past, customer_column="customer", min_support=0.1, **shops.ROLES)
        offers = [mined.next_items(customer, OFFERS) for customer in trial.bought]
        ours = trial.recall([[each.item for each in own] for own in offers])
        theirs = tifu(trial, **tuned(Trial.of(past, cut - timedelta(days=60))))
        recalls.append([name, cut, f"{len(offers):,}", f"{ours:.3f}", f"{theirs:.3f}"])
        pairs = zip(offers, trial.bought.values(), strict=True)
        chances, outcomes = np.transpose(
            [(each.probability, each.item in own) for some, own in pairs for each in some]
        )
        near = [np.abs(chances - chance) < 0.05 for chance in (0.1, 0.2, 0.3, 0.4, 0.5)]
        shares.append([name, *(f"{outcomes[own].mean():.0%} of {own.sum():,}" for own in near)])
        yield f"Recall to TIFU-KNN's, {name}", ours / theirs, "at least", round(target, 3)
    common.print_table(["Data", "Cut", "Customers", "`next_items`", "TIFU-KNN"], recalls)
    common.print_table(["Bought, of those given about", "10%", "20%", "30%", "40%", "50%"], shares)


def substitutes(data: Path) -> Targets:
    """For the items in 60 baskets and 30 households. The job is not told the categories."""
    lines, products = shops.journey(data), shops.read(data / "complete-journey" / "products.csv.gz")
    category = dict(products.select("product_id", "product_category").rows())
    sold = lines.group_by("item").agg(pl.len(), pl.col("customer").n_unique())
    items, shares = sold.filter(pl.col("len") >= 60, pl.col("customer") >= 30)["item"], []
    for customer, value in (("customer", "value"), ("customer", None), (None, None)):
        mined = mine_frame(
            lines, customer_column=customer, value_column=value, min_support=0.1, **shops.ROLES
        )
        firsts = [each for item in items for each in mined.substitutes(item)[:1]]
        shares.append(
            sum(category.get(each.item) == category.get(each.substitute) for each in firsts) / len(items)
        )
    names = ["Items", "First substitute of their category", "Without values", "Without customers too"]
    common.print_table(names, [[f"{len(items):,}", *(f"{share:.1%}" for share in shares)]])
    for told, share in zip(("with values", "without"), shares, strict=False):
        yield f"Substitutes of the item's category, {told}", share, "at least", 0.78


def in_look_ups(db: Connection, query: str, arguments: list[object]) -> tuple[float, float]:
    """The median seconds of a call, and their ratio to a primary-key look-up's, taken in turns."""
    ids = [id_ for (id_,) in db.execute("SELECT id FROM sluice_internal.item LIMIT %s", [len(arguments)])]
    look_up = "SELECT * FROM sluice_internal.item WHERE id = %s"
    seconds: dict[str, list[float]] = {query: [], look_up: []}
    for pair in zip(arguments, ids, strict=True):
        for statement, argument in zip(seconds, pair, strict=True):
            start = time.perf_counter()
            db.execute(statement, [argument]).fetchall()
            seconds[statement].append(time.perf_counter() - start)
    return median(seconds[query]), median(seconds[query]) / median(seconds[look_up])


def speed(data: Path) -> Targets:
    """A refresh takes in a day's baskets, as a server's does. All findings and offers are then worked out."""
    calls, runs, rng = [], [], random.Random(0)
    with common.own_cluster() as (_, url), database.connect(url) as db, database.Pool(url) as pool:
        runner = Runner(pool)

        def copy(table: str, lines: pl.DataFrame) -> None:
            with db.cursor().copy(f"COPY {table} FROM STDIN (FORMAT csv)") as stream:
                stream.write(lines.write_csv(include_header=False))

        def run(job: str, scheduled: bool = False) -> float:
            start, outcome = (
                time.perf_counter(),
                runner.run(jobs.named(db, job).id, Request(scheduled=scheduled)),
            )
            if outcome is None or outcome.error:
                raise SystemExit(f"the job failed: {outcome and outcome.error}")
            return time.perf_counter() - start

        for name, job, lines in (
            ("Complete Journey", "journey", shops.journey(data)),
            ("Online Retail", "retail", shops.retail(data)),
        ):
            days = lines.with_columns(day=pl.col("at").dt.date()).partition_by("day", include_key=False)
            db.execute(
                f"CREATE TABLE {job} "
                "(basket text, item text, quantity numeric, at timestamp, customer integer, value numeric)"
            )
            copy(job, pl.concat(days[:-UPDATES]))
            db.execute(f"CREATE INDEX ON {job} (basket); CREATE INDEX ON {job} (customer); ANALYZE {job}")
            for own, column in ((job, "customer"), (f"plain {job}", None)):
                call(
                    db, "create_job", own, kind="frequent", source=job, customer_column=column, **shops.ROLES
                )
                run(own)
            took = []
            for day in days[-UPDATES:]:
                copy(job, day)
                db.execute("UPDATE sluice_internal.job_state SET next_run_at = now()")
                took.append(
                    [[run(own, is_refresh) for own in (f"plain {job}", job)] for is_refresh in (True, False)]
                )
            for step, (plain, theirs) in zip(("Refresh", "Findings"), np.median(took, axis=0), strict=True):
                runs.append([name, step, f"{plain:.2f} s", f"{theirs:.2f} s"])
                yield f"{step} with customers to without, {name}", theirs / plain, "at most", 1.5

            db.execute("VACUUM ANALYZE")
            baskets = lines.group_by("basket", maintain_order=True).agg("item")["item"].to_list()
            customers = lines["customer"].drop_nulls().unique().sort().cast(str).to_list()
            for function, type_, arguments in (
                ("recommend", "text[]", baskets),
                ("next_items", "text", customers),
            ):
                query = f"SELECT * FROM sluice.{function}('{job}', %s::{type_})"
                seconds, ratio = in_look_ups(db, query, rng.sample(arguments, TIMED_CALLS))
                calls.append([name, f"`{function}`", f"{seconds * 1e3:.2f} ms", f"{ratio:.0f}"])
                yield f"`{function}` in look-ups, {name}", ratio, "at most", 30
    common.print_table(["Data", "Function", "A call", "In primary-key look-ups"], calls)
    common.print_table(["Data", "After a day's baskets", "Without customers", "With"], runs)


def memory(_: Path) -> Targets:
    """Two baskets of five lines for each customer. Item k is drawn in proportion to 1/k^0.7."""
    chances, peaks = np.arange(1, 100_001) ** -0.7, {}
    for customers in (250_000, 1_000_000):
        baskets: Array = np.arange(10 * customers) // 5
        items = np.random.default_rng(0).choice(len(chances), len(baskets), p=chances / chances.sum())
        names, owners = (
            Strings.of(map(str, range(len(chances)))).take(items),
            Strings.of_numbers(baskets % customers),
        )
        lines = Lines(Strings.of_numbers(baskets), names, times=baskets, customers=owners)
        miner = mine_lines(lines, "frequent", Shape(has_customers=True), min_support=0.1)[0]
        tracemalloc.start()
        offers_in(miner, Clock("int8"))
        peaks[customers] = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    rows = [
        ["100,000", f"{count:,}", f"{10 * count:,}", f"{peak / 1e6:.0f} MB"] for count, peak in peaks.items()
    ]
    common.print_table(["Items", "Customers", "Lines", "Peak of the offers"], rows)
    yield "Memory for four times the customers", peaks[1_000_000] / peaks[250_000], "at most", 4


def main() -> None:
    parser, parts = (
        common.parser(__doc__),
        {each.__name__: each for each in (next_items, substitutes, speed, memory)},
    )
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    given = parser.parse_args()
    common.judge([target for name in given.parts for target in parts[name](given.data)])


if __name__ == "__main__":
    main()
