"""The rules of any itemsets, over the whole history, that meet a job's confidence, targets and length.

Moving a member to the right side never raises the confidence, so only confident rules are split further.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pgsluice_miners.core import Array, stack_rows
from pgsluice_miners.findings.pattern_counts import PatternCounts
from pgsluice_miners.options.min_count import reaches


class RuleCandidates(NamedTuple):
    left: Array  # an itemset matrix
    right: Array
    itemset: Array  # the place of the one that it splits
    confidence: Array

    @classmethod
    def joined(cls, parts: Sequence["RuleCandidates"]) -> "RuleCandidates":
        left, right, itemset, confidence = zip(_NO_RULES, *parts, strict=True)
        return cls(stack_rows(*left), stack_rows(*right), np.concatenate(itemset), np.concatenate(confidence))

    @property
    def rows(self) -> Array:
        """Both sides, each with its padding."""
        return np.hstack([self.left, self.right])

    def take(self, at: Array) -> "RuleCandidates":
        return RuleCandidates(*(column[at] for column in self))


_NO_RULES = RuleCandidates(
    np.zeros((0, 1), np.int32), np.zeros((0, 1), np.int32), np.zeros(0, np.int64), np.zeros(0)
)


def confident_rules(counts: PatternCounts, rows: Array) -> RuleCandidates:
    given, lengths, found = counts.given, (rows >= 0).sum(axis=1), []
    may_follow = counts.constraints.are_targets(counts.items(rows))
    together = np.zeros(len(rows), np.int64)
    together[lengths > 1] = counts.degrees(rows[lengths > 1])[:, 0]

    def split(at: Array, length: int, right: list[int]) -> None:
        for column in range(max(right, default=-1) + 1, length):
            own, columns = at[may_follow[at, column]], [*right, column]
            left = np.delete(rows[own, :length], columns, axis=1)
            base = counts.degrees(left)[:, 0].astype(np.int64)
            keep = reaches(together[own], given.min_confidence, base)
            own = own[keep]
            found.append(RuleCandidates(left[keep], rows[own][:, columns], own, together[own] / base[keep]))
            if len(own) and len(columns) < min(given.max_consequent, length - 1):
                split(own, length, columns)

    for length in np.unique(lengths[lengths > 1]).tolist():
        split(np.flatnonzero(lengths == length), length, [])
    return RuleCandidates.joined(found)
