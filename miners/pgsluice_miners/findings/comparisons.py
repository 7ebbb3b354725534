"""What a rule must beat, as 2 × 2 tables: chance, each simpler rule, and its own items without their terms.

Simpler left sides make Webb's productive rules (2007), and the splits his self-sufficient itemsets (2010).
A rule's members stand in columns: the left side, the right side, and then both again without their terms.

>>> [comparison.total for comparison in with_simpler_rules(1, 2)][:3]
[[], [1], [2]]
"""

from collections.abc import Iterator
from itertools import islice, product
from typing import NamedTuple

from pgsluice_miners.findings.subsets import proper_subsets

# What terms may tell: the other side's terms, the right side's presence, or the left side's.
QUANTITY_CLAIMS = 3


class Comparison(NamedTuple):
    """The columns of the four itemsets that a `Contrast` counts."""

    group_hits: list[int]
    group: list[int]
    hits: list[int]
    total: list[int]


def with_simpler_rules(left: int, right: int) -> Iterator[Comparison]:
    """For sides of these lengths. The first comparison is with chance."""
    everything = list(range(left + right))
    x, y = everything[:left], everything[left:]
    # Among the baskets with any part of each side, the rest of the two sides must still go together.
    for part_of_x, part_of_y in product(proper_subsets(x), proper_subsets(y)):
        yield Comparison(everything, x + part_of_y, part_of_x + y, part_of_x + part_of_y)
    # Two unrelated rules side by side, a, c ⇒ b, d, would pass all of those.
    if right > 1:
        yield from (split for split in with_splits(left + right) if split.group != x)


def with_splits(length: int) -> Iterator[Comparison]:
    """With chance, for each way to split an itemset in two."""
    everything = list(range(length))
    for part in proper_subsets(everything):
        if 0 in part:
            yield Comparison(everything, part, [column for column in everything if column not in part], [])


def with_items_alone(left: int, right: int, claim: int) -> Iterator[Comparison]:
    """For one of the `QUANTITY_CLAIMS`. It takes the place of the comparison with chance."""
    columns, length = list(range(2 * (left + right))), left + right
    x, y = columns[:left], columns[left:length]
    any_x, any_y = columns[length : length + left], columns[length + left :]
    yield (
        Comparison(x + y, x + any_y, any_x + y, any_x + any_y),
        Comparison(x + any_y, x, any_x + any_y, any_x),
        Comparison(any_x + y, y, any_x + any_y, any_y),
    )[claim]
    yield from islice(with_simpler_rules(left, right), 1, None)
