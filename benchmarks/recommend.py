"""`sluice.recommend` on three public sets: its hits against EASE's, the items it serves, and its speed.

Run as `uv run python -m benchmarks.recommend`. Exits with 1 if a target is missed.
"""

import random
import statistics
import time
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
from scipy.linalg import lapack
from scipy.sparse import csr_array

from benchmarks import common
from pgsluice import database, jobs
from pgsluice.database import Connection
from pgsluice.runs import Request, Runner

Baskets = list[list[str]]

OFFERS = 5
# On 3,700 baskets, the choice of the hidden items alone moves the ratio to EASE by some 2%.
LEAST_TRIALS = 15_000
RIDGES = (10, 30, 100, 300)
TIMED_CALLS = 500

_INVOICES = """
    SELECT array_agg(stock_code ORDER BY stock_code COLLATE "C")
    FROM (SELECT invoice_no, stock_code, min(invoice_date) AS time FROM retail
          GROUP BY 1, 2 HAVING sum(quantity) > 0) s
    GROUP BY invoice_no ORDER BY min(time), invoice_no COLLATE "C"
"""
_RECOMMEND = "SELECT * FROM sluice.recommend(%s, %s::text[])"
_LOOK_UP = "SELECT * FROM sluice_internal.item WHERE id = %s"
_SERVED = (
    "SELECT count(*) FROM unnest(%s::text[]) i WHERE EXISTS (SELECT FROM sluice.recommend(%s, ARRAY[i]))"
)


def data_sets(db: Connection, url: str, data: Path) -> Iterator[tuple[str, Baskets]]:
    """Each with its oldest basket first."""
    common.load_retail(url, data)
    yield "Online Retail", [basket for (basket,) in db.execute(_INVOICES)]
    for name, file in (("FIMI retail", "retail"), ("BMS-WebView-2", "BMS-WebView-2")):
        yield name, [list(map(str, basket)) for basket in common.fimi(data, file)]


def mine(db: Connection, runner: Runner, job: str, baskets: Baskets) -> None:
    db.execute(f"CREATE TABLE {job} (basket integer, item text)")
    with db.cursor().copy(f"COPY {job} FROM STDIN") as copy:
        for key, basket in enumerate(baskets):
            for item in basket:
                copy.write_row((key, item))
    db.execute(
        "SELECT sluice.create_job(%s, kind => 'frequent', source => %s, "
        "basket_column => 'basket', item_column => 'item')",
        [job, job],
    )
    outcome = runner.run(jobs.named(db, job).id, Request())
    if outcome is None or outcome.error:
        raise SystemExit(f"the job failed: {outcome and outcome.error}")
    db.execute("VACUUM ANALYZE")


