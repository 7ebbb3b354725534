"""A store of baskets whose patterns and rules follow inserts, updates and deletes, also in each segment."""

from collections.abc import Iterable, Mapping
from fractions import Fraction

import numpy as np

from pgsluice_miners.baskets.index import BasketList
from pgsluice_miners.core import stack_rows
from pgsluice_miners.counts.results import ALWAYS, Results, Window
from pgsluice_miners.errors import TooManyResults
from pgsluice_miners.findings import Bundles, Differences, find_bundles, find_differences, find_insights
from pgsluice_miners.incremental.candidates import Margins
from pgsluice_miners.incremental.counter import Counted, counted
from pgsluice_miners.incremental.insights import MeasuredInsights, NamedRule, measured, prices_of, sides_of
from pgsluice_miners.incremental.set_miner import SetMiner, Sizes
from pgsluice_miners.incremental.shards import Shards
from pgsluice_miners.incremental.store import BasketStore
from pgsluice_miners.options.maintenance import Maintenance
from pgsluice_miners.options.settings import MinerOptions, Thresholds

# A segment's patterns need this many baskets, whatever the job's own do.
LEAST_IN_SEGMENT = Fraction(5)
# All segments that tune themselves share this many results, and so aim at a fifth as many patterns.
_SEGMENT_RESULTS = 1_000_000
# With more changed baskets than this, or than a quarter of all, mining whole is cheaper than following them.
_MOST_FOLLOWED = 200_000


class BasketMiner(BasketStore):
    """Serves all four basket kinds. With `margins` None it takes no shortcuts, and mines whole each time."""

    def __init__(
        self,
        options: MinerOptions,
        margins: Margins | None = Margins(),  # noqa: B008
        shards: Shards | None = None,
    ) -> None:
        super().__init__(options, shards)
        self._margins, self.whole = margins, SetMiner(self, margins)
        self._segments: dict[str, SetMiner] = {}

    def update(
        self, thresholds: Thresholds, window: Window | None = None, maintenance: Maintenance = Maintenance.NOW
    ) -> Sizes:
        """Take in what was staged, and bring the results for all baskets up to date."""
        if window is None:
            self.window_start = ALWAYS
        self.apply(window)
        self.whole.maintenance, self._given = maintenance, thresholds
        return self.whole.mine(thresholds)

    def mine(
        self, thresholds: Thresholds, window: Window | None = None, maintenance: Maintenance = Maintenance.NOW
    ) -> Results:
        """`update`, and give all those results."""
        self.update(thresholds, window, maintenance)
        return self.whole.results()

    def segments(self) -> dict[str, SetMiner]:
        """The miner of each segment that has baskets."""
        names = self.segment_names()
        for gone in self._segments.keys() - names.keys():
            self.release(gone)
        known = self._segments
        self._segments = {
            name: known[name] if name in known else SetMiner(self, self._margins, name) for name in names
        }
        return self._segments

    def segment_thresholds(self, given: Thresholds) -> Thresholds:
        """What each segment is mined under."""
        if given.min_support is None:
            # By powers of two, so that one more segment seldom moves all the others.
            shares = 1 << max(len(self.segment_names()) - 1, 0).bit_length()
            given = given._replace(max_results=max(min(given.max_results, _SEGMENT_RESULTS) // shares, 1))
        return given._replace(min_count=max(given.min_count, LEAST_IN_SEGMENT), least_count=LEAST_IN_SEGMENT)

    def update_segments(
        self, given: Thresholds, whole: Sizes | Results, fixed: Mapping[str, Thresholds] | None = None
    ) -> dict[str, Sizes]:
        """After `update`, the same for each segment. `fixed` gives some their own thresholds."""
        thresholds, fixed = self.segment_thresholds(given), fixed or {}
        sizes, total = {}, len(whole.patterns) + len(whole.rules)
        for name, miner in self.segments().items():
            miner.maintenance = self.whole.maintenance
            sizes[name] = miner.mine(fixed.get(name, thresholds))
            total += sum(map(len, sizes[name]))
            if total > given.max_results and given.min_support is not None and not fixed:
                raise TooManyResults(given.max_results)
        return sizes

    def mine_segments(self, given: Thresholds, whole: Results) -> dict[str, Results]:
        """`update_segments`, and give all their results."""
        return {name: self._segments[name].results() for name in self.update_segments(given, whole)}

    def counted(self, results: Results, given: Thresholds | None = None) -> Counted:
        """What findings start from. It serves until the next change."""
        self.whole.unchanged_history()
        return counted(self, results, given or self._given)

    def insights(self, view: Counted, shown: Iterable[NamedRule] = ()) -> MeasuredInsights:
        """Those that were `shown` last time keep their direction, unless another is clearly better."""
        found = find_insights(view.counts, sides_of(self, view, shown))
        return measured(self, self.whole.unchanged_history(), view, found)

    def bundles(self, view: Counted) -> Bundles:
        return find_bundles(view.counts, prices_of(self, self.whole.unchanged_history(), view))

    def differences(self, view: Counted, segments: Mapping[str, Results]) -> Differences:
        rows = [view.numbered(results.patterns.rows) for results in segments.values()]
        return find_differences(view.counts, stack_rows(view.counts.patterns.rows, *rows))

    def _most_followed(self) -> int:
        if self._margins is None or len(self) == 0:
            return 0
        return (
            min(len(self) // 4, _MOST_FOLLOWED) // self.shards.count
            if self._margins.limit_cost
            else _MOST_FOLLOWED
        )

    def _follow(self, change: tuple[BasketList, ...] | None) -> None:
        if change is None:
            for miner in (self.whole, *self._segments.values()):
                miner.forget()
        elif any(len(baskets.times) for baskets in change):
            self.whole.apply(*change)
            if not self._segments:
                return
            touched = np.unique(np.concatenate([baskets.segments for baskets in change]))
            touched = touched[touched >= 0]
            names = self.members.segments.strings().take(touched).texts()
            for number, name in zip(touched, names, strict=True):
                if name in self._segments:
                    self._segments[name].apply(
                        *(baskets.take(np.flatnonzero(baskets.segments == number)) for baskets in change)
                    )

    def compact(self) -> None:
        self._follow(None)
        super().compact()
