"""The tree against the set of its paths' prefixes."""

from collections import Counter

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from pgsluice_miners.baskets.index import Index
from pgsluice_miners.core import Ragged
from pgsluice_miners.trees.tree import tree_of

members = st.integers(0, 4) | st.integers(0, 300)
baskets = st.one_of(
    st.dictionaries(members, degrees, max_size=size)
    for degrees in (st.just(1), st.integers(1, 2))
    for size in (4, 60)
)


def linked(nodes, link):
    while link >= 0:
        yield link
        link = nodes["link"][link]


@given(st.lists(baskets, max_size=20), st.integers(1, 3))
@example([{member: 1 + member % 3 for member in range(300)}, dict.fromkeys(range(299, 0, -2), 1)], 1)
def test_it_has_a_linked_node_for_each_prefix_and_knows_its_baskets(baskets, least):
    degrees = np.array([degree for basket in baskets for degree in basket.values()], np.uint16)
    rows = Ragged.of_lists([list(basket) for basket in baskets])._replace(degrees=degrees)
    index = Index(np.zeros(len(baskets)), rows.transposed(301))
    (header, nodes, ends), ranked, _ = tree_of(index, np.full(len(index), least), int(degrees.max(initial=1)))

    counts = {member: n for member, n in sum(map(Counter, baskets), Counter()).items() if n >= least}
    assert dict(zip(ranked[header["member"]], header["count"], strict=True)) == counts
    assert index.tids.lengths[ranked].tolist() == sorted(index.tids.lengths[ranked], reverse=True)

    expected, rank = {}, {member: place for place, member in enumerate(ranked)}
    for position, basket in enumerate(baskets):
        path = sorted((-degree, rank[member]) for member, degree in basket.items() if member in counts)
        for length in range(len(path) + 1):
            expected.setdefault(tuple(path[:length]), []).append(position)
    prefixes = [()]
    for node in nodes[1:]:
        prefixes.append((*prefixes[node["parent"]], (-node["degree"], node["member"])))
    below = [sorted(ends["first"][node["low"] : node["high"]]) for node in nodes]
    assert sorted(zip(prefixes, below, strict=True)) == sorted(({(): []} | expected).items())

    for entry in header:
        own = np.flatnonzero(nodes["member"] == entry["member"])
        assert sorted(linked(nodes, entry["link"])) == own.tolist()
