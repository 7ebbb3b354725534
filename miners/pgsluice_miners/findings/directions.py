"""An insight keeps its direction, and its terms, until another rule for its items is clearly better.

Two items that sell about equally well would otherwise change sides with every few baskets.
"""

import numpy as np

from pgsluice_miners.core import Array, Dictionary, Strings, sort_rows
from pgsluice_miners.findings.counts import Counts
from pgsluice_miners.findings.pattern_counts import PatternCounts
from pgsluice_miners.findings.rules import RuleCandidates

# A confidence is clearly higher if by this factor, and by this many standard deviations.
_MARGIN, _DEVIATIONS = 1.1, 3

# Rules, as an itemset matrix for each side.
Sides = tuple[Array, Array]
NO_SIDES: Sides = (np.zeros((0, 1), np.int32), np.zeros((0, 1), np.int32))


def likeness(counts: PatternCounts, rules: RuleCandidates, shown: Sides) -> Array:
    """For each rule: 2 if it was shown, 1 if it was with other terms or none, and else 0."""
    sides = rules.left, rules.right
    items, shown_items = ((counts.items(left), counts.items(right)) for left, right in (sides, shown))
    return _are_among(sides, shown).astype(np.int8) + _are_among(items, shown_items)


def is_clearly_more_confident(counts: Counts, rules: RuleCandidates, others: RuleCandidates) -> Array:
    """Than the other rule for the same items.

    Two splits of an itemset differ only in their exceptions, so McNemar's test compares those.
    """
    own, theirs = (counts.count(each.left)[:, 0] - counts.count(each.rows)[:, 0] for each in (rules, others))
    is_beyond_noise = theirs - own > _DEVIATIONS * np.sqrt(theirs + own)
    clear: Array = is_beyond_noise & (rules.confidence > _MARGIN * others.confidence)
    return clear


def _are_among(rules: Sides, others: Sides) -> Array:
    known = Dictionary()
    numbers = Strings.of_numbers(*(known.add(Strings.of_rows(sort_rows(side))) for side in others))
    asked = Strings.of_numbers(*(known.find(Strings.of_rows(sort_rows(side))) for side in rules))
    return Dictionary(numbers).find(asked) >= 0