def hide(baskets: Baskets) -> tuple[Baskets, list[str]]:
    """Each basket of two items or more without one of them, and that one; in as many rounds as it takes."""
    rng, usable = random.Random(0), [basket for basket in baskets if len(basket) > 1]
    shown = [list(basket) for basket in usable * -(-LEAST_TRIALS // len(usable))]
    return shown, [basket.pop(rng.randrange(len(basket))) for basket in shown]


def matrix(baskets: Baskets, numbers: dict[str, int]) -> csr_array:
    cells = [(row, numbers[item]) for row, basket in enumerate(baskets) for item in basket if item in numbers]
    return csr_array((np.ones(len(cells), np.float32), np.transpose(cells)), (len(baskets), len(numbers)))


def ease(training: Baskets, items: list[str], shown: Baskets, hidden: list[str]) -> tuple[float, int]:
    """The best hit rate of EASE (Steck, 2019) over these items, and the λ that gives it."""
    numbers = {item: number for number, item in enumerate(items)}
    known, asked = matrix(training, numbers), matrix(shown, numbers)
    wanted, counts, rates = np.array([numbers.get(item, -1) for item in hidden]), known.T @ known, []
    for ridge in RIDGES:
        gram = counts.toarray("F")
        gram[np.diag_indices_from(gram)] += ridge
        inverse = lapack.spotri(lapack.spotrf(gram, overwrite_a=True)[0], overwrite_c=True)[0]
        inverse += np.triu(inverse, 1).T
        weights = inverse.T / -inverse.diagonal()
        np.fill_diagonal(weights, -np.inf)  # never offer what is in the basket
        hits = 0
        for part in np.array_split(np.arange(len(wanted)), len(wanted) // 1000):
            offers = np.argpartition(asked[part] @ weights, -OFFERS)[:, -OFFERS:]
            hits += (offers == wanted[part, None]).sum()
        rates.append((hits / len(wanted), ridge))
    return max(rates)


def with_partners(baskets: Baskets, items: list[str]) -> int:
    """How many items share three baskets with another. Just these must get an offer."""
    held = matrix(baskets, {item: number for number, item in enumerate(items)})
    pairs = (held.T @ held).tocoo()
    return len(np.unique(pairs.row[(pairs.data >= 3) & (pairs.row != pairs.col)]))


def best_sellers(ranking: list[str], basket: list[str]) -> list[str]:
    return [item for item in ranking[: len(basket) + OFFERS] if item not in basket][:OFFERS]


def speed(db: Connection, job: str, baskets: Baskets) -> tuple[float, float]:
    """The median seconds of a call and of a primary-key look-up, in turns on one connection."""
    ids = [id_ for (id_,) in db.execute("SELECT id FROM sluice_internal.item")]
    choose = random.Random(0).choice
    seconds: dict[str, list[float]] = {_RECOMMEND: [], _LOOK_UP: []}
    for basket in baskets:
        for query, parameters in ((_RECOMMEND, [job, basket]), (_LOOK_UP, [choose(ids)])):
            start = time.perf_counter()
            db.execute(query, parameters).fetchall()
            seconds[query].append(time.perf_counter() - start)
    return statistics.median(seconds[_RECOMMEND]), statistics.median(seconds[_LOOK_UP])


def measure(db: Connection, runner: Runner, sets: Iterator[tuple[str, Baskets]], ease_items: int) -> bool:
    """Print both tables, and tell whether the targets are met."""
    quality, speeds, met = [], [], []
    for number, (name, baskets) in enumerate(sets):
        job, cut = f"training_{number}", len(baskets) * 4 // 5
        training, (shown, hidden) = baskets[:cut], hide(baskets[cut:])
        mine(db, runner, job, training)
        ranking = [item for item, _ in Counter(chain(*training)).most_common()]
        ours = popular = 0.0
        for basket, item in zip(shown, hidden, strict=True):
            ours += (item in [row[0] for row in db.execute(_RECOMMEND, [job, basket])]) / len(shown)
            popular += (item in best_sellers(ranking, basket)) / len(shown)
        theirs, ridge = ease(training, ranking[:ease_items], shown, hidden)
        served = database.value(db, _SERVED, [ranking, job]) / len(ranking)
        shares = (f"{share:.1%}" for share in (ours / theirs, popular, served))
        quality.append([name, f"{len(shown):,}", f"{ours:.1%}", f"{theirs:.1%} (λ = {ridge})", *shares])
        met += [ours >= 0.95 * theirs, served == with_partners(training, ranking) / len(ranking)]

        usual, largest = random.Random(0).sample(shown, TIMED_CALLS), [max(baskets, key=len)] * 20
        # A look-up after a long call finds colder caches, which would flatter the largest basket.
        (quick, look_up), (slow, _) = speed(db, job, usual), speed(db, job, largest)
        for which, sample, call, limit in (("Usual", usual, quick, 10), ("Largest", largest, slow, 100)):
            times = f"{call * 1e3:.2f} ms", f"{look_up * 1e3:.2f} ms", f"{call / look_up:.1f}"
            speeds.append([name, which, f"{statistics.median(map(len, sample)):,.0f}", *times])
            met.append(call <= limit * look_up)
    names = [
        "Data",
        "Trials",
        "Hits: `recommend`",
        "Hits: EASE",
        "Ratio",
        "Hits: best sellers",
        "Items served",
    ]
    common.print_table(names, quality)
    common.print_table(["Data", "Basket", "Items", "`recommend`", "Primary-key look-up", "Ratio"], speeds)
    return all(met)


def main() -> int:
    parser = common.parser(__doc__)
    parser.add_argument(
        "--ease-items", type=int, default=6000, help="how many of the commonest items EASE gets"
    )
    arguments = parser.parse_args()
    with common.own_cluster() as (_, url), database.connect(url) as db, database.Pool(url) as pool:
        return 0 if measure(db, Runner(pool), data_sets(db, url, arguments.data), arguments.ease_items) else 1


if __name__ == "__main__":
    raise SystemExit(main())
