"""Columns and fields that are better passed over. `18_identifying.sql` knows which identify someone."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from psycopg import sql

from pgsluice.database import Connection, value
from pgsluice.formats import document
from pgsluice.formats.limits import GraphError
from pgsluice.guessing.sample import SQL, Given
from pgsluice_miners.graphs.model import Graph

_MOST_DOCUMENTS = 2_000


def identifying_columns(
    connection: Connection, source: str, key: str, names: Sequence[str]
) -> dict[str, str]:
    """How each does."""
    found: dict[str, str] = dict(
        connection.execute(SQL["identifying"], {"source": source, "key": key, "names": names}).fetchall()
    )
    return {name: found[name] for name in names if name in found}


def passed_over(connection: Connection, reasons: Mapping[str, str]) -> str | None:
    """The sentence that names them, if there are any."""
    listed = json.dumps([{"name": name, "reason": reason} for name, reason in reasons.items()])
    sentence: str | None = value(connection, "SELECT sluice_internal.passed_over(%s)", [listed])
    return sentence


def fields_to_ignore(connection: Connection, source: str, job: Given) -> tuple[list[str], dict[str, str]]:
    """Of a job's documents: the fields that are noise, and how the others identify someone."""
    from pgsluice_miners.graphs.miner import GraphMiner
    from pgsluice_miners.graphs.noise import NUMBER, noisy_fields

    # The first documents of a sorted file would all have one year or country.
    query = sql.SQL(
        "SELECT d FROM (SELECT {}::text FROM {}) s(d) WHERE d <> '' ORDER BY hashtext(d) LIMIT {}"
    )
    rows = connection.execute(
        query.format(sql.Identifier(job["graph_column"]), sql.SQL(source), _MOST_DOCUMENTS)
    )
    graphs = []
    for (text,) in rows:
        with suppress(GraphError):  # The run will reject it.
            graphs.append(document.read(text))
    miner = GraphMiner()
    miner.apply((str(number), graph) for number, graph in enumerate(graphs))
    noise = sorted(noisy_fields(miner.contents()))
    reasons = {}
    for path, values in sorted(_values_by_path(graphs).items()):
        form = "number" if all(map(NUMBER.fullmatch, set(values) - {"true", "false"})) else "text"
        if reason := value(
            connection, "SELECT sluice_internal.identifying(%s, %s, %s)", [path, form, values]
        ):
            reasons[path] = reason
    return noise, reasons


def _values_by_path(graphs: Iterable[Graph]) -> dict[str, list[str]]:
    """Each value once for each document. A path too rare to judge gives no pattern either."""
    found = defaultdict(list)
    for graph in graphs:
        concepts, relations = graph.concepts, graph.relations
        paths, objects = {0: ""}, {owner for owner, _, _ in relations}
        for owner, field, inner in relations:
            paths[inner] = f"{paths[owner]}.{field}" if owner else field
        for path, text in {(paths[at], concepts[at][0][:500]) for at in paths.keys() - objects}:
            found[path].append(text)
    return {path: values for path, values in found.items() if path and len(values) > 1}
