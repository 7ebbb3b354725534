"""A graph miner's results as rows of the result tables."""

from typing import NamedTuple

import numpy as np

from pgsluice.database import wire
from pgsluice.kinds.graphs.items import item_literals
from pgsluice.kinds.graphs.members import set_members
from pgsluice.publishing import Columns, Publisher, Rows, Table, number_keys
from pgsluice_miners.core import Array, Strings
from pgsluice_miners.graphs.miner import GraphMiner
from pgsluice_miners.graphs.results import GraphResults

PATTERN = Table(
    "pattern",
    # Patterns from the time when the job was of another kind match none.
    ["CASE WHEN is_closed IS NULL THEN pattern END"],
    {"count": "int8", "cluster_id": "int8"},
    {"length": "int8", "pattern": "text", "items": "text[]"},
)
CLUSTER = Table(
    "cluster",
    ["description"],
    {"size": "int8", "cohesion": "float8", "cohesion_exact": "bool"},
    {"description": "text"},
)
LINK = Table(
    "cluster_link",
    ["parent_id", "child_id"],
    {},
    {"parent_id": "int8", "child_id": "int8"},
    to_keys=number_keys,
)
# A rule's text depends on what all graphs share, so it can change while the rule stays.
RULE = Table(
    "rule",
    # A left side of one pattern goes by that pattern. So a rule keeps its id when its confidence reaches 1,
    # though its two clusters then become one.
    ["coalesce(antecedent_id, antecedent_cluster)", "consequent_cluster"],
    dict.fromkeys(("count", "antecedent_count", "consequent_count", "antecedent_length"), "int8")
    | dict.fromkeys(("pattern_id", "consequent_id", "antecedent_cluster"), "int8")
    | {"antecedent": "text", "consequent": "text", "has_lift": "bool"},
    dict.fromkeys(("consequent_cluster", "antecedent_id"), "int8"),
    to_keys=number_keys,
)


class Published(NamedTuple):
    """Columns as the miner has them and as they are stored, with `id`."""

    patterns: Columns
    rules: Columns


def set_tables(
    publisher: Publisher, found: GraphResults, miner: GraphMiner, touched: list[str] | None
) -> Published:
    """Only the keys `touched` have changed since the last run; None means that any may have."""
    if not publisher.knows(CLUSTER):
        publisher.clear(
            "term", "partner", "offer", "substitute", "sold_quantity", "pattern_pack", "rule_pack"
        )
    patterns, clusters = dict(found.patterns.columns), found.clusters.columns
    rules, sizes = dict(found.rules.columns), clusters["size"]
    difference = publisher.set(CLUSTER, Rows.of(CLUSTER, Strings.of(clusters["description"]), clusters))
    ids, known = difference.ids, miner.readable.patterns
    set_members(publisher, difference, found, miner, touched)
    links = {"parent_id": ids[found.parents.values], "child_id": ids[found.parents.owners()]}
    publisher.set(LINK, Rows.of(LINK, Strings.of_numbers(*links.values()), links))

    def describe(at: Array) -> Columns:
        items = item_literals(
            known.concepts.take(patterns["number"][at]), known.vocabulary.concepts.__getitem__
        )
        return {"length": patterns["length"][at], "pattern": patterns["text"][at], "items": items}

    patterns |= {"count": sizes[patterns["cluster"]], "cluster_id": ids[patterns["cluster"]]}
    difference = publisher.set(PATTERN, Rows(Strings.of(patterns["text"]), patterns, describe))
    # A rebuild writes all columns of the patterns that it changes, as an upgrade leaves some empty.
    difference.redescribed = touched is None and difference.changed["cluster_id"]
    pattern_ids = patterns["id"] = difference.ids

    above, below = rules["antecedent_cluster"], rules["consequent_cluster"]
    left, right = (
        np.append(pattern_ids, wire.NULL)[rules[f"{side}_pattern"]] for side in ("antecedent", "consequent")
    )
    rules |= {
        "count": sizes[below],
        "antecedent_count": sizes[above],
        "consequent_count": np.where(right == wire.NULL, rules["consequent_count"], wire.NULL),
        "pattern_id": pattern_ids[clusters["pattern"][below]],
        "antecedent_id": left,
        "consequent_id": right,
        "antecedent_cluster": ids[above],
        "consequent_cluster": ids[below],
    }
    keys = Strings.of_numbers(np.where(left == wire.NULL, ids[above], left), ids[below])
    return Published(patterns, rules | {"id": publisher.set(RULE, Rows.of(RULE, keys, rules)).ids})
