"""The members that a row's attributes give, as SQL. Numbers get ranges, which stay until a rebuild.

`baskets/shaping.py` does so for the library, and `tests/acceptance/test_library.py` holds the two equal.
"""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from pgsluice.capture.source import LONGEST, NUMBERS, Source, is_usable, literal
from pgsluice.jobs import Column, Job
from pgsluice.kinds.base import Outgrown
from pgsluice.kinds.rejections import Fault, no_text, too_long
from pgsluice_miners.baskets.lines import PARTS
from pgsluice_miners.options.ranges import MOST_DISTINCT, QUARTILES, cuts_of, number_text, range_names

_PATHS = """
    ARRAY(WITH RECURSIVE node(path, value) AS (
        SELECT {name}::text COLLATE "C", {column}::jsonb
        UNION ALL
        SELECT child.* FROM node, LATERAL (
            SELECT path || '.' || e.key, e.value FROM pg_catalog.jsonb_each(
                CASE pg_catalog.jsonb_typeof(value) WHEN 'object' THEN value END) e
            UNION ALL
            SELECT path, e.value FROM pg_catalog.jsonb_array_elements(
                CASE pg_catalog.jsonb_typeof(value) WHEN 'array' THEN value END) e) child)
    SELECT path || '=' || (value #>> '{{}}') FROM node
    WHERE pg_catalog.jsonb_typeof(value) NOT IN ('object', 'array')
      AND pg_catalog.btrim(value #>> '{{}}') <> '')
"""


def member(column: Column, value: str | None = None) -> str:
    """SQL for `column=value`, or NULL if the value is blank."""
    text = f'({value or column.sql})::text COLLATE "C"'
    return f"CASE WHEN pg_catalog.btrim({text}) <> '' THEN {literal(column.name + '=')} || {text} END"


class Attributes:
    """`fitted` can be saved as JSON. By column of numbers, it has the `cuts`, or the few `values` seen."""

    def __init__(self, job: Job) -> None:
        self.columns = job.columns("attribute")
        self.numbers = [column for column in self.columns if column.base in NUMBERS]
        # The fuzzy kinds have terms in place of ranges.
        self._to_cut = [] if job.kind.fuzzy else self.numbers
        self.fitted: dict[str, dict[str, Any]] = {}
        # In a graph, a boolean's name alone would be the same concept as that word.
        self._true = "=true" if job.kind.graph else ""

    def fit(self, source: Source) -> None:
        """Before the rows are read. Raises `Outgrown` if a change gives a column too many values."""
        for column in self._to_cut:
            known = {} if source.changed is None else self.fitted[column.name]
            if "cuts" in known:
                continue
            keys = ", ".join(key.sql for key in source.job.columns("basket"))
            # Lines that are ignored for a missing part have no say.
            needed = [column, *(each for part in PARTS for each in source.job.columns(part))]
            rows = f"{source.rows()} WHERE {' AND '.join(map(is_usable, needed))}"
            number = f"{column.sql}::numeric"
            lowest = source.select(
                f"SELECT DISTINCT {number} FROM {rows} ORDER BY 1 LIMIT {MOST_DISTINCT + 1}"
            )
            values = sorted({*known.get("values", ()), *(number_text(value) for (value,) in lowest)})
            if len(values) <= MOST_DISTINCT:
                self.fitted[column.name] = {"values": values}
            elif source.changed is not None:
                raise Outgrown(f'"{column.name}" now has over {MOST_DISTINCT} values, and needs ranges')
            else:
                # A number counts once in its basket, however many lines repeat it.
                ((quartiles,),) = source.select(
                    f"SELECT pg_catalog.percentile_disc(ARRAY{list(QUARTILES)}) WITHIN GROUP (ORDER BY n) "
                    f"FROM (SELECT DISTINCT {number}, {keys} FROM {rows}) s(n)"
                )
                cuts = cuts_of(quartiles, [value for (value,) in lowest])
                self.fitted[column.name] = {"cuts": list(map(number_text, cuts))}

    def members(self, with_numbers: bool = True) -> str:
        """SQL for a `text[]`, which may hold NULL.

        In the fuzzy kinds, a number can be left off its column.
        """
        singles = (self._single(column, with_numbers) for column in self.columns if not _is_many(column))
        return " || ".join(
            [f"ARRAY[{', '.join(singles)}]::text[]", *map(_many, filter(_is_many, self.columns))]
        )

    def faults(self, source: Source) -> Iterator[Fault]:
        for column in self.columns:
            text = f"{column.sql}::text"
            yield no_text(source, "attribute_column", text)
            if column.base == "json":
                test = f"pg_catalog.strpos({text}, {literal(chr(92) + 'u0000')}) > 0"
                yield Fault(test, "attribute_column", text, "has a character that text can't hold")
            if _is_many(column):
                members = f"pg_catalog.unnest({_many(column)}) m"
                longest = f"SELECT pg_catalog.max(pg_catalog.octet_length(m)) FROM {members}"
                test = f"pg_catalog.octet_length({text}) > {LONGEST // 2} AND ({longest}) > {LONGEST}"
                yield Fault(test, "attribute_column", text, f"has a part longer than {LONGEST:,} bytes")
            elif not column.is_short:
                yield too_long("attribute_column", text)

    def _single(self, column: Column, with_numbers: bool) -> str:
        if column.base == "bool":
            return f"CASE WHEN {column.sql} THEN {literal(column.name + self._true)} END"
        if column not in self.numbers:
            return member(column)
        name, number = literal(column.name + "="), f"{column.sql}::numeric"
        text = f"{name} || pg_catalog.trim_scale({number})::text"
        if cuts := self.fitted.get(column.name, {}).get("cuts"):
            names = literal([f"{column.name}={each}" for each in range_names(list(map(Decimal, cuts)))])
            text = f"({names}::text[])[pg_catalog.width_bucket({number}, {literal(cuts)}::numeric[]) + 1]"
        elif not (with_numbers or self._to_cut):
            text = literal(column.name)
        return f"CASE WHEN {is_usable(column)} THEN {text} END"


def _is_many(column: Column) -> bool:
    return column.element is not None or column.base in ("json", "jsonb")


def _many(column: Column) -> str:
    if column.element is None:
        return _PATHS.format(name=literal(column.name), column=column.sql)
    return f"ARRAY(SELECT {member(column, 'e')} FROM (SELECT pg_catalog.unnest({column.sql})) u(e))"
