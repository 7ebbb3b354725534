"""A graph miner's results as rows of the result tables."""

from collections.abc import Mapping, Sequence

import numpy as np

from pgsluice.database import wire
from pgsluice.kinds.graphs.members import set_members
from pgsluice.publishing import Difference, Publication, Table
from pgsluice_miners.core import Array, Strings
from pgsluice_miners.graphs.miner import GraphMiner
from pgsluice_miners.graphs.results import Cluster, GraphResults, Pattern, Rule

PATTERN = Table("pattern", {"count": "int8"}, {"length": "int8", "pattern": "text"})
CLUSTER = Table(
    "cluster", {"size": "int8", "cohesion": "float8", "cohesion_exact": "bool"}, {"description": "text"}
)
LINK = Table("cluster_link", {}, {"parent_id": "int8", "child_id": "int8"})
RULE = Table(
    "rule",
    dict.fromkeys(
        ("count_offset", "antecedent_offset", "consequent_offset", "pattern_id", "antecedent_cluster"), "int8"
    ),
    dict.fromkeys(("consequent_cluster", "antecedent_id", "antecedent_length"), "int8")
    | {"antecedent": "text", "consequent": "text"},
)

_DTYPES = {str: object, int: np.int64, float: np.float64, bool: np.bool_}


def set_tables(
    publication: Publication, found: GraphResults, miner: GraphMiner, touched: list[str] | None
) -> None:
    """Only the keys `touched` have changed since the last run; None means that any may have.

    A pattern is known by its text, a cluster by its description, and a link or a rule by their ids.
    """
    if CLUSTER.name not in publication.memory:
        publication.clear("item", "term", "insight", "trend", "decline", "timeline", "period")
        publication.clear("partner", "partner_total")
    patterns, clusters = _columns(Pattern, found.patterns), _columns(Cluster, found.clusters)
    rules, sizes = _columns(Rule, found.rules), clusters["size"]

    # A job that was of another kind has patterns with items. They match none.
    texts = patterns["text"]
    pattern_ids = _set(
        publication,
        PATTERN,
        {"CASE WHEN items IS NULL THEN pattern END": texts},
        {"count": sizes[patterns["cluster"]], "length": patterns["length"], "pattern": texts},
    ).ids
    difference = _set(publication, CLUSTER, {"description": clusters["description"]}, clusters)
    ids = difference.ids
    set_members(publication, difference, found.members, miner, touched)
    links = {"parent_id": ids[found.parents.values], "child_id": ids[found.parents.owners()]}
    _set(publication, LINK, links, links)

    # A left side of one pattern goes by that pattern. So a rule keeps its id when its confidence reaches 1,
    # though its two clusters then become one.
    above, below, lone = (
        rules[name] for name in ("antecedent_cluster", "consequent_cluster", "antecedent_pattern")
    )
    key = {
        "coalesce(antecedent_id, antecedent_cluster)": np.where(lone < 0, ids[above], pattern_ids[lone]),
        "consequent_cluster": ids[below],
    }
    rules |= {
        "count_offset": sizes[below],
        "antecedent_offset": sizes[above],
        "consequent_offset": sizes[below],
        "pattern_id": pattern_ids[clusters["pattern"][below]],
        "antecedent_id": np.where(lone < 0, wire.NULL, pattern_ids[lone]),
        "antecedent_cluster": ids[above],
        "consequent_cluster": ids[below],
    }
    _set(publication, RULE, key, rules)


def _columns(kind: type, rows: Sequence[tuple[object, ...]]) -> dict[str, Array]:
    """Named tuples as an array for each field."""
    return {
        name: np.array([row[place] for row in rows], _DTYPES[type_])
        for place, (name, type_) in enumerate(kind.__annotations__.items())
    }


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
