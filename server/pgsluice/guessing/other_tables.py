"""The tables that `mine` makes beside that of the lines, such as orders and products."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from psycopg import sql

from pgsluice.database import value
from pgsluice.errors import PgsluiceError
from pgsluice.guessing import links
from pgsluice.guessing.containers import with_format
from pgsluice.guessing.doubt import doubts_as_flags
from pgsluice.guessing.first_look import sampled, with_time
from pgsluice.guessing.parts import Group, Header, holding
from pgsluice.guessing.sample import SQL
from pgsluice.loading.loader import Outcome, load
from pgsluice.loading.options import Options, Say
from pgsluice.loading.reading import Reader
from pgsluice.loading.table import TargetTable
from pgsluice.terminal.progress import progress
from pgsluice_miners.guessing.details import find_time

# The flags that say how all the files are written. The others are about the lines.
_SHARED = ("encoding", "separator", "no_quotes", "nulls", "decimal", "date_order")


class OtherTables:
    def __init__(self, lines: TargetTable, memory: Mapping[str, Any]) -> None:
        self._lines, self._connection, self.has_grown = lines, lines.connection, False
        self._comment = f"Made by pgsluice mine, for {lines.schema}.{lines.bare_name} to refer to."
        self.known = {
            name: (Header(*header), keys) for name, (header, keys) in memory.get("beside", {}).items()
        }
        """By name, each one's header and possible keys."""

    def headers(self) -> list[Header]:
        return [header for header, _ in self.known.values()]

    def load(self, group: Group, files: Sequence[Path], options: Options) -> tuple[str, Outcome]:
        name = next((n for n in self.known if self.known[n][0] == group.header), None) or self._name(
            group.header
        )
        self.known.setdefault(name, (group.header, group.keys))
        table = TargetTable(self._connection, name)
        if table.exists and table.description() != self._comment:
            raise PgsluiceError(f"there is a table {name} already: give another --name")
        self.has_grown |= not table.exists
        plain = Options(replace=options.replace)
        shared = Options.of({o: given for o, given in options.given().items() if o in _SHARED}, plain)

        @doubts_as_flags()
        def advise(reader: Reader, _: Options, say: Say) -> list[Options]:
            parts = (replace(shared, **part) for part in group.parts.get(reader.path, ()))
            looks = (sampled(reader, with_format(reader, part, wants_graphs=False), {}) for part in parts)
            return [with_time(found, find_time(sample)) for found, sample in looks]

        outcome = load(self._connection, holding(group.parts, files), name, plain, progress(), advise, True)
        table.run("COMMENT ON TABLE {table} IS {text}", text=self._comment)
        if outcome.files and (key := table.ask(SQL["primary_key"])):
            links.keep_last(table, key, outcome.notes.append)
        return name, outcome

    def joins(self, say: Say) -> dict[str, str]:
        keys = {
            name: keys for name, (_, keys) in self.known.items() if TargetTable(self._connection, name).exists
        }
        return links.find_joins(self._connection, self._lines.name, keys, say) if keys else {}

    def _name(self, header: Header) -> str:
        """In a schema of its own it can have a short name, which its categories bear in every finding."""
        lines = self._lines
        found = self._connection.execute(SQL["schema_beside"], [lines.bare_name]).fetchone()
        schema, stem = (
            (found[0], header.stem) if found else (lines.schema, f"{lines.bare_name}_{header.stem}")
        )
        if found and found[1]:
            self._connection.execute(sql.SQL("CREATE SCHEMA {}").format(sql.Identifier(schema)))
        stems = (stem.encode()[:58].decode(errors="ignore") + f"_{n}" * (n > 1) for n in count(1))
        query = "SELECT quote_ident(%s) || '.' || quote_ident(%s)"
        names = (
            str(value(self._connection, query, [schema, each])) for each in stems if each != lines.bare_name
        )
        return next(name for name in names if name not in self.known)
