"""A basket job's tree, as `pgsluice tree` shows it."""

from operator import attrgetter

import numpy as np

from pgsluice.kinds.base import Outline
from pgsluice.kinds.baskets.wording import Wording
from pgsluice_miners.baskets.tree import Node
from pgsluice_miners.incremental.miner import BasketMiner


def outline(
    miner: BasketMiner, wording: Wording, lifetimes: dict[str, str], depth: int, width: int
) -> Outline:
    """`lifetimes` says, by a member's text, since when it is a pattern."""
    (tree,), unit = miner.shards.map(attrgetter("tree"), {0: ()}), miner.unit
    which = f"shard 1 of {miner.shards.count}: " if miner.shards.count > 1 else ""
    header, members = tree.header(), np.flatnonzero(tree.holders)
    result = Outline(
        f"{which}{tree.baskets:,} baskets, {tree.node_count():,} nodes, {len(members):,} header entries",
        ["item", "count", "lifetime", "nodes"],
    )
    members = members[np.argsort(-header.weight[members], kind="stable")[: 4 * width]]
    for member, text in zip(members.tolist(), wording.of(members), strict=True):
        count = f"{header.weight[member] / unit:,.2f}".removesuffix(".00")
        result.rows.append([text, count, lifetimes.get(text, "none"), f"{header.nodes[member]:,}"])

    def add(parent: int, text: str) -> int:
        result.nodes[number := len(result.nodes)] = text
        result.edges.append((parent, number))
        return number

    result.nodes[0], level = "root", {0: Node()}
    for _ in range(depth):
        parents, level = level, {}
        for parent, node in parents.items():
            children = list(tree.children(node))
            for child in children[:width]:
                degree = f", degree {child.degree / unit:.3g}" if miner.book else ""
                (text,) = wording.of(np.array([child.member]))
                level[add(parent, f"{text} ({child.baskets:,}{degree})")] = child
            if len(children) > width:
                add(parent, f"… {len(children) - width:,} more")
    return result
