"""A graph miner's results as rows of the result tables."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pgsluice.database import wire
from pgsluice.kinds.graphs.items import item_literals, set_items
from pgsluice.kinds.graphs.members import set_members
from pgsluice.publishing import Difference, Publication, Table
from pgsluice_miners.core import Array, Strings
from pgsluice_miners.graphs.miner import GraphMiner
from pgsluice_miners.graphs.results import GraphResults

PATTERN = Table(
    "pattern",
    {"count": "int8", "cluster_id": "int8"},
    {"length": "int8", "pattern": "text", "items": "text[]"},
)
CLUSTER = Table(
    "cluster", {"size": "int8", "cohesion": "float8", "cohesion_exact": "bool"}, {"description": "text"}
)
LINK = Table("cluster_link", {}, {"parent_id": "int8", "child_id": "int8"})
# A rule's text depends on what all graphs share, so it can change while the rule stays.
RULE = Table(
    "rule",
    dict.fromkeys(("count", "antecedent_count", "consequent_count", "antecedent_length"), "int8")
    | dict.fromkeys(("pattern_id", "consequent_id", "antecedent_cluster"), "int8")
    | {"antecedent": "text", "consequent": "text", "has_lift": "bool"},
    dict.fromkeys(("consequent_cluster", "antecedent_id"), "int8"),
)


class Ids(NamedTuple):
    patterns: dict[int, int]  # by the miner's number
    rules: Array


def set_tables(
    publication: Publication, found: GraphResults, miner: GraphMiner, touched: list[str] | None, least: int
) -> Ids:
    """Only the keys `touched` have changed since the last run; None means that any may have.

    An item needs `least` graphs.
    A pattern is known by its text, a cluster by its description, and a link or a rule by their ids.
    """
    if CLUSTER.name not in publication.memory:
        publication.clear(
            "term", "insight", "difference", "partner", "partner_total", "pattern_pack", "rule_pack"
        )
    set_items(publication, miner.contents(), least)
    patterns, clusters = dict(found.patterns.columns), found.clusters.columns
    rules, sizes = dict(found.rules.columns), clusters["size"]
    difference = _set(publication, CLUSTER, {"description": clusters["description"]}, clusters)
    ids = difference.ids
    set_members(publication, difference, found, miner, touched)
    links = {"parent_id": ids[found.parents.values], "child_id": ids[found.parents.owners()]}
    _set(publication, LINK, links, links)
    patterns |= {"count": sizes[patterns["cluster"]], "cluster_id": ids[patterns["cluster"]]}
    pattern_ids = _set_patterns(publication, miner, patterns)

    # A left side of one pattern goes by that pattern. So a rule keeps its id when its confidence reaches 1,
    # though its two clusters then become one.
    above, below = rules["antecedent_cluster"], rules["consequent_cluster"]
    left, right = (
        np.append(pattern_ids, wire.NULL)[rules[f"{side}_pattern"]] for side in ("antecedent", "consequent")
    )
    key = {
        "coalesce(antecedent_id, antecedent_cluster)": np.where(left == wire.NULL, ids[above], left),
        "consequent_cluster": ids[below],
    }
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
    by_number = dict(zip(patterns["number"].tolist(), pattern_ids.tolist(), strict=True))
    return Ids(by_number, _set(publication, RULE, key, rules).ids)


def _set_patterns(publication: Publication, miner: GraphMiner, patterns: Mapping[str, Array]) -> Array:
    """Returns their ids."""
    known = miner.readable.patterns

    def describe(at: Array) -> dict[str, Array]:
        items = item_literals(
            known.concepts.take(patterns["number"][at]), known.vocabulary.concepts.__getitem__
        )
        return {"length": patterns["length"][at], "pattern": patterns["text"][at], "items": items}

    # Patterns from the time when the job was of another kind match none.
    mirror = publication.mirror(PATTERN, ["CASE WHEN is_closed IS NULL THEN pattern END"])
    keys = Strings.of(patterns["text"])
    places, clusters = mirror.stored(keys, "cluster_id")
    difference = publication.set(mirror, keys, {name: patterns[name] for name in PATTERN.values}, describe)
    # Those that an earlier release stored have no items yet.
    difference.redescribed = places[clusters == wire.NULL]
    return difference.ids


def _set(
    publication: Publication, table: Table, key: Mapping[str, Array], columns: Mapping[str, Array]
) -> Difference:
    """`key` has one column of texts or several of ids, each under the SQL that reads it from a stored row."""
    first, *others = key.values()
    if others:
        keys = Strings.of_numbers(first, *others)
        mirror = publication.mirror(
            table,
            list(key),
            lambda *stored: Strings.of_numbers(*(wire.values(ids, "int8") for ids in stored)),
        )
    else:
        keys, mirror = Strings.of(first), publication.mirror(table, list(key))
    values = {name: columns[name] for name in table.values}
    return publication.set(mirror, keys, values, lambda at: {name: columns[name][at] for name in table.fixed})
