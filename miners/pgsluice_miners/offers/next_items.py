"""The chance that a customer's next visit holds an item, by a logistic regression for each job.

The newest fifth of the baskets is set aside. What the others say of some customers is then fitted to what
each of those bought on their first day back. `sluice.next_items` has the same features in SQL, and
`tests/acceptance/test_library.py` holds the two equal.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from pgsluice_miners.baskets.customers import numbered
from pgsluice_miners.baskets.days import Clock
from pgsluice_miners.core import Array, Ragged
from pgsluice_miners.offers.histories import Histories, Repeats
from pgsluice_miners.offers.recency import Recency

# The candidates are so many of a customer's own items, and so many best sellers; or as many as are asked for.
OWN, BEST_SELLERS = 50, 20
# These bound the time of a fit, whatever the size of the job.
_MOST_CUSTOMERS, _MOST_LINES = 3000, 1_000_000
# One for each of `_features`, as fitted to the first year of Online Retail. A small job's stay near these.
_USUAL = np.array([-2.6, 0.7, -0.2, 0.9, 5.9, 0.1, 0.7, 0.25, -0.05, -0.65, 0.2, -0.75, 0.55, 0.15])
_CUSTOMER_FEATURES = 3


class Model(NamedTuple):
    """The arrays are by item."""

    coefficients: Array
    half_life: float  # of what a customer's basket says, in days
    repeat_rates: Array  # the share of a customer's baskets that hold it, once they have had it
    shares: Array  # of recent baskets
    order: Array  # of their names


class Candidates(NamedTuple):
    """Items for some customers, who are numbered from 0."""

    customers: Array
    items: Array
    features: Array


def fitted(histories: Histories, repeats: Repeats, shares: Array, order: Array, clock: Clock) -> Model:
    """For all baskets, of true items alone. `shares` says how much each item sells now."""
    days = np.sort(histories.days)
    # The very first and last days may be mistakes.
    span = days[len(days) * 9 // 10] - days[len(days) // 2] if len(days) else 0
    half_life = float(min(span, 120) if clock.is_dated else span) or 1.0
    model = Model(_USUAL, half_life, _rates(repeats), shares, order)
    is_past = histories.days < (days[len(days) * 4 // 5] if len(days) else 0)
    past, visits = histories.take(np.flatnonzero(is_past)), histories.take(np.flatnonzero(~is_past)).known()
    codes = _sample(past, visits)
    if len(codes) == 0:
        return model

    times, sales = np.sort(past.times), np.empty(len(past.times))
    sales[np.argsort(past.times)] = Recency.of(times, clock).for_sales(times)
    sold = np.bincount(past.items.values, sales.repeat(past.items.lengths), len(order)) / sales.sum()
    then = model._replace(repeat_rates=_rates(past.repeats(len(order))), shares=sold)
    past = past.take(np.flatnonzero(np.isin(past.codes, codes)))
    found = candidates(
        then, past, np.lexsort((order, -sold))[: min(BEST_SELLERS, np.count_nonzero(sold))], sold > 0, OWN
    )
    first_days = visits.days[visits.codes.searchsorted(visits.codes)]
    visits = visits.take(np.flatnonzero((visits.days == first_days) & np.isin(visits.codes, codes)))
    bought = Ragged.of_pairs(numbered(visits.codes)[visits.items.owners()], visits.items.values, len(codes))
    pairs = (
        each.astype(np.int64) << 32 | items for each, items in (found[:2], (bought.owners(), bought.values))
    )
    return model._replace(coefficients=_coefficients(found, np.isin(*pairs), bought.lengths))


def candidates(
    model: Model, histories: Histories, best_sellers: Array, on_offer: Array, own: int
) -> Candidates:
    """For each customer, the best sellers and those on offer of their `own` leading items."""
    owners, baskets = numbered(histories.codes), histories.items
    count, sizes, lines = int(owners.max()) + 1, baskets.lengths, baskets.owners()
    newest = histories.days[owners.searchsorted(owners, "right") - 1]
    weights = 2 ** np.maximum((histories.days - newest) / model.half_life, -30)
    # What a basket adds to its customer's sums, and to those of each of its items.
    parts = np.array([np.ones(len(sizes)), weights, weights**4, 1 / sizes])
    offered = (np.arange(count)[:, None] << 32 | best_sellers).ravel()
    keys, places = np.unique(
        np.append(owners[lines].astype(np.int64) << 32 | baskets.values, offered), return_inverse=True
    )
    customers, items = keys >> 32, keys & 0xFFFFFFFF
    held = np.array([np.bincount(places[: len(lines)], part[lines], len(keys)) for part in parts])
    totals = np.array(
        [*(np.bincount(owners, part) for part in (*parts[:3], sizes)), np.bincount(customers, held[0] > 0)]
    )

    # Rounding keeps the order of a sum from settling a tie.
    ranked = np.lexsort((model.order[items], -held[1].round(9), customers))
    is_leading = np.empty(len(keys), np.bool_)
    is_leading[ranked] = np.arange(len(keys)) - customers.searchsorted(customers) < own
    at = np.flatnonzero(is_leading & (held[0] > 0) & on_offer[items] | np.isin(items, best_sellers))
    customers, items = customers[at], items[at]
    features = _features(held[:, at], totals[:, customers], model.repeat_rates[items], model.shares[items])
    return Candidates(customers, items, features)


def probabilities(model: Model, found: Candidates) -> Array:
    chances: Array = expit(found.features @ model.coefficients)
    return chances


def _features(held: Array, totals: Array, rates: Array, shares: Array) -> Array:
    """A row for each candidate. The first `_CUSTOMER_FEATURES` are the same for all of a customer's."""
    times, lasting, recent, parts = held
    baskets, all_lasting, all_recent, lines, items = totals
    size, share, rate = np.log(lines / baskets), np.log(shares + 1e-4), np.log(rates)
    # Their own rate, drawn towards the item's where they have few baskets.
    habit = (recent + 4 * rates) / (all_recent + 4)
    is_own, times = times > 0, np.maximum(times, 1)
    of_own = [
        np.ones(len(times)),
        np.log(habit / (1 - habit)),
        np.log(lasting / (all_lasting + 1) + 0.003),
        rate,
        rate / times,
        share,
        share / times,
        size,
        # How much the customer repeats at all, and whether they come for this item alone.
        np.log(1.1 - items / lines),
        np.log(parts / times + 0.001),
    ]
    return np.column_stack([of_own[0], size, np.log(baskets), share, *(is_own * each for each in of_own)])


