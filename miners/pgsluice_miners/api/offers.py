"""What to offer with a basket, from the items' partners. `sluice.recommend` adds up the same weights."""

from collections import Counter
from collections.abc import Iterable

from pgsluice_miners.api.records import Offer
from pgsluice_miners.incremental.miner import BasketMiner

# Of a larger basket, only so many of the commonest items are asked.
_MOST_ASKED = 200


class Recommender:
    def __init__(self, miner: BasketMiner) -> None:
        self._partners, self._baskets = miner.partners(), len(miner)
        self._names, self._counts = miner.members.names.tolist(), miner.tally.items.tolist()
        self._key_of = miner.options.key_of
        self._numbers = {key: number for number, key in enumerate(miner.members.keys)}

    def offers(self, items: Iterable[str], n: int) -> list[Offer]:
        partners, names, counts = self._partners, self._names, self._counts
        held = {self._numbers[key] for key in map(self._key_of, items) if key in self._numbers}
        totals: Counter[int] = Counter()
        # By offer: the item with the most weight for it, and where that pair is among the partners.
        reasons: dict[int, tuple[int, int]] = {}
        for item in sorted(held, key=lambda item: (-counts[item], names[item]))[:_MOST_ASKED]:
            for at in range(*partners.items.offsets[item : item + 2]):
                if (offer := int(partners.items.values[at])) not in held:
                    totals[offer] += int(partners.weights[at])
                    if offer not in reasons or partners.weights[at] > partners.weights[reasons[offer][1]]:
                        reasons[offer] = item, at
        offers = []
        for offer in sorted(totals, key=lambda offer: (-totals[offer], counts[offer], names[offer]))[
            : max(n, 0)
        ]:
            item, at = reasons[offer]
            confidence = int(partners.counts[at]) / counts[item]
            offers.append(Offer(names[offer], confidence, confidence * self._baskets / counts[offer]))
        return offers
