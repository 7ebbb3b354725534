"""What to offer with a basket. All the judgement is in the partners' weights, which this only adds up.

So does `sluice.recommend`, and `tests/acceptance/test_library.py` holds the two equal.
"""

from collections import defaultdict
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
        weights, confidences = defaultdict[int, list[int]](list), defaultdict[int, list[float]](list)
        for item in sorted(held, key=lambda item: (-counts[item], names[item]))[:_MOST_ASKED]:
            for at in range(*partners.items.offsets[item : item + 2]):
                weights[offer := int(partners.items.values[at])].append(int(partners.weights[at]))
                confidences[offer].append(int(partners.counts[at]) / counts[item])
        best = sorted(weights.keys() - held, key=lambda o: (-sum(weights[o]), counts[o], names[o]))
        shown = {o: confidences[o][weights[o].index(max(weights[o]))] for o in best[: max(n, 0)]}
        return [Offer(names[o], share, share * self._baskets / counts[o]) for o, share in shown.items()]
