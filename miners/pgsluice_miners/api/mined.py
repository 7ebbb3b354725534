"""What the library returns, from a miner's arrays."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from html import escape
from typing import Any

import numpy as np

from pgsluice_miners.api.cells import customer_of, text_of
from pgsluice_miners.api.columns import PatternTable, RuleTable
from pgsluice_miners.api.findings import Later, findings_of
from pgsluice_miners.api.memory import Memory
from pgsluice_miners.api.moments import ToTimes
from pgsluice_miners.api.records import (
    Bundle,
    Change,
    Difference,
    FollowUp,
    Insight,
    Item,
    NextItem,
    Offer,
    Pattern,
    Rule,
    Substitute,
)
from pgsluice_miners.api.tables import Backend, Records
from pgsluice_miners.baskets.days import Clock
from pgsluice_miners.counts.results import ALWAYS, Results, Rules
from pgsluice_miners.errors import MiningError
from pgsluice_miners.incremental.miner import BasketMiner
from pgsluice_miners.incremental.set_miner import SetMiner
from pgsluice_miners.incremental.store import BasketStore
from pgsluice_miners.options.settings import Thresholds

# What gives the rules, if the results don't have them yet.
LaterRules = Callable[[], Rules] | None


@dataclass(frozen=True, repr=False)
class Mined:
    """Patterns, rules and findings. The findings are worked out when one is first asked for."""

    patterns: Records[Pattern]  # the highest count first
    rules: Records[Rule]  # the most confident first
    # As given, or as chosen.
    min_support: float
    min_count: float
    max_length: int
    max_basket_size: int | None
    left_out_baskets: int  # for their size
    baskets: int
    _findings: Later = field(compare=False)
    window_start: Any = None
    segments: dict[str, "Mined"] = field(default_factory=dict)

    @property
    def insights(self) -> Records[Insight]:
        return self._findings.get().insights

    @property
    def trends(self) -> Records[Change]:
        return self._findings.get().trends

    @property
    def declines(self) -> Records[Change]:
        return self._findings.get().declines

    @property
    def differences(self) -> Records[Difference]:
        return self._findings.get().differences

    @property
    def bundles(self) -> Records[Bundle]:
        return self._findings.get().bundles

    @property
    def follow_ups(self) -> Records[FollowUp]:
        return self._findings.get().follow_ups

    @property
    def items(self) -> Records[Item]:
        """The true items, the commonest first."""
        return Records(Item, self._findings.get().recommender.items())

    def recommend(
        self,
        items: Iterable[object],
        n: int = 5,
        *,
        among: Iterable[object] | None = None,
        quantities: Iterable[float] | None = None,
    ) -> Records[Offer]:
        """`n` items on offer to go with this basket, the best first. With its `quantities`, also how many."""
        if isinstance(items, str) or isinstance(among, str):
            raise MiningError(
                f"{'items' if isinstance(items, str) else 'among'} must be a list, not a string"
            )
        asked = (
            None if among is None else map(text_of, among),
            None if quantities is None else list(quantities),
        )
        return Records(Offer, self._findings.get().recommender.offers(list(map(text_of, items)), n, *asked))

    def substitutes(self, item: object) -> Records[Substitute]:
        """What to offer instead of this item, the best first."""
        return Records(Substitute, self._findings.get().recommender.substitutes(text_of(item)))

    def next_items(self, customer: object, n: int = 10) -> Records[NextItem]:
        """The `n` items that this customer will most likely buy next."""
        return Records(NextItem, self._findings.get().recommender.next_items(customer_of(customer), n))

    def to_frame(self, backend: Backend = "pandas") -> Any:
        """The rules. Each of the other lists has this method too."""
        return self.rules.to_frame(backend)

    def __repr__(self) -> str:
        return f"{self._summary()}\n{self.rules or self.patterns!r}"

    def _repr_html_(self) -> str:
        return f"<p>{escape(self._summary())}</p>{(self.rules or self.patterns)._repr_html_()}"

    def _summary(self) -> str:
        outsize = f" ({self.left_out_baskets:,} outsize ones are left out)" * bool(self.left_out_baskets)
        totals = f"{len(self.patterns):,} patterns and {len(self.rules):,} rules"
        return f"{totals} in {self.baskets:,} baskets{outsize}, at min_support {self.min_support:g}"


def mined_of(
    miner: BasketMiner,
    results: Results,
    given: Thresholds,
    clock: Clock,
    to_times: ToTimes,
    memory: Memory | None = None,
    rules: LaterRules = None,
) -> Mined:
    """For the `results` that the miner has just given."""
    whole = mined_of_set(miner, miner.whole, results, given, to_times, rules)
    segments, in_segment = miner.mine_segments(given, results), miner.segment_thresholds(given)
    findings = partial(findings_of, miner, results, segments, clock, to_times, given, memory or Memory())
    return replace(
        whole,
        _findings=Later(findings),
        window_start=None if miner.window_start == ALWAYS else to_times(np.array([miner.window_start]))[0],
        segments={
            name: mined_of_set(miner, own, segments[name], in_segment, to_times)
            for name, own in miner.segments().items()
        },
    )


def mined_of_set(
    store: BasketStore,
    miner: SetMiner,
    results: Results,
    given: Thresholds,
    to_times: ToTimes,
    rules: LaterRules = None,
) -> Mined:
    """Without findings."""
    patterns, chosen = PatternTable(store, results, to_times), miner.in_force(given)
    return Mined(
        Records(Pattern, patterns),
        Records(Rule, RuleTable(patterns, rules or (lambda: results.rules))),
        float(results.min_support),
        float(chosen.min_count),
        chosen.max_length,
        store.options.max_basket_size or None,
        store.outsize_baskets,
        len(miner),
        Later("a segment has only patterns and rules: findings are those of all baskets"),
    )
