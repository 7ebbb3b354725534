"""A pattern's code, and the canonical one among the codes of a pattern.

A code is a row with a number for each relation: `edge << 8 | source << 4 | target`, where `edge` is a rank
in the vocabulary and the others count the pattern's concepts from 0. The edges tell the concepts' labels.
As in gSpan (Yan and Han, 2002), the canonical code is the least one. Only ties make its search branch.
"""

import numpy as np

from pgsluice_miners.core import Array, kernel

# Four bits number the 16 concepts that 15 relations can join.
MAX_LENGTH = 15

_ABOVE_ALL = 1 << 62
_NUMBERED, _CHOICE, _USED, _TRIED_LEAF = 16, 17, 18, 19


def canonical(codes: Array) -> Array:
    """The same patterns, with equal rows exactly where they are isomorphic.

    >>> canonical(np.array([[0x701, 0x312], [0x320, 0x712]])).tolist() == [[0x301, 0x720]] * 2
    True
    """
    codes = np.ascontiguousarray(codes, np.int64)
    least = np.full(codes.shape, _ABOVE_ALL, np.int64)
    _least_codes(codes, least, np.empty((codes.shape[1] + 1, 20), np.int64), np.empty(16, np.int64))
    return least


@kernel
def _least_codes(codes: Array, least: Array, states: Array, degrees: Array) -> None:
    """List the relations so that each touches an earlier one, numbering concepts as they come up.

    The least such list depends on the pattern's shape alone. It is found a relation at a time, going back
    over ties. Row d of `states` has the concepts' new numbers, and the search's state, after d relations.
    """
    length = codes.shape[1]
    for row in range(codes.shape[0]):
        for concept in range(16):
            states[0, concept] = -1
            degrees[concept] = 0
        for relation in range(length):
            degrees[codes[row, relation] >> 4 & 15] += 1
            degrees[codes[row, relation] & 15] += 1
        states[0, _NUMBERED] = states[0, _USED] = states[0, _TRIED_LEAF] = 0
        states[0, _CHOICE] = -1
        depth = 0
        while depth >= 0:
            lowest, chosen, chosen_leaf = _ABOVE_ALL, -1, False
            for relation in range(states[depth, _CHOICE] + 1, length):
                code = codes[row, relation]
                source, target = code >> 4 & 15, code & 15
                first, second = states[depth, source], states[depth, target]
                numbered = states[depth, _NUMBERED]
                if states[depth, _USED] >> relation & 1 or (depth > 0 and first < 0 and second < 0):
                    continue
                leaf = depth > 0 and (degrees[source] == 1 or degrees[target] == 1)
                # Tied leaves hang from one concept by one edge, so they can be swapped: one stands for all.
                if leaf and states[depth, _TRIED_LEAF]:
                    continue
                if first < 0:
                    first = numbered
                    numbered += 1
                if second < 0:
                    second = first if source == target else numbered
                code = code >> 8 << 8 | first << 4 | second
                if code < lowest:
                    lowest, chosen, chosen_leaf = code, relation, leaf
            if chosen < 0 or lowest > least[row, depth]:
                depth -= 1
                continue
            if lowest < least[row, depth]:
                least[row, depth] = lowest
                for later in range(depth + 1, length):
                    least[row, later] = _ABOVE_ALL
            states[depth, _CHOICE] = chosen
            states[depth, _TRIED_LEAF] |= chosen_leaf
            if depth + 1 < length:
                for concept in range(16):
                    states[depth + 1, concept] = states[depth, concept]
                first, second = lowest >> 4 & 15, lowest & 15
                states[depth + 1, codes[row, chosen] >> 4 & 15] = first
                states[depth + 1, codes[row, chosen] & 15] = second
                states[depth + 1, _NUMBERED] = max(states[depth, _NUMBERED], first + 1, second + 1)
                states[depth + 1, _USED] = states[depth, _USED] | 1 << chosen
                states[depth + 1, _CHOICE] = -1
                states[depth + 1, _TRIED_LEAF] = 0
                depth += 1
