"""A graph job's rows, read from its source."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from pgsluice.capture.source import LONGEST, Source, is_usable
from pgsluice.formats import GraphError, read_graph
from pgsluice.formats.limits import MAX_CHARACTERS, MAX_TEXT
from pgsluice.kinds.attributes import Attributes
from pgsluice.kinds.graphs.parses import Parses
from pgsluice.kinds.rejections import NO_KEY, Fault, first_fault, identities, no_text, too_long
from pgsluice.kinds.times import TimeColumn
from pgsluice_miners.graphs.model import Graph

# Texts go to the parser about so many characters at a time. Its helper processes start anew for each lot.
_LOT = 5_000_000
# Adding 0 turns −0 into 0. The bytes of −0 would be taken for NULL.
_SEND = {
    "int8": "pg_catalog.int8send({})",
    "float8": "pg_catalog.float8send({} + 0)",
    "timestamptz": "pg_catalog.timestamptz_send({})",
}


class Row(NamedTuple):
    identity: str
    key: str  # as text
    graph: Graph | None  # None if the row is ignored or rejected
    error: str | None = None  # why it is rejected
    lacks: str = "graph"  # the role of the column that it is ignored for


def read_rows(source: Source, attributes: Attributes) -> Iterator[Row]:
    options, parses = source.job.options, Parses(source)
    lot: list[tuple[Row, str]] = []
    size = 0

    def parsed() -> list[Row]:
        graphs = parses.graphs_of([text for _, text in lot]) if lot else []
        return [_with(row, graph) for (row, _), graph in zip(lot, graphs, strict=True)]

    for row, text in _unread(source, attributes):
        if row.graph is None:
            yield row
        elif options.graph_format != "text":
            try:
                yield _with(row, read_graph(options.graph_format, text, **_own_options(source)))
            except GraphError as problem:
                yield row._replace(graph=None, error=f"the graph can't be read: {problem}")
        else:
            lot.append((row, text))
            if (size := size + len(text) + 100) >= _LOT:
                yield from parsed()
                lot, size = [], 0
    yield from parsed()
    if source.changed is None:
        parses.forget_others()


def read_hierarchy(source: Source) -> list[tuple[str, str]]:
    if (table := source.job.options.hierarchy) is None:
        return []
    query = f"SELECT child::text, parent::text FROM {table} WHERE child IS NOT NULL AND parent IS NOT NULL"
    return source.connection.execute(query).fetchall()


def _own_options(source: Source) -> dict[str, object]:
    options = source.job.options
    if options.graph_format == "conllu":
        return {"content_words": options.content_words}
    return {"ignore_fields": tuple(options.ignore_fields)} if options.ignore_fields else {}


def _with(row: Row, read: Graph) -> Row:
    assert row.graph
    graph = read._replace(attributes=row.graph.attributes, time=row.graph.time)
    return row._replace(graph=graph if read.concepts else None)


def _unread(source: Source, attributes: Attributes) -> Iterator[tuple[Row, str]]:
    """Each row and its text. A graph has only its attributes and its time as yet."""
    job, key, time_column = source.job, source.key_text, TimeColumn(source.job)
    longest = MAX_TEXT if job.options.graph_format == "text" else MAX_CHARACTERS
    (column,) = job.columns("graph")
    whole = f"{column.sql}::text"
    if job.options.graph_format == "text" and column.base in ("json", "jsonb"):
        # A JSON string is read without its quotes and escapes.
        has_nul = rf"pg_catalog.strpos({whole}, E'\\u0000') > 0"
        whole = f"CASE WHEN {has_nul} THEN {whole} ELSE {column.sql} #>> '{{}}' END"
    # One character past the limit is enough to refuse a graph.
    graph = f"pg_catalog.left({whole}, {longest + 1})"
    unreadable = no_text(source, "graph_column", graph)
    has_time = " AND ".join(["true", *map(is_usable, job.columns("time"))])
    faults = [too_long("basket_column", key), no_text(source, "basket_column", key), unreadable]
    faults += [*time_column.faults(), *attributes.faults(source)]
    if longest == MAX_TEXT:
        why = f"is longer than {MAX_TEXT:,} characters: split it, or mine a view that takes its start"
        faults.append(Fault(f"pg_catalog.length({graph}) > {MAX_TEXT}", "graph_column", graph, why))
    error = first_fault(faults)
    members = (
        f"pg_catalog.array_to_json({attributes.members()})::text" if attributes.columns else "'[]'::text"
    )
    # Wide rows carry only texts and integers, so a time travels as the integer with its bytes.
    sent = (_SEND[str(time_column.type)].format(each) for each in time_column.expressions())
    times = [f"('x' || pg_catalog.encode({each}, 'hex'))::bit(64)::int8" for each in sent]
    selected = [
        f"sluice_internal.excerpt({key}, {LONGEST})",
        f"CASE WHEN {unreadable.test} THEN '?' ELSE {graph} END",
        f"CASE WHEN {has_time} THEN coalesce({error}, '') END",
        *(f"CASE WHEN {error} IS NULL THEN {each} END" for each in (members, *times)),
    ]
    for keys, *columns in source.read_wide(selected, longest):
        texts = [each.texts() for each in columns[:4]]
        decoded = time_column.decode(columns[4:])
        for place, (identity, name, text, fault, named) in enumerate(
            zip(identities(keys), *texts, strict=True)
        ):
            if identity == NO_KEY or text is None or not text.strip():
                yield Row(identity, "", None), ""
            elif fault is None:
                yield Row(identity, "", None, lacks="time"), ""
            elif fault:
                yield Row(identity, name, None, fault), ""
            else:
                own = sorted(set(filter(None, json.loads(named))))
                yield (
                    Row(identity, name, Graph([], [], own, 0 if decoded is None else int(decoded[place]))),
                    text,
                )