def _rates(repeats: Repeats) -> Array:
    """Drawn towards that of all items, and rounded, so that a new basket changes few."""
    usual = (repeats.again.sum() + 1) / (repeats.chances.sum() + 10)
    rates = (repeats.again + 100 * usual) / (repeats.chances + 100)
    rounded: Array = np.exp(np.floor(np.log(rates) * 16) / 16)
    return rounded


def _sample(past: Histories, visits: Histories) -> Array:
    """The codes of some customers who came back. Codes are hashes, so the first are as good as any."""
    codes = np.intersect1d(past.codes, visits.codes)
    first, end = (past.items.offsets[past.codes.searchsorted(codes, side)] for side in ("left", "right"))
    lines = end - first
    # An account for all guests would use up the lines.
    fits = lines <= _MOST_LINES // 20
    sample: Array = codes[fits][np.cumsum(lines[fits]) <= _MOST_LINES][:_MOST_CUSTOMERS]
    return sample


def _coefficients(found: Candidates, is_bought: Array, sizes: Array) -> Array:
    """`sizes` are those of the customers' next visits."""
    # For the order of the offers a large visit counts less, or the few largest would decide it.
    weights = 1 / np.sqrt(sizes)
    ordering = _regressed(found.features, is_bought, weights[found.customers] / weights.mean(), _USUAL)
    # That bends the chances. So they are fitted again, on the first offers, in a way that keeps their order.
    scores, customers = found.features @ ordering, found.customers
    first = np.lexsort((-scores, customers))[np.arange(len(scores)) - customers.searchsorted(customers) < 15]
    features = np.column_stack([scores, found.features[:, :_CUSTOMER_FEATURES]])[first]
    slope, *shifts = _regressed(
        features, is_bought[first], np.ones(len(first)), np.eye(1 + _CUSTOMER_FEATURES)[0]
    )
    coefficients: Array = max(slope, 0.01) * ordering
    coefficients[:_CUSTOMER_FEATURES] += shifts
    return coefficients.round(4)


def _regressed(features: Array, outcomes: Array, weights: Array, usual: Array) -> Array:
    """By Newton's method, with a normal prior of variance 1 around the `usual` coefficients."""
    found = usual
    for _ in range(50):
        chances = expit(features @ found)
        slope = features.T @ (weights * (outcomes - chances)) - (found - usual)
        curvature = (features.T * (weights * chances * (1 - chances))) @ features + np.eye(len(usual))
        step = np.linalg.solve(curvature, slope)
        # Far from the best fit, a whole step would overshoot.
        found = found + step / max(1, np.abs(features @ step).mean())
        if np.abs(step).max() < 1e-4:
            break
    return found
