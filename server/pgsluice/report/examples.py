"""Typical graphs of each theme, cluster and insight, read from the source with the caller's rights."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import chain, zip_longest
from typing import Any

import psycopg

from pgsluice import database
from pgsluice.database import Connection
from pgsluice.errors import PgsluiceError
from pgsluice.kinds.graphs.examples import texts_of
from pgsluice.report.packing import ColumnLists

_SQL = database.queries("report")
_EACH, _EACH_THEME = 3, 5
# The texts of a cluster among which its largest themes are sought.
_SAMPLE = 60

# For each table, the columns that name the clusters to which its rows' graphs belong.
_CLUSTERS_OF = {"clusters": ("id", "id"), "insights": ("antecedent_cluster", "consequent_cluster")}


def add_examples(
    connection: Connection, job: Mapping[str, Any], tables: dict[str, ColumnLists], column: str | None
) -> None:
    """Add the table `examples`, and to each row that has some, their places in it."""
    themes = _Themes(connection.execute(_SQL["theme_members"], {"job": job["job"]}))
    keys = {"themes": list(map(themes.typical, tables["themes"]["theme_id"]))}
    for name, (one, other) in _CLUSTERS_OF.items():
        asked = {"job": job["job"], "ones": tables[name][one], "others": tables[name][other]}
        samples = connection.execute(_SQL["members"], asked | {"each": _SAMPLE if keys["themes"] else _EACH})
        keys[name] = [themes.typical_among(sample) for (sample,) in samples]
    try:
        texts = texts_of(
            connection, job["job"], {key for rows in keys.values() for row in rows for key in row}, column
        )
    except psycopg.errors.InsufficientPrivilege as error:
        cause = error.diag.message_primary
        raise PgsluiceError(f"examples are read from the source with your rights: {cause}") from None
    if tables["clusters"]["id"] and not any(keys["clusters"]):
        raise PgsluiceError(f"examples are for a role that may read every row of {job['source']}")
    places = {key: place for place, key in enumerate(texts)}
    for name, rows in keys.items():
        # A row may have gone since the last run.
        tables[name]["examples"] = [[places[key] for key in row if key in places] for row in rows]
    tables["examples"] = {"key": list(texts), "text": list(texts.values())}


class _Themes:
    def __init__(self, members: Iterable[tuple[str, int]]) -> None:
        """`members` has the most typical first."""
        self._keys: defaultdict[int, list[str]] = defaultdict(list)
        self._places: dict[str, tuple[int, int]] = {}
        for key, theme in members:
            self._places[key] = len(self._keys[theme]), theme
            self._keys[theme].append(key)

    def typical(self, theme: int) -> list[str]:
        """From all over its more typical half, as the very first tend to be one sentence over again."""
        keys = self._keys[theme]
        return keys[:: max(1, len(keys) // (2 * _EACH_THEME))][:_EACH_THEME]

    def typical_among(self, sample: list[str]) -> list[str]:
        """The most typical of each of its largest themes; then any that are in none."""
        groups = defaultdict(list)
        for key in sorted(self._places.keys() & sample, key=self._places.__getitem__):
            groups[self._places[key][1]].append(key)
        in_turn = chain.from_iterable(zip_longest(*sorted(groups.values(), key=len, reverse=True)))
        return [key for key in dict.fromkeys([*in_turn, *sample]) if key is not None][:_EACH]
