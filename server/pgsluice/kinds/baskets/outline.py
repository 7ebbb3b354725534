"""A basket job's tree, as `pgsluice tree` shows it."""

from operator import attrgetter

import numpy as np

from pgsluice.kinds.base import Outline
from pgsluice.kinds.baskets.wording import Wording
from pgsluice_miners.baskets.tree import ROOT
from pgsluice_miners.incremental.miner import BasketMiner


def outline(
    miner: BasketMiner, wording: Wording, lifetimes: dict[str, str], depth: int, width: int
) -> Outline:
    """`lifetimes` says, by a member's text, since when it is a pattern."""
    (tree,), unit = miner.shards.map(attrgetter("tree"), {0: ()}), miner.unit
    which = f"shard 1 of {miner.shards.count}: " if miner.shards.count > 1 else ""
    header, nodes = tree.header, tree.nodes
    members = np.flatnonzero(header.baskets)
    result = Outline(
        f"{which}{tree.baskets:,} baskets, {tree.node_count():,} nodes, {len(members):,} header entries",
        ["item", "count", "lifetime", "nodes"],
    )
    members = members[np.argsort(-header.weight[members], kind="stable")[: 4 * width]]
    for member, text in zip(members.tolist(), wording.of(members), strict=True):
        count = f"{header.weight[member] / unit:,.2f}".removesuffix(".00")
        result.rows.append([text, count, lifetimes.get(text, "none"), f"{len(tree.nodes_of(member)):,}"])

    result.nodes[ROOT], level = "root", [ROOT]
    for _ in range(depth):
        below = 1 + np.flatnonzero(
            np.isin(nodes.parent[1 : tree.used], level) & (nodes.baskets[1 : tree.used] > 0)
        )
        below = below[np.argsort(-nodes.baskets[below], kind="stable")]
        parents, level = level, []
        for parent in parents:
            children = below[nodes.parent[below] == parent]
            shown = children[:width]
            for node, text in zip(shown.tolist(), wording.of(nodes.member[shown]), strict=True):
                degree = f", degree {nodes.degree[node] / unit:.3g}" if miner.book else ""
                result.nodes[node] = f"{text} ({nodes.baskets[node]:,}{degree})"
                result.edges.append((parent, node))
                level.append(node)
            if len(children) > width:
                result.nodes[-1 - parent] = f"… {len(children) - width:,} more"
                result.edges.append((parent, -1 - parent))
    return result
