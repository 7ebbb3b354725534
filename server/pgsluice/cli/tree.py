"""`pgsluice tree`."""

from collections import defaultdict
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from pgsluice import jobs
from pgsluice.cli.common import Database, JobName, ready_connection
from pgsluice.database import Connection, schema, value
from pgsluice.errors import PgsluiceError
from pgsluice.terminal import tables
from pgsluice.terminal.results import remark_on
from pgsluice.terminal.streams import printable

if TYPE_CHECKING:
    from pgsluice.kinds.base import Outline


class Format(StrEnum):
    text = "text"
    dot = "dot"


def tree(
    name: JobName,
    depth: Annotated[int, typer.Option(min=0, help="Levels to show.")] = 3,
    width: Annotated[int, typer.Option(min=1, help="Children to show for a node.")] = 5,
    format: Annotated[Format, typer.Option("--format", help="dot is for Graphviz.")] = Format.text,
    database: Database = None,
) -> None:
    """Show a job's tree: its header table and top levels, or its hierarchy of clusters."""
    from pgsluice.runs.cached import stored_model

    with ready_connection(database) as connection, connection.transaction():
        connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SET LOCAL TimeZone = 'UTC'")
        if schema.is_reader(connection):
            outline = _public_outline(connection, name, depth, width)
        else:
            job = jobs.named(connection, name)
            outline = stored_model(connection, job).outline(depth, width)
    (_print_dot if format is Format.dot else _print_text)(outline)


def _public_outline(connection: Connection, name: str, depth: int, width: int) -> "Outline":
    from pgsluice.kinds.graphs.outline import outline

    if not remark_on(connection, name)[0].graph:
        raise PgsluiceError(f"the tree of {name} shows single baskets, so it is only for the schemas' owner")
    graphs = value(connection, "SELECT coalesce(baskets, 0) FROM sluice.jobs WHERE job = %s", [name])
    return outline(connection, name, graphs, depth, width)


def _print_dot(outline: "Outline") -> None:
    def quoted(text: str) -> str:
        return '"' + printable(text).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"'

    print(f"digraph tree {{\n  label={quoted(outline.facts)};\n  rankdir=LR;\n  node [shape=box];")
    for node, label in outline.nodes.items():
        print(f"  {node} [label={quoted(label)}];")
    for parent, child in outline.edges:
        print(f"  {parent} -> {child};")
    print("}")


def _print_text(outline: "Outline") -> None:
    print(outline.facts, end="\n\n")
    if outline.rows:
        tables.show(outline.header, outline.rows)
        print()
    children, shown = defaultdict(list), set()
    for parent, child in outline.edges:
        children[parent].append(child)

    def branch(node: int, lead: str, indent: str) -> list[tuple[int, str, str]]:
        # A cluster with several parents has its children under the first.
        again = node in shown and bool(children[node])
        print(lead + printable(outline.nodes[node]) + " (see above)" * again)
        below = [] if again else children[node]
        shown.add(node)
        return [
            (c, indent + ("└─ " if c == below[-1] else "├─ "), indent + ("   " if c == below[-1] else "│  "))
            for c in below
        ]

    inner = {child for _, child in outline.edges}
    waiting = [(node, "", "") for node in reversed(outline.nodes) if node not in inner]
    while waiting:
        waiting.extend(reversed(branch(*waiting.pop())))
