"""`recommend` on four public sets: its hits against EASE's, and the quantities that it suggests.

Run as `uv run python -m benchmarks.recommend`. It asks the library, whose offers a test holds equal to
`sluice.recommend`'s. `benchmarks.customers` times that function. Exits with 1 if a target is missed.
"""

import random
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl
from scipy.linalg import lapack
from scipy.sparse import csr_array

from benchmarks import common, shops
from pgsluice_miners import mine_frame

Baskets = list[list[str]]

OFFERS = 5
# On 3,700 baskets, the choice of the hidden items alone moves the ratio to EASE by some 2%.
LEAST_TRIALS = 15_000
RIDGES = (30, 100, 300)


def data_sets(data: Path) -> Iterator[tuple[str, pl.DataFrame]]:
    """Each with its oldest basket first. The last two have no time but that order."""
    yield "Online Retail", shops.retail(data)
    yield "Complete Journey", shops.journey(data)
    for name, file in (("FIMI retail", "retail"), ("BMS-WebView-2", "BMS-WebView-2")):
        lines = [
            (key, str(item), 1, key) for key, basket in enumerate(common.fimi(data, file)) for item in basket
        ]
        yield name, pl.DataFrame(lines, list(shops.ROLES.values()), orient="row")


def split(lines: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The first four fifths of the baskets, and the last."""
    is_first = pl.col("basket").rle_id() < pl.col("basket").n_unique() * 4 // 5
    return lines.filter(is_first), lines.filter(~is_first)


def listed(lines: pl.DataFrame, column: str = "item") -> Baskets:
    return lines.group_by("basket", maintain_order=True).agg(column)[column].to_list()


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


def best_sellers(ranking: list[str], basket: list[str]) -> list[str]:
    return [item for item in ranking[: len(basket) + OFFERS] if item not in basket][:OFFERS]


def hits(name: str, lines: pl.DataFrame, ease_items: int) -> tuple[list[str], float]:
    """A row of the table, and the ratio to EASE: with a time if the set has a real one."""
    past, later = split(lines)
    training, (shown, hidden) = listed(past), hide(listed(later))
    ranking, trials = (
        [item for item, _ in Counter(chain(*training)).most_common()],
        list(zip(shown, hidden, strict=True)),
    )
    ours = []
    for time in ("at", None):
        mined = mine_frame(past, "basket", "item", time_column=time, min_support=0.1)
        ours.append(
            np.mean([item in [each.item for each in mined.recommend(basket)] for basket, item in trials])
        )
    theirs, ridge = ease(training, ranking[:ease_items], shown, hidden)
    popular = np.mean([item in best_sellers(ranking, basket) for basket, item in trials])
    cells = (f"{share:.1%} ({share / theirs:.0%})" for share in ours)
    row = [name, f"{len(shown):,}", *cells, f"{theirs:.1%} (λ = {ridge})", f"{popular:.1%}"]
    return row, float(ours[0 if lines["at"].dtype.is_temporal() else 1] / theirs)


def quantities(lines: pl.DataFrame) -> tuple[float, float]:
    """Print the errors for hidden items that are on offer. Returns our mean, and our share without one."""
    past, later = split(lines)
    mined, rng, errors = mine_frame(past, kind="fuzzy", min_support=0.1, **shops.ROLES), random.Random(0), []
    medians = dict(past.group_by("item").agg(pl.col("quantity").quantile(0.5, "lower")).rows())
    for items, amounts in zip(listed(later), listed(later, "quantity"), strict=True):
        item, true = items.pop(place := rng.randrange(len(items))), float(amounts.pop(place))
        if items and (offers := mined.recommend(items, among=[item], quantities=map(float, amounts))):
            errors.append(np.abs(np.log(np.array([offers[0].quantity, medians[item]]) / true)))
    means, right = np.mean(errors, axis=0), np.mean(np.equal(errors, 0), axis=0)
    rows = [
        [name, f"{len(errors):,}", f"{means[n]:.2f}", f"{right[n]:.0%}"]
        for n, name in enumerate(["`recommend`", "The item's median"])
    ]
    common.print_table(["Quantity", "Trials", "Mean absolute log ratio", "Exactly right"], rows)
    return means[0], right[0]


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument(
        "--ease-items", type=int, default=6000, help="how many of the commonest items EASE gets"
    )
    given = parser.parse_args()
    rows, ratios = zip(*(hits(*each, given.ease_items) for each in data_sets(given.data)), strict=True)
    common.print_table(["Data", "Trials", "With a time", "Without", "EASE", "Best sellers"], rows)
    error, right = quantities(shops.retail(given.data))
    targets: list[common.Target] = [
        (f"Hits to EASE's, {row[0]}", ratio, "at least", 1.2 if row is rows[0] else 1)
        for row, ratio in zip(rows, ratios, strict=True)
    ]
    common.judge(
        [
            *targets,
            ("Quantity: error", error, "at most", 0.44),
            ("Quantity: exactly right", right, "at least", 0.52),
        ]
    )


if __name__ == "__main__":
    main()
