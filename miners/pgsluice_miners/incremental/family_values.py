"""What the items of a family bring in together."""

import numpy as np

from pgsluice_miners.baskets.values import as_floats
from pgsluice_miners.core import Array, sort_rows
from pgsluice_miners.counts.constraints import Constraints
from pgsluice_miners.findings import Insights
from pgsluice_miners.incremental.counter import Counted
from pgsluice_miners.incremental.miner import BasketMiner
from pgsluice_miners.itemsets.counting import values_together
from pgsluice_miners.options.shape import MEASURE


def family_values(miner: BasketMiner, view: Counted, found: Insights) -> Array:
    """Beside each insight, the value of the lines that count toward any of its family, each line once.

    NaN without values, and where two of the family's members can stand on one line, as an item and its
    category or an attribute do: a shard knows what a member's lines are worth, but not which they are.
    """
    if not miner.options.shape.has_values or not len(found.family):
        return np.full(len(found.family), np.nan)
    order = np.argsort(found.family, kind="stable")
    rows, families = sort_rows(view.members[found.rows[order]]), found.family[order].astype(np.int64) - 1
    values = as_floats(miner.whole.unchanged_history().summed(values_together, rows, families))
    constraints, roles = Constraints(miner.members.excluded_pairs), miner.members.roles
    for family, own in enumerate(np.split(rows, np.flatnonzero(np.diff(families)) + 1)):
        members = np.unique(own[own >= 0])
        if roles[members].max() >= MEASURE or not constraints.allow(members[None])[0]:
            values[family] = np.nan
    beside: Array = values[found.family - 1]
    return beside
