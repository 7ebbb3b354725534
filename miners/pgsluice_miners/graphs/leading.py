"""The rules between clusters that a reader should see first. Most of the others are true by construction."""

import numpy as np

from pgsluice_miners.core import Array, Ragged
from pgsluice_miners.graphs import interest
from pgsluice_miners.graphs.interest import Dialect
from pgsluice_miners.graphs.members import Members
from pgsluice_miners.graphs.results import GraphResults
from pgsluice_miners.graphs.sets import as_matrix, as_rows, as_sets
from pgsluice_miners.stats.contrast import Contrast, log_chance
from pgsluice_miners.stats.ranking import MOST_SHOWN, diverse_order

# A rule with more subjects than this is too long to lead.
_MOST_SUBJECTS = 8


def leading_rules(members: Members, found: GraphResults, dialect: Dialect) -> Array:
    """Their places: of those whose sides are about different things, the furthest above chance."""
    rules, sizes = found.rules.columns, found.clusters.columns["size"]
    at = np.flatnonzero(rules["has_lift"])
    if len(at) == 0:
        return at
    width, sides = len(members.counts), [side.take(at) for side in found.shown]
    left, right = (as_matrix(side, width) @ as_matrix(members.subjects, width) for side in sides)
    subjects = as_sets(left + right)
    both, given = sizes[rules["consequent_cluster"][at]], sizes[rules["antecedent_cluster"][at]]
    table = both, given, rules["consequent_count"][at], np.full(len(at), members.graphs)
    strength = -log_chance(Contrast(*np.array(table, float)[:, :, None]))
    is_apart = subjects.lengths == left.sum(axis=1) + right.sum(axis=1)
    kept = np.flatnonzero((strength > 0) & is_apart & (subjects.lengths <= _MOST_SUBJECTS))
    if len(kept) == 0:
        return kept

    def factors_of(side: Ragged) -> Array:
        own = Ragged(side.offsets, np.arange(len(side.values)))
        return own.reduced(np.minimum, interest.of_members(members, dialect, side.values))

    factors = factors_of(sides[0].take(kept)) * factors_of(sides[1].take(kept))
    order = diverse_order(as_rows(subjects.take(kept)), strength[kept] / subjects.lengths[kept])
    order = order[np.argsort(interest.tiers(factors[order]), kind="stable")]
    return at[kept[order[:MOST_SHOWN]]]
