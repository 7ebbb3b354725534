"""Bonferroni's correction for all that could have been found, whether or not it passed the thresholds.

Lengths share the 0.05 unequally, 1/2, 1/6, 1/12 and so on, or the many long itemsets would drown the pairs.
These are Webb's layered critical values (2008). Each function gives the log of the factor on a p-value.
"""

import numpy as np
from scipy import special

from pgsluice_miners.core import Array

LOG_ALPHA = float(np.log(0.05))


def for_rules(members: int, lengths: Array, max_consequent: int) -> Array:
    """For rules that split itemsets of these lengths.

    >>> np.exp(for_rules(10, np.array([2, 3]), 1)).round().tolist()
    [180.0, 2160.0]
    """
    length = np.arange(2, lengths.max(initial=2) + 1)
    right = np.arange(1, min(max_consequent, length[-1]) + 1)
    splits = (special.comb(length[:, None], right) * (right < length[:, None])).sum(axis=1)
    by_length = _log_itemsets(members, length) + np.log(splits * length * (length - 1))
    factors: Array = by_length[lengths - 2]
    return factors


def for_pairs(by_length: Array) -> Array:
    """For rules between two graph patterns, by the relations on both sides. `by_length` counts patterns.

    Only those patterns count that were searched: whether one is frequent says nothing of what it goes with.

    >>> np.exp(for_pairs(np.array([10, 5]))).round().tolist()
    [200.0, 600.0, 300.0]
    """
    return _layered(np.convolve(by_length, by_length))


def for_graph_changes(by_length: Array, onsets: int) -> Array:
    """For graph patterns, by their relations. Each may rise or fall at any of so many onsets."""
    return _layered(by_length * 2.0 * onsets)


def for_changes(members: int, lengths: Array, onsets: int) -> Array:
    """For itemsets of these lengths, each of which may rise or fall at any of so many onsets."""
    factors: Array = _log_itemsets(members, lengths) + np.log(lengths * (lengths + 1.0) * 2 * onsets)
    return factors


def _layered(tests: Array) -> Array:
    layers = np.arange(len(tests)) + 1.0
    factors: Array = np.log(np.maximum(tests, 1) * layers * (layers + 1))
    return factors


def _log_itemsets(members: int, lengths: Array) -> Array:
    logs: Array = -special.betaln(members - lengths + 1, lengths + 1) - np.log(members + 1)
    return logs
