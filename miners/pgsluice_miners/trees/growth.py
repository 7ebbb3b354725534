"""FP-growth, UDP-growth and growth from the fuzzy FP-tree. `tree` names the papers.

For each member of a header table, follow its node links and gather the paths through those nodes. The
commoner members that have a lifetime among these paths make longer patterns. They are the header of its
conditional tree, which is mined in turn. A member without a lifetime there has none in a longer pattern,
which occurs in fewer baskets and to no higher degree.

A pattern costs a step for each node on those paths, and one for each end below its nodes.

>>> from pgsluice_miners.core import Ragged
>>> index = Index(np.zeros(3), Ragged.of_lists([[0, 1], [0, 1], [2]]).crisp())
>>> grow(index, Goal(np.full(3, 2), np.arange(3), unit=1, max_length=4, limit=10)).rows().tolist()
[[0, -1], [1, -1], [0, 1]]
"""

import numpy as np

from pgsluice_miners.baskets.index import Index
from pgsluice_miners.core import Array, kernel, workers
from pgsluice_miners.counts.constraints import is_excluded_pair
from pgsluice_miners.counts.grown import Goal, Grown
from pgsluice_miners.errors import TooManyResults
from pgsluice_miners.trees.tree import ENTRY, Base, Tree, build, header_of, tree_of


def grow(index: Index, goal: Goal, wanted: Array | None = None) -> Grown:
    """Mine an index. With `wanted`, by member, an itemset must hold one of those."""
    # The wanted members rank last, so growing from them alone finds every itemset that holds one.
    tree, members, base = tree_of(index, goal.minima, goal.unit, wanted)
    singles = members[tree.header["member"]]
    heads = np.arange(len(singles)) if wanted is None else np.flatnonzero(wanted[singles])
    columns = [tree.header[name] for name in ("start", "last", "count")]
    parts = [(np.column_stack([np.full(len(singles), -1), singles, *columns])[heads], len(members))]
    if goal.max_length > 1 and len(heads) <= goal.limit:
        ranked, tasks = goal._replace(items=goal.items[members]), workers.task_count(len(base.members))

        def task(first: int) -> tuple[Array, int]:
            return _grow(tree, members, heads[first::tasks].copy(), ranked, Base(*map(np.empty_like, base)))

        parts += workers.map(task, range(tasks))
    grown = Grown([(table[:, :-1], table[:, -1]) for table, _ in parts], sum(met for _, met in parts))
    if len(grown) > goal.limit:
        raise TooManyResults(goal.limit)
    return grown


@kernel
def _grow(whole: Tree, members: Array, heads: Array, goal: Goal, room: Base) -> tuple[Array, int]:
    """Grow from these places in the header, until all is found or the limit is passed.

    `members` and the goal's items are by rank.
    Returns a table for `Grown`, with the counts as a last column, and how many itemsets were counted.
    """
    items = goal.items
    entries, places = np.zeros(len(members), ENTRY), np.full(len(members), -1)
    found, examined = [(0, 0, 0, 0, 0)][:0], 0
    # The patterns to grow from: a tree, the place of the last member in its header, the row, and the length.
    waiting = [(whole, place, -2 - members[whole.header[place].member], 1) for place in heads]
    while waiting and len(found) <= goal.limit:
        tree, place, row, length = waiting.pop()
        base, item = _pattern_base(tree, place, goal, room), items[tree.header[place].member]
        (header, met), first = header_of(base, goal.minima, entries), len(found)
        examined += met
        for entry in header:
            if not is_excluded_pair(goal.excluded_pairs, items[entry.member], item):
                header[len(found) - first] = entry
                found.append((row, members[entry.member], entry.start, entry.last, entry.count))
        if len(found) - first > 1 and length + 1 < goal.max_length:
            conditional = build(base, header[: len(found) - first], places)
            for place in range(len(found) - first):
                waiting.append((conditional, place, first + place, length + 1))
    table = np.empty((len(found), 5), np.int64)
    for row, values in enumerate(found):
        table[row] = values
    return table, examined


@kernel
def _pattern_base(tree: Tree, place: int, goal: Goal, room: Base) -> Base:
    """The paths through a member's nodes, with only the commoner members, to no more than its degree."""
    (paths, members, degrees), minima, nodes, head = room, goal.minima, tree.nodes, tree.header[place]
    link, used = head.link, 0
    # Paths are climbed from below, so they are written from the far end.
    low = high = len(members)
    while link >= 0:
        node, before = nodes[link], -1
        for end in tree.ends[node.low : node.high]:
            # A longer pattern starts no earlier.
            if end.last < head.start:
                continue
            # A crisp path has its commoner members above the node. A fuzzy one may have some below it too.
            if (lowest := end.node if goal.unit > 1 else link) != before:
                at, high = lowest, low
                while at:
                    if nodes[at].member < head.member:
                        low -= 1
                        members[low], degrees[low] = nodes[at].member, min(nodes[at].degree, node.degree)
                    at = nodes[at].parent
            path = paths[max(used - 1, 0)]
            if lowest == before and minima[end.first] == minima[path.first]:
                # Baskets with one minimum count need no order in time, so they go on as one path.
                path.baskets += end.baskets
                path.first, path.last = min(path.first, end.first), max(path.last, end.last)
            else:
                paths[used] = end
                paths[used].low, paths[used].high = low, high
                used, before = used + 1, lowest
        link = node.link
    paths = paths[:used]
    return Base(paths if minima[0] == minima[-1] else paths[np.argsort(paths["first"])], members, degrees)
