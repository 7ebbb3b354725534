"""The tree against the set of its paths' prefixes."""

from collections import Counter

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from pgsluice_miners.baskets.tree import Node, Tree
from pgsluice_miners.core import Ragged

members = st.integers(0, 4) | st.integers(0, 300)
baskets = st.one_of(
    st.dictionaries(members, degrees, max_size=size)
    for degrees in (st.just(1), st.integers(1, 2))
    for size in (4, 60)
)


def ragged(rows):
    degrees = np.array([degree for row in rows for degree in row.values()], np.uint16)
    return Ragged.of_lists([list(row) for row in rows])._replace(degrees=degrees)


def walked(tree, node, path):
    for child in tree.children(node):
        yield (longer := (*path, (child.member, child.degree))), child.baskets
        yield from walked(tree, child, longer)


@given(st.lists(st.dictionaries(st.integers(0, 20), baskets | st.none()), min_size=1, max_size=4))
# Long paths are sorted in two other ways, the second only if their degrees are equal.
@example([{0: {member: 1 + member % 3 for member in range(300)}, 1: dict.fromkeys(range(299, 0, -2), 1)}])
def test_it_has_a_node_for_each_prefix(changes):
    tree, held = None, {}
    for change in changes:
        new = {key: basket for key, basket in change.items() if basket is not None}
        added = np.array(list(new), np.int64), ragged(new.values())
        if tree is None:
            tree = Tree.build(*added)
        else:
            tree.delete(np.array([key for key in change if held.pop(key, None) is not None], np.int64))
            tree.insert(*added)
        held |= new
        paths = [
            sorted(own.items(), key=lambda pair: (-pair[1], tree.rank[pair[0]])) for own in held.values()
        ]
        prefixes = Counter(tuple(path[: end + 1]) for path in paths for end in range(len(path)))
        assert dict(walked(tree, Node(), ())) == prefixes
        assert (tree.baskets, tree.node_count()) == (len(held), len(prefixes))
        assert tree.paths(np.array(list(held), np.int64)).tolist() == [[m for m, _ in path] for path in paths]
        tids, members_held = tree.tids(np.array(list(held), np.int64)), list(enumerate(held.values()))
        assert list(zip(tids.owners(), tids.values, tids.degrees, strict=True)) == sorted(
            (member, place, degree) for place, own in members_held for member, degree in own.items()
        )
        weights = sum(map(Counter, held.values()), Counter())
        assert {member: weight for member, weight in enumerate(tree.header().weight) if weight} == weights


def test_members_of_16_bits_make_room_for_a_higher_one():
    paths = Ragged.of_lists([[65_535, 3]]).crisp()
    tree = Tree.build(np.array([0]), paths._replace(values=paths.values.astype(np.uint16)))
    tree.insert(np.array([1]), Ragged.of_lists([[65_539, 3]]).crisp())
    assert tree.paths(np.arange(2)).tolist() == [[3, 65_535], [3, 65_539]]
    assert tree.node_count() == 3
