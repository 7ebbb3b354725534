"""The library's offers. All the judgement is in `offers_in`, whose results this only looks up and adds.

So do `sluice.recommend` and `sluice.next_items`, and `tests/acceptance/test_library.py` holds them equal.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import timedelta
from decimal import Decimal
from itertools import islice
from math import isnan
from numbers import Real
from typing import Any

import numpy as np

from pgsluice_miners.api.moments import ToTimes
from pgsluice_miners.api.records import Item, NextItem, Offer, Substitute
from pgsluice_miners.baskets.customers import codes_of
from pgsluice_miners.baskets.days import Clock
from pgsluice_miners.core import Array, Strings
from pgsluice_miners.errors import MiningError
from pgsluice_miners.incremental.availability import Availability
from pgsluice_miners.incremental.miner import BasketMiner
from pgsluice_miners.incremental.offers import offers_in
from pgsluice_miners.offers import next_items
from pgsluice_miners.offers.quantities import quantity_for
from pgsluice_miners.options.shape import ITEM

# Of a larger basket, only so many of the commonest items are asked.
_MOST_ASKED = 200


def _is_amount(number: object) -> bool:
    return isinstance(number, Real | Decimal) and 0 < float(number) < 1e300


class Recommender:
    def __init__(self, miner: BasketMiner, clock: Clock, to_times: ToTimes) -> None:
        self._found = found = offers_in(miner, clock, Availability(miner).decide())
        self._baskets, self._clock, self._to_times = len(miner), clock, to_times
        self._names, self._counts = miner.members.names.tolist(), miner.tally.items.tolist()
        self._key_of = miner.options.key_of
        self._numbers = {
            miner.members.keys[item]: item for item in np.flatnonzero(miner.tally.items).tolist()
        }
        self._true_items = np.flatnonzero((miner.members.roles == ITEM) * miner.tally.items).tolist()
        on_offer = np.flatnonzero(found.on_offer).tolist()
        self._best_sellers = sorted(on_offer, key=lambda item: (-found.sales[item], self._names[item]))

    def items(self) -> list[Item]:
        found, rows, items = self._found, [], self._commonest_first(self._true_items)
        for item, last_seen in zip(items, self._times(found.last_seen[items]), strict=True):
            count, customers, share, gap = self._counts[item], None, None, None
            if found.customers:
                customers, gap = int(found.customers.repeats.customers[item]), self._usual_gap(item)
                share = int(found.customers.repeats.repeaters[item]) / customers if self._clock.type else None
            facts = customers, share, gap, last_seen, bool(found.on_offer[item])
            rows.append(Item(self._names[item], count, count / self._baskets, *facts))
        return rows

    def offers(
        self,
        items: Sequence[str | None],
        n: int,
        among: Iterable[str | None] | None,
        quantities: Sequence[float] | None,
    ) -> list[Offer]:
        partners, names, counts = self._found.partners, self._names, self._counts
        amounts = self._amounts(items, quantities)
        asked = self._commonest_first(amounts)[:_MOST_ASKED]
        allowed = None if among is None else set(map(self._number, among))
        # By offer, and then by the item that speaks for it: their place among the partners.
        votes = defaultdict[int, dict[int, int]](dict)
        for item in asked:
            for at in range(*partners.items.offsets[item : item + 2]):
                votes[int(partners.items.values[at])][item] = at

        def is_wanted(item: int) -> bool:
            return self._found.on_offer[item] and item not in amounts and (allowed is None or item in allowed)

        def offer(item: int) -> Offer:
            weights = {own: int(partners.weights[at]) for own, at in votes[item].items()}
            quantity = None if quantities is None else self._quantity(item, asked, amounts, weights)
            if not weights:
                return Offer(names[item], None, None, "popular", quantity)
            strongest = max(weights, key=weights.__getitem__)
            share = int(partners.counts[votes[item][strongest]]) / counts[strongest]
            return Offer(names[item], share, share * self._baskets / counts[item], "partner", quantity)

        totals = {item: sum(partners.weights[at] for at in own.values()) for item, own in votes.items()}
        best = sorted(filter(is_wanted, totals), key=lambda item: (-totals[item], counts[item], names[item]))[
            : max(n, 0)
        ]
        others = (item for item in self._best_sellers if item not in totals and is_wanted(item))
        return list(map(offer, [*best, *islice(others, max(n - len(best), 0))]))

    def substitutes(self, name: str | None) -> list[Substitute]:
        if (item := self._number(name)) is None:
            return []
        others, scores = self._found.substitutes
        places = enumerate(range(*others.offsets[item : item + 2]), 1)
        return [
            Substitute(self._names[item], self._names[others.values[at]], int(scores[at]) / 100, rank)
            for rank, at in places
        ]

    def next_items(self, customer: str | None, n: int) -> list[NextItem]:
        if self._found.customers is None:
            raise MiningError("next_items needs customers: give mine_frame a customer_column")
        (_, model, histories), names, n = self._found.customers, self._names, max(n, 0)
        own = histories.of_customer(codes_of(Strings.of([customer or ""]))[0])
        if len(own.codes) == 0:
            return [
                NextItem(names[item], float(model.shares[item]), 0, None, None)
                for item in self._best_sellers[:n]
            ]
        popular = np.array(self._best_sellers[: max(n, next_items.BEST_SELLERS)], np.int64)
        found = next_items.candidates(model, own, popular, self._found.on_offer, max(n, next_items.OWN))
        chances, rows = next_items.probabilities(model, found), []
        for at in np.lexsort((model.order[found.items], -chances))[:n]:
            places = own.items.owners()[own.items.values == (item := found.items[at])]
            last = self._times(own.times[places[-1:]])[0] if len(places) else None
            # Until they have bought it on two days, the gap is that of all customers.
            gaps = np.diff(np.unique(own.days[places]))
            gap = float(np.median(gaps)) if len(gaps) else self._usual_gap(item)
            due = None
            if last is not None and gap is not None:
                due = last + timedelta(days=gap) if self._clock.is_dated else float(last) + gap
            rows.append(NextItem(names[item], float(chances[at]), len(places), last, due))
        return rows

    def _number(self, name: str | None) -> int | None:
        return self._numbers.get(self._key_of(name or ""))

    def _commonest_first(self, items: Collection[int]) -> list[int]:
        return sorted(items, key=lambda item: (-self._counts[item], self._names[item]))

    def _amounts(self, items: Sequence[str | None], quantities: Sequence[float] | None) -> dict[int, float]:
        """By each item that is known."""
        if quantities is not None and self._found.sold is None:
            raise MiningError("quantities are for the fuzzy kinds")
        if quantities is not None and (
            len(quantities) != len(items) or not all(_is_amount(each) for each in quantities)
        ):
            raise MiningError("quantities must have a number above 0 for each of the items")
        amounts: dict[int, float] = {}
        for name, amount in zip(items, quantities or [1] * len(items), strict=True):
            if (item := self._number(name)) is not None:
                amounts[item] = amounts.get(item, 0) + float(amount)
        return amounts

    def _quantity(
        self, offer: int, asked: list[int], amounts: dict[int, float], weights: dict[int, int]
    ) -> float:
        sold = self._found.sold
        assert sold
        lines = [item for item in asked if sold.quantities.offsets[item] < sold.quantities.offsets[item + 1]]
        columns: list[Array] = [np.array([of.get(item, 0) for item in lines]) for of in (amounts, weights)]
        return quantity_for(sold, offer, np.array(lines, np.int64), *columns)

    def _usual_gap(self, item: int) -> float | None:
        assert self._found.customers
        return None if isnan(gap := float(self._found.customers.repeats.median_gap[item])) else gap

    def _times(self, codes: Array) -> list[Any]:
        return self._to_times(codes) if self._clock.type else [None] * len(codes)
