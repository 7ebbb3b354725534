"""How much a finding on graphs is likely to tell a reader. This orders findings, and tests none.

The strongest associations in any language are its grammar and its set phrases. They are true, so they stay,
but behind what speaks of the subject. A document's field that looks like noise is in no insight. It may still
have a trend, as when one value suddenly repeats.
"""

import re
from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np

from pgsluice_miners.core import Array, Ragged
from pgsluice_miners.core.arrays import renumbering
from pgsluice_miners.graphs.members import Members
from pgsluice_miners.graphs.model import Concept
from pgsluice_miners.graphs.sets import crossed

# Factors on a finding's strength: for a side that says little; for a set phrase; for a word that only repeats
# the name of an attribute; and for a side that relates two telling concepts.
_LITTLE, _PHRASE, _ECHO, _STATEMENT = 0.001, 0.02, 0.2, 2.0
# Words that start with the same letters, so many of them, are taken for forms of one.
_STEM = 4


class Dialect(NamedTuple):
    """What a format knows of its graphs."""

    says_little: Callable[[Concept], bool] = lambda concept: False
    modifiers: Collection[str] | None = ()  # the relations that join the words of a phrase; None for all
    noise: Collection[str] = ()  # fields of documents


def tiers(factors: Array) -> Array:
    """0 for the findings that come first, 1 for set phrases, and 2 for those with a side that says little."""
    return np.digitize(-factors, [-_PHRASE * _STATEMENT**2, -_LITTLE * _STATEMENT])


def without_noise(members: Members, dialect: Dialect, chosen: Array) -> Array:
    """The `chosen` members that name no field that looks like noise."""
    return chosen[of_members(members, dialect, chosen) > _LITTLE] if dialect.noise else chosen


def telling_parts(members: Members, dialect: Dialect, chosen: Array) -> Array:
    """For each of the `chosen` members, how many of its concepts or fields say something."""
    subjects = members.subjects.take(chosen)
    used, places = np.unique(subjects.values, return_inverse=True)

    def tells(subject: int) -> bool:
        if members.lengths[subject]:
            return members.relation(subject) not in dialect.noise
        return members.is_attribute[subject] or not dialect.says_little(members.concept(subject))

    return subjects.where(np.array(list(map(tells, used.tolist())), np.bool_)[places]).lengths


def of_members(members: Members, dialect: Dialect, chosen: Array) -> Array:
    """The factor for each of the `chosen` members."""
    telling = telling_parts(members, dialect, chosen)
    if members.has_fields:
        return np.where(telling < members.subjects.lengths[chosen], _LITTLE, 1.0)
    return np.select([telling == 0, telling == 1], [_LITTLE, 1.0], _STATEMENT)


def of_sides(members: Members, dialect: Dialect, sides: Array) -> Array:
    """The factor for each row of `sides`, for what each side says by itself."""
    used, places = renumbering(sides.ravel(), len(members.counts))
    factors: Array = of_members(members, dialect, used)[places[sides]].prod(axis=1)
    return factors


def of_rules(members: Members, dialect: Dialect, sides: Array, counts: Array) -> Array:
    """The factor for what two sides say together, which is at most 1. `counts` has the graphs with both."""
    factors = np.ones(len(sides))
    for rule in np.flatnonzero(members.is_attribute[sides].sum(axis=1) == 1).tolist():
        words, attribute = sorted(sides[rule].tolist(), key=members.is_attribute.__getitem__)
        if not members.has_fields and _stems(members, words) <= _stems(members, attribute):
            factors[rule] *= _ECHO
    factors[joining(members, dialect, sides, counts) >= 0] *= _PHRASE
    return factors


def joining(members: Members, dialect: Dialect, sides: Array, counts: Array) -> Array:
    """For each row of `sides`, the pattern that makes them one phrase in most of their graphs, or −1."""
    lengths = members.lengths[members.frequent]
    if dialect.modifiers is None:
        phrases = members.frequent[(lengths == 1) | (lengths == 2)]
    else:
        edges = members.frequent[lengths == 1]
        phrases = edges[
            np.array([members.relation(e) in dialect.modifiers for e in edges.tolist()], np.bool_)
        ]
    # Each phrase is listed under every two of its concepts, and looked up by one from each side.
    starts, one, other = crossed(*[members.concepts.take(phrases)] * 2)
    ends, places = np.unique((one.astype(np.int64) << 32 | other)[one != other], return_inverse=True)
    by_ends = Ragged.of_pairs(places, phrases.repeat(np.diff(starts))[one != other], len(ends))
    starts, one, other = crossed(*map(members.concepts.take, sides.T))
    asked = one.astype(np.int64) << 32 | other
    places = np.searchsorted(ends, asked)
    at = np.flatnonzero(np.append(ends, -1)[places] == asked)
    joined = by_ends.take(places[at])
    rule, phrase = (np.searchsorted(starts, at, "right") - 1).repeat(joined.lengths), joined.values
    at = np.flatnonzero(2 * members.counts[phrase] > counts[rule])
    rule, phrase = rule[at], phrase[at]
    found = np.full(len(sides), -1)
    if len(rule):
        with_it = members.counted.count(np.column_stack([sides[rule], phrase]))[:, 0]
        at = np.lexsort((-phrase, with_it))
        at = at[2 * with_it[at] > counts[rule[at]]]
        found[rule[at]] = phrase[at]
    return found


def _stems(members: Members, member: int) -> set[str]:
    names = (
        referent or type for type, referent in map(members.concept, members.concepts.row(member).tolist())
    )
    return {word[:_STEM] for name in names for word in re.findall(r"[^\W_]+", name.lower())}
