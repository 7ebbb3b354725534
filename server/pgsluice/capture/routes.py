"""From the keys that triggers have queued to the baskets that they touch.

A queued row is a past or present version of a table's row, with only the columns that decide which basket a
line is in. If a joined line has changed, take its changed row that is nearest to the source. The rows before
that are still there, and each later one is there or was queued. So joining those finds the line's basket,
both the old and the new, whatever was deleted with it. Where the queued row has the basket's key, as one of
a watched table does, nothing is left to join.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from pgsluice.jobs import Column, Job, quoted


class Route(NamedTuple):
    """`39_routes.sql` explains the fields."""

    table: str
    looked_up: str | None
    columns: list[Column]
    stand_for: list[Column]

    def rows(self, keys: str) -> str:
        """SQL for the queued rows. `keys` is SQL for an array, and each of those is the text of an array."""
        # A key is read as its table's type, and then cast as a view casts it.
        parts = (
            f"(queued::text[])[{n}]::{own.type}::{column.type} AS {quoted(column.name)}"
            for n, (own, column) in enumerate(zip(self.columns, self.stand_for, strict=True), 1)
        )
        return f"SELECT {', '.join(parts)} FROM pg_catalog.unnest({keys}::text[]) queued"


def routes_of(job: Job) -> dict[int, Route]:
    """By number."""

    def route(own: dict[str, Any]) -> Route:
        columns, stand_for = ([Column(**column) for column in own[part]] for part in ("columns", "as"))
        return Route(own["table"], own["looked_up"], columns, stand_for)

    return dict(enumerate(map(route, job.plan["routes"]), 1))


def touched_baskets(job: Job, queued: Sequence[tuple[Route, str]]) -> str:
    """SQL for the keys of the baskets, with repeats. Each route comes with SQL for its queued keys."""
    source, basket = job.plan["alias"], job.columns("basket")
    links = {link["name"]: link for link in job.plan["links"]}
    relations = {source: job.options.source} | {name: link["relation"] for name, link in links.items()}
    deciding = {name for column in basket for name in _way_to(column.table, links)}
    versions = dict(relations)
    for route, keys in queued:
        if route.table in deciding:
            names = ", ".join(quoted(column.name) for column in route.stand_for)
            parts = relations[route.table], f"({route.rows(keys)})"
            versions[route.table] = f"({' UNION ALL '.join(f'SELECT {names} FROM {p} t' for p in parts)})"

    def touched_by(route: Route, keys: str) -> str:
        way = _way_to(route.table, links)
        tables = versions | {name: relations[name] for name in way} | {route.table: f"({route.rows(keys)})"}
        joins = (
            f"{'JOIN' if name in way else 'LEFT JOIN'} {tables[name]} AS {quoted(name)} ON {link['on']}"
            for name, link in links.items()
            if name in way or name in deciding
        )
        selected = ", ".join(f"{column.within(source)}::{column.type}" for column in basket)
        return f"SELECT {selected} FROM {tables[source]} AS {quoted(source)} {' '.join(joins)}"

    return " UNION ALL ".join(touched_by(*each) for each in queued)


def _way_to(table: str | None, links: Mapping[Any, Any]) -> list[str]:
    """The joined tables between the source and this one, with it."""
    return [str(table), *_way_to(links[table]["parent"], links)] if table in links else []
