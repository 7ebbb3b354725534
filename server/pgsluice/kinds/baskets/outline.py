"""A basket job's tree, as `pgsluice tree` shows it."""

import numpy as np

from pgsluice.kinds.base import Outline
from pgsluice.kinds.baskets.wording import Wording
from pgsluice_miners.baskets.index import Index
from pgsluice_miners.core.arrays import commonest_first
from pgsluice_miners.counts.results import ALWAYS
from pgsluice_miners.incremental.miner import BasketMiner
from pgsluice_miners.incremental.shard import ALL, Shard
from pgsluice_miners.trees.tree import tree_of


def outline(
    miner: BasketMiner, wording: Wording, lifetimes: dict[str, str], depth: int, width: int
) -> Outline:
    """`lifetimes` says, by a member's text, since when it is a pattern."""
    (baskets,), unit = miner.shards.map(Shard.listed_from, {0: (ALL, ALWAYS)}), miner.unit
    # With a minimum count of 1, every member is in it.
    (header, nodes, ends), members, _ = tree_of(
        Index.of(baskets), np.ones(len(baskets.times), np.int64), unit
    )
    which = f"shard 1 of {miner.shards.count}: " if miner.shards.count > 1 else ""
    result = Outline(
        f"{which}{len(ends):,} baskets, {len(nodes) - 1:,} nodes, {len(header):,} header entries",
        ["item", "count", "lifetime", "nodes"],
    )
    header = header[np.argsort(-header["count"], kind="stable")[: 4 * width]]
    linked, baskets = np.bincount(nodes["member"][1:]), nodes["high"] - nodes["low"]
    for entry, text in zip(header, wording.of(members[header["member"]]), strict=True):
        count = f"{entry['count'] / unit:,.2f}".removesuffix(".00")
        result.rows.append([text, count, lifetimes.get(text, "none"), f"{linked[entry['member']]:,}"])

    def add(parent: int, text: str) -> int:
        result.nodes[number := len(result.nodes)] = text
        result.edges.append((parent, number))
        return number

    result.nodes[0], level = "root", {0: 0}
    for _ in range(depth):
        parents, level = level, {}
        for parent, node in parents.items():
            children = np.flatnonzero(nodes["parent"] == node)
            for child in children[commonest_first(baskets[children])[:width]]:
                degree = f", degree {nodes['degree'][child] / unit:.3g}" if miner.book else ""
                (text,) = wording.of(members[nodes["member"][[child]]])
                level[add(parent, f"{text} ({baskets[child]:,}{degree})")] = child
            if len(children) > width:
                add(parent, f"… {len(children) - width:,} more")
    return result
